//! Catalog sync: what a Hive or Glue catalog must hold for a table. The JVM fetches the entries and stores the result.

mod destination;
mod entry;
mod extractor;
mod progress;

use std::collections::BTreeMap;

pub use destination::{Catalog, Destination, Session};
pub use entry::{Column, Entry};
use entry::{Definition, Properties, View};
use extractor::Partitioning;
use parka_format::config::{self, TableConfig, TableType};
pub use progress::{Partition, PartitionChanges};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::options::Options;
use crate::options::sync::{self, Strategy};
use crate::table::Table;
use crate::{Env, Error, Result};

#[derive(Debug, Deserialize)]
pub struct Sync {
    pub path: String,
    pub options: Options,
    pub session: Session,
    /// A SQL table's type, properties and comments. A new entry starts from them, and an old one takes what is new.
    pub template: Option<Entry>,
}

/// The entries that a table has.
#[derive(Debug, Serialize)]
pub struct Names {
    pub database: String,
    pub create_database: bool,
    pub tables: Vec<String>,
}

/// What to do about one entry, in the order of the fields.
#[derive(Debug, Serialize)]
pub struct Plan {
    pub name: String,
    pub change: Change,
    pub entry: Entry,
    /// How many of the first columns stay as they are.
    pub unchanged_columns: usize,
    /// Whether the partitions take the new columns too. Glue's client for Hive refuses to do that.
    pub cascades: bool,
    pub partitions: PartitionChanges,
    pub batch_size: usize,
    /// Properties to set once all else is done.
    pub progress: Properties,
    /// Whether to leave them out if nothing else changed.
    pub only_on_change: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    None,
    Create,
    Alter,
    /// A metastore cannot alter partition columns.
    Recreate,
}

/// What the JVM asks, in this order.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Destination(Sync),
    Names(Sync),
    Plan { sync: Sync, existing: BTreeMap<String, Entry> },
}

impl Call {
    pub fn answer(self, env: &Env) -> Result<Value> {
        Ok(match self {
            Self::Destination(sync) => json!(destination::destination(&sync.options, &sync.session)?),
            Self::Names(sync) => json!(sync.names(env)?),
            Self::Plan { sync, existing } => json!(sync.plan(env, &existing)?),
        })
    }
}

impl Sync {
    /// `None` if there is no table, as after a first write that had nothing to do.
    pub fn names(&self, env: &Env) -> Result<Option<Names>> {
        let Some(table) = Table::open(env, &self.path)? else { return Ok(None) };
        let recorded = table.config().get(config::DATABASE).unwrap_or("default");
        Ok(Some(Names {
            database: destination::name(&self.options, &sync::DATABASE, recorded)?,
            create_database: self.options.get(&sync::CREATE_DATABASE)?,
            tables: self.views(table.config())?.into_iter().map(|(name, _)| name).collect(),
        }))
    }

    /// `existing` holds the entries that the catalog has under the [`Names`].
    pub fn plan(&self, env: &Env, existing: &BTreeMap<String, Entry>) -> Result<Vec<Plan>> {
        let (table, options) = (Table::require(env, &self.path)?, &self.options);
        let Some(schema) = table.schema()? else { return Ok(Vec::new()) };
        let partitioning = Partitioning::new(table.config(), options)?;
        let definition = Definition {
            location: table.base(),
            schema: &schema,
            partition_fields: &partitioning.fields,
            options,
            session: &self.session,
        };
        let mut survey = progress::Survey::new(&table, &partitioning);
        let is_glue = self.session.catalog == Catalog::Glue && options.get(&sync::METASTORE_URIS)?.is_empty();
        let mut plans = Vec::new();
        for (name, view) in self.views(table.config())? {
            let old = existing.get(&name);
            if old.is_some_and(|old| !old.is_hudi()) {
                return Err(Error::invalid(format!(
                    "the catalog's `{name}` is not a Hudi table; drop it, or set `{}` to another name",
                    sync::TABLE.key()
                )));
            }
            let amended = old.zip(self.template.as_ref()).map(|(old, template)| old.amended_by(template));
            let mut entry = definition.entry(view, amended.as_ref().or(old).or(self.template.as_ref()))?;
            let change = change(old, &entry);
            if change == Change::Recreate || old.is_some_and(|old| old.location != entry.location) {
                progress::forget(&mut entry.properties);
            }
            let since = progress::synced_through(&table, &entry.properties).filter(|_| change != Change::Create);
            let since = if options.get(&sync::INCREMENTAL)? { since } else { None };
            plans.push(Plan {
                unchanged_columns: old.map_or(0, |old| alike(&old.columns, &entry.columns)),
                cascades: !is_glue
                    && !entry.partition_columns.is_empty()
                    && old.is_some_and(|old| old.columns != entry.columns),
                partitions: survey.changes(since)?,
                batch_size: options.get(&sync::BATCH_SIZE)?.min(i32::MAX as usize),
                progress: progress::news(&table, &entry.properties),
                only_on_change: options.get(&sync::ONLY_ON_CHANGE)?,
                name,
                change,
                entry,
            });
        }
        Ok(plans)
    }

    fn views(&self, config: &TableConfig) -> Result<Vec<(String, View)>> {
        let name = destination::name(&self.options, &sync::TABLE, config.name())?;
        let realtime = (format!("{name}_rt"), View::Realtime);
        Ok(match (config.table_type(), self.options.get(&sync::STRATEGY)?) {
            (TableType::CopyOnWrite, _) => vec![(name, View::CopyOnWrite)],
            (_, Strategy::ReadOptimized) => vec![(name, View::ReadOptimized)],
            (_, Strategy::Realtime) => vec![(name, View::Realtime)],
            _ if self.options.get(&sync::SKIP_RO_SUFFIX)? => vec![(name, View::ReadOptimized), realtime],
            _ => {
                let mut views = vec![(format!("{name}_ro"), View::ReadOptimized), realtime];
                views.extend(self.options.get(&sync::SNAPSHOT_UNDER_NAME)?.then_some((name, View::Realtime)));
                views
            }
        })
    }
}

fn change(old: Option<&Entry>, new: &Entry) -> Change {
    let Some(old) = old else { return Change::Create };
    let names = |entry: &Entry| entry.partition_columns.iter().map(|column| column.name.clone()).collect::<Vec<_>>();
    if names(old) != names(new) {
        Change::Recreate
    } else if *old == (Entry { partition_columns: old.partition_columns.clone(), ..new.clone() }) {
        Change::None
    } else {
        Change::Alter
    }
}

fn alike(old: &[Column], new: &[Column]) -> usize {
    old.iter().zip(new).take_while(|(old, new)| old.is_like(new)).count()
}
