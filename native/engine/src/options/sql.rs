//! What SQL statements do.

use super::options;
use crate::sql::{InsertMode, OverwriteMode};
use crate::write::Operation;

options! {
    /// What `INSERT INTO` does: `upsert`, `insert` or `bulk_insert`. The default is `upsert` on a table with a record
    /// key and an ordering field, and `insert` on any other.
    INSERT_OPERATION: Operation = "hoodie.spark.sql.insert.into.operation";
    /// The older way to say that. `strict` fails on a key that is stored already, and `non-strict` keeps both rows.
    INSERT_MODE: InsertMode = "hoodie.sql.insert.mode";
    /// The older way to make `INSERT INTO` a `bulk_insert`.
    BULK_INSERT: bool = "hoodie.sql.bulk.insert.enable", default "false";
    /// Takes the place of `spark.sql.sources.partitionOverwriteMode` in `INSERT OVERWRITE`.
    OVERWRITE_MODE: OverwriteMode = "hoodie.datasource.overwrite.mode";
    /// Whether a `MERGE` that only upserts and deletes by the record key runs without a join.
    MERGE_BY_KEY: bool = "hoodie.parka.sql.merge.by.key", default "true";
}
