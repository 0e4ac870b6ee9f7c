package dev.parka.spark.read

import java.io.Closeable

import scala.collection.JavaConverters._

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.execution.datasources.parquet.ParquetFileFormat
import org.apache.spark.sql.execution.datasources.{FileFormat, PartitionedFile}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sources.{Filter, IsNotNull}
import org.apache.spark.sql.types.{StructField, StructType}

import dev.parka.spark.arrow.NativeBatches
import dev.parka.spark.{Host, Json}

/**
 * Gives each split to Spark's own Parquet reader or to the engine, whichever reads it right and faster. It extends
 * Parquet's format because Spark prunes nested columns for no other.
 */
private[read] final class SliceFormat(host: Host, hasPlainSplits: Boolean) extends ParquetFileFormat {
  override def toString: String = "Parka"

  /** A slice with logs goes by the name of a log file. */
  override def isSplitable(spark: SparkSession, options: Map[String, String], path: Path): Boolean =
    hasPlainSplits && path.getName.endsWith(".parquet")

  /** The two readers have vectors of different classes. */
  override def vectorTypes(required: StructType, partition: StructType, conf: SQLConf): Option[Seq[String]] = None

  /** A merged row has no position in a file. */
  override def metadataSchemaFields: Seq[StructField] = FileFormat.BASE_METADATA_FIELDS

  override def buildReaderWithPartitionValues(
      spark: SparkSession,
      dataSchema: StructType,
      partitionSchema: StructType,
      requiredSchema: StructType,
      filters: Seq[Filter],
      options: Map[String, String],
      hadoopConf: Configuration
  ): PartitionedFile => Iterator[InternalRow] = {
    val pushed = filters.filter(Pushdown.isSafeForParquet)
    val parquet =
      super.buildReaderWithPartitionValues(
        spark,
        dataSchema,
        partitionSchema,
        requiredSchema,
        pushed,
        options,
        hadoopConf
      )
    val asBatches = options.get(FileFormat.OPTION_RETURNING_BATCH).contains("true")
    val schema = requiredSchema.json
    val engineFilters = filters.flatMap(Pushdown.forEngine(_, requiredSchema))
    val canSkipNothing = pushed.forall(_.isInstanceOf[IsNotNull])

    file => {
      val split = file.otherConstantMetadataColumnValues(SliceFormat.SplitKey).asInstanceOf[Split]
      val isWhole = canSkipNothing && file.length == file.fileSize
      def fitsSpark = requiredSchema.isEmpty ||
        ask(
          host,
          "fits_spark",
          Json.obj("path" -> split.files.head, "size" -> split.size, "schema" -> schema, "is_whole" -> isWhole)
        ).asBoolean
      if (split.isPlain && fitsSpark) parquet(file)
      // The engine reads a file whole, in the task that has its first part.
      else if (file.start > 0) Iterator.empty
      else {
        val request = Json.bytes(
          Map(
            "split" -> Map(
              "reader" -> split.reader,
              "work" -> split.work,
              "schema" -> schema,
              "filters" -> engineFilters
            )
          )
        )
        val batches = new NativeBatches(host, requiredSchema, request)
        // Spark passes batches through an iterator of rows.
        if (asBatches) batches.asInstanceOf[Iterator[InternalRow]] else new SliceFormat.Rows(batches, requiredSchema)
      }
    }
  }
}

private object SliceFormat {
  val SplitKey = "parka.split"

  private final class Rows(batches: NativeBatches, schema: StructType) extends Iterator[InternalRow] with Closeable {
    private val rows = batches.flatMap(_.rowIterator.asScala).map(UnsafeProjection.create(schema))

    override def hasNext: Boolean = rows.hasNext
    override def next(): InternalRow = rows.next()
    override def close(): Unit = batches.close()
  }
}
