package dev.parka.spark.streaming

import org.apache.spark.sql.SQLContext
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.execution.streaming.{Sink, Source}
import org.apache.spark.sql.sources.{StreamSinkProvider, StreamSourceProvider}
import org.apache.spark.sql.streaming.OutputMode
import org.apache.spark.sql.types.StructType

import dev.parka.spark.ParkaException

/** `readStream` and `writeStream` for the data source. */
trait Streams extends StreamSinkProvider with StreamSourceProvider {
  override def createSink(
      context: SQLContext,
      options: Map[String, String],
      partitionColumns: Seq[String],
      mode: OutputMode
  ): Sink = new TableSink(context.sparkSession, path(options), options, partitionColumns, mode)

  override def sourceSchema(
      context: SQLContext,
      schema: Option[StructType],
      provider: String,
      options: Map[String, String]
  ): (String, StructType) = provider -> TableSource.schema(context.sparkSession, path(options), options, schema)

  override def createSource(
      context: SQLContext,
      metadataPath: String,
      schema: Option[StructType],
      provider: String,
      options: Map[String, String]
  ): Source = {
    val columns = sourceSchema(context, schema, provider, options)._2
    new TableSource(context.sparkSession, path(options), options, columns, metadataPath)
  }

  private def path(options: Map[String, String]): String =
    CaseInsensitiveMap(options).getOrElse("path", throw ParkaException.invalid("give the stream the table's path"))
}
