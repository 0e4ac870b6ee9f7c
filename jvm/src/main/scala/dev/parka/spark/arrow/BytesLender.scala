package dev.parka.spark.arrow

import java.util.Arrays

import org.apache.spark.TaskContext
import org.apache.spark.sql.execution.vectorized.WritableColumnVector
import org.apache.spark.sql.vectorized.ColumnVector
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.types.UTF8String

/** Strings and binaries. Fetching them one by one costs an object and a copy each, so Spark's own layouts are used. */
private final class BytesLender(isString: Boolean, task: TaskContext) extends ColumnLender(task) {
  private val offsets = new OffHeap(task)
  private val data = new OffHeap(task)
  private val keys = new OffHeap(task)
  private val dictionary = new OffHeap(task)

  /** For each id of Spark's dictionary, its key in this batch's, or zero. */
  private var keyOfId = new Array[Int](1024)

  override def fill(vector: ColumnVector, from: Int, rows: Int, room: Long): Long = {
    // One more than a plain array needs, for the dictionary's empty first value.
    Platform.putInt(null, offsets.reserve((rows + 2) * 4L), 0)
    vector match {
      case own: WritableColumnVector if own.hasDictionary => encoded(own, from, rows, room)
      case _ =>
        val size = vector match {
          case own: WritableColumnVector => runs(own, from, rows, room)
          case _ => oneByOne(vector, from, rows, room)
        }
        lend(vector, from, rows, Array(offsets.address, data.address))
        size
    }
  }

  private def value(vector: ColumnVector, row: Int) =
    if (isString) vector.getUTF8String(row) else UTF8String.fromBytes(vector.getBinary(row))

  /** Copies `length` bytes from where `first` starts to `at` in the data. */
  private def copy(first: UTF8String, length: Long, at: Long): Unit =
    Platform.copyMemory(first.getBaseObject, first.getBaseOffset, null, data.reserve(at + length) + at, length)

  private def append(bytes: UTF8String, at: Long): Long = {
    copy(bytes, bytes.numBytes, at)
    at + bytes.numBytes
  }

  private def oneByOne(vector: ColumnVector, from: Int, rows: Int, room: Long): Long = {
    var size = 0L
    var row = 0
    while (row < rows && size <= room) {
      if (!vector.isNullAt(from + row)) size = append(value(vector, from + row), size)
      row += 1
      Platform.putInt(null, offsets.address + row * 4L, size.toInt)
    }
    size
  }

  /** Values that lie side by side in the vector, as a whole batch usually does, are copied at once. */
  private def runs(vector: WritableColumnVector, from: Int, rows: Int, room: Long): Long = {
    val (hasNull, ends) = (vector.hasNull, offsets.address + 4)
    var size, copied = 0L
    var runRow, runEnd = -1
    var row = 0
    while (row < rows && size <= room) {
      val length = if (hasNull && vector.isNullAt(from + row)) 0 else vector.getArrayLength(from + row)
      if (length > 0) {
        val start = vector.getArrayOffset(from + row)
        if (start != runEnd) {
          if (size > copied) copy(vector.getUTF8String(runRow), size - copied, copied)
          copied = size
          runRow = from + row
        }
        runEnd = start + length
        size += length
      }
      Platform.putInt(null, ends + row * 4L, size.toInt)
      row += 1
    }
    if (size > copied) copy(vector.getUTF8String(runRow), size - copied, copied)
    size
  }

  /** Decodes each distinct value once, and leaves it to Rust to repeat them. Null rows get key 0, an empty value. */
  private def encoded(vector: WritableColumnVector, from: Int, rows: Int, room: Long): Long = {
    val (ids, hasNull) = (vector.getDictionaryIds, vector.hasNull)
    val (keysAt, offsetsAt) = (keys.reserve(rows * 4L), offsets.address)
    Platform.putInt(null, offsetsAt + 4, 0)
    var values = 1
    var highestId = 0
    var size, expanded = 0L
    var row = 0
    while (row < rows && expanded <= room) {
      var key = 0
      if (!hasNull || !vector.isNullAt(from + row)) {
        val id = ids.getDictId(from + row)
        if (id >= keyOfId.length) keyOfId = Arrays.copyOf(keyOfId, id * 2)
        key = keyOfId(id)
        if (key == 0) {
          key = values
          keyOfId(id) = key
          highestId = Math.max(highestId, id)
          size = append(value(vector, from + row), size)
          values += 1
          Platform.putInt(null, offsetsAt + values * 4L, size.toInt)
        }
        expanded += Platform.getInt(null, offsetsAt + key * 4L + 4) - Platform.getInt(null, offsetsAt + key * 4L)
      }
      Platform.putInt(null, keysAt + row * 4L, key)
      row += 1
    }
    Arrays.fill(keyOfId, 0, highestId + 1, 0)
    lend(vector, from, rows, Array(keysAt), CArray.lend(dictionary, values, 0, Array(0L, offsetsAt, data.address)))
    expanded
  }
}
