package dev.parka.spark.arrow

import org.apache.spark.TaskContext
import org.apache.spark.sql.execution.vectorized.WritableColumnVector
import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.ColumnVector
import org.apache.spark.unsafe.Platform

/** Lays out rows of one column as an Arrow array, in memory that it reuses from batch to batch. */
private abstract class ColumnLender(task: TaskContext) {
  private val struct = new OffHeap(task)
  private val validity = new OffHeap(task)

  /** The array that the last `fill` made. */
  final def address: Long = struct.address

  /** Returns the size of the values in Arrow. If that is more than `room`, the array may be incomplete. */
  def fill(vector: ColumnVector, from: Int, rows: Int, room: Long): Long

  protected final def lend(
      vector: ColumnVector,
      from: Int,
      rows: Int,
      buffers: Array[Long],
      dictionary: Long = 0
  ): Unit = {
    val nulls =
      if (vector.hasNull) rows - ColumnLender.setBits(validity, rows)(row => !vector.isNullAt(from + row)) else 0
    CArray.lend(struct, rows, nulls, validity.address +: buffers, dictionary = dictionary)
  }
}

private object ColumnLender {
  def apply(dataType: DataType, task: TaskContext): ColumnLender = dataType match {
    case StringType | BinaryType => new BytesLender(dataType == StringType, task)
    case _: StructType | _: ArrayType | _: MapType | _: UserDefinedType[_] => new NestedLender(dataType, task)
    case _ => new FixedLender(dataType, task)
  }

  /** Returns how many bits are set. */
  def setBits(memory: OffHeap, rows: Int)(isSet: Int => Boolean): Int = {
    val start = memory.reserve((rows + 63) / 64 * 8L)
    var count = 0
    var row = 0
    while (row < rows) {
      val (first, end) = (row, rows.min(row + 64))
      var word = 0L
      while (row < end) {
        if (isSet(row)) word |= 1L << (row - first)
        row += 1
      }
      Platform.putLong(null, start + first / 8, word)
      count += java.lang.Long.bitCount(word)
    }
    count
  }
}

/** Values of fixed size. A null row of a dictionary-encoded vector has no valid id, so null rows are never read. */
private final class FixedLender(dataType: DataType, task: TaskContext) extends ColumnLender(task) {
  private val values = new OffHeap(task)
  private val width = if (dataType.isInstanceOf[DecimalType]) 16 else dataType.defaultSize

  override def fill(vector: ColumnVector, from: Int, rows: Int, room: Long): Long = {
    val to = values.reserve(rows.toLong * width)
    val hasNull = vector.hasNull
    dataType match {
      case NullType =>
      case BooleanType =>
        ColumnLender.setBits(values, rows)(row =>
          !(hasNull && vector.isNullAt(from + row)) && vector.getBoolean(from + row)
        )
      case decimal: DecimalType => decimals(decimal, vector, from, rows, to)
      case ByteType | ShortType => narrow(vector, from, rows, to)
      case FloatType | IntegerType | DateType => ints(vector, from, rows, to)
      case _ => longs(vector, from, rows, to)
    }
    lend(vector, from, rows, Array(to))
    rows.toLong * width
  }

  // One small loop for each width, since the compiler would not inline a function that all of them share.
  private def narrow(vector: ColumnVector, from: Int, rows: Int, to: Long): Unit = {
    var row = 0
    while (row < rows) {
      val isNull = vector.isNullAt(from + row)
      if (width == 1) Platform.putByte(null, to + row, if (isNull) 0 else vector.getByte(from + row))
      else Platform.putShort(null, to + row * 2L, if (isNull) 0 else vector.getShort(from + row))
      row += 1
    }
  }

  private def ints(vector: ColumnVector, from: Int, rows: Int, to: Long): Unit = {
    val (hasNull, isFloat) = (vector.hasNull, dataType == FloatType)
    var row = 0
    while (row < rows) {
      if (hasNull && vector.isNullAt(from + row)) Platform.putInt(null, to + row * 4L, 0)
      else if (isFloat) Platform.putFloat(null, to + row * 4L, vector.getFloat(from + row))
      else Platform.putInt(null, to + row * 4L, vector.getInt(from + row))
      row += 1
    }
  }

  private def longs(vector: ColumnVector, from: Int, rows: Int, to: Long): Unit = {
    val (hasNull, isDouble) = (vector.hasNull, dataType == DoubleType)
    var row = 0
    while (row < rows) {
      if (hasNull && vector.isNullAt(from + row)) Platform.putLong(null, to + row * 8L, 0)
      else if (isDouble) Platform.putDouble(null, to + row * 8L, vector.getDouble(from + row))
      else Platform.putLong(null, to + row * 8L, vector.getLong(from + row))
      row += 1
    }
  }

  private def decimals(decimal: DecimalType, vector: ColumnVector, from: Int, rows: Int, to: Long): Unit = {
    // Spark's own vectors hold short decimals as plain numbers, which saves an object for each row.
    val isPlain = vector.isInstanceOf[WritableColumnVector] && decimal.precision <= Decimal.MAX_LONG_DIGITS
    var row = 0
    while (row < rows) {
      var low, high = 0L
      if (!vector.isNullAt(from + row)) {
        if (isPlain) {
          low =
            if (decimal.precision <= Decimal.MAX_INT_DIGITS) vector.getInt(from + row) else vector.getLong(from + row)
          high = low >> 63
        } else {
          val unscaled = vector.getDecimal(from + row, decimal.precision, decimal.scale).toJavaBigDecimal.unscaledValue
          low = unscaled.longValue
          high = unscaled.shiftRight(64).longValue
        }
      }
      Platform.putLong(null, to + row * 16L, low)
      Platform.putLong(null, to + row * 16L + 8, high)
      row += 1
    }
  }
}
