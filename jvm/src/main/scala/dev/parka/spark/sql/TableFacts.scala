package dev.parka.spark.sql

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.types.StructType

import dev.parka.spark.Json

/** What the engine tells a statement about a table: its `sql::Facts`, which describes the fields. */
private final class TableFacts(node: JsonNode) {
  val schema: Option[StructType] = Json.optional(node, "schema").map(Json.toSchema)
  val metaColumns: Seq[String] = Json.texts(node.get("meta_columns"))
  val keyFields: Seq[String] = Json.texts(node.get("key_fields"))
  val partitionFields: Seq[String] = Json.texts(node.get("partition_fields"))
  val orderingFields: Seq[String] = Json.texts(node.get("ordering_fields"))
  val byEventTime: Boolean = node.get("by_event_time").asBoolean
  val hasVerbatimPartitions: Boolean = node.get("has_verbatim_partitions").asBoolean
  val hasGlobalIndex: Boolean = node.get("has_global_index").asBoolean
  val mergesByKey: Boolean = node.get("merges_by_key").asBoolean
  val overwritesDynamically: Option[Boolean] = Json.optional(node, "overwrites_dynamically").map(_.asBoolean)
  val definition: Map[String, String] = Json.textMap(node.get("definition"))

  def isMeta(column: String): Boolean = metaColumns.exists(_.equalsIgnoreCase(column))

  /** The options that make a write the engine's `sql::Action` of this name. */
  def optionsFor(action: String): Map[String, String] = Json.textMap(node.get("actions").get(action))
}
