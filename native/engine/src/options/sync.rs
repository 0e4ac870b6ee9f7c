//! Options of catalog sync.

use super::{choices, options};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Metastore,
    Jdbc,
    Glue,
}

choices!(Mode { Metastore = "hms" | "hiveql", Jdbc = "jdbc", Glue = "glue" });

/// Which entries a merge-on-read table gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    All,
    ReadOptimized,
    Realtime,
}

choices!(Strategy { All = "ALL", ReadOptimized = "RO", Realtime = "RT" });

/// How a partition's path becomes the values of the catalog's partition columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extractor {
    MultiPart,
    HiveStyle,
    SinglePart,
    Day,
    Hour,
    NonPartitioned,
}

choices!(Extractor {
    MultiPart = "org.apache.hudi.hive.MultiPartKeysValueExtractor",
    HiveStyle = "org.apache.hudi.hive.HiveStylePartitionValueExtractor",
    SinglePart = "org.apache.hudi.hive.SinglePartPartitionValueExtractor",
    Day = "org.apache.hudi.hive.SlashEncodedDayPartitionValueExtractor",
    Hour = "org.apache.hudi.hive.SlashEncodedHourPartitionValueExtractor",
    NonPartitioned = "org.apache.hudi.hive.NonPartitionedExtractor",
});

options! {
    /// Registers the table and its partitions in a catalog after each write.
    ENABLE: bool = "hoodie.datasource.hive_sync.enable", default "false";
    /// Does the same as `hoodie.datasource.hive_sync.enable`; either is enough.
    META_ENABLE: bool = "hoodie.datasource.meta.sync.enable", default "false";
    /// The metastore to sync to. Without it, sync goes to the Spark session's own catalog.
    METASTORE_URIS: Vec<String> = "hoodie.datasource.hive_sync.metastore.uris", default "";
    /// `glue` requires that the session's catalog is Glue's. No mode makes Parka use JDBC.
    MODE: Mode = "hoodie.datasource.hive_sync.mode";
    /// The older way to choose the mode: `jdbc`, or else `hiveql`.
    USE_JDBC: bool = "hoodie.datasource.hive_sync.use_jdbc", default "true";
    /// Never dialled. In the mode `jdbc` it is refused unless the job also names the metastore.
    JDBC_URL: String = "hoodie.datasource.hive_sync.jdbcurl", default "";
    /// Hudi's `HiveSyncTool`, or its `AwsGlueCatalogSyncTool` if the session's catalog is Glue's. Others are refused.
    TOOLS: Vec<String> = "hoodie.meta.sync.client.tool.class", default "org.apache.hudi.hive.HiveSyncTool";
    /// The catalog's database; by default the table's own, or else `default`.
    DATABASE: String = "hoodie.datasource.hive_sync.database";
    /// The name in the catalog; by default the table's own.
    TABLE: String = "hoodie.datasource.hive_sync.table";
    /// Creates the database if it is missing.
    CREATE_DATABASE: bool = "hoodie.datasource.hive_sync.auto_create_database", default "true";
    /// The catalog's partition columns; by default the table's partition fields.
    PARTITION_FIELDS: Vec<String> = "hoodie.datasource.hive_sync.partition_fields";
    /// How a partition's path becomes values; by default it follows from the partition fields.
    EXTRACTOR: Extractor = "hoodie.datasource.hive_sync.partition_extractor_class";
    /// Decodes `%XX` in partition values; by default, if the table encodes its paths.
    DECODE_PARTITION: bool = "hoodie.meta.sync.decode_partition";
    /// Which entries a merge-on-read table gets: all, or one under the plain name.
    STRATEGY: Strategy = "hoodie.datasource.hive_sync.table.strategy", default "ALL";
    /// Gives the read-optimized entry the plain name instead of `<name>_ro`.
    SKIP_RO_SUFFIX: bool = "hoodie.datasource.hive_sync.skip_ro_suffix", default "false";
    /// Also registers a merge-on-read table's snapshot under the plain name.
    SNAPSHOT_UNDER_NAME: bool = "hoodie.meta.sync.sync_snapshot_with_table_name", default "true";
    /// Declares timestamps as `timestamp` instead of `bigint`.
    SUPPORT_TIMESTAMP: bool = "hoodie.datasource.hive_sync.support_timestamp", default "false";
    /// Leaves the `_hoodie_` columns out of the entry.
    OMIT_META_COLUMNS: bool = "hoodie.datasource.hive_sync.omit_metadata_fields", default "false";
    /// Copies the columns' comments to the entry.
    COMMENTS: bool = "hoodie.datasource.hive_sync.sync_comment", default "false";
    /// Creates a managed table, whose files go when it is dropped.
    MANAGED: bool = "hoodie.datasource.hive_sync.create_managed_table", default "false";
    /// More properties for the entry, as `key=value`, one a line.
    TABLE_PROPERTIES: String = "hoodie.datasource.hive_sync.table_properties", default "";
    /// More properties for the entry's serde, as `key=value`, one a line.
    SERDE_PROPERTIES: String = "hoodie.datasource.hive_sync.serde_properties", default "";
    /// How many partitions go into one call of the metastore.
    BATCH_SIZE: usize = "hoodie.datasource.hive_sync.batch_num", default "1000";
    /// With `false`, every sync compares all partitions instead of those of new commits.
    INCREMENTAL: bool = "hoodie.meta.sync.incremental", default "true";
    /// Leaves the entry untouched, `last_commit_time_sync` included, unless its columns or partitions changed.
    ONLY_ON_CHANGE: bool = "hoodie.datasource.meta_sync.condition.sync", default "false";
    /// Logs a failed sync instead of failing the job.
    IGNORE_FAILURE: bool = "hoodie.datasource.hive_sync.ignore_exceptions", default "false";
}
