package dev.parka.spark.bridge

import scala.collection.mutable

import org.apache.spark.rdd.RDD
import org.apache.spark.{Partition, SparkContext, TaskContext}

import dev.parka.spark.Host
import dev.parka.spark.arrow.{ColumnBatches, RowBatches}

/** What all tasks of a stage do. `schema` is the JSON of the rows that they take in. */
private final case class StageWork(host: Host, spec: Array[Byte], schema: String, threads: Int)

/** `parents` has an entry for each input, null where it is not an RDD. `bodies` carry the numbers of their inputs. */
private final class StagePartition(val index: Int, val parents: Seq[Partition], val bodies: Seq[(Int, Array[Byte])])
    extends Partition

/** The messages that a task has sent and Spark has yet to take. */
private[spark] final class Outbox {
  private[bridge] val messages = mutable.Queue.empty[Message]

  def send(to: Int, body: Array[Byte]): Unit = messages.enqueue((to, body))
}

/** One stage of the engine: each partition is the messages of one native task. */
private final class StageRDD(
    context: SparkContext,
    work: StageWork,
    inputs: Seq[StageInput],
    @transient private val bodies: Array[Vector[(Int, Array[Byte])]]
) extends RDD[Message](context, inputs.flatMap(_.dependency)) {

  override protected def getPartitions: Array[Partition] = Array.tabulate(bodies.length) { index =>
    val parents = inputs.map {
      case input: StageInput.Parent => input.rdd.partitions(index)
      case StageInput.Given => null
    }
    new StagePartition(index, parents, bodies(index))
  }

  override def compute(split: Partition, task: TaskContext): Iterator[Message] = {
    val native = Native.library
    val threads = work.threads.min(Runtime.getRuntime.availableProcessors)
    val caller = work.host.caller()
    val handle =
      native.openTask(caller, work.spec, work.schema, split.index, task.stageId(), task.taskAttemptId(), threads)
    task.addTaskCompletionListener[Unit](_ => native.close(handle))

    val outbox = new Outbox
    val partition = split.asInstanceOf[StagePartition]
    val feeding = inputs.indices.iterator.flatMap(feed(_, partition, task, handle, outbox))
    new Iterator[Message] {
      private var isFinished = false

      override def hasNext: Boolean = {
        while (outbox.messages.isEmpty && !isFinished) {
          if (feeding.hasNext) feeding.next()
          else {
            // A source that ends quietly when its task is killed does not pass for finished: this call checks.
            native.finish(handle, outbox)
            isFinished = outbox.messages.isEmpty
            if (isFinished) native.close(handle)
          }
        }
        outbox.messages.nonEmpty
      }

      override def next(): Message = if (hasNext) outbox.messages.dequeue() else Iterator.empty.next()
    }
  }

  /** Each step of the result hands the native task one batch or message of an input. */
  private def feed(number: Int, partition: StagePartition, task: TaskContext, handle: Long, outbox: Outbox) = {
    val native = Native.library
    val parent = partition.parents(number)
    inputs(number) match {
      case StageInput.Rows(rdd, schema) =>
        new RowBatches(rdd.iterator(parent, task), schema, task).map { rows =>
          native.takeRows(handle, rows.address, rows.size, outbox)
        }
      case StageInput.Columns(rdd, schema, ordinals) =>
        ColumnBatches(rdd.iterator(parent, task), schema, ordinals, task).map(native.takeColumns(handle, _, outbox))
      case StageInput.Messages(rdd) =>
        rdd.iterator(parent, task).collect {
          case (to, body) if to != Driver => native.takeMessage(handle, number, body, outbox)
        }
      case StageInput.Given =>
        partition.bodies.iterator.collect { case (`number`, body) => native.takeMessage(handle, number, body, outbox) }
    }
  }
}
