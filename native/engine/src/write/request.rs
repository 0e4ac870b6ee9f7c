//! What a job asks a write to do.

use parka_format::commit::operation;
use serde::{Deserialize, Serialize};

use crate::commit::Checkpoint;
use crate::flow::Limits;
use crate::options::{Options, choices};
use crate::table::Snapshot;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct WriteRequest {
    pub path: String,
    pub mode: SaveMode,
    pub options: Options,
    /// The DataFrame's `StructType`, in Spark's JSON.
    pub schema: serde_json::Value,
    /// The columns of `partitionBy`.
    pub partition_by: Vec<String>,
    /// Partition paths that `insert_overwrite` and `delete_partition` replace beside the batch's.
    pub partitions: Vec<String>,
    pub statement: Option<Statement>,
    pub stream: Option<Checkpoint>,
    #[serde(skip)]
    pub limits: Limits,
}

impl WriteRequest {
    /// Whether the batch was computed from the table's own rows.
    pub(super) fn depends_on_rows(&self) -> bool {
        self.statement.as_ref().is_some_and(|statement| statement.read_at.is_some())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SaveMode {
    #[default]
    Append,
    Overwrite,
    Error,
    Ignore,
}

/// Marks the batch as the puts and deletes that an `UPDATE`, `DELETE` or `MERGE` made of a snapshot.
///
/// If a partition of the batch has changed since, the write fails with a conflict, and the statement is run again.
#[derive(Clone, Deserialize)]
pub struct Statement {
    /// `None` if the batch does not depend on the table's rows.
    pub read_at: Option<Snapshot>,
    /// Whether the last row of a key takes effect whole, whatever its ordering values.
    #[serde(default)]
    pub ignore_ordering: bool,
    /// Whether keys are looked for in all partitions, and rows move to their new one.
    #[serde(default)]
    pub global_lookup: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Upsert,
    Insert,
    BulkInsert,
    Delete,
    InsertOverwrite,
    InsertOverwriteTable,
    DeletePartition,
}

choices!(Operation {
    Upsert = "upsert",
    Insert = "insert",
    BulkInsert = "bulk_insert" | "bulkinsert",
    Delete = "delete",
    InsertOverwrite = "insert_overwrite",
    InsertOverwriteTable = "insert_overwrite_table",
    DeletePartition = "delete_partition",
});

impl Operation {
    /// Its name in commit metadata.
    pub fn recorded(self) -> &'static str {
        match self {
            Self::Upsert => operation::UPSERT,
            Self::Insert => operation::INSERT,
            Self::BulkInsert => operation::BULK_INSERT,
            Self::Delete => operation::DELETE,
            Self::InsertOverwrite => operation::INSERT_OVERWRITE,
            Self::InsertOverwriteTable => operation::INSERT_OVERWRITE_TABLE,
            Self::DeletePartition => operation::DELETE_PARTITION,
        }
    }

    /// Whether it writes the batch's values, and not only removes rows.
    pub fn puts_rows(self) -> bool {
        !matches!(self, Self::Delete | Self::DeletePartition)
    }

    pub fn replaces_files(self) -> bool {
        matches!(self, Self::InsertOverwrite | Self::InsertOverwriteTable | Self::DeletePartition)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DuplicatePolicy {
    Keep,
    Drop,
    Fail,
}

choices!(DuplicatePolicy { Keep = "none", Drop = "drop", Fail = "fail" });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortMode {
    None,
    /// Each partition's files hold ranges of keys that do not overlap.
    Global,
    /// Each file is sorted by key.
    WithinFiles,
    /// Rows are gathered by partition, but not sorted.
    Gathered,
}

choices!(SortMode {
    None = "NONE",
    Global = "GLOBAL_SORT",
    WithinFiles = "PARTITION_SORT",
    Gathered = "PARTITION_PATH_REPARTITION",
    WithinFiles = "PARTITION_PATH_REPARTITION_AND_SORT",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimelineZone {
    Local,
    Utc,
}

choices!(TimelineZone { Local = "LOCAL", Utc = "UTC" });
