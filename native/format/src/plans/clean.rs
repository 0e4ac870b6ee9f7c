use std::collections::BTreeMap;

use super::file_name;
use crate::avro::record;

/// The layout of [`CleanPlan`] and [`CleanMetadata`] that Hudi has written since 0.6.
pub const CLEAN_VERSION: i32 = 2;

/// The key, in a clean's extra metadata, of the savepoints that it respected, separated by commas.
pub const SAVEPOINTED_TIMESTAMPS: &str = "savepointed_timestamps";

record! {
    /// The requested and the inflight file of a clean.
    pub struct CleanPlan as "HoodieCleanerPlan" {
        earliest_retained: Option<ActionInstant> = "earliestInstantToRetain",
        last_completed_commit: String = "lastCompletedCommitTimestamp",
        policy: String = "policy",
        /// What version 1 has instead of `files`.
        file_names: BTreeMap<String, Vec<String>> = "filesToBeDeletedPerPartition",
        version: i32 = "version",
        files: BTreeMap<String, Vec<CleanFile>> = "filePathsToBeDeletedPerPartition",
        partitions_to_delete: Vec<String> = "partitionsToBeDeleted",
        extra: BTreeMap<String, String> = "extraMetadata",
    }

    pub struct ActionInstant as "HoodieActionInstant" {
        time: String = "timestamp",
        action: String = "action",
        state: String = "state",
    }

    pub struct CleanFile as "HoodieCleanFileInfo" {
        path: String = "filePath",
        is_bootstrap: bool = "isBootstrapBaseFile",
    }

    pub struct CleanMetadata as "HoodieCleanMetadata" {
        time: String = "startCleanTime",
        duration_ms: i64 = "timeTakenInMillis",
        files_deleted: i32 = "totalFilesDeleted",
        /// Empty after a clean by file versions.
        earliest_retained: String = "earliestCommitToRetain",
        last_completed_commit: String = "lastCompletedCommitTimestamp",
        partitions: BTreeMap<String, CleanedPartition> = "partitionMetadata",
        version: i32 = "version",
        bootstrap_partitions: BTreeMap<String, CleanedPartition> = "bootstrapPartitionMetadata",
        extra: BTreeMap<String, String> = "extraMetadata",
    }

    pub struct CleanedPartition as "HoodieCleanPartitionMetadata" {
        partition: String = "partitionPath",
        policy: String = "policy",
        planned: Vec<String> = "deletePathPatterns",
        deleted: Vec<String> = "successDeleteFiles",
        failed: Vec<String> = "failedDeleteFiles",
        is_deleted: bool = "isPartitionDeleted",
    }
}

impl CleanPlan {
    /// The names of the files to delete, by partition. The plan's own paths lead elsewhere if the table was copied.
    pub fn names(&self) -> BTreeMap<&str, Vec<&str>> {
        let mut names = BTreeMap::<&str, Vec<&str>>::new();
        for (partition, files) in &self.file_names {
            names.entry(partition).or_default().extend(files.iter().map(|path| file_name(path)));
        }
        for (partition, files) in &self.files {
            let own = files.iter().filter(|file| !file.is_bootstrap);
            names.entry(partition).or_default().extend(own.map(|file| file_name(&file.path)));
        }
        names
    }
}
