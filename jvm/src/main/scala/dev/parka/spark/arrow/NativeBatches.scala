package dev.parka.spark.arrow

import java.io.Closeable

import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

import dev.parka.spark.Host
import dev.parka.spark.bridge.Native

/**
 * The batches of one of the engine's scans. A batch is valid until the next `hasNext`.
 *
 * The RDD closes this from the listener that its `compute` gave the task. A listener added later would free the last
 * batch before a thread that reads it, such as the one that feeds a Python worker, has stopped.
 *
 * @param schema
 *   the columns, in the order in which the scan gives them
 * @param request
 *   the argument of the engine's `api::scan`
 */
final class NativeBatches(host: Host, schema: StructType, request: Array[Byte])
    extends Iterator[ColumnarBatch]
    with Closeable {
  private val native = Native.library

  // Zero stands for none.
  @volatile private var scan = native.openScan(host.caller(), request, schema.json)
  private var array = 0L

  override def hasNext: Boolean = {
    if (array == 0 && scan != 0) {
      array = native.nextBatch(scan)
      if (array == 0) close()
    }
    array != 0
  }

  override def next(): ColumnarBatch = {
    if (!hasNext) throw new NoSuchElementException
    val struct = new CArray(array)
    array = 0
    new ColumnarBatch(NativeVector.children(schema.map(_.dataType), struct).toArray[ColumnVector], struct.length)
  }

  override def close(): Unit = {
    native.close(scan)
    scan = 0
  }
}
