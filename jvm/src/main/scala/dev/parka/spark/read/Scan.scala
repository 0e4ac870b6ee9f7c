package dev.parka.spark.read

import java.util.concurrent.{Callable, ExecutionException, Executors}

import scala.collection.concurrent.TrieMap

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.types.StructType

import dev.parka.spark.{Host, Json}

/**
 * What one task reads: a file slice, or the changes that a commit made to one. `reader` and `work` are the engine's.
 *
 * @param files
 *   the data files; the first stands for the split in Spark's plan
 * @param isPlain
 *   whether the rows are exactly those of one Parquet file
 */
private[read] final case class Split(files: Seq[String], size: Long, isPlain: Boolean, reader: String, work: String)

/** A query on a fixed snapshot. Each directory is listed when a filter first needs it, and only once. */
private[read] final class Scan(host: Host, request: JsonNode) {
  import Scan._

  private val opened = ask(host, "open", request)
  private val listed = TrieMap.empty[String, Directory]

  val base: String = opened.get("base").asText
  val schema: Option[StructType] = Json.optional(opened, "schema").map(Json.toSchema)
  val state: String = opened.get("scan").asText
  val hasPlainSplits: Boolean = opened.get("has_plain_splits").asBoolean

  def splits(filters: Seq[Expression]): Seq[Split] = {
    val prunable = Json.texts(opened.get("layout_columns")).toSet
    val relevant = filters.filter(_.references.exists(column => prunable(column.name)))
    val filter = new PartitionFilter(relevant)
    def keep(paths: Seq[String], arePartitions: Boolean) =
      if (relevant.isEmpty || paths.isEmpty) paths
      else {
        val request = Json.obj("layout" -> opened.get("layout"), "paths" -> paths, "are_partitions" -> arePartitions)
        paths.zip(Json.items(ask(host, "readings", request))).collect {
          case (path, readings) if filter.allows(readings) => path
        }
      }
    val levels = Iterator.iterate(list(Seq("")))(level => list(keep(level.flatMap(_.children), arePartitions = false)))
    val partitions = levels.takeWhile(_.nonEmpty).flatten.filter(_.splits.nonEmpty).map(_.path).toVector
    keep(partitions, arePartitions = true).flatMap(listed(_).splits)
  }

  /** The size of all files. Once that is known to pass `enough`, it is estimated from a sample of each level. */
  def sizeInBytes(enough: Long): Long = {
    def estimate(paths: Seq[String]): Double =
      if (paths.isEmpty) 0
      else {
        val sample = list(paths.grouped((paths.size - 1) / SampleSize + 1).map(_.head).toVector)
        val size = sample.flatMap(_.splits).map(_.size).sum + estimate(sample.flatMap(_.children))
        size * paths.size / sample.size
      }
    val estimated = estimate(Seq("")).toLong
    if (listed.values.flatMap(_.splits).map(_.size).sum > enough) estimated else splits(Nil).map(_.size).sum
  }

  private def list(paths: Seq[String]): Seq[Directory] = {
    val missing = paths.filterNot(listed.contains)
    val smallest = if (base.startsWith("file:")) LocalChunk else 1
    val chunks = missing.grouped(smallest.max((missing.size - 1) / Threads + 1)).toVector
    inParallel(chunks)(visit).flatten.foreach(directory => listed(directory.path) = directory)
    paths.map(listed)
  }

  private def visit(paths: Seq[String]): Seq[Directory] = {
    val listing = ask(host, "list", Json.obj("scan" -> state, "directories" -> paths))
    val readers = Json.texts(listing.get("readers"))
    def split(node: JsonNode) = Split(
      Json.texts(node.get("files")),
      node.get("size").asLong,
      node.get("is_plain").asBoolean,
      readers(node.get("reader").asInt),
      node.get("work").asText
    )
    paths.map { path =>
      val node = listing.get("directories").path(path)
      Directory(path, Json.texts(node.path("children")), Json.items(node.path("splits")).map(split))
    }
  }
}

private object Scan {

  /** An object store answers a listing slowly, but many at once. */
  private val Threads = 32

  /** A local disk lists this many directories in the time that a thread takes to start its work. */
  private val LocalChunk = 256
  private val SampleSize = 64

  private final case class Directory(path: String, children: Seq[String], splits: Seq[Split])

  private def inParallel[A, B](inputs: Seq[A])(work: A => B): Seq[B] =
    if (inputs.size <= 1) inputs.map(work)
    else {
      val pool = Executors.newFixedThreadPool(inputs.size)
      try inputs.map(input => pool.submit(new Callable[B] { def call(): B = work(input) })).map(_.get)
      catch { case failure: ExecutionException => throw failure.getCause }
      finally pool.shutdownNow()
    }
}
