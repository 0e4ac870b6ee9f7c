package dev.parka.spark.bridge

import java.io.{FileNotFoundException, IOException, InterruptedIOException}
import java.nio.channels.ClosedByInterruptException

import scala.util.control.NonFatal

import org.apache.hadoop.fs.FileAlreadyExistsException
import org.apache.spark.SparkException
import org.slf4j.LoggerFactory

import dev.parka.spark.ParkaException

/** The library's functions, and the callbacks that belong to no call. Any function may throw `ParkaException`. */
private[spark] final class Native private[bridge] () {
  val buildId: String = start(LoggerFactory.getLogger("dev.parka").isDebugEnabled)

  @native protected def start(debug: Boolean): String

  /** `cluster` may be null. */
  @native def call(caller: Caller, cluster: SparkCluster, request: Array[Byte]): Array[Byte]

  /** Returns a handle. `schema` is the JSON of the rows that the task will be given. */
  @native def openTask(
      caller: Caller,
      spec: Array[Byte],
      schema: String,
      index: Int,
      stage: Int,
      attempt: Long,
      threads: Int
  ): Long

  /** `array` is the address of an Arrow C Data struct array, which stays the caller's. */
  @native def takeColumns(task: Long, array: Long, outbox: Outbox): Unit

  /** The memory holds `UnsafeRow`s, each after a long that gives its size, and stays the caller's. */
  @native def takeRows(task: Long, address: Long, size: Int, outbox: Outbox): Unit

  @native def takeMessage(task: Long, input: Int, body: Array[Byte], outbox: Outbox): Unit

  /** To be called until it sends nothing. */
  @native def finish(task: Long, outbox: Outbox): Unit

  /** Returns a handle. The batches will have the types of the JSON `schema`. */
  @native def openScan(caller: Caller, request: Array[Byte], schema: String): Long

  /** The address of an Arrow C Data struct array that is valid until the next call on `scan`, or zero at the end. */
  @native def nextBatch(scan: Long): Long

  /** Closes a task or a scan, unless it is closed. */
  @native def close(handle: Long): Unit

  @native def openHandles(): Int

  /** `level` counts from 1, an error, to 4, a debugging line. */
  def log(level: Int, name: String, message: String): Unit = {
    val logger = LoggerFactory.getLogger(name)
    level match {
      case 1 => logger.error(message)
      case 2 => logger.warn(message)
      case 3 => logger.info(message)
      case _ => logger.debug(message)
    }
  }

  /** The engine's `ErrorKind` for what a callback threw. */
  def kindOf(thrown: Throwable): String = thrown match {
    case own: ParkaException => own.kind
    case _: FileNotFoundException => ParkaException.NotFound
    case _: FileAlreadyExistsException | _: java.nio.file.FileAlreadyExistsException => ParkaException.AlreadyExists
    case _: InterruptedException | _: ClosedByInterruptException => ParkaException.Cancelled
    case _: InterruptedIOException if Thread.currentThread.isInterrupted => ParkaException.Cancelled
    case _: IOException => ParkaException.Storage
    case _: SparkException => ParkaException.Job
    case _ => ParkaException.Internal
  }

  def messageOf(thrown: Throwable): String =
    if (thrown.isInstanceOf[ParkaException]) thrown.getMessage else thrown.toString

  /**
   * The exception for an engine error. `cause` is what a callback threw, if that is how the error began.
   *
   * The failure of a job's own code, an interruption and a fatal error stay what they were, for those who catch them.
   */
  def exception(kind: String, message: String, cause: Throwable): Throwable = cause match {
    case own: ParkaException if own.kind == ParkaException.Job && own.getCause != null => own.getCause
    case null | NonFatal(_) => new ParkaException(kind, message, cause)
    case _ => cause
  }
}

private[spark] object Native {

  // Were this to throw, only the first caller would learn the cause: the others would meet a half-loaded library.
  private lazy val loaded: Either[ParkaException, Native] =
    try Right(NativeLoader.load())
    catch { case failure: ParkaException => Left(failure) }

  def library: Native = loaded.fold(failure => throw failure, identity)
}
