//! Schema on read: every column has an id, so that Hudi can rename it, or drop it and use its name again.

mod tree;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, RecordBatch, RecordBatchOptions, StructArray};
use arrow_schema::{ArrowError, DataType, Fields, Schema, SchemaRef};
use serde::{Deserialize, Serialize};

use self::tree::{Column, Nested, Node, Version};
use super::{TableSchema, list_of, map_of, map_value};
use crate::{Error, Result};

/// The versions of a table's schema. A version is named by the instant from which files have it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct History {
    /// Oldest first, and never empty.
    versions: Vec<Version>,
    /// Instants whose files have a later version: compactions that were scheduled before a change and ran after it.
    late: BTreeMap<i64, i64>,
}

#[derive(Serialize, Deserialize)]
struct HistoryFile<V> {
    schemas: Vec<V>,
}

impl History {
    /// From the content of a `.schemacommit` file.
    pub fn parse(json: &[u8]) -> Result<Self> {
        let mut versions = serde_json::from_slice::<HistoryFile<Version>>(json).map_err(malformed)?.schemas;
        versions.sort_by_key(|version| version.version_id);
        if versions.is_empty() {
            return Err(malformed("it has no version"));
        }
        Ok(Self { versions, late: BTreeMap::new() })
    }

    /// Newest first, which Hudi relies on when it adds a version.
    pub fn to_json(&self) -> Result<String> {
        serde_json::to_string(&HistoryFile { schemas: self.versions.iter().rev().collect() }).map_err(malformed)
    }

    /// The value of `latest_schema` in a commit.
    pub fn latest_json(&self) -> Result<String> {
        serde_json::to_string(self.latest()).map_err(malformed)
    }

    /// Takes note of the `latest_schema` of the commit at `instant`.
    pub fn note_commit(&mut self, instant: &str, latest_schema: &str) -> Result<()> {
        let version = serde_json::from_str::<Version>(latest_schema).map_err(malformed)?.version_id;
        if version > number(instant) {
            self.late.insert(number(instant), version);
        }
        Ok(())
    }

    /// The history as it was after the commit at `instant`.
    #[must_use]
    pub fn until(mut self, instant: &str) -> Self {
        self.versions.truncate(self.position(number(instant)) + 1);
        self
    }

    /// Adds a version, unless `schema` is the latest. Its columns are matched with the latest version's by name.
    pub fn evolve(&mut self, instant: &str, schema: &TableSchema) -> Result<()> {
        let latest = self.latest();
        let mut evolved = latest.evolved(schema.with_meta_columns().record())?;
        if evolved.fields != latest.fields {
            evolved.version_id = number(instant).max(latest.version_id.saturating_add(1));
            self.versions.push(evolved);
        }
        Ok(())
    }

    /// Whether every file has each column under its present name, or lacks it.
    pub fn is_by_name(&self) -> bool {
        self.versions.iter().all(|version| keeps_names(&self.latest().fields, &version.fields))
    }

    /// `columns`, which have their present names, under the names that they have in files written at `instant`. A
    /// column whose name meant another column then gets a name that no file has.
    pub fn as_stored(&self, instant: &str, columns: &SchemaRef) -> SchemaRef {
        let instant = number(instant);
        let then = &self.versions[self.position(self.late.get(&instant).copied().unwrap_or(instant))];
        Arc::new(Schema::new(stored_fields(columns.fields(), &self.latest().fields, &then.fields)))
    }

    fn latest(&self) -> &Version {
        &self.versions[self.position(i64::MAX)]
    }

    /// Files from before the first version have its names, because nothing could be renamed yet.
    fn position(&self, instant: i64) -> usize {
        self.versions.partition_point(|version| version.version_id <= instant).saturating_sub(1)
    }
}

fn number(instant: &str) -> i64 {
    instant.parse().unwrap_or_default()
}

fn malformed(detail: impl ToString) -> Error {
    Error::malformed("schema history", detail)
}

