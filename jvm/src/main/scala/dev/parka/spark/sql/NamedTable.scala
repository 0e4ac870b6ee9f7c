package dev.parka.spark.sql

import java.util.Locale

import scala.util.control.NonFatal

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.catalyst.catalog.{CatalogTable, CatalogUtils}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.types.{StructField, StructType}
import org.apache.spark.sql.{SaveMode, SparkSession}

import dev.parka.spark.write.Write
import dev.parka.spark.{Engine, Host, Json, OptionLayers, ParkaException}

/**
 * A catalog's entry and the table at its location, for one statement.
 *
 * @param options
 *   those of a DataFrame's writer
 */
private final class NamedTable(
    val spark: SparkSession,
    val entry: CatalogTable,
    options: Map[String, String] = Map.empty
) {
  val name: String = s"`${entry.qualifiedName}`"
  val path: String = CatalogUtils.URIToString(entry.location)

  private val properties = entry.storage.properties ++ entry.properties

  lazy val host: Host = Host(spark, path, properties ++ options)

  /** The entry's properties as the engine's options. */
  lazy val defaults: Map[String, String] = asOptions(properties)

  def asOptions(properties: Map[String, String]): Map[String, String] =
    Json.textMap(call("options", "properties" -> properties)) ++
      properties.filter(_._1.startsWith("fs."))

  /** None if there is no table at the location. */
  lazy val found: Option[TableFacts] = Some(ask("facts")).filterNot(_.isNull).map(new TableFacts(_))

  def facts: TableFacts = found.getOrElse(throw ParkaException.invalid(s"$name has no table at its location, $path"))

  /** Makes the engine's `sql::Request` of this name about the table. */
  def ask(request: String, fields: (String, Any)*): JsonNode =
    call(request, Seq("path" -> host.location, "options" -> OptionLayers(spark, options, defaults)) ++ fields: _*)

  private def call(request: String, fields: (String, Any)*) =
    Engine.call(host, "sql", Json.obj(request -> fields.toMap))

  /** The user's columns as the table has them now, with the entry's order, comments and `NOT NULL`. */
  lazy val columns: StructType = {
    val stored = facts.schema.getOrElse(entry.schema).filterNot(column => facts.isMeta(column.name))
    val rank = entry.schema.fieldNames.map(lower).zipWithIndex.toMap
    StructType(stored.sortBy(column => rank.getOrElse(lower(column.name), rank.size)).map { column =>
      val declared = rank.get(lower(column.name)).map(entry.schema(_))
      column
        .copy(nullable = declared.forall(_.nullable), metadata = declared.getOrElse(column).metadata)
    })
  }

  def partitionColumn(named: String): StructField =
    columns
      .find(column => column.name.equalsIgnoreCase(named) && facts.partitionFields.exists(_.equalsIgnoreCase(named)))
      .getOrElse(throw ParkaException.invalid(s"`$named` is not a partition column of $name"))

  /** Commits `rows` as the engine's `sql::Action` called `action`. `extra` adds to its `WriteRequest`. */
  def write(action: String, rows: LogicalPlan, extra: (String, Any)*): Unit = {
    Write(path, SaveMode.Append, options ++ facts.optionsFor(action), defaults, extra = extra.toMap)
      .run(Plans.frame(spark, rows))
    try Entries.follow(spark, entry)
    catch {
      case NonFatal(cause) =>
        val message =
          s"the write to $name is committed, but its catalog entry is behind: $cause. `MSCK REPAIR TABLE` mends it"
        throw new ParkaException(ParkaException.Storage, message, cause)
    }
  }

  private def lower(text: String) = text.toLowerCase(Locale.ROOT)
}

private object NamedTable {

  /** Beside Apache's bundle, tables of the provider `hudi` are Apache's. */
  private lazy val providers = {
    val isDropIn = getClass.getResource("/dev/parka/hudi/HudiSource.class") != null
    Set("parka") ++ (if (isDropIn) Seq("hudi", "org.apache.hudi") else Nil)
  }

  def isProvider(provider: Option[String]): Boolean = provider.exists(name => providers(name.toLowerCase(Locale.ROOT)))

  /** The table, if it exists and is Parka's. */
  def find(spark: SparkSession, name: TableIdentifier): Option[NamedTable] = {
    val catalog = spark.sessionState.catalog
    Some(name)
      .filter(name => !catalog.isTempView(name) && catalog.tableExists(name))
      .map(catalog.getTableMetadata)
      .filter(entry => isProvider(entry.provider))
      .map(new NamedTable(spark, _))
  }

  /** The same, for a name as a statement spells it. */
  def find(spark: SparkSession, parts: Seq[String]): Option[NamedTable] = {
    val Session = "spark_catalog"
    val isCurrent = spark.catalog.currentCatalog() == Session
    val name = parts match {
      case Seq(table) if isCurrent => Some(TableIdentifier(table))
      case Seq(catalog, table) if catalog.equalsIgnoreCase(Session) => Some(TableIdentifier(table))
      case Seq(database, table) if isCurrent => Some(TableIdentifier(table, Some(database)))
      case Seq(catalog, database, table) if catalog.equalsIgnoreCase(Session) =>
        Some(TableIdentifier(table, Some(database)))
      case _ => None
    }
    name.flatMap(find(spark, _))
  }

  /** The same, for a name in a string argument. */
  def find(spark: SparkSession, text: String): Option[NamedTable] =
    find(spark, spark.sessionState.sqlParser.parseMultipartIdentifier(text))

  def unknown(text: String): ParkaException =
    new ParkaException(
      ParkaException.NotFound,
      s"the catalog has no table `$text` of the provider ${providers.mkString(" or ")}"
    )
}
