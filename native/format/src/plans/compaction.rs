use std::collections::BTreeMap;

use crate::avro::record;

/// The layout of [`CompactionPlan`] that names files without their directories.
pub const COMPACTION_VERSION: i32 = 2;

record! {
    /// The requested file of a compaction or a log compaction.
    pub struct CompactionPlan as "HoodieCompactionPlan" {
        operations: Vec<CompactionOperation> = "operations",
        extra: BTreeMap<String, String> = "extraMetadata",
        version: i32 = "version",
    }

    /// One file slice to compact.
    pub struct CompactionOperation as "HoodieCompactionOperation" {
        base_instant: String = "baseInstantTime",
        logs: Vec<String> = "deltaFilePaths",
        base: Option<String> = "dataFilePath",
        file_id: String = "fileId",
        partition: String = "partitionPath",
        /// Hudi 0.15 cannot run an operation that lacks `TOTAL_LOG_FILES_SIZE`.
        metrics: BTreeMap<String, f64> = "metrics",
    }
}
