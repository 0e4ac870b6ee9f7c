package dev.parka.spark.streaming

import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.connector.read.streaming.{Offset => AnyOffset, ReadLimit, SupportsTriggerAvailableNow}
import org.apache.spark.sql.execution.datasources.LogicalRelation
import org.apache.spark.sql.execution.streaming.{Offset, Source}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{DataFrame, Dataset, Encoders, SparkSession}

import dev.parka.spark.read.{Relations, ask}
import dev.parka.spark.{Host, Json, OptionLayers, ParkaException}

/** A table's changes as micro-batches, each of which is an incremental query. */
private[streaming] final class TableSource(
    spark: SparkSession,
    path: String,
    options: Map[String, String],
    override val schema: StructType,
    metadataPath: String
) extends Source
    with SupportsTriggerAvailableNow {
  private val host = Host(spark, path, options)
  private val request = Seq("path" -> host.location, "options" -> OptionLayers(spark, options))
  private val started = ask(host, "start_source", Json.obj(request: _*))
  private val initial = TableOffset.initial(spark, metadataPath)(TableOffset(started.get("offset").asText))

  private var stopsAtPresent = false
  private var present = Option.empty[String]

  override def prepareForTriggerAvailableNow(): Unit = stopsAtPresent = true

  /** Spark has no limit that counts commits, so its limit on files carries the number. */
  override def getDefaultReadLimit: ReadLimit =
    Json.optional(started, "commits_per_batch").fold(ReadLimit.allAvailable)(count => ReadLimit.maxFiles(count.asInt))

  override def latestOffset(start: AnyOffset, limit: ReadLimit): AnyOffset = {
    val after = timeOf(Option(start))
    def advance(isLimited: Boolean) = {
      val bounds = Seq("after" -> after, "until" -> present, "is_limited" -> isLimited)
      ask(host, "advance_source", Json.obj(request ++ bounds: _*)).asText
    }
    if (stopsAtPresent && present.isEmpty) present = Some(advance(isLimited = false))
    val end = advance(isLimited = limit != ReadLimit.allAvailable)
    if (end == after) start else TableOffset(end)
  }

  override def getOffset: Option[Offset] = Option(latestOffset(null, ReadLimit.allAvailable).asInstanceOf[Offset])

  override def getBatch(start: Option[Offset], end: Offset): DataFrame = {
    val bounds = TableSource.changes(options, timeOf(start)) + (TableSource.End -> timeOf(Some(end)))
    val relation = Relations.fixed(spark, bounds, Some(schema))
    new Dataset(spark, LogicalRelation(relation, isStreaming = true), Encoders.row(schema))
  }

  override def stop(): Unit = ()

  override def toString: String = s"ParkaSource[${host.location}]"

  private def timeOf(offset: Option[AnyOffset]): String =
    offset.fold(initial)(known => TableOffset.parse(known.json)).time
}

private[streaming] object TableSource {

  /** A begin bound after which there is nothing to plan. */
  private val Never = "9999"
  private val End = "hoodie.datasource.read.end.instanttime"

  def schema(
      spark: SparkSession,
      path: String,
      options: Map[String, String],
      stated: Option[StructType]
  ): StructType = {
    val schema = Relations.fixed(spark, changes(options, Never) - End, stated).schema
    if (schema.isEmpty)
      throw ParkaException.invalid(s"the table `$path` has no columns yet; write it first, or give a schema")
    schema
  }

  private def changes(options: Map[String, String], begin: String): Map[String, String] =
    CaseInsensitiveMap(options) - "hoodie.datasource.view.type" +
      (Relations.QueryType -> "incremental") + ("hoodie.datasource.read.begin.instanttime" -> begin)
}
