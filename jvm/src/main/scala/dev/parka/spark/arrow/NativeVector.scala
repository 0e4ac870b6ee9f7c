package dev.parka.spark.arrow

import java.math.{BigDecimal, BigInteger}
import java.nio.ByteBuffer

import org.apache.spark.sql.types._
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarArray, ColumnarMap}
import org.apache.spark.unsafe.Platform
import org.apache.spark.unsafe.types.UTF8String

/** Reads an Arrow array of the engine's in place. It owns nothing, and is valid as long as its batch. */
private final class NativeVector(sparkType: DataType, array: CArray) extends ColumnVector(sparkType) {
  private val isAllNull = sparkType == NullType
  private val offset = array.offset.toLong
  private val nulls = array.nullCount
  private val validity = if (nulls > 0 && !isAllNull) array.buffer(0) else 0L

  /** The values themselves, or the offsets of those that vary in size. */
  private val values = if (isAllNull || sparkType.isInstanceOf[StructType]) 0L else array.buffer(1)
  private val data = if (sparkType == StringType || sparkType == BinaryType) array.buffer(2) else 0L

  private val children: Array[NativeVector] = sparkType match {
    case struct: StructType => NativeVector.children(struct.map(_.dataType), array)
    case list: ArrayType => NativeVector.children(Seq(list.elementType), array)
    case map: MapType => NativeVector.children(Seq(map.keyType, map.valueType), array.child(0))
    case _ => Array.empty
  }

  private def bit(bits: Long, row: Int) = {
    val index = offset + row
    (Platform.getByte(null, bits + (index >> 3)) >> (index & 7).toInt & 1) != 0
  }

  private def start(row: Int) = getInt(row)
  private def size(row: Int) = getInt(row + 1) - getInt(row)

  override def close(): Unit = ()
  override def hasNull: Boolean = nulls > 0
  override def numNulls: Int = nulls
  override def isNullAt(row: Int): Boolean = nulls > 0 && (isAllNull || !bit(validity, row))
  override def getBoolean(row: Int): Boolean = bit(values, row)
  override def getByte(row: Int): Byte = Platform.getByte(null, values + offset + row)
  override def getShort(row: Int): Short = Platform.getShort(null, values + (offset + row) * 2)
  override def getInt(row: Int): Int = Platform.getInt(null, values + (offset + row) * 4)
  override def getLong(row: Int): Long = Platform.getLong(null, values + (offset + row) * 8)
  override def getFloat(row: Int): Float = Platform.getFloat(null, values + (offset + row) * 4)
  override def getDouble(row: Int): Double = Platform.getDouble(null, values + (offset + row) * 8)
  override def getChild(ordinal: Int): ColumnVector = children(ordinal)

  override def getDecimal(row: Int, precision: Int, scale: Int): Decimal = {
    val at = values + (offset + row) * 16
    val low = Platform.getLong(null, at)
    if (isNullAt(row)) null
    else if (precision <= Decimal.MAX_LONG_DIGITS) Decimal.createUnsafe(low, precision, scale)
    else {
      val bigEndian = ByteBuffer.allocate(16).putLong(Platform.getLong(null, at + 8)).putLong(low).array
      Decimal(new BigDecimal(new BigInteger(bigEndian), scale), precision, scale)
    }
  }

  override def getUTF8String(row: Int): UTF8String =
    if (isNullAt(row)) null else UTF8String.fromAddress(null, data + start(row), size(row))

  override def getBinary(row: Int): Array[Byte] = if (isNullAt(row)) null else getUTF8String(row).getBytes

  override def getArray(row: Int): ColumnarArray =
    if (isNullAt(row)) null else new ColumnarArray(children(0), start(row), size(row))

  override def getMap(row: Int): ColumnarMap =
    if (isNullAt(row)) null else new ColumnarMap(children(0), children(1), start(row), size(row))
}

private object NativeVector {
  def children(types: Seq[DataType], parent: CArray): Array[NativeVector] =
    types.iterator.zipWithIndex.map { case (dataType, index) =>
      new NativeVector(dataType, parent.child(index))
    }.toArray
}
