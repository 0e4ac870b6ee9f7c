package dev.parka.spark.arrow

import org.apache.spark.TaskContext
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.{ColumnVector, ColumnarBatch}

import dev.parka.spark.Host
import dev.parka.spark.bridge.Native

/**
 * The batches of the engine's scans, one scan after another. A batch is valid until the next `hasNext`.
 *
 * Create this in an RDD's `compute`. The task then frees the last batch only after any thread that reads it, such as
 * the one that feeds a Python worker, has stopped.
 *
 * @param schema
 *   the columns, in the order in which the scans give them
 * @param requests
 *   the argument of the engine's `api::scan` for each scan
 */
final class NativeBatches(host: Host, schema: StructType, requests: Iterator[Array[Byte]])
    extends Iterator[ColumnarBatch] {
  private val native = Native.library
  private val caller = host.caller()
  private val schemaJson = schema.json

  // Zero stands for none.
  @volatile private var scan = 0L
  private var array = 0L

  TaskContext.get().addTaskCompletionListener[Unit](_ => native.close(scan))

  override def hasNext: Boolean = {
    while (array == 0 && (scan != 0 || requests.hasNext)) {
      if (scan == 0) scan = native.openScan(caller, requests.next(), schemaJson)
      array = native.nextBatch(scan)
      if (array == 0) {
        native.close(scan)
        scan = 0
      }
    }
    array != 0
  }

  override def next(): ColumnarBatch = {
    if (!hasNext) throw new NoSuchElementException
    val struct = new CArray(array)
    array = 0
    new ColumnarBatch(NativeVector.children(schema.map(_.dataType), struct).toArray[ColumnVector], struct.length)
  }
}
