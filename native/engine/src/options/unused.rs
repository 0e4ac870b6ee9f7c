//! Hudi's options that Parka does not act on. Keys leave out `hoodie.`, and `*` stands for any text.
//!
//! An option that Parka honours is never looked up here, and a restricted one is not looked up among the ignored.

/// Options that ask for something Parka lacks, unless they have one of the `harmless` values.
pub(super) struct Restricted {
    pub feature: &'static str,
    pub keys: &'static [&'static str],
    /// Besides the empty text.
    pub harmless: &'static [&'static str],
    pub affects: Side,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Side {
    Writes,
    Reads,
}

const fn on_write(
    feature: &'static str,
    harmless: &'static [&'static str],
    keys: &'static [&'static str],
) -> Restricted {
    Restricted { feature, keys, harmless, affects: Side::Writes }
}

const fn on_read(
    feature: &'static str,
    harmless: &'static [&'static str],
    keys: &'static [&'static str],
) -> Restricted {
    Restricted { feature, keys, harmless, affects: Side::Reads }
}

const UNSET: &[&str] = &[];
const OFF: &[&str] = &["false"];

const MERGER_CLASSES: &[&str] =
    &["datasource.write.record.merger.impls", "write.record.merge.custom.implementation.classes"];
/// Hudi's mergers that follow the table's merge rule, and differ only in how they hold a row.
const STANDARD_MERGERS: &[&str] = &[
    "org.apache.hudi.common.model.HoodieAvroRecordMerger",
    "org.apache.hudi.HoodieSparkRecordMerger",
    "org.apache.hudi.DefaultSparkRecordMerger",
];

#[rustfmt::skip]
pub(super) const RESTRICTED: &[Restricted] = &[
    on_write("another record merger", STANDARD_MERGERS, MERGER_CLASSES),
    on_read("another record merger", STANDARD_MERGERS, MERGER_CLASSES),
    on_write("a merge strategy in place of a merge mode or payload",
        &["eeb8d96f-b1e4-49fd-bbf8-28ac514178e5", "00000000-0000-0000-0000-000000000000"],
        &["datasource.write.record.merger.strategy", "write.record.merge.strategy.id"]),
    on_write("a partial update rule in place of a payload", UNSET,
        &["table.partial.update.mode", "write.partial.update.schema", "record.merge.property.*"]),
    on_write("another base file format", &["PARQUET"],
        &["base.file.format", "table.base.file.format", "table.ro.file.format", "datasource.hive_sync.base_file_format"]),
    on_write("several base file formats", OFF, &["table.multiple.base.file.formats.enable"]),
    on_write("another table format", &["native"], &["table.format"]),
    on_write("partition markers in Parquet", OFF, &["partition.metafile.use.base.format"]),
    on_write("the `_hoodie_operation` column", OFF, &["allow.operation.metadata.field"]),
    on_write("a schema other than the DataFrame's", UNSET, &["write.schema"]),
    on_write("bootstrapping", UNSET, &["bootstrap.base.path"]),
    on_write("consistent hashing", &["SIMPLE"], &["index.bucket.engine"]),
    on_write("bucket counts by partition", UNSET, &["bucket.index.partition.expressions"]),
    on_write("an index by class", UNSET, &["index.class"]),
    on_write("the expiry of partitions", OFF, &["partition.ttl.inline"]),
    on_write("validators", UNSET, &["precommit.validators"]),
    on_write("commit callbacks", OFF, &["write.commit.callback.on"]),
    on_write("one of Hudi's servers", OFF, &["metaserver.enabled", "table.service.manager.enabled"]),
    on_write("what only Hudi's own SQL commands set", UNSET,
        &["static.overwrite.partition.paths", "bulkinsert.overwrite.operation.type"]),
    on_write("another kind of catalog entry", OFF,
        &["datasource.hive_sync.bucket_sync", "datasource.hive_sync.use_pre_apache_input_format",
          "meta.sync.no_partition_metadata"]),
    on_write("a replication timestamp in the catalog", UNSET, &["meta_sync.global.replicate.timestamp"]),
    on_write("a class that is not Hudi's", &["org.apache.hudi.*"],
        &["*.write.support.class", "bulkinsert.user.defined.partitioner.class", "client.init.callback.classes",
          "clustering.execution.strategy.class", "clustering.plan.strategy.class", "clustering.updates.strategy",
          "compaction.plan.generator", "*.handle.class", "fileid.prefix.provider.class", "io.factory.class",
          "*keygen.datetime.parser.class", "record.size.estimator.class", "storage.class",
          "storage.layout.partitioner.class", "write.lock.conflict.resolution.strategy", "writestatus.class"]),
    on_read("logs that are not merged", &["payload_combine"], &["datasource.merge.type"]),
    on_read("filters in an option; use `where`", UNSET, &["datasource.read.incr.filters"]),
    on_read("the timeline or the files as rows", OFF,
        &["datasource.read.create.filesystem.relation", "datasource.read.table.valued.function.timeline.relation"]),
];

