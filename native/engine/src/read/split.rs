//! Reading one split, on an executor.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::{DataType, Fields, SchemaRef};
use parka_format::schema::{COMMIT_TIME, map_value};
use parka_rewrite::conform;
use serde::{Deserialize, Serialize};

use super::cdc::ChangeReader;
use super::filter::Filter;
use super::window::Since;
use crate::api::Batches;
use crate::schema::{find_field, spark};
use crate::slice::{RowFilter, SliceReader};
use crate::table::FileSlice;
use crate::{Env, Result};

#[derive(Serialize, Deserialize)]
pub(super) enum Reader {
    Rows(Box<RowReader>),
    Changes(Box<ChangeReader>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RowReader {
    pub slices: SliceReader,
    /// Set in an incremental query.
    pub since: Option<Since>,
}

/// A task's request for the rows of a split.
#[derive(Deserialize)]
pub struct SplitRead {
    pub reader: String,
    pub work: String,
    /// Spark's JSON of the wanted columns, whose structs may lack members.
    pub schema: String,
    /// Rows that fail one of these may be left out.
    pub filters: Vec<Filter>,
}

impl SplitRead {
    pub fn run(self, env: &Env) -> Result<Batches> {
        let wanted = Arc::new(spark::to_arrow(&self.schema)?);
        let batches = match serde_json::from_str(&self.reader)? {
            Reader::Rows(reader) => reader.read(env, &serde_json::from_str(&self.work)?, &wanted, self.filters)?,
            Reader::Changes(reader) => reader.read(env, serde_json::from_str(&self.work)?)?,
        };
        let has_rows = |batch: &Result<RecordBatch>| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0);
        Ok(Box::new(batches.filter(has_rows).map(move |batch| Ok(conform(&batch?, &wanted)?))))
    }
}

impl RowReader {
    pub fn is_plain(&self) -> bool {
        self.since.is_none() && self.slices.is_plain()
    }

    fn read(self, env: &Env, slice: &FileSlice, wanted: &SchemaRef, filters: Vec<Filter>) -> Result<Batches> {
        let table = self.slices.schema().arrow();
        let as_in_table =
            |name: &str| find_field(table.fields(), name).map_or(name, |(_, field)| field.name()).to_owned();
        let columns: Vec<_> = wanted.fields().iter().map(|field| as_in_table(field.name())).collect();
        let (filter, since, query) = (Filter::All(filters), self.since, wanted.clone());
        let tested: BTreeSet<_> =
            filter.columns().into_iter().chain(since.as_ref().map(|_| COMMIT_TIME)).map(as_in_table).collect();
        let test = move |rows: &RecordBatch| {
            let passing = filter.test(rows, &query)?;
            let Some((since, times)) = since.as_ref().zip(rows.column_by_name(COMMIT_TIME)) else {
                return Ok(BooleanArray::from(passing));
            };
            let changed = BooleanArray::from_unary(times.as_string::<i32>(), |time| since.contains(time));
            Ok(BooleanArray::from(&passing & changed.values()))
        };
        let filter = RowFilter { columns: tested.into_iter().collect(), test: Arc::new(test) };
        self.slices.read_where(env, slice, &columns, Some(&filter).filter(|filter| !filter.columns.is_empty()))
    }
}

/// The engine reads a row group into memory outside the JVM's heap, of which a task has little.
const LARGEST_OWN_ROW_GROUP: u64 = 48 << 20;

/// Whether the wanted columns of a base file go to Spark's own Parquet reader, which must give their right values.
///
/// `is_whole` says that the task wants every row of the file, so that Spark has nothing to skip. The engine decodes
/// its own files faster.
pub fn fits_spark(env: &Env, path: &str, size: u64, schema: &str, is_whole: bool) -> Result<bool> {
    let (file, wanted) = (crate::slice::open_parquet(env, path, size)?, spark::to_arrow(schema)?);
    let is_flat = wanted.fields().iter().all(|field| !field.data_type().is_nested());
    if is_whole && is_flat && file.writer() == Some("parka") && file.largest_row_group() <= LARGEST_OWN_ROW_GROUP {
        return Ok(false);
    }
    let stored = file.schema().fields();
    // Spark fills a whole column that the file lacks with nulls.
    let is_added = |name| find_field(stored, name).is_none();
    Ok(wanted.fields().iter().all(|field| is_added(field.name()) || has_field(stored, field.name(), field.data_type())))
}

fn has_field(stored: &Fields, name: &str, wanted: &DataType) -> bool {
    stored.find(name).is_some_and(|(_, field)| reads_as(field.data_type(), wanted))
}

/// Spark widens no type, and it takes a struct whose wanted members are all absent for null.
fn reads_as(stored: &DataType, wanted: &DataType) -> bool {
    match (stored, wanted) {
        (DataType::Struct(stored), DataType::Struct(wanted)) => {
            wanted.iter().all(|field| has_field(stored, field.name(), field.data_type()))
        }
        (DataType::List(stored), DataType::List(wanted)) => reads_as(stored.data_type(), wanted.data_type()),
        (DataType::Map(stored, _), DataType::Map(wanted, _)) => map_value(stored)
            .zip(map_value(wanted))
            .is_some_and(|(stored, wanted)| reads_as(stored.data_type(), wanted.data_type())),
        _ => stored == wanted,
    }
}
