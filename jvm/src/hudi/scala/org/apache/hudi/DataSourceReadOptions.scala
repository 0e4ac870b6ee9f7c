package org.apache.hudi

import org.apache.hudi.common.config.ConfigProperty

/** The names by which Scala and Java jobs spell read options. */
object DataSourceReadOptions {
  val QUERY_TYPE: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.query.type")
  val INCREMENTAL_FORMAT: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.query.incremental.format")
  val REALTIME_MERGE: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.merge.type")
  val TIME_TRAVEL_AS_OF_INSTANT: ConfigProperty[String] = new ConfigProperty("as.of.instant")
  val ENABLE_DATA_SKIPPING: ConfigProperty[String] = new ConfigProperty("hoodie.enable.data.skipping")
  val SCHEMA_EVOLUTION_ENABLED: ConfigProperty[String] = new ConfigProperty("hoodie.schema.on.read.enable")
  val START_OFFSET: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.streaming.startOffset")
  val READ_PATHS: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.read.paths")
  val BEGIN_INSTANTTIME: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.read.begin.instanttime")
  val END_INSTANTTIME: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.read.end.instanttime")
  val START_COMMIT: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.read.begin.instanttime")
  val END_COMMIT: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.read.end.instanttime")
  val INCR_PATH_GLOB: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.read.incr.path.glob")
  val PUSH_DOWN_INCR_FILTERS: ConfigProperty[String] = new ConfigProperty("hoodie.datasource.read.incr.filters")
  val INCREMENTAL_FALLBACK_TO_FULL_TABLE_SCAN: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.read.incr.fallback.fulltablescan.enable"
  )
  val INCREMENTAL_READ_SCHEMA_USE_END_INSTANTTIME: ConfigProperty[String] = new ConfigProperty(
    "hoodie.datasource.read.schema.use.end.instanttime"
  )

  val QUERY_TYPE_SNAPSHOT_OPT_VAL: String = "snapshot"
  val QUERY_TYPE_READ_OPTIMIZED_OPT_VAL: String = "read_optimized"
  val QUERY_TYPE_INCREMENTAL_OPT_VAL: String = "incremental"
  val INCREMENTAL_FORMAT_LATEST_STATE_VAL: String = "latest_state"
  val INCREMENTAL_FORMAT_CDC_VAL: String = "cdc"
  val REALTIME_SKIP_MERGE_OPT_VAL: String = "skip_merge"
  val REALTIME_PAYLOAD_COMBINE_OPT_VAL: String = "payload_combine"
  val VIEW_TYPE_READ_OPTIMIZED_OPT_VAL: String = "read_optimized"
  val VIEW_TYPE_INCREMENTAL_OPT_VAL: String = "incremental"
  val VIEW_TYPE_REALTIME_OPT_VAL: String = "realtime"

  val QUERY_TYPE_OPT_KEY: String = QUERY_TYPE.key
  val REALTIME_MERGE_OPT_KEY: String = REALTIME_MERGE.key
  val READ_PATHS_OPT_KEY: String = READ_PATHS.key
  val BEGIN_INSTANTTIME_OPT_KEY: String = BEGIN_INSTANTTIME.key
  val END_INSTANTTIME_OPT_KEY: String = END_INSTANTTIME.key
  val INCR_PATH_GLOB_OPT_KEY: String = INCR_PATH_GLOB.key
  val PUSH_DOWN_INCR_FILTERS_OPT_KEY: String = PUSH_DOWN_INCR_FILTERS.key
  val VIEW_TYPE_OPT_KEY: String = "hoodie.datasource.view.type"
}
