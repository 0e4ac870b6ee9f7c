package dev.parka.spark.arrow

import org.apache.spark.TaskContext
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Spark's column vectors as Arrow C Data, without passing through rows. */
private[spark] object ColumnBatches {

  /** Spark has sized its batches already, so one is split only when it is far too large. */
  private val MaxBytes = 8L * BatchBytes

  /** The addresses of struct arrays, each valid until the next. Column `i` is taken from `ordinals(i)`. */
  def apply(
      batches: Iterator[ColumnarBatch],
      schema: StructType,
      ordinals: Array[Int],
      task: TaskContext
  ): Iterator[Long] = {
    val lenders = schema.fields.map(field => ColumnLender(field.dataType, task))
    val struct = new OffHeap(task)

    def lend(batch: ColumnarBatch, from: Int, rows: Int): Iterator[Long] = {
      var room = if (rows == 1) Long.MaxValue else MaxBytes
      val fits = lenders.indices.forall { column =>
        room -= lenders(column).fill(batch.column(ordinals(column)), from, rows, room)
        room >= 0
      }
      if (fits) Iterator.single(CArray.lend(struct, rows, 0, Array(0L), lenders.map(_.address)))
      else Iterator((from, rows / 2), (from + rows / 2, rows - rows / 2)).flatMap(half => lend(batch, half._1, half._2))
    }

    batches.filter(_.numRows > 0).flatMap(batch => lend(batch, 0, batch.numRows))
  }
}
