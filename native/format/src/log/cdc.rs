//! The blocks of `.cdc` files, which say what a rewrite changed.

use arrow_array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::block::frame_data;
use super::{BlockKind, encode};
use crate::Result;
use crate::schema::TableSchema;
use crate::schema::avro::{Field, Kind, Record, Type, namespace_of};

/// How much of a change is logged. Readers find the rest in the data files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CdcMode {
    /// `op`, `record_key`.
    OpKeyOnly,
    /// `op`, `record_key`, `before`.
    DataBefore,
    /// `op`, `ts_ms`, `before`, `after`.
    DataBeforeAfter,
}

/// The schema of a change. `table` has no meta columns, and neither have the images.
pub fn cdc_schema(mode: CdcMode, table: &TableSchema) -> TableSchema {
    let text = |name| Field::new(name, Type::new(Kind::String, true));
    let image = |name| Field::new(name, Type::new(Kind::Record(table.record().clone()), true));
    let null_last = |name| Field::new(name, Type { null_branch: Some(1), ..Type::new(Kind::String, true) });
    let name = format!("{}.CDC", namespace_of(&table.record().name));
    TableSchema::new(match mode {
        CdcMode::OpKeyOnly => Record::new("Record".into(), vec![null_last("op"), null_last("record_key")]),
        CdcMode::DataBefore => Record::new(name, vec![text("op"), text("record_key"), image("before")]),
        CdcMode::DataBeforeAfter => Record::new(name, vec![text("op"), text("ts_ms"), image("before"), image("after")]),
    })
}

/// `schema` comes from [`cdc_schema`].
pub fn cdc_block(instant: &str, schema: &TableSchema, changes: &RecordBatch) -> Result<Vec<u8>> {
    frame_data(BlockKind::Cdc, instant, schema, &encode::content(schema, changes)?)
}
