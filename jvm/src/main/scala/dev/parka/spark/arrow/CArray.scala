package dev.parka.spark.arrow

import org.apache.spark.unsafe.Platform

/** The `ArrowArray` struct of the Arrow C Data interface, at `address`. */
private final class CArray(val address: Long) extends AnyVal {
  import CArray._

  def length: Int = field(Length).toInt
  def nullCount: Int = field(NullCount).toInt
  def offset: Int = field(Offset).toInt
  def buffer(index: Int): Long = Platform.getLong(null, field(Buffers) + index * 8L)
  def child(index: Int): CArray = new CArray(Platform.getLong(null, field(Children) + index * 8L))

  private def field(index: Int) = Platform.getLong(null, address + index * 8L)
}

private object CArray {
  private final val Length = 0
  private final val NullCount = 1
  private final val Offset = 2
  private final val Buffers = 5
  private final val Children = 6
  private final val Fields = 10

  /** Lays out an array at offset zero in `memory`, and returns its address. It is lent, so it has no `release`. */
  def lend(
      memory: OffHeap,
      length: Int,
      nullCount: Int,
      buffers: Array[Long],
      children: Array[Long] = Array.emptyLongArray,
      dictionary: Long = 0
  ): Long = {
    val start = memory.reserve((Fields + buffers.length + children.length) * 8L)
    val buffersAt = start + Fields * 8L
    val childrenAt = buffersAt + buffers.length * 8L
    val fields =
      Array[Long](length, nullCount, 0, buffers.length, children.length, buffersAt, childrenAt, dictionary, 0, 0)
    put(fields, start)
    put(buffers, buffersAt)
    put(children, childrenAt)
    start
  }

  private def put(words: Array[Long], address: Long): Unit =
    Platform.copyMemory(words, Platform.LONG_ARRAY_OFFSET, null, address, words.length * 8L)
}
