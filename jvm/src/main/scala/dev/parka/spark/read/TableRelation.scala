package dev.parka.spark.read

import java.nio.charset.StandardCharsets.UTF_8

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.catalyst.FileSourceOptions
import org.apache.spark.sql.execution.datasources.parquet.ParquetOptions
import org.apache.spark.sql.execution.datasources.{FileFormat, HadoopFsRelation}
import org.apache.spark.sql.sources.InsertableRelation
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{DataFrame, SparkSession}

import dev.parka.spark.{Json, ParkaException}

/** A query's rows of a table. */
final class TableRelation private[read] (
    spark: SparkSession,
    private[read] val index: TableIndex,
    columns: StructType,
    format: FileFormat,
    fileSystemOptions: Map[String, String]
) extends HadoopFsRelation(index, new StructType, columns, None, format, fileSystemOptions ++ TableRelation.Fixed)(
      spark
    )
    with InsertableRelation {

  /** The table's root. */
  def base: String = index.rootPaths.head.toString

  /** The engine's `Snapshot` that the relation reads. */
  def snapshot: JsonNode = Json.parse(index.scan.state.getBytes(UTF_8)).get("snapshot")

  /** Without this, Spark would write plain Parquet files into the table, after deleting it in the case of an overwrite. */
  override def insert(data: DataFrame, overwrite: Boolean): Unit =
    throw ParkaException.unsupported(
      s"INSERT into the table `$base` needs Parka's session extension; set `spark.sql.extensions`, or save a DataFrame"
    )
}

private object TableRelation {
  private val Fixed = Map(
    // Hudi stores Gregorian dates. Spark still rebases a file whose footer says that it is in the old calendar.
    ParquetOptions.DATETIME_REBASE_MODE -> "CORRECTED",
    ParquetOptions.INT96_REBASE_MODE -> "CORRECTED",
    // Damage to committed data is an error, whatever the session allows for other files.
    FileSourceOptions.IGNORE_MISSING_FILES -> "false",
    FileSourceOptions.IGNORE_CORRUPT_FILES -> "false"
  )
}
