package dev.parka.spark.arrow

import org.apache.spark.TaskContext
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{UnsafeProjection, UnsafeRow}
import org.apache.spark.sql.types.StructType
import org.apache.spark.unsafe.Platform

/** Rows one after another, each after a long that gives its size. The memory is valid until the next batch. */
private[spark] final case class RowBatch(address: Long, size: Int)

/** Copies rows as they are into one buffer. Rust turns that into columns faster than the JVM could. */
private[spark] final class RowBatches(rows: Iterator[InternalRow], schema: StructType, task: TaskContext)
    extends Iterator[RowBatch] {
  private val memory = new OffHeap(task)
  private lazy val toUnsafe = UnsafeProjection.create(schema)

  override def hasNext: Boolean = rows.hasNext

  override def next(): RowBatch = {
    var size = 0L
    var count = 0
    while (count < RowBatches.MaxRows && size < BatchBytes && rows.hasNext) {
      val row = rows.next() match {
        case unsafe: UnsafeRow => unsafe
        case other => toUnsafe(other)
      }
      val length = row.getSizeInBytes
      val at = memory.reserve(size + 8 + length) + size
      Platform.putLong(null, at, length)
      row.writeToMemory(null, at + 8)
      size += 8L + length
      count += 1
    }
    RowBatch(memory.address, Math.toIntExact(size))
  }
}

private object RowBatches {

  /** Rust passes over the rows once for each column, so they should fit in the processor's cache. */
  private final val MaxRows = 8192
}