/// Options that cannot change a result, by the reason.
#[rustfmt::skip]
pub(super) const IGNORED: &[(&str, &[&str])] = &[
    ("Parka plans its own tasks and memory", &[
        "*.parallelism", "*.storage.level", "*.use.caching", "cdc.file.group.iterator.*", "combine.before.delete",
        "common.*", "compaction.lazy.block.read", "compaction.reverse.log.read", "datasource.write.row.writer.enable",
        "memory.*", "release.resource.on.completion.enable", "schema.cache.enable", "spark.sql.optimized.writes.enable",
        "write.buffer.*", "write.executor.*", "write.merge.handle.fallback",
    ]),
    ("Parka picks the cheapest lookup and sizes its own filters", &[
        "bloom.index.*", "bucket.index.*.num.buckets", "bucket.index.*.threshold", "bucket.index.partition.rule.type",
        "bucket.index.query.pruning", "bucket.index.remote.partitioner.enable", "index.bloom.*", "storage.layout.type",
    ]),
    ("They change only how rows are laid out in files", &[
        "bulkinsert.sort.suffix.record_key", "bulkinsert.user.defined.partitioner.sort.columns", "copyonwrite.insert.*",
        "layout.optimize.*", "log.compaction.*", "logfile.*", "merge.small.file.group.candidates.limit",
        "merge.use.record.positions", "parquet.bloom.filter.enabled", "parquet.compression.ratio",
        "parquet.dictionary.enabled", "parquet.field_id.write.enabled", "parquet.outputtimestamptype",
        "parquet.write.utc-timezone.enabled", "parquet.writelegacyformat.enabled", "record.size.*",
        "spark.sql.merge.into.partial.updates", "write.record.positions",
    ]),
    ("Parka lists files itself, and keeps no metadata table", &[
        "assume.date.partitioning", "datasource.hive_sync.assume_date_partitioning",
        "datasource.read.file.index.*", "datasource.read.use.new.parquet.file.format",
        "datasource.write.secondarykey.column", "embed.timeline.server*", "enable.data.skipping", "expression.index.*",
        "file.group.reader.enabled", "file.index.*", "filesystem.*", "index.name", "metadata.*",
        "optimized.log.blocks.scan.enable", "record.index.*",
    ]),
    ("Parka is safe against crashes and other writers whatever they say", &[
        "auto.adjust.lock.configs", "auto.commit", "consistency.check.*", "datasource.write.streaming.ignore.failed.batch",
        "datasource.write.streaming.retry.*", "fail.*", "fs.atomic_creation.support", "markers.*",
        "merge.data.validation.enabled", "optimistic.consistency.guard.*", "rollback.*", "time.generator.*",
        "write.concurrency.*", "write.lock.*.*", "write.lock.*_ms*", "write.lock.num_retries", "write.markers.type",
        "write.num.retries.on.conflict.failures",
    ]),
    ("Table services run in the write's own job, in Parka's own way", &[
        "archive.async", "archive.beyond.savepoint", "archive.merge.*", "clean.allow.multiple", "clean.async*",
        "clean.multiple.enabled", "clean.trigger.strategy",
        "clustering.plan.strategy.binary.copy.*", "clustering.rollback.pending.replacecommit.on.conflict",
        "commits.archival.batch", "compaction.partition.path.regex",
        "table.services.incremental.enabled",
    ]),
    ("Parka always checks schemas, follows renamed columns and stored keys, and never upgrades a table", &[
        "avro.schema*", "bulkinsert.schema.ddl", "internal.*", "schema.on.read.enable",
        "skip.default.partition.validation", "write.auto.upgrade", "write.complex.keygen.validation.enable",
    ]),
    ("An incremental query returns exactly the changed rows, or fails", &[
        "datasource.read.incr.fallback.fulltablescan.enable", "datasource.read.incr.skip_cluster",
        "datasource.read.incr.skip_compact",
    ]),
    ("Catalog sync goes through Spark or the metastore, never JDBC", &[
        "datasource.hive_sync.bucket_sync_spec", "datasource.hive_sync.filter_pushdown_*",
        "datasource.hive_sync.password", "datasource.hive_sync.recreate_table_on_error",
        "datasource.hive_sync.schema_string_length_thresh", "datasource.hive_sync.sync_as_datasource",
        "datasource.hive_sync.username", "datasource.meta.sync.base.path", "datasource.meta.sync.glue.*",
        "meta.sync.metadata_file_listing", "meta_sync.spark.version",
    ]),
    ("They are the table's own record of itself", &[
        "archivelog.folder", "base.path", "compaction.record.merger.strategy", "record.merge.strategy.id",
        "table.checksum", "table.create.schema", "table.index.defs.path", "table.initial.version",
        "table.log.file.format", "table.metadata.partitions*", "table.partition_extractor_class", "table.rt.file.format",
        "table.secondary.indexes.metadata", "table.version", "timeline.*path", "timeline.layout.version",
    ]),
    ("Parka reports through its log", &[
        "metrics*", "payload.event.time.field", "sensitive.config.keys", "write.track.event.time.watermark",
    ]),
    ("They belong to another program, or to a feature that is refused when it is switched on", &[
        "*bootstrap.*", "aws.*", "datasource.read.table.valued.function.*", "deltastreamer.*", "errortable.*", "gcp.*",
        "hbase.*", "hfile.*", "index.hbase.*", "metaserver.*", "orc.*", "partition.ttl.*", "precommit.validators.*",
        "spark.polaris.*", "streamer.*", "table.service.manager.*", "write.commit.callback.*",
    ]),
];
