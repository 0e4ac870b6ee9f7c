package dev.parka.spark.bridge

import org.apache.spark.TaskContext

/**
 * The task or the driver thread that made a call. The engine may use it from threads of its own.
 *
 * @param zone
 *   a region, or a fixed offset in seconds
 */
private[spark] final class Caller(val zone: String, hadoop: HadoopStorage) {
  private val task = Option(TaskContext.get())
  private val thread = Thread.currentThread

  def storage(): AnyRef = hadoop

  def isCancelled(): Boolean = task.fold(thread.isInterrupted)(_.isInterrupted())
}
