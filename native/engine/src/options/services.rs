//! Cleaning, archiving, compaction and clustering.

use super::{choices, options};

options! {
    /// Whether writes run any table service.
    ENABLED: bool = "hoodie.table.services.enabled", default "true";

    /// Whether each write cleans the table afterwards.
    CLEAN_AUTOMATIC: bool = "hoodie.clean.automatic", default "true";
    /// Which old file versions a clean keeps. If only the hours or the file versions are set, they choose the policy.
    CLEAN_POLICY: CleanPolicy = "hoodie.clean.policy" | "hoodie.cleaner.policy", default "KEEP_LATEST_COMMITS";
    /// How many of the latest commits stay readable under `KEEP_LATEST_COMMITS`.
    CLEAN_COMMITS: usize = "hoodie.clean.commits.retained" | "hoodie.cleaner.commits.retained", default "10";
    /// For how many hours commits stay readable under `KEEP_LATEST_BY_HOURS`.
    CLEAN_HOURS: u64 = "hoodie.clean.hours.retained" | "hoodie.cleaner.hours.retained", default "24";
    /// How many versions of each file group stay under `KEEP_LATEST_FILE_VERSIONS`; at least 1.
    CLEAN_VERSIONS: usize = "hoodie.clean.fileversions.retained" | "hoodie.cleaner.fileversions.retained", default "3";
    /// How many commits there must be since the last clean before the next.
    CLEAN_INTERVAL: usize = "hoodie.clean.trigger.max.commits" | "hoodie.clean.max.commits", default "1";
    /// Whether a clean visits only the partitions that have changed since the last one.
    CLEAN_INCREMENTAL: bool = "hoodie.clean.incremental.enabled" | "hoodie.cleaner.incremental.mode", default "true";

    /// Whether each write archives the timeline afterwards.
    ARCHIVE_AUTOMATIC: bool = "hoodie.archive.automatic", default "true";
    /// How many commits archiving leaves in the active timeline. It leaves more if the cleaner retains more.
    KEEP_MIN_COMMITS: usize = "hoodie.keep.min.commits", default "20";
    /// Archiving starts when the active timeline has more commits than this.
    KEEP_MAX_COMMITS: usize = "hoodie.keep.max.commits", default "30";
    /// How many archive files of one level are merged into one, from table version 8.
    ARCHIVE_MERGE_FILES: usize = "hoodie.timeline.compaction.batch.size", default "10";

    /// Whether writes to a merge-on-read table compact it when the trigger says so. They do unless this is `false`,
    /// or compactions are only to be scheduled.
    COMPACT_INLINE: bool = "hoodie.compact.inline";
    /// Whether writes schedule compactions for another job to run.
    COMPACT_SCHEDULE_INLINE: bool = "hoodie.compact.schedule.inline", default "false";
    /// When a compaction is due.
    COMPACT_TRIGGER: Trigger = "hoodie.compact.inline.trigger.strategy", default "NUM_COMMITS";
    /// The number of delta commits that makes a compaction due.
    COMPACT_COMMITS: usize = "hoodie.compact.inline.max.delta.commits", default "5";
    /// The time that makes a compaction due, in seconds.
    COMPACT_SECONDS: u64 = "hoodie.compact.inline.max.delta.seconds", default "3600";
    /// Which file slices a compaction takes: one of Hudi's strategies, with or without its package.
    COMPACT_STRATEGY: CompactionStrategy = "hoodie.compaction.strategy", default "LogFileSizeBasedCompactionStrategy";
    /// How much one compaction may read and write, in MiB.
    COMPACT_TARGET_IO: u64 = "hoodie.compaction.target.io", default "512000";
    /// Slices with fewer bytes of logs are left alone by `LogFileSizeBasedCompactionStrategy`.
    COMPACT_MIN_LOG_BYTES: u64 = "hoodie.compaction.logfile.size.threshold", default "0";
    /// Slices with fewer log files are left alone by `LogFileNumBasedCompactionStrategy`.
    COMPACT_MIN_LOG_FILES: usize = "hoodie.compaction.logfile.num.threshold", default "0";
    /// How many of the latest partitions `DayBasedCompactionStrategy` compacts.
    COMPACT_PARTITIONS: usize = "hoodie.compaction.daybased.target.partitions", default "10";

    /// Whether writes cluster the table.
    CLUSTER_INLINE: bool = "hoodie.clustering.inline" | "hoodie.datasource.clustering.inline.enable", default "false";
    /// Whether writes schedule clusterings for another job to run.
    CLUSTER_SCHEDULE_INLINE: bool = "hoodie.clustering.schedule.inline", default "false";
    /// The number of commits that makes a clustering due.
    CLUSTER_COMMITS: usize = "hoodie.clustering.inline.max.commits", default "4";
    /// Whether a streaming sink clusters the table. It does so between batches.
    STREAM_CLUSTERS: bool = "hoodie.clustering.async.enabled" | "hoodie.datasource.clustering.async.enable",
        default "false";
    /// The number of commits that makes a streaming sink's clustering due.
    STREAM_CLUSTER_COMMITS: usize = "hoodie.clustering.async.max.commits", default "4";
    /// The columns to sort by. Without any, small files are only merged.
    CLUSTER_SORT_COLUMNS: Vec<String> = "hoodie.clustering.plan.strategy.sort.columns", default "";
    /// How several sort columns combine. `HILBERT` gives Z-order too.
    CLUSTER_LAYOUT: Layout = "hoodie.layout.optimize.strategy", default "LINEAR";
    /// Base files of at least this many bytes are not clustered.
    CLUSTER_SMALL_FILE: u64 = "hoodie.clustering.plan.strategy.small.file.limit", default "314572800";
    /// The size of the files that clustering writes, in bytes.
    CLUSTER_TARGET_FILE: u64 = "hoodie.clustering.plan.strategy.target.file.max.bytes", default "1073741824";
    /// How many bytes of files are clustered together.
    CLUSTER_GROUP_BYTES: u64 = "hoodie.clustering.plan.strategy.max.bytes.per.group", default "2147483648";
    /// How many such groups one clustering takes.
    CLUSTER_GROUPS: usize = "hoodie.clustering.plan.strategy.max.num.groups", default "30";
    /// Whether a file that has no other to merge with is still sorted.
    CLUSTER_SINGLE_FILE: bool = "hoodie.clustering.plan.strategy.single.group.clustering.enabled", default "true";
    /// The only partitions to cluster.
    CLUSTER_PARTITIONS: Vec<String> = "hoodie.clustering.plan.strategy.partition.selected", default "";
    /// A regular expression that the whole path of a partition must match for it to be clustered.
    CLUSTER_PARTITION_PATTERN: String = "hoodie.clustering.plan.strategy.partition.regex.pattern", default "";
    /// Narrows the partitions to cluster further.
    CLUSTER_FILTER: PartitionFilter = "hoodie.clustering.plan.partition.filter.mode", default "NONE";
    /// How many partitions `RECENT_DAYS` takes; 0 for all.
    CLUSTER_RECENT: usize = "hoodie.clustering.plan.strategy.daybased.lookback.partitions", default "2";
    /// How many of the latest partitions `RECENT_DAYS` skips.
    CLUSTER_SKIP_LATEST: usize = "hoodie.clustering.plan.strategy.daybased.skipfromlatest.partitions", default "0";
    /// The first partition that `SELECTED_PARTITIONS` takes.
    CLUSTER_FIRST_PARTITION: String = "hoodie.clustering.plan.strategy.cluster.begin.partition";
    /// The last partition that `SELECTED_PARTITIONS` takes.
    CLUSTER_LAST_PARTITION: String = "hoodie.clustering.plan.strategy.cluster.end.partition";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CleanPolicy {
    Commits,
    Hours,
    FileVersions,
}

choices!(CleanPolicy {
    Commits = "KEEP_LATEST_COMMITS",
    Hours = "KEEP_LATEST_BY_HOURS",
    FileVersions = "KEEP_LATEST_FILE_VERSIONS",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    Commits,
    CommitsSinceRequest,
    Time,
    CommitsAndTime,
    CommitsOrTime,
}

choices!(Trigger {
    Commits = "NUM_COMMITS",
    CommitsSinceRequest = "NUM_COMMITS_AFTER_LAST_REQUEST",
    Time = "TIME_ELAPSED",
    CommitsAndTime = "NUM_AND_TIME",
    CommitsOrTime = "NUM_OR_TIME",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompactionStrategy {
    LogSize,
    LogCount,
    BoundedIo,
    Unbounded,
    LatestPartitions,
}

choices!(CompactionStrategy {
    LogSize = "LogFileSizeBasedCompactionStrategy"
        | "org.apache.hudi.table.action.compact.strategy.LogFileSizeBasedCompactionStrategy",
    LogCount = "LogFileNumBasedCompactionStrategy"
        | "org.apache.hudi.table.action.compact.strategy.LogFileNumBasedCompactionStrategy",
    BoundedIo = "BoundedIOCompactionStrategy"
        | "org.apache.hudi.table.action.compact.strategy.BoundedIOCompactionStrategy",
    Unbounded = "UnBoundedCompactionStrategy"
        | "org.apache.hudi.table.action.compact.strategy.UnBoundedCompactionStrategy",
    LatestPartitions = "DayBasedCompactionStrategy"
        | "org.apache.hudi.table.action.compact.strategy.DayBasedCompactionStrategy",
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Linear,
    ZOrder,
}

choices!(Layout { Linear = "LINEAR", ZOrder = "ZORDER" | "z-order" | "HILBERT" });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartitionFilter {
    None,
    Recent,
    Range,
    Rolling,
}

choices!(PartitionFilter {
    None = "NONE",
    Recent = "RECENT_DAYS",
    Range = "SELECTED_PARTITIONS",
    Rolling = "DAY_ROLLING",
});
