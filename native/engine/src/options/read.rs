//! Options of queries, and of streams into and out of a table.

use super::{choices, options};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryType {
    Snapshot,
    ReadOptimized,
    Incremental,
}

choices!(QueryType { Snapshot = "snapshot" | "realtime", ReadOptimized = "read_optimized", Incremental = "incremental" });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IncrementalFormat {
    LatestState,
    Cdc,
}

choices!(IncrementalFormat { LatestState = "latest_state", Cdc = "cdc" });

/// What an incremental query does about a write that began before a completed one and is still pending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HolePolicy {
    Block,
    Fail,
    UseCompletionTime,
}

choices!(HolePolicy { Block = "BLOCK", Fail = "FAIL", UseCompletionTime = "USE_TRANSITION_TIME" });

options! {
    /// Which rows a query returns.
    QUERY_TYPE: QueryType = "hoodie.datasource.query.type" | "hoodie.datasource.view.type", default "snapshot";
    /// Marks a catalog entry as read-optimized. Catalog sync sets it on `_ro` tables.
    AS_READ_OPTIMIZED: bool = "hoodie.query.as.ro.table", default "false";
    /// Reads the table as it was at this instant, date or time.
    AS_OF: String = "as.of.instant";
    /// More paths or globs to read, all inside one table.
    PATHS: Vec<String> = "hoodie.datasource.read.paths", default "";
    /// An incremental query returns the changes after this instant, date or time, or all of them for `earliest`.
    BEGIN: String = "hoodie.datasource.read.begin.instanttime";
    /// An incremental query returns the changes up to and including this instant, date or time.
    END: String = "hoodie.datasource.read.end.instanttime";
    /// Whether an incremental query returns changed rows, or each change with its before and after image.
    INCREMENTAL_FORMAT: IncrementalFormat = "hoodie.datasource.query.incremental.format", default "latest_state";
    /// Limits an incremental query to the files whose path ends with a match of this glob.
    INCREMENTAL_GLOB: String = "hoodie.datasource.read.incr.path.glob", default "";
    /// Gives an incremental query the schema that the table had at its end bound.
    SCHEMA_AT_END: bool = "hoodie.datasource.read.schema.use.end.instanttime", default "false";
    /// Compares incremental bounds as this table version does: below 8 with requested times, else with completion times.
    BOUNDS_VERSION: u64 = "hoodie.datasource.read.incr.table.version" | "hoodie.datasource.read.streaming.table.version";
    /// Whether an incremental query stops before a pending write, fails, or goes by completion times.
    HOLE_POLICY: HolePolicy = "hoodie.read.timeline.holes.resolution.policy";
    /// Accepted where the path holds the same values as the files, and refused where a key generator formats them.
    VALUES_FROM_PATH: bool = "hoodie.datasource.read.extract.partition.values.from.path", default "false";
    /// Where a new stream starts to read: `earliest`, `latest`, or after an instant, date or time.
    START_OFFSET: String = "hoodie.datasource.streaming.startOffset", default "earliest";
    /// The most commits that one micro-batch reads.
    COMMITS_PER_BATCH: usize = "hoodie.datasource.streaming.maxCommitsPerTrigger" | "maxCommitsPerTrigger";
    /// The name under which a streaming sink records its batch ids in the table.
    STREAM_WRITER: String = "hoodie.datasource.write.streaming.checkpoint.identifier", default "default_single_writer";
    /// Stops a streaming sink from compacting a merge-on-read table.
    STREAM_SKIPS_COMPACTION: bool = "hoodie.datasource.write.streaming.disable.compaction", default "false";
    /// Whether a streaming sink compacts a merge-on-read table. It does so between batches.
    STREAM_COMPACTS: bool = "hoodie.datasource.compaction.async.enable", default "true";
}
