package dev.parka.spark.read

import java.util.{Collections, WeakHashMap}

import scala.collection.JavaConverters._

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.QueryPlanningTracker
import org.apache.spark.sql.catalyst.catalog.{CatalogTable, CatalogUtils}
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap
import org.apache.spark.sql.execution.datasources.LogicalRelation
import org.apache.spark.sql.types.{StructField, StructType}

import dev.parka.spark.{Host, Json, OptionLayers, ParkaException}

/** The ways to open a table for reading. */
object Relations {
  private[spark] val QueryType = "hoodie.datasource.query.type"
  private[spark] val ReadOptimizedMark = "hoodie.query.as.ro.table"
  private val MorePaths = "hoodie.datasource.read.paths"

  /** The relations that Spark's catalog may still hold. */
  private val following = Collections.synchronizedMap(new WeakHashMap[TableRelation, Unit])

  /** For the data source. A `load` fixes the snapshot; a table that Spark resolves by name follows the commits. */
  def load(spark: SparkSession, options: Map[String, String], schema: Option[StructType]): TableRelation =
    // Spark passes a catalog's schema while it analyses a query, and a reader's own schema before that.
    if (schema.isDefined && QueryPlanningTracker.get.isDefined) {
      val relation = open(spark, options, follows = true, columns = inOrderOf(schema.get))
      following.remove(relation)
      following.put(relation, ())
      relation
    } else {
      fixed(spark, options, schema)
    }

  /** The table as it is now, or as `options` say, with the columns of `schema` if there is one. */
  def fixed(spark: SparkSession, options: Map[String, String], schema: Option[StructType]): TableRelation =
    open(spark, options, expected = schema, columns = schema.orElse(_))

  /** Like `fixed`, for a catalog's table, with the columns in the catalog's order. */
  def pinned(spark: SparkSession, table: CatalogTable, options: Map[String, String] = Map.empty): TableRelation = {
    // A query type that the caller states outranks the mark of a `_ro` entry.
    val own =
      if (options.contains(QueryType)) table.storage.properties - ReadOptimizedMark else table.storage.properties
    val all = own ++ options + ("path" -> CatalogUtils.URIToString(table.location))
    open(spark, all, columns = inOrderOf(table.schema))
  }

  /** The table's own columns. `INSERT` goes by the catalog's order, so `SELECT *` must too. */
  private def inOrderOf(catalog: StructType)(found: Option[StructType]): Option[StructType] = {
    val rank = catalog.fieldNames.map(_.toLowerCase).zipWithIndex.toMap
    def place(field: StructField) =
      rank.getOrElse(
        field.name.toLowerCase,
        if (field.name.startsWith("_hoodie_") && field.name != "_hoodie_is_deleted") -1 else rank.size
      )
    Some(found.fold(catalog)(schema => StructType(schema.sortBy(place))))
  }

  /** Lets queries by name see a write's new columns, and `CACHE TABLE` its rows. Loaded DataFrames stay as they are. */
  def afterWrite(spark: SparkSession, base: String): Unit = {
    val stale = following.synchronized(following.keySet.asScala.filter(_.base == base).toVector)
    stale.foreach { relation =>
      relation.sparkSession.sessionState.catalog.invalidateAllCachedTables()
      spark.sharedState.cacheManager.recacheByPlan(spark, LogicalRelation(relation))
    }
  }

  /**
   * @param expected
   *   columns that the table must be able to give
   * @param columns
   *   the relation's columns, given the table's; a table may have none before its first write
   */
  private def open(
      spark: SparkSession,
      readerOptions: Map[String, String],
      columns: Option[StructType] => Option[StructType],
      expected: Option[StructType] = None,
      follows: Boolean = false
  ): TableRelation = {
    val options = CaseInsensitiveMap(readerOptions)
    val paths = options.get("path") ++ options.get(MorePaths).toSeq.flatMap(_.split(",")).map(_.trim).filter(_.nonEmpty)
    if (paths.isEmpty) throw ParkaException.invalid(s"give one path to `load`, or several in `$MorePaths`")
    val hosts = paths.toVector.map(Host(spark, _, options))
    val request = Json.obj(
      "paths" -> hosts.map(_.location),
      "options" -> OptionLayers(spark, options),
      "expected" -> expected.map(_.json)
    )
    val scan = new Scan(hosts.head, request)
    val schema = columns(scan.schema).getOrElse(new StructType)
    val index = new TableIndex(spark, hosts.head, request, scan, schema, follows)
    val format = new SliceFormat(hosts.head, scan.hasPlainSplits)
    new TableRelation(spark, index, schema, format, options.originalMap.filter(_._1.startsWith("fs.")))
  }
}
