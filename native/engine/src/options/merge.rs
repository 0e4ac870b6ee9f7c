//! Which row of a key wins.

use super::options;
use crate::merge::{MergeMode, Payload};

options! {
    /// The columns whose values order the rows of one key, the most significant first.
    ORDERING_FIELDS: Vec<String> = "hoodie.datasource.write.precombine.field" | "hoodie.table.ordering.fields"
        | "hoodie.datasource.write.precombine.fields" | "hoodie.table.precombine.field"
        | "hoodie.payload.ordering.field";
    /// The merge rule, by the name of one of Hudi's payload classes.
    PAYLOAD: Payload = "hoodie.datasource.write.payload.class";
    /// The merge rule, where `hoodie.datasource.write.payload.class` is not set.
    TABLE_PAYLOAD: Payload = "hoodie.compaction.payload.class" | "hoodie.table.legacy.payload.class";
    /// The merge rule, by its name in Hudi 1.x. `CUSTOM` defers to the payload class.
    MERGE_MODE: MergeMode = "hoodie.write.record.merge.mode" | "hoodie.record.merge.mode";
    /// A column that marks a row as a delete when it holds `hoodie.payload.delete.marker`.
    DELETE_FIELD: String = "hoodie.payload.delete.field";
    /// The text in `hoodie.payload.delete.field` that marks a delete.
    DELETE_MARKER: String = "hoodie.payload.delete.marker";
}
