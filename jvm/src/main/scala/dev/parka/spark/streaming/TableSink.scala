package dev.parka.spark.streaming

import org.apache.spark.sql.execution.streaming.{Sink, StreamExecution}
import org.apache.spark.sql.streaming.OutputMode
import org.apache.spark.sql.{DataFrame, SaveMode, SparkSession}

import dev.parka.spark.read.ask
import dev.parka.spark.write.Write
import dev.parka.spark.{Host, Json, OptionLayers}

/** Commits each micro-batch once: the commit records the batch's id, and the engine skips an id that it finds there. */
private[streaming] final class TableSink(
    spark: SparkSession,
    path: String,
    options: Map[String, String],
    partitionColumns: Seq[String],
    outputMode: OutputMode
) extends Sink {
  private val settings =
    ask(Host(spark, path, options), "start_sink", Json.obj("options" -> OptionLayers(spark, options)))

  // The update mode gives only the rows that changed, so it must not replace the table.
  private val mode = if (outputMode == OutputMode.Complete) SaveMode.Overwrite else SaveMode.Append

  override def addBatch(batchId: Long, data: DataFrame): Unit = {
    val query = spark.sparkContext.getLocalProperty(StreamExecution.QUERY_ID_KEY)
    val stream = Map("writer" -> settings.get("writer").asText, "query" -> query, "batch" -> batchId)
    val all = options ++ Json.textMap(settings.get("options"))
    Write(path, mode, all, partitionBy = partitionColumns, extra = Map("stream" -> stream)).run(data)
  }

  override def toString: String = s"ParkaSink[$path]"
}
