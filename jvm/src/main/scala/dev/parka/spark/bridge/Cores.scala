package dev.parka.spark.bridge

import org.apache.spark.SparkContext

/** How many cores the application has at this moment. */
private final class Cores(context: SparkContext) {
  private val settings = context.getConf
  private val perTask = settings.getInt("spark.task.cpus", 1)

  private val perExecutor: Option[Int] = context.master match {
    case "local" => Some(1)
    case Cores.Local("*") => Some(Runtime.getRuntime.availableProcessors)
    case Cores.Local(count) => Some(count.toInt)
    case _ => settings.getOption("spark.executor.cores").map(_.trim.toInt)
  }

  // The status tracker counts the driver among the executors.
  private val executors = if (context.isLocal) 1 else (context.statusTracker.getExecutorInfos.length - 1).max(1)

  val slots: Int = perExecutor.fold(context.defaultParallelism)(_ / perTask * executors).max(1)

  /** The cores of each task in a stage of `tasks`: its own, and its share of those that would idle on its executor. */
  def threads(tasks: Int): Int = {
    val neighbours = ((tasks + executors - 1) / executors).max(1)
    perExecutor.fold(perTask)(cores => (cores / neighbours).max(perTask))
  }
}

private object Cores {
  private val Local = """local\[([0-9]+|\*)(?:\s*,\s*[0-9]+)?\]""".r
}
