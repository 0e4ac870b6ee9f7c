//! Rollbacks, savepoints, and restores, which roll back to a savepoint.

use std::collections::BTreeMap;

use crate::avro::record;

record! {
    pub struct InstantInfo as "HoodieInstantInfo" {
        time: String = "commitTime",
        action: String = "action",
    }

    /// The requested file of a rollback. Its version is 1.
    pub struct RollbackPlan as "HoodieRollbackPlan" {
        target: InstantInfo = "instantToRollback",
        requests: Vec<RollbackRequest> = "RollbackRequests",
        version: i32 = "version",
    }

    pub struct RollbackRequest as "HoodieRollbackRequest" {
        partition: String = "partitionPath",
        file_id: String = "fileId",
        base_instant: String = "latestBaseInstant",
        /// Whole paths.
        files: Vec<String> = "filesToBeDeleted",
        /// Log files that hold blocks to cancel, with their sizes.
        log_blocks: BTreeMap<String, i64> = "logBlocksToBeDeleted",
    }

    /// Its version is 1.
    pub struct RollbackMetadata as "HoodieRollbackMetadata" {
        time: String = "startRollbackTime",
        duration_ms: i64 = "timeTakenInMillis",
        files_deleted: i32 = "totalFilesDeleted",
        target_times: Vec<String> = "commitsRollback",
        partitions: BTreeMap<String, RolledBackPartition> = "partitionMetadata",
        version: i32 = "version",
        targets: Vec<InstantInfo> = "instantsRollback",
    }

    pub struct RolledBackPartition as "HoodieRollbackPartitionMetadata" {
        partition: String = "partitionPath",
        deleted: Vec<String> = "successDeleteFiles",
        failed: Vec<String> = "failedDeleteFiles",
        /// Log files that got a rollback block, with their sizes.
        rollback_logs: BTreeMap<String, i64> = "rollbackLogFiles",
        target_logs: BTreeMap<String, i64> = "logFilesFromFailedCommit",
    }

    /// Its version is 1.
    pub struct SavepointMetadata as "HoodieSavepointMetadata" {
        user: String = "savepointedBy",
        created_ms: i64 = "savepointedAt",
        comments: String = "comments",
        partitions: BTreeMap<String, SavepointPartition> = "partitionMetadata",
        version: i32 = "version",
    }

    pub struct SavepointPartition as "HoodieSavepointPartitionMetadata" {
        partition: String = "partitionPath",
        /// The names of base and log files.
        files: Vec<String> = "savepointDataFile",
    }

    /// The requested file of a restore. Version 1 lacks the savepoint; version 2 has it.
    pub struct RestorePlan as "HoodieRestorePlan" {
        /// Newest first.
        targets: Vec<InstantInfo> = "instantsToRollback",
        version: i32 = "version",
        savepoint: Option<String> = "savepointToRestoreTimestamp",
    }

    /// Its version is 1.
    pub struct RestoreMetadata as "HoodieRestoreMetadata" {
        time: String = "startRestoreTime",
        duration_ms: i64 = "timeTakenInMillis",
        target_times: Vec<String> = "instantsToRollback",
        rollbacks: BTreeMap<String, Vec<RollbackMetadata>> = "hoodieRestoreMetadata",
        version: i32 = "version",
        targets: Vec<InstantInfo> = "restoreInstantInfo",
    }
}
