package dev.parka.spark.arrow

import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection
import org.apache.spark.sql.types.DataType
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatchRow}
import org.apache.spark.unsafe.Platform

/** Structs, arrays and maps, as binaries that each hold an `UnsafeRow` of one field, which Rust can take apart. */
private final class NestedLender(dataType: DataType, task: TaskContext) extends ColumnLender(task) {
  private val offsets = new OffHeap(task)
  private val data = new OffHeap(task)
  private val toUnsafe = UnsafeProjection.create(Array(dataType))

  override def fill(vector: ColumnVector, from: Int, rows: Int, room: Long): Long = {
    val offsetsAt = offsets.reserve((rows + 1) * 4L)
    val cursor = new ColumnarBatchRow(Array(vector))
    Platform.putInt(null, offsetsAt, 0)
    var size = 0L
    var row = 0
    while (row < rows && size <= room) {
      cursor.rowId = from + row
      val value = toUnsafe(cursor)
      value.writeToMemory(null, data.reserve(size + value.getSizeInBytes) + size)
      size += value.getSizeInBytes
      row += 1
      Platform.putInt(null, offsetsAt + row * 4L, size.toInt)
    }
    lend(vector, from, rows, Array(offsetsAt, data.address))
    size
  }
}
