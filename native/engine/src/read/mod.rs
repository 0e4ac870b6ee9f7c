//! Queries. The driver opens a [`Scan`] and lists the directories that its filters allow; each task reads a [`Split`].

mod call;
mod cdc;
mod filter;
mod layout;
mod listing;
mod moment;
mod selection;
mod split;
pub mod stream;
mod window;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{Schema, SchemaRef};
pub use call::Call;
pub use filter::{Filter, Operator};
pub use layout::{Candidate, Layout, Reading};
pub use listing::{Directory, Listing, Split};
use parka_format::config::POPULATE_META_FIELDS;
use parka_format::schema::TableSchema;
use selection::Selection;
use serde::{Deserialize, Serialize};
use split::RowReader;
pub use split::{SplitRead, fits_spark};
use window::{Since, Window};

use crate::error::Context;
use crate::keys::verbatim_fields;
use crate::options::Options;
use crate::options::read::{self, IncrementalFormat, QueryType};
use crate::schema::{find_field, spark};
use crate::slice::SliceReader;
use crate::table::{Snapshot, Table};
use crate::{Env, Error, Result};

#[derive(Debug, Deserialize)]
pub struct Query {
    /// The table, or directories, files and globs inside it.
    pub paths: Vec<String>,
    pub options: Options,
    /// The JSON of a Spark schema to which the caller is bound.
    pub expected: Option<String>,
}

pub struct Opened {
    pub scan: Scan,
    /// `None` if the table has no columns yet.
    pub schema: Option<SchemaRef>,
    pub layout: Layout,
}

/// A query on a fixed snapshot.
#[derive(Serialize, Deserialize)]
pub struct Scan {
    snapshot: Snapshot,
    selection: Selection,
    output: Output,
}

#[derive(Serialize, Deserialize)]
enum Output {
    Nothing,
    Rows(Box<Rows>),
    Changes(cdc::Plan),
}

#[derive(Serialize, Deserialize)]
struct Rows {
    reader: RowReader,
    skips_logs: bool,
    /// The ids of the only file groups that can hold wanted rows, by partition, where that is known.
    touched: Option<BTreeMap<String, BTreeSet<String>>>,
}

/// Finds the table, and fixes the commits that the query sees.
pub fn open(env: &Env, query: &Query) -> Result<Opened> {
    let options = &query.options;
    options.check_read()?;
    let (table, mut selection) = selection::locate(env, &query.paths)?;
    check_values_from_path(&table, options)?;
    let query_type = query_type(options)?;
    let is_cdc = options.get(&read::INCREMENTAL_FORMAT)? == IncrementalFormat::Cdc;
    let as_of = moment::given(options, &read::AS_OF, &table.zone(), moment::point)?;

    let (snapshot, schema, output) = if query_type == QueryType::Incremental {
        check_incremental(&table, as_of.is_some())?;
        selection.require_ending(&options.get(&read::INCREMENTAL_GLOB)?)?;
        let window = Window::new(&table, options)?;
        let schema = match window.snapshot.instant() {
            Some(end) if options.get(&read::SCHEMA_AT_END)? => table.schema_as_of(end)?,
            _ => table.schema()?,
        };
        let output = match &schema {
            None => Output::Nothing,
            Some(schema) if is_cdc => Output::Changes(cdc::plan(&table, &window, schema, options)?),
            Some(schema) => Output::Rows(Box::new(Rows {
                reader: row_reader(&table, &window.snapshot, schema, options, Some(window.since.clone()))?,
                skips_logs: false,
                touched: touched_groups(&table, &window)?,
            })),
        };
        (window.snapshot, if is_cdc { Some(cdc::schema()) } else { schema.map(columns) }, output)
    } else {
        let (snapshot, schema) = match &as_of {
            Some(time) => (table.snapshot_as_of(time)?, table.schema_as_of(time)?),
            None => (table.snapshot(), table.schema()?),
        };
        let output = match &schema {
            None => Output::Nothing,
            Some(schema) => Output::Rows(Box::new(Rows {
                reader: row_reader(&table, &snapshot, schema, options, None)?,
                skips_logs: query_type == QueryType::ReadOptimized,
                touched: None,
            })),
        };
        (snapshot, schema.map(columns), output)
    };
    if let Some((schema, expected)) = schema.as_ref().zip(query.expected.as_ref()) {
        check_gives(schema, expected).context(|| format!("the table {}", table.base()))?;
    }
    let layout = Layout::new(table.config(), schema.as_deref().unwrap_or(&Schema::empty()));
    Ok(Opened { scan: Scan { snapshot, selection, output }, schema, layout })
}

