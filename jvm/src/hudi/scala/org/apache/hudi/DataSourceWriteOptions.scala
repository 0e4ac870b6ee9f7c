package org.apache.hudi

import org.apache.hudi.common.config.ConfigProperty

/** The names by which Scala and Java jobs spell write options. */
object DataSourceWriteOptions {
  val OPERATION: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.operation")
  val TABLE_TYPE: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.table.type")
  val TABLE_NAME: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.table.name")
  val RECORDKEY_FIELD: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.recordkey.field")
  val PARTITIONPATH_FIELD: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.partitionpath.field")
  val PRECOMBINE_FIELD: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.precombine.field")
  val PAYLOAD_CLASS_NAME: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.payload.class")
  val RECORD_MERGER_IMPLS: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.record.merger.impls")
  val KEYGENERATOR_CLASS_NAME: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.keygenerator.class")
  val KEYGENERATOR_CONSISTENT_LOGICAL_TIMESTAMP_ENABLED: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.write.keygenerator.consistent.logical.timestamp.enabled"
  )
  val HIVE_STYLE_PARTITIONING: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.write.hive_style_partitioning"
  )
  val URL_ENCODE_PARTITIONING: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.write.partitionpath.urlencode"
  )
  val DROP_PARTITION_COLUMNS: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.write.drop.partition.columns"
  )
  val PARTITIONS_TO_DELETE: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.partitions.to.delete")
  val INSERT_DROP_DUPS: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.insert.drop.duplicates")
  val ENABLE_ROW_WRITER: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.row.writer.enable")
  val RECONCILE_SCHEMA: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.reconcile.schema")
  val COMMIT_METADATA_KEYPREFIX: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.write.commitmeta.key.prefix"
  )
  val STREAMING_RETRY_CNT: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.write.streaming.retry.count")
  val STREAMING_RETRY_INTERVAL_MS: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.write.streaming.retry.interval.ms"
  )
  val STREAMING_IGNORE_FAILED_BATCH: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.write.streaming.ignore.failed.batch"
  )
  val STREAMING_CHECKPOINT_IDENTIFIER: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.write.streaming.checkpoint.identifier"
  )
  val STREAMING_DISABLE_COMPACTION: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.write.streaming.disable.compaction"
  )
  val INSERT_DUP_POLICY: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.insert.dup.policy")
  val SET_NULL_FOR_MISSING_COLUMNS: ConfigProperty[String] = new ConfigProperty(
    "hoodie.write.set.null.for.missing.columns"
  )
  val SPARK_SQL_INSERT_INTO_OPERATION: ConfigProperty[String] = new ConfigProperty(
    "hoodie.spark.sql.insert.into.operation"
  )
  val SQL_INSERT_MODE: ConfigProperty[String] = new ConfigProperty("hoodie.sql.insert.mode")
  val SQL_ENABLE_BULK_INSERT: ConfigProperty[String] = new ConfigProperty("hoodie.sql.bulk.insert.enable")
  val ASYNC_COMPACT_ENABLE: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.compaction.async.enable")
  val INLINE_CLUSTERING_ENABLE: ConfigProperty[String] = new ConfigProperty("hoodie.clustering.inline")
  val ASYNC_CLUSTERING_ENABLE: ConfigProperty[String] = new ConfigProperty("hoodie.clustering.async.enabled")
  val META_SYNC_ENABLED: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.meta.sync.enable")
  val META_SYNC_CLIENT_TOOL_CLASS_NAME: ConfigProperty[String] = new ConfigProperty(
    "hoodie.meta.sync.client.tool.class"
  )

  val HIVE_SYNC_ENABLED: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.hive_sync.enable")
  val HIVE_SYNC_MODE: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.hive_sync.mode")
  val HIVE_DATABASE: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.hive_sync.database")
  val HIVE_TABLE: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.hive_sync.table")
  val HIVE_USER: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.hive_sync.username")
  val HIVE_PASS: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.hive_sync.password")
  val HIVE_URL: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.hive_sync.jdbcurl")
  val HIVE_USE_JDBC: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.hive_sync.use_jdbc")
  val METASTORE_URIS: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.hive_sync.metastore.uris")
  val HIVE_PARTITION_FIELDS: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.hive_sync.partition_fields")
  val HIVE_PARTITION_EXTRACTOR_CLASS: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.hive_sync.partition_extractor_class"
  )
  val HIVE_ASSUME_DATE_PARTITION: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.hive_sync.assume_date_partitioning"
  )
  val HIVE_AUTO_CREATE_DATABASE: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.hive_sync.auto_create_database"
  )
  val HIVE_IGNORE_EXCEPTIONS: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.hive_sync.ignore_exceptions"
  )
  val HIVE_SKIP_RO_SUFFIX_FOR_READ_OPTIMIZED_TABLE: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.hive_sync.skip_ro_suffix"
  )
  val HIVE_SUPPORT_TIMESTAMP_TYPE: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.hive_sync.support_timestamp"
  )
  val HIVE_TABLE_PROPERTIES: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.hive_sync.table_properties")
  val HIVE_TABLE_SERDE_PROPERTIES: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.hive_sync.serde_properties"
  )
  val HIVE_SYNC_AS_DATA_SOURCE_TABLE: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.hive_sync.sync_as_datasource"
  )
  val HIVE_CREATE_MANAGED_TABLE: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.hive_sync.create_managed_table"
  )
  val HIVE_BATCH_SYNC_PARTITION_NUM: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.hive_sync.batch_num"
  )

  val UPSERT_OPERATION_OPT_VAL: String = "upsert"
  val INSERT_OPERATION_OPT_VAL: String = "insert"
  val BULK_INSERT_OPERATION_OPT_VAL: String = "bulk_insert"
  val DELETE_OPERATION_OPT_VAL: String = "delete"
  val DELETE_PARTITION_OPERATION_OPT_VAL: String = "delete_partition"
  val INSERT_OVERWRITE_OPERATION_OPT_VAL: String = "insert_overwrite"
  val INSERT_OVERWRITE_TABLE_OPERATION_OPT_VAL: String = "insert_overwrite_table"
  val COW_TABLE_TYPE_OPT_VAL: String = "COPY_ON_WRITE"
  val MOR_TABLE_TYPE_OPT_VAL: String = "MERGE_ON_READ"
  val COW_STORAGE_TYPE_OPT_VAL: String = "COPY_ON_WRITE"
  val MOR_STORAGE_TYPE_OPT_VAL: String = "MERGE_ON_READ"
  val NONE_INSERT_DUP_POLICY: String = "none"
  val DROP_INSERT_DUP_POLICY: String = "drop"
  val FAIL_INSERT_DUP_POLICY: String = "fail"

  val OPERATION_OPT_KEY: String = OPERATION.key
  val TABLE_TYPE_OPT_KEY: String = TABLE_TYPE.key
  val TABLE_NAME_OPT_KEY: String = TABLE_NAME.key
  val RECORDKEY_FIELD_OPT_KEY: String = RECORDKEY_FIELD.key
  val PARTITIONPATH_FIELD_OPT_KEY: String = PARTITIONPATH_FIELD.key
  val PRECOMBINE_FIELD_OPT_KEY: String = PRECOMBINE_FIELD.key
  val PAYLOAD_CLASS_OPT_KEY: String = PAYLOAD_CLASS_NAME.key
  val KEYGENERATOR_CLASS_OPT_KEY: String = KEYGENERATOR_CLASS_NAME.key
  val HIVE_STYLE_PARTITIONING_OPT_KEY: String = HIVE_STYLE_PARTITIONING.key
  val URL_ENCODE_PARTITIONING_OPT_KEY: String = URL_ENCODE_PARTITIONING.key
  val INSERT_DROP_DUPS_OPT_KEY: String = INSERT_DROP_DUPS.key
  val ENABLE_ROW_WRITER_OPT_KEY: String = ENABLE_ROW_WRITER.key
  val COMMIT_METADATA_KEYPREFIX_OPT_KEY: String = COMMIT_METADATA_KEYPREFIX.key
  val STREAMING_RETRY_CNT_OPT_KEY: String = STREAMING_RETRY_CNT.key
  val STREAMING_RETRY_INTERVAL_MS_OPT_KEY: String = STREAMING_RETRY_INTERVAL_MS.key
  val STREAMING_IGNORE_FAILED_BATCH_OPT_KEY: String = STREAMING_IGNORE_FAILED_BATCH.key
  val ASYNC_COMPACT_ENABLE_OPT_KEY: String = ASYNC_COMPACT_ENABLE.key
  val META_SYNC_ENABLED_OPT_KEY: String = META_SYNC_ENABLED.key
  val HIVE_SYNC_ENABLED_OPT_KEY: String = HIVE_SYNC_ENABLED.key
  val HIVE_DATABASE_OPT_KEY: String = HIVE_DATABASE.key
  val HIVE_TABLE_OPT_KEY: String = HIVE_TABLE.key
  val HIVE_USER_OPT_KEY: String = HIVE_USER.key
  val HIVE_PASS_OPT_KEY: String = HIVE_PASS.key
  val HIVE_URL_OPT_KEY: String = HIVE_URL.key
  val HIVE_USE_JDBC_OPT_KEY: String = HIVE_USE_JDBC.key
  val HIVE_PARTITION_FIELDS_OPT_KEY: String = HIVE_PARTITION_FIELDS.key
  val HIVE_PARTITION_EXTRACTOR_CLASS_OPT_KEY: String = HIVE_PARTITION_EXTRACTOR_CLASS.key
  val HIVE_ASSUME_DATE_PARTITION_OPT_KEY: String = HIVE_ASSUME_DATE_PARTITION.key
  val HIVE_AUTO_CREATE_DATABASE_OPT_KEY: String = HIVE_AUTO_CREATE_DATABASE.key
  val HIVE_IGNORE_EXCEPTIONS_OPT_KEY: String = HIVE_IGNORE_EXCEPTIONS.key
  val HIVE_SKIP_RO_SUFFIX: String = HIVE_SKIP_RO_SUFFIX_FOR_READ_OPTIMIZED_TABLE.key
  val HIVE_SUPPORT_TIMESTAMP: String = HIVE_SUPPORT_TIMESTAMP_TYPE.key
  val STORAGE_TYPE_OPT_KEY: String = "hoodie.datasource.write.storage.type"
}
