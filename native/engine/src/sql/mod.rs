//! The rules of SQL statements: what a catalog's properties mean, and which write each statement is.
//!
//! Spark evaluates a statement's expressions. It asks here what the table is like, and then makes an ordinary write.

mod action;
mod properties;

use std::collections::BTreeMap;

pub use action::{InsertMode, OverwriteMode};
use parka_format::config::{self, TableConfig};
use properties::{Creation, Properties};
use serde::{Deserialize, Serialize};

use crate::index::IndexType;
use crate::keys::PathReader;
use crate::merge::MergeRule;
use crate::options::{Options, index, keys, sql, table as table_option};
use crate::schema::spark;
use crate::table::Table;
use crate::{Env, Error, ErrorKind, Result};
use action::Action;

/// Options or properties, by their keys.
type Pairs = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Options(Properties),
    Creation(Creation),
    Facts(Subject),
    Partitions(Subject),
    Check(Subject),
}

impl Request {
    /// The answer, as JSON.
    pub fn answer(self, env: &Env) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Options(properties) => serde_json::to_vec(&properties.options()?),
            Self::Creation(creation) => serde_json::to_vec(&creation.options()?),
            Self::Facts(subject) => serde_json::to_vec(&subject.facts(env)?),
            Self::Partitions(subject) => serde_json::to_vec(&subject.partitions(env)?),
            Self::Check(subject) => serde_json::to_vec(&subject.check(env)?),
        }?)
    }
}

/// A table, and the options of a statement on it.
#[derive(Deserialize)]
pub struct Subject {
    path: String,
    options: Options,
    /// The columns of `PARTITIONED BY`.
    #[serde(default)]
    partition_by: Vec<String>,
}

/// What a statement needs to know about its table.
#[derive(Serialize)]
struct Facts {
    /// In Spark's JSON, with the meta columns. A table may have none before its first write.
    schema: Option<serde_json::Value>,
    meta_columns: &'static [&'static str],
    key_fields: Vec<String>,
    partition_fields: Vec<String>,
    ordering_fields: Vec<String>,
    /// Whether a change with a lower ordering value loses to the stored row.
    by_event_time: bool,
    /// Whether a path spells its partition values, as opposed to a day or an hour derived from them.
    has_verbatim_partitions: bool,
    has_global_index: bool,
    merges_by_key: bool,
    /// `None` leaves it to Spark's setting.
    overwrites_dynamically: Option<bool>,
    /// The properties by which a catalog describes the table.
    definition: Pairs,
    /// The options that make a write each action.
    actions: BTreeMap<Action, Pairs>,
}

#[derive(Serialize)]
struct Partition {
    path: String,
    /// The text of each partition field, if the path tells them apart.
    values: Option<Vec<Option<String>>>,
}

impl Subject {
    /// `None` if there is no table at the path.
    fn facts(&self, env: &Env) -> Result<Option<Facts>> {
        let Some(table) = Table::open(env, &self.path)? else { return Ok(None) };
        let (config, options) = (table.config(), &self.options);
        let rule = self.merge_rule(config)?;
        let owned = |fields: Vec<&str>| fields.into_iter().map(str::to_owned).collect::<Vec<_>>();
        let key_fields = match owned(config.record_key_fields()) {
            recorded if recorded.is_empty() => options.given(&keys::RECORD_KEY)?.unwrap_or_default(),
            recorded => recorded,
        };
        let is_ordered_by_key = !key_fields.is_empty() && !rule.ordering.is_empty();
        Ok(Some(Facts {
            schema: table.schema()?.map(|schema| spark::from_arrow(&schema.with_meta_columns().arrow())),
            meta_columns: &parka_format::schema::META_COLUMNS,
            key_fields,
            partition_fields: owned(config.partition_fields()),
            by_event_time: rule.by_event_time,
            ordering_fields: rule.ordering,
            has_verbatim_partitions: has_verbatim_partitions(config),
            has_global_index: matches!(
                options.get(&index::INDEX_TYPE)?,
                IndexType::GlobalSimple | IndexType::GlobalBloom
            ),
            merges_by_key: options.get(&sql::MERGE_BY_KEY)?,
            overwrites_dynamically: action::overwrites_dynamically(options)?,
            definition: properties::definition(config),
            actions: action::all(options, is_ordered_by_key)?,
        }))
    }

    /// A table whose rule Parka lacks can still be entered in a catalog and listed. A write to it is refused later.
    fn merge_rule(&self, config: &TableConfig) -> Result<MergeRule> {
        match MergeRule::for_writing(config, &self.options) {
            Err(error) if error.kind() == ErrorKind::Unsupported => Ok(MergeRule::default()),
            rule => rule,
        }
    }

    /// The partitions that hold files, in the order of their paths.
    fn partitions(&self, env: &Env) -> Result<Vec<Partition>> {
        let table = Table::require(env, &self.path)?;
        let reader = PathReader::new(table.config(), &env.zone);
        let mut paths: Vec<_> = table.snapshot().all_slices(env)?.into_iter().map(|slice| slice.partition).collect();
        paths.sort();
        paths.dedup();
        Ok(paths.into_iter().map(|path| Partition { values: reader.texts(&path), path }).collect())
    }

    /// Fails if the options are wrong, or contradict the table. Changes nothing.
    fn check(&self, env: &Env) -> Result<()> {
        self.options.check_write()?;
        let table = Table::require(env, &self.path)?;
        let config = table.config();
        self.merge_rule(config)?;
        let agree = |what: &str, named: &[String], stored: &[&str]| {
            let (named, stored) = (named.join(","), stored.join(","));
            if named.is_empty() || named.eq_ignore_ascii_case(&stored) {
                return Ok(());
            }
            Err(Error::invalid(format!("{what} is `{named}`, but the table at {} has `{stored}`", self.path)))
        };
        let key = self.options.given(&keys::RECORD_KEY)?.unwrap_or_default();
        let kind = Vec::from_iter(self.options.given(&table_option::TYPE)?.map(|kind| kind.as_str().to_owned()));
        agree("`primaryKey`", &key, &config.record_key_fields())?;
        agree("`type`", &kind, &[config.table_type().as_str()])?;
        agree("`PARTITIONED BY`", &self.partition_by, &config.partition_fields())
    }
}

fn has_verbatim_partitions(config: &TableConfig) -> bool {
    let generator =
        [config::KEY_GENERATOR_CLASS, config::KEY_GENERATOR_TYPE].into_iter().filter_map(|key| config.get(key));
    !generator.map(str::to_lowercase).any(|name| name.contains("timestamp") || name.contains("custom"))
}
