package dev.parka.spark.read

import com.fasterxml.jackson.databind.JsonNode
import com.fasterxml.jackson.databind.node.ObjectNode
import org.apache.hadoop.fs.{FileStatus, Path}
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.execution.datasources.{FileIndex, FileStatusWithMetadata, PartitionDirectory}
import org.apache.spark.sql.types.StructType

import dev.parka.spark.Host

/**
 * A table's splits as Spark's files.
 *
 * It declares no partition columns: Spark would then take their values from the path, which does not always hold them,
 * and would no longer apply their filters to the rows. So those filters arrive among the data filters.
 *
 * @param follows
 *   whether each query sees the latest commit. Spark keeps the relation of a catalog table for the whole session.
 */
private[read] final class TableIndex(
    spark: SparkSession,
    host: Host,
    private val request: JsonNode,
    first: Scan,
    schema: StructType,
    val follows: Boolean
) extends FileIndex {
  private var current = first
  private var execution = Option.empty[String]

  /** All uses within one query get the same snapshot. */
  def scan: Scan = synchronized {
    if (follows) {
      val now = Option(spark.sparkContext.getLocalProperty(SQLExecution.EXECUTION_ID_KEY))
      if (now.isEmpty || now != execution) refresh()
      execution = now
    }
    current
  }

  override def refresh(): Unit = synchronized {
    // Once the columns have changed, the next query by name must get a new relation, even if this one fails.
    var isCurrent = false
    try {
      val fresh = new Scan(host, request.deepCopy[ObjectNode].put("expected", schema.json))
      isCurrent = fresh.schema == first.schema
      if (fresh.state != current.state) current = fresh
    } finally if (follows && !isCurrent) spark.sessionState.catalog.invalidateAllCachedTables()
  }

  override def rootPaths: Seq[Path] = Seq(new Path(first.base))

  override def partitionSchema: StructType = new StructType

  override def listFiles(partitionFilters: Seq[Expression], dataFilters: Seq[Expression]): Seq[PartitionDirectory] = {
    val files = scan.splits(dataFilters).map { split =>
      val status = new FileStatus(split.size, false, 0, 0, 0, new Path(split.files.head))
      FileStatusWithMetadata(status, Map(SliceFormat.SplitKey -> split))
    }
    Seq(PartitionDirectory(InternalRow.empty, files))
  }

  override def inputFiles: Array[String] = scan.splits(Nil).flatMap(_.files).map(new Path(_).toUri.toString).toArray

  override def sizeInBytes: Long = scan.sizeInBytes(spark.sessionState.conf.autoBroadcastJoinThreshold)

  /** Spark reuses cached rows and exchanges among equal indexes. */
  override def equals(other: Any): Boolean = other match {
    case that: TableIndex =>
      follows == that.follows && (if (follows) request == that.request else scan.state == that.scan.state)
    case _ => false
  }

  override def hashCode: Int = first.base.hashCode
}