enum Past<'a> {
    Was(&'a Column),
    /// The column is newer, and its name was free.
    Absent,
    NameTaken,
}

fn past<'a>(column: &Column, then: &'a [Column]) -> Past<'a> {
    match then.iter().find(|old| old.id == column.id) {
        Some(old) => Past::Was(old),
        None if then.iter().any(|old| old.name.eq_ignore_ascii_case(&column.name)) => Past::NameTaken,
        None => Past::Absent,
    }
}

fn keeps_names(now: &[Column], then: &[Column]) -> bool {
    now.iter().all(|column| match past(column, then) {
        Past::Was(old) => old.name == column.name && keeps_names(column.node.columns(), old.node.columns()),
        Past::Absent => true,
        Past::NameTaken => false,
    })
}

fn stored_fields(fields: &Fields, now: &[Column], then: &[Column]) -> Fields {
    let stored = fields.iter().map(|field| {
        let field = field.as_ref().clone();
        let Some(column) = now.iter().find(|column| column.name == *field.name()) else { return field };
        match past(column, then) {
            Past::Was(old) => {
                let data_type = stored_type(field.data_type(), column.node.columns(), old.node.columns());
                field.with_name(&old.name).with_data_type(data_type)
            }
            Past::Absent => field,
            Past::NameTaken => field.with_name(format!("{} (added later)", column.name)),
        }
    });
    stored.collect()
}

/// `now` and `then` are the columns of the outermost struct in the type.
fn stored_type(data_type: &DataType, now: &[Column], then: &[Column]) -> DataType {
    match data_type {
        DataType::Struct(fields) => DataType::Struct(stored_fields(fields, now, then)),
        DataType::List(element) => list_of(stored_type(element.data_type(), now, then), element.is_nullable()),
        DataType::Map(entries, _) => map_value(entries).map_or_else(
            || data_type.clone(),
            |value| map_of(stored_type(value.data_type(), now, then), value.is_nullable()),
        ),
        _ => data_type.clone(),
    }
}

impl Node {
    /// The columns of the outermost record in the type.
    fn columns(&self) -> &[Column] {
        match self {
            Self::Primitive(_) => &[],
            Self::Nested(Nested::Record { fields }) => fields,
            Self::Nested(Nested::Array { element: inner, .. } | Nested::Map { value: inner, .. }) => inner.columns(),
        }
    }
}

/// Gives rows that were read with [`History::as_stored`] the names of `columns` again.
pub fn rename(rows: &RecordBatch, columns: &SchemaRef) -> Result<RecordBatch, ArrowError> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows.num_rows()));
    RecordBatch::try_new_with_options(columns.clone(), rename_all(rows.columns(), columns.fields())?, &options)
}

fn rename_all(arrays: &[ArrayRef], fields: &Fields) -> Result<Vec<ArrayRef>, ArrowError> {
    arrays.iter().zip(fields).map(|(array, field)| rename_array(array, field.data_type())).collect()
}

fn rename_array(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    let nulls = array.nulls().cloned();
    Ok(match (array.data_type(), data_type) {
        (DataType::Struct(_), DataType::Struct(fields)) => {
            Arc::new(StructArray::try_new(fields.clone(), rename_all(array.as_struct().columns(), fields)?, nulls)?)
        }
        (DataType::List(_), DataType::List(element)) => {
            let list = array.as_list::<i32>();
            let values = rename_array(list.values(), element.data_type())?;
            Arc::new(ListArray::try_new(element.clone(), list.offsets().clone(), values, nulls)?)
        }
        (DataType::Map(..), DataType::Map(entries, _)) => {
            let map = array.as_map();
            let pairs = rename_array(&(Arc::new(map.entries().clone()) as ArrayRef), entries.data_type())?;
            Arc::new(MapArray::try_new(
                entries.clone(),
                map.offsets().clone(),
                pairs.as_struct().clone(),
                nulls,
                false,
            )?)
        }
        _ => array.clone(),
    })
}

#[cfg(test)]
mod tests;