impl Scan {
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    /// Whether a slice without logs has exactly the rows of its base file.
    pub fn has_plain_splits(&self) -> bool {
        matches!(&self.output, Output::Rows(rows) if rows.reader.is_plain())
    }
}

/// The mark of a catalog's `_ro` entry outranks a snapshot type that is set for the whole session.
fn query_type(options: &Options) -> Result<QueryType> {
    Ok(match options.get(&read::QUERY_TYPE)? {
        QueryType::Snapshot if options.get(&read::AS_READ_OPTIMIZED)? => QueryType::ReadOptimized,
        query_type => query_type,
    })
}

fn columns(schema: TableSchema) -> SchemaRef {
    schema.with_meta_columns().arrow()
}

fn row_reader(
    table: &Table,
    snapshot: &Snapshot,
    schema: &TableSchema,
    options: &Options,
    since: Option<Since>,
) -> Result<RowReader> {
    Ok(RowReader { slices: SliceReader::new(table, snapshot, schema, options)?, since })
}

fn touched_groups(table: &Table, window: &Window) -> Result<Option<BTreeMap<String, BTreeSet<String>>>> {
    if window.reaches_archive(table)? {
        return Ok(None);
    }
    let mut touched = BTreeMap::<_, BTreeSet<_>>::new();
    for stat in window.commits(table).flat_map(|(_, commit)| commit.stats()) {
        touched.entry(stat.partition_path.trim_matches('/').to_owned()).or_default().insert(stat.file_id.clone());
    }
    Ok(Some(touched))
}

fn check_incremental(table: &Table, has_as_of: bool) -> Result<()> {
    if has_as_of {
        let (as_of, end) = (read::AS_OF.key(), read::END.key());
        return Err(Error::invalid(format!("an incremental query takes no `{as_of}`; its end bound is `{end}`")));
    }
    if !table.config().populates_meta_fields() {
        return Err(Error::unsupported(format!(
            "the table {} cannot be read incrementally: its rows have no commit time (`{POPULATE_META_FIELDS}` is `false`)",
            table.base()
        )));
    }
    Ok(())
}

fn check_values_from_path(table: &Table, options: &Options) -> Result<()> {
    match verbatim_fields(table.config()).iter().find(|(_, is_verbatim)| !is_verbatim) {
        Some((field, _)) if options.get(&read::VALUES_FROM_PATH)? => Err(Error::unsupported(format!(
            "`{}` is not supported where the path formats `{field}`; read `_hoodie_partition_path` instead",
            read::VALUES_FROM_PATH.key()
        ))),
        _ => Ok(()),
    }
}

/// Each expected column must be the table's, in its type or a wider one.
fn check_gives(schema: &SchemaRef, expected: &str) -> Result<()> {
    let expected = Arc::new(spark::to_arrow(expected)?);
    let advice = "load the table, or start the query, again with its present columns";
    if let Some(field) = expected.fields().iter().find(|field| find_field(schema.fields(), field.name()).is_none()) {
        return Err(Error::invalid(format!("there is no column `{}`; {advice}", field.name())));
    }
    let conformed = parka_rewrite::conform(&RecordBatch::new_empty(schema.clone()), &expected);
    conformed.map(drop).map_err(|error| Error::invalid(format!("{error}; {advice}")))
}
