//! What a write does.

use super::options;
use crate::write::{DuplicatePolicy, Operation, SortMode};

options! {
    /// What the write does. The default is `upsert`, or `bulk_insert` on a table without a record key.
    OPERATION: Operation = "hoodie.datasource.write.operation";
    /// The partition paths that `delete_partition` removes; `*` stands for any text. Without it, the partitions of
    /// the batch's rows are removed.
    PARTITIONS_TO_DELETE: Vec<String> = "hoodie.datasource.write.partitions.to.delete";
    /// Whether an upsert keeps one row of a new key that the batch holds several times.
    COMBINE_BEFORE_UPSERT: bool = "hoodie.combine.before.upsert", default "true";
    /// Whether the insert operations keep one row of a key that the batch holds several times.
    COMBINE_BEFORE_INSERT: bool = "hoodie.combine.before.insert", default "false";
    /// With `false`, an `insert` replaces the stored row of its key.
    ALLOW_DUPLICATES_ON_INSERT: bool = "hoodie.merge.allow.duplicate.on.inserts", default "true";
    /// Whether rows whose key is stored already are left out.
    DROP_DUPLICATES: bool = "hoodie.datasource.write.insert.drop.duplicates", default "false";
    /// What an `insert` does with a row whose key is stored already.
    DUPLICATE_POLICY: DuplicatePolicy = "hoodie.datasource.insert.dup.policy", default "none";
    /// How `bulk_insert` arranges rows. Every mode but `NONE` gathers each partition's rows in files of full size.
    SORT_MODE: SortMode = "hoodie.bulkinsert.sort.mode", default "NONE";
    /// If the DataFrame has over twice as many partitions as this, `bulk_insert` gathers its rows into fewer files.
    BULK_INSERT_PARALLELISM: usize = "hoodie.bulkinsert.shuffle.parallelism", default "0";
    /// Whether a write that changes nothing is still recorded on the timeline.
    ALLOW_EMPTY_COMMIT: bool = "hoodie.allow.empty.commit", default "true";
    /// Options whose key starts with this are stored in the commit's `extraMetadata`.
    COMMIT_METADATA_PREFIX: String = "hoodie.datasource.write.commitmeta.key.prefix", default "_";
}
