package dev.parka.spark.write

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.{DataFrame, SaveMode}

import dev.parka.spark.read.Relations
import dev.parka.spark.sync.CatalogSync
import dev.parka.spark.{Engine, Host, Json, OptionLayers}

/**
 * The one way by which rows reach a table.
 *
 * @param options
 *   the writer's options, which outrank the session's
 * @param defaults
 *   options that the session's outrank, such as a catalog table's properties
 * @param extra
 *   further fields of the engine's `WriteRequest`
 */
final case class Write(
    path: String,
    mode: SaveMode,
    options: Map[String, String],
    defaults: Map[String, String] = Map.empty,
    partitionBy: Seq[String] = Nil,
    extra: Map[String, Any] = Map.empty
) {

  /** Commits `data`, and returns the engine's receipt. */
  def run(data: DataFrame): JsonNode = {
    val spark = data.sparkSession
    val host = Host(spark, path, defaults ++ options)
    val layers = OptionLayers(spark, options, defaults)
    val request = Seq(
      "path" -> host.location,
      "mode" -> modeName,
      "options" -> layers,
      "schema" -> Json.fromSchema(data.schema),
      "partition_by" -> partitionBy
    )
    CatalogSync.around(spark, host, layers) {
      val receipt = Engine.run(spark, host, "write", Json.obj(request ++ extra: _*), Some(data))
      Relations.afterWrite(spark, host.location)
      receipt
    }
  }

  private def modeName = mode match {
    case SaveMode.Append => "append"
    case SaveMode.Overwrite => "overwrite"
    case SaveMode.ErrorIfExists => "error"
    case SaveMode.Ignore => "ignore"
  }
}
