package dev.parka.spark

import java.time.{ZoneId, ZoneOffset}

import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession

import dev.parka.spark.bridge.{Caller, HadoopSettings, HadoopStorage, Native}

/**
 * What the engine needs to reach one table, on the driver or on an executor. It is small, so tasks carry it.
 *
 * @param location
 *   the path with its scheme, as the engine must be given it
 */
final class Host private (val location: String, hadoop: Option[HadoopSettings]) extends Serializable {
  private val driverBuild = Native.library.buildId

  // The driver's zone holds for all tasks, so that a key does not depend on where it was made.
  private val zone = ZoneId.systemDefault.normalized match {
    case fixed: ZoneOffset => fixed.getTotalSeconds.toString
    case region => region.getId
  }

  /** The callbacks for a call that the current thread is about to make. */
  private[spark] def caller(): Caller = {
    val build = Native.library.buildId
    if (build != driverBuild) {
      throw ParkaException.unsupported(
        s"the driver runs $driverBuild, but this executor runs $build; remove the other Parka jar from its class path"
      )
    }
    new Caller(zone, new HadoopStorage(hadoop.fold(new Configuration)(_.configuration)))
  }
}

object Host {

  /** For calls that touch no storage. */
  def withoutTable: Host = new Host("", None)

  /** As in Spark's own sources, `options` add to the session's Hadoop settings. */
  def apply(spark: SparkSession, path: String, options: Map[String, String] = Map.empty): Host = {
    if (path.trim.isEmpty) throw ParkaException.invalid("the table's path is empty")
    lazy val configuration = spark.sessionState.newHadoopConfWithOptions(options.filter(_._1.startsWith("fs.")))
    val parsed = new Path(path)
    val qualified =
      if (parsed.toUri.getScheme != null) parsed else parsed.getFileSystem(configuration).makeQualified(parsed)
    val isLocal = qualified.toUri.getScheme == "file"
    new Host(qualified.toString, if (isLocal) None else Some(HadoopSettings(spark.sparkContext, configuration)))
  }
}
