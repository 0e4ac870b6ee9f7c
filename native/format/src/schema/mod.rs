//! A table's schema: Avro in Hudi's files, Arrow in memory.

mod arrow;
pub(crate) mod avro;
pub mod internal;
mod parse;
mod print;

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{Schema, SchemaRef};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::arrow::{UTC, list_of, map_of, map_value};
use self::avro::{Field, Kind, Record, Type};
use crate::{Error, Result};

pub const COMMIT_TIME: &str = "_hoodie_commit_time";
pub const COMMIT_SEQNO: &str = "_hoodie_commit_seqno";
pub const RECORD_KEY: &str = "_hoodie_record_key";
pub const PARTITION_PATH: &str = "_hoodie_partition_path";
pub const FILE_NAME: &str = "_hoodie_file_name";
/// The columns that come first in every data file, in their order.
pub const META_COLUMNS: [&str; 5] = [COMMIT_TIME, COMMIT_SEQNO, RECORD_KEY, PARTITION_PATH, FILE_NAME];

/// How many structs, arrays and maps may lie inside each other in one column.
pub const MAX_NESTING: usize = 25;

pub fn is_meta_column(name: &str) -> bool {
    META_COLUMNS.iter().any(|column| column.eq_ignore_ascii_case(name))
}

/// An Avro record schema and its Arrow form. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TableSchema {
    record: Arc<Record>,
    arrow: SchemaRef,
}

impl TableSchema {
    /// Reads Avro JSON. Meta columns, which some of Hudi's commits include, are left out.
    pub fn parse(json: &str) -> Result<Self> {
        let mut record = parse::record(json)?;
        record.fields.retain(|field| !is_meta_column(&field.name));
        Ok(Self::new(record))
    }

    /// The schema of a new table, with the record names that Hudi would choose.
    pub fn from_arrow(table_name: &str, schema: &Schema) -> Result<Self> {
        let name = avro::sanitize(table_name);
        Self::new(Record::new(format!("hoodie.{name}.{name}_record"), Vec::new())).reshaped(schema)
    }

    /// The schema that has the columns of `schema`, in its order. What Arrow cannot say about a field that both have
    /// (its documentation, default, record name, enum symbols, decimal encoding) is kept.
    pub fn reshaped(&self, schema: &Schema) -> Result<Self> {
        arrow::reshape(&self.record, schema.fields()).map(Self::new)
    }

    pub(crate) fn new(record: Record) -> Self {
        Self { arrow: Arc::new(Schema::new(arrow::fields(&record))), record: Arc::new(record) }
    }

    pub(crate) fn record(&self) -> &Record {
        &self.record
    }

    pub fn to_json(&self) -> String {
        print::record(&self.record).to_string()
    }

    pub fn arrow(&self) -> SchemaRef {
        self.arrow.clone()
    }

    /// The schema of the table's data files.
    #[must_use]
    pub fn with_meta_columns(&self) -> Self {
        let meta = META_COLUMNS.iter().map(|name| {
            let mut field = Field::new(name, Type::new(Kind::String, true));
            field.attributes.insert("doc".into(), Value::from(""));
            field
        });
        let own = self.record.fields.iter().filter(|field| !is_meta_column(&field.name)).cloned();
        Self::new(self.record.with_fields(meta.chain(own).collect()))
    }

    /// The Avro default of a top-level column of a primitive type, as an array of one value. `None` where the column
    /// has no default or defaults to null.
    pub fn default_of(&self, column: &str) -> Option<ArrayRef> {
        let field = self.record.field(column)?;
        arrow::scalar(&field.datum.kind, field.attributes.get("default")?)
    }

    /// The comment on a top-level column.
    pub fn doc_of(&self, column: &str) -> Option<&str> {
        self.record.field(column)?.attributes.get("doc")?.as_str().filter(|doc| !doc.is_empty())
    }
}

/// Keeps meta columns, unlike [`TableSchema::parse`].
impl TryFrom<String> for TableSchema {
    type Error = Error;

    fn try_from(json: String) -> Result<Self> {
        parse::record(&json).map(Self::new)
    }
}

impl From<TableSchema> for String {
    fn from(schema: TableSchema) -> Self {
        schema.to_json()
    }
}

#[cfg(test)]
mod tests;
