package dev.parka.spark.sync

import java.util.Locale

import scala.util.Try
import scala.util.control.NonFatal

import com.fasterxml.jackson.databind.JsonNode
import org.apache.hadoop.fs.Path
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.catalyst.catalog.{CatalogTable, CatalogTableType, CatalogUtils}
import org.apache.spark.sql.execution.datasources.DataSource
import org.apache.spark.sql.internal.{SQLConf, StaticSQLConf}
import org.slf4j.LoggerFactory

import dev.parka.spark.read.Relations
import dev.parka.spark.{Engine, Host, Json, OptionLayers, ParkaException}

/** Registers a table and its partitions in a Hive or Glue catalog. The engine decides what the entries hold. */
object CatalogSync {
  private val log = LoggerFactory.getLogger(getClass.getName.stripSuffix("$"))
  private val Prefix = "hoodie.datasource.hive_sync."
  private val Provider = "spark.sql.sources.provider"

  /** Runs `write`, and then the sync that the options ask for. A sync that cannot work is refused before the write. */
  def around[T](spark: SparkSession, host: Host, options: Seq[Map[String, String]])(write: => T): T = {
    val request = syncRequest(spark, host, options)
    val destination = ask(host, "destination", request)
    val result = write
    if (!destination.isNull) {
      try sync(spark, host, request, destination)
      catch {
        case NonFatal(cause) =>
          val message = s"the write to `${host.location}` is committed, but catalog sync failed: ${describe(cause)}. " +
            "The next write with sync, or `CALL hive_sync`, repairs the catalog"
          if (destination.get("ignore_failure").asBoolean) log.warn(message, cause)
          else throw new ParkaException(ParkaException.Storage, message, cause)
      }
    }
    result
  }

  /** Syncs without a write, whether or not the options enable sync. */
  def run(spark: SparkSession, path: String, options: Map[String, String], defaults: Map[String, String]): Unit = {
    val host = Host(spark, path, defaults ++ options)
    val request = syncRequest(spark, host, OptionLayers(spark, options + (Prefix + "enable" -> "true"), defaults))
    sync(spark, host, request, ask(host, "destination", request))
  }

  /**
   * Creates or updates the one entry of a SQL table in the session's Hive catalog. The table must be on storage. A new
   * entry gets its provider, type, properties and comments.
   */
  def register(spark: SparkSession, table: CatalogTable): Unit = {
    val host = Host(spark, CatalogUtils.URIToString(table.location), table.storage.properties)
    val isReadOptimized = table.storage.properties.get(Relations.ReadOptimizedMark).exists(_.toBoolean)
    val options = Map(
      "enable" -> "true",
      "database" -> table.database,
      "table" -> table.identifier.table,
      "table.strategy" -> (if (isReadOptimized) "RO" else "RT"),
      "auto_create_database" -> "false",
      "support_timestamp" -> "true"
    ).map { case (key, value) => Prefix + key -> value }
    val comments = table.schema.map { field =>
      Map("name" -> field.name.toLowerCase(Locale.ROOT), "hive_type" -> "", "comment" -> field.getComment.getOrElse(""))
    }
    val template = Map(
      "is_managed" -> (table.tableType == CatalogTableType.MANAGED),
      "columns" -> comments,
      "partition_columns" -> comments,
      "properties" -> (table.properties ++ table.comment.map("comment" -> _) ++ table.provider.map(Provider -> _)),
      "serde_properties" -> table.storage.properties
    )
    val request = syncRequest(spark, host, Seq(options), Some(template))
    sync(spark, host, request, ask(host, "destination", request))
  }

  private def syncRequest(
      spark: SparkSession,
      host: Host,
      options: Seq[Map[String, String]],
      template: Option[Any] = None
  ) = {
    // The metastore completes `hdfs:///t` with a host, and the entry would then never look current.
    val path = new Path(host.location)
    val isWhole = path.toUri.getAuthority != null || path.toUri.getScheme == "file"
    val location = if (isWhole) path else path.getFileSystem(spark.sessionState.newHadoopConf()).makeQualified(path)
    Json.obj("path" -> location.toString, "options" -> options, "session" -> session(spark), "template" -> template)
  }

  private def sync(spark: SparkSession, host: Host, request: JsonNode, destination: JsonNode): Unit = {
    val names = ask(host, "names", request)
    if (names.isNull) return
    val database = names.get("database").asText
    val tables = Json.texts(names.get("tables"))
    Metastore.using(spark, Json.texts(destination.get("metastore_uris"))) { client =>
      val entries = new Entries(client, database, tables)
      if (names.get("create_database").asBoolean) entries.ensureDatabase()
      entries.apply(ask(host, "plan", Json.obj("sync" -> request, "existing" -> entries.existing)))
    }
    tables.foreach(table => spark.sessionState.catalog.refreshTable(TableIdentifier(table, Some(database))))
  }

  /** `name` is a variant of the engine's `sync::Call`. */
  private def ask(host: Host, name: String, request: JsonNode) = Engine.call(host, "sync", Json.obj(name -> request))

  private def session(spark: SparkSession): Map[String, Any] = {
    def setting(key: String) = spark.conf.getOption(key).orElse(Option(spark.sparkContext.hadoopConfiguration.get(key)))
    val catalog =
      if (spark.conf.get(StaticSQLConf.CATALOG_IMPLEMENTATION.key) != "hive") "in_memory"
      else if (setting("spark.sql.hive.metastore.jars").exists(_ != "builtin")) "isolated_hive"
      else if (GlueSettings.flatMap(setting).exists(_.contains("AWSGlue"))) "glue"
      else "hive"
    val uris = setting("hive.metastore.uris").filter(_.nonEmpty).toSeq
    Map("catalog" -> catalog, "metastore_uris" -> uris, "provider" -> provider, "spark_version" -> spark.version)
  }

  private val GlueSettings = Seq("hive.metastore.client.factory.class", "hive.imetastoreclient.factory.class")

  /** Hudi's name, which other engines know, unless only the plain jar is there to read the entry. */
  private lazy val provider = Try(DataSource.lookupDataSource("hudi", new SQLConf)).fold(_ => "parka", _ => "hudi")

  private def describe(failure: Throwable) = failure match {
    case own: ParkaException => own.getMessage
    case other => other.toString.linesIterator.next()
  }
}
