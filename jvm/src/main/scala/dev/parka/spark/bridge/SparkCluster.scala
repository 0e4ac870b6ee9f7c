package dev.parka.spark.bridge

import scala.collection.mutable
import scala.concurrent.Await
import scala.concurrent.duration.Duration
import scala.util.control.NonFatal

import org.apache.spark.SparkContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.types.StructType
import org.apache.spark.storage.StorageLevel

import dev.parka.spark.{Host, ParkaException}

/**
 * The engine's `Cluster` for one call. Its stages are RDDs of messages, which Spark never looks inside.
 *
 * A small write is a few short jobs, so their fixed cost matters: nothing here is a closure that Spark would inspect,
 * and no task carries a Hadoop configuration.
 */
private[spark] final class SparkCluster(context: SparkContext, host: Host, data: Option[DataFrame]) {
  import SparkCluster._

  private val cores = new Cores(context)
  private val stages = mutable.ArrayBuffer.empty[StageRDD]
  private val shuffles = mutable.Map.empty[(Int, Int), RDD[Message]]

  private lazy val source: StageInput.Source =
    asJob(StageInput.of(data.getOrElse(throw new ParkaException(ParkaException.Internal, "this call has no rows"))))

  def slots(): Int = cores.slots

  def sourcePartitions(): Int = asJob(source.rdd.getNumPartitions)

  def newStage(tasks: Int): AnyRef = new StageBuilder(tasks)

  /** Runs a stage as a job, and returns each task's messages to the driver. */
  def collect(stage: Int, name: String): Array[Array[Array[Byte]]] = asJob {
    val rdd = stages(stage)
    val results = new Array[Array[Array[Byte]]](rdd.getNumPartitions)
    val job =
      described(s"Parka: $name")(context.submitJob(rdd, new ForDriver, results.indices, results.update, results))
    try Await.ready(job, Duration.Inf).value.get.get
    catch {
      case interrupted: InterruptedException =>
        // Or its tasks would go on writing files for a write that has been rolled back.
        job.cancel()
        throw interrupted
    }
  }

  def close(): Unit = if (!context.isStopped) {
    stages.filter(_.getStorageLevel != StorageLevel.NONE).foreach(_.unpersist(blocking = false))
    shuffles.values.foreach(_.cleanShuffleDependencies(blocking = false))
  }

  private def described[T](description: String)(body: => T): T = {
    val before = Labels.map(context.getLocalProperty)
    Labels.foreach(context.setLocalProperty(_, description))
    try body
    finally Labels.zip(before).foreach { case (label, value) => context.setLocalProperty(label, value) }
  }

  /** Takes a stage's inputs in their order, and then the rest of it. */
  final class StageBuilder(tasks: Int) {
    private val inputs = mutable.ArrayBuffer.empty[StageInput]
    private val bodies = Array.fill(tasks)(Vector.empty[(Int, Array[Byte])])
    private var schema = new StructType

    def addSource(): Unit = {
      inputs += source
      schema = source.schema
    }

    def addKept(stage: Int): Unit = inputs += StageInput.Messages(stages(stage))

    def addShuffled(stage: Int): Unit =
      inputs += StageInput.Messages(shuffles.getOrElseUpdate((stage, tasks), MessageShuffle(stages(stage), tasks)))

    /** Adds a body to the input that the next `addGiven` completes. */
    def give(task: Int, body: Array[Byte]): Unit = bodies(task) :+= inputs.size -> body

    def addGiven(): Unit = inputs += StageInput.Given

    def define(spec: Array[Byte], keep: Boolean): Int = {
      val work = StageWork(host, spec, schema.json, cores.threads(tasks))
      val rdd = new StageRDD(context, work, inputs.toVector, bodies)
      stages += (if (keep) rdd.persist(StorageLevel.MEMORY_AND_DISK) else rdd)
      stages.size - 1
    }
  }
}

private object SparkCluster {

  /** With a call site given, Spark does not walk the stack for one. */
  private val Labels = Seq("spark.job.description", "callSite.short", "callSite.long")

  private final class ForDriver extends (Iterator[Message] => Array[Array[Byte]]) with Serializable {
    override def apply(messages: Iterator[Message]): Array[Array[Byte]] =
      messages.collect { case (Driver, body) => body }.toArray
  }

  /** Lifts the engine's own error out of a failed job, so that its kind and message survive. */
  private def asJob[T](body: => T): T =
    try body
    catch {
      case NonFatal(failure) =>
        val causes = Iterator.iterate(failure)(_.getCause).takeWhile(_ != null)
        throw causes
          .collectFirst { case own: ParkaException => own }
          .getOrElse(new ParkaException(ParkaException.Job, failure.toString, failure))
    }
}
