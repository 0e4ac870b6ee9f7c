package dev.parka.spark

import java.util.Locale

import org.apache.spark.sql.SparkSession

/** A job's options in the form of the engine's `Options`: the first layer that sets one decides. */
object OptionLayers {

  /** Spark's own entries among a reader's or writer's options. */
  private val Plumbing = Set("path", "paths", "__partition_columns")

  /** The reader's or writer's options, then the session's `hoodie.*`, then its `spark.hoodie.*`, then `defaults`. */
  def apply(
      spark: SparkSession,
      options: Map[String, String],
      defaults: Map[String, String] = Map.empty
  ): Seq[Map[String, String]] = {
    val settings = spark.sessionState.conf.getAllConfs
    def session(prefix: String) = settings.collect {
      case (key, value) if lower(key).startsWith(prefix + "hoodie.") =>
        key.drop(prefix.length) -> value
    }
    Seq(forEngine(options), session(""), session("spark."), forEngine(defaults))
  }

  // File system settings may be secrets, and reach Hadoop through `Host`.
  private def forEngine(options: Map[String, String]) = options.iterator.filter { case (key, value) =>
    value != null && !Plumbing(lower(key)) && !key.startsWith("fs.")
  }.toMap

  private def lower(key: String) = key.toLowerCase(Locale.ROOT)
}
