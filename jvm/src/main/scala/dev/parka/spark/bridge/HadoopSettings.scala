package dev.parka.spark.bridge

import scala.collection.JavaConverters._
import scala.collection.mutable

import org.apache.hadoop.conf.Configuration
import org.apache.spark.SparkContext
import org.apache.spark.broadcast.Broadcast

/** A Hadoop configuration that each executor receives and builds once. Plain text needs no registration with Kryo. */
private[spark] final class HadoopSettings private (private val shipped: Broadcast[Array[String]]) extends Serializable {
  def configuration: Configuration = HadoopSettings.build(shipped.value)
}

private[spark] object HadoopSettings {
  private val latest = mutable.WeakHashMap.empty[SparkContext, HadoopSettings]

  // Arrays compare by identity, and Spark keeps one copy of a broadcast value in each JVM.
  private val built = mutable.WeakHashMap.empty[Array[String], Configuration]

  /** Settings seldom change, so the last broadcast usually serves again. */
  def apply(context: SparkContext, configuration: Configuration): HadoopSettings = {
    val pairs = configuration.iterator.asScala.toArray.sortBy(_.getKey).flatMap(e => Array(e.getKey, e.getValue))
    latest.synchronized {
      if (!latest.get(context).exists(_.shipped.value.sameElements(pairs))) {
        latest(context) = new HadoopSettings(context.broadcast(pairs))
      }
      latest(context)
    }
  }

  private def build(pairs: Array[String]): Configuration = built.synchronized {
    built.getOrElseUpdate(
      pairs, {
        val configuration = new Configuration(false)
        pairs.grouped(2).foreach(pair => configuration.set(pair(0), pair(1)))
        configuration
      }
    )
  }
}
