package org.apache.hudi

import java.util.{List => JList}

import scala.collection.JavaConverters._

import org.apache.hadoop.fs.{FileSystem, Path}
import org.apache.spark.sql.SparkSession

import dev.parka.spark.ParkaException
import dev.parka.spark.sql.Procedure

/** What jobs ask of the timeline before an incremental query. It is read through the active Spark session. */
object HoodieDataSourceHelpers {
  def hasNewCommits(fs: FileSystem, basePath: String, instant: String): Boolean =
    !listCommitsSince(fs, basePath, instant).isEmpty

  /** The completed commits after `instant`, oldest first. */
  def listCommitsSince(fs: FileSystem, basePath: String, instant: String): JList[String] =
    commits(fs, basePath).filter(_ > instant).toBuffer.asJava

  def latestCommit(fs: FileSystem, basePath: String): String =
    commits(fs, basePath).lastOption.getOrElse(throw ParkaException.invalid(s"the table at $basePath has no commit"))

  private def commits(fs: FileSystem, basePath: String): Seq[String] = {
    val arguments = Seq(Some("path") -> fs.makeQualified(new Path(basePath)).toString, Some("limit") -> Int.MaxValue)
    new Procedure(SparkSession.active, "show_commits", arguments).run().map(_.getString(0)).sorted
  }
}
