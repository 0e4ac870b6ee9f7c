package dev.parka.spark.sync

import java.util.{HashMap => JHashMap}

import scala.collection.JavaConverters._

import com.fasterxml.jackson.databind.JsonNode
import org.apache.hadoop.hive.common.StatsSetupConst
import org.apache.hadoop.hive.metastore.api._
import org.apache.hadoop.hive.metastore.{IMetaStoreClient, TableType}
import org.apache.hadoop.security.UserGroupInformation

import dev.parka.spark.Json

/** Reads a table's entries from a metastore for the engine, and carries out its plans for them. */
private[sync] final class Entries(client: IMetaStoreClient, database: String, names: Seq[String]) {
  import Entries._

  private val found: Map[String, Table] = names.flatMap(name => ifExists(fetch(name)).map(name -> _)).toMap

  /** The engine's `Entry` for each name that is taken. */
  def existing: Map[String, Map[String, Any]] = found.map { case (name, table) => name -> describe(table) }

  def ensureDatabase(): Unit =
    if (found.isEmpty && ifExists(client.getDatabase(database)).isEmpty) {
      unlessCreatedMeanwhile(client.createDatabase(new Database(database, "", null, new JHashMap)))
    }

  /** The record of progress is written last, so that the next sync repeats whatever failed. */
  def apply(plans: JsonNode): Unit = Json.items(plans).foreach { plan =>
    val name = plan.get("name").asText
    val change = plan.get("change").asText
    val table = change match {
      case "none" => found(name)
      case "alter" => alter(name, plan)
      case _ =>
        if (change == "recreate") client.dropTable(database, name, false, true)
        create(name, plan.get("entry"))
    }
    val partitionsChanged = new Partitions(client, table, plan.get("batch_size").asInt).apply(plan.get("partitions"))
    val progress = Json.textMap(plan.get("progress"))
    if (progress.nonEmpty && (change != "none" || partitionsChanged || !plan.get("only_on_change").asBoolean)) {
      progress.foreach { case (key, value) => table.putToParameters(key, value) }
      store(table, cascade = false)
    }
  }

  private def fetch(name: String): Table = client.getTable(database, name)

  private def create(name: String, entry: JsonNode): Table = {
    val table = new Table
    table.setDbName(database)
    table.setTableName(name)
    table.setOwner(UserGroupInformation.getCurrentUser.getShortUserName)
    table.setSd(new StorageDescriptor)
    table.getSd.setSerdeInfo(new SerDeInfo)
    table.setPartitionKeys(columns(entry.get("partition_columns")))
    fill(table, entry)
    val isManaged = entry.get("is_managed").asBoolean
    table.setTableType((if (isManaged) TableType.MANAGED_TABLE else TableType.EXTERNAL_TABLE).toString)
    if (!isManaged) table.putToParameters("EXTERNAL", "TRUE")
    unlessCreatedMeanwhile(client.createTable(table))
    fetch(name)
  }

  private def alter(name: String, plan: JsonNode): Table = {
    val table = fill(found(name).deepCopy, plan.get("entry"))
    val cascade = plan.get("cascades").asBoolean
    try store(table, cascade)
    catch {
      // Hive compares old and new types by position, which means nothing to Parquet files that are read by name. It does
      // let columns go and come, so those from the first difference on do that.
      case _: InvalidOperationException if plan.get("unchanged_columns").asInt > 0 =>
        val shortened = table.deepCopy
        shortened.getSd.setCols(table.getSd.getCols.subList(0, plan.get("unchanged_columns").asInt))
        store(shortened, cascade = false)
        store(table, cascade)
    }
    table
  }

  private def store(table: Table, cascade: Boolean): Unit = {
    // Otherwise the metastore lists all files for statistics, which old file versions would make wrong.
    val context = Map(StatsSetupConst.DO_NOT_UPDATE_STATS -> "true", StatsSetupConst.CASCADE -> cascade.toString)
    val environment = new EnvironmentContext(new JHashMap[String, String](context.asJava))
    client.alter_table_with_environmentContext(database, table.getTableName, table, environment)
  }
}

private object Entries {
  private def ifExists[T](get: => T): Option[T] =
    try Some(get)
    catch { case _: NoSuchObjectException => None }

  private def unlessCreatedMeanwhile(create: => Unit): Unit =
    try create
    catch { case _: AlreadyExistsException => }

  private def describe(table: Table): Map[String, Any] = {
    def text(value: String) = Option(value).getOrElse("")
    def properties(map: java.util.Map[String, String]) =
      Option(map).map(_.asScala.mapValues(text).toMap).getOrElse(Map.empty)
    def columns(list: java.util.List[FieldSchema]) = Option(list).toSeq.flatMap(_.asScala).map { column =>
      Map("name" -> column.getName, "hive_type" -> column.getType, "comment" -> text(column.getComment))
    }
    val storage = table.getSd
    Map(
      "location" -> text(storage.getLocation),
      "input_format" -> text(storage.getInputFormat),
      "output_format" -> text(storage.getOutputFormat),
      "serde" -> text(storage.getSerdeInfo.getSerializationLib),
      "is_managed" -> (table.getTableType == TableType.MANAGED_TABLE.toString),
      "columns" -> columns(storage.getCols),
      "partition_columns" -> columns(table.getPartitionKeys),
      "properties" -> properties(table.getParameters),
      "serde_properties" -> properties(storage.getSerdeInfo.getParameters)
    )
  }

  private def fill(table: Table, entry: JsonNode): Table = {
    def properties(field: String) = new JHashMap[String, String](Json.textMap(entry.get(field)).asJava)
    val storage = table.getSd
    storage.setLocation(entry.get("location").asText)
    storage.setInputFormat(entry.get("input_format").asText)
    storage.setOutputFormat(entry.get("output_format").asText)
    storage.setCols(columns(entry.get("columns")))
    storage.getSerdeInfo.setSerializationLib(entry.get("serde").asText)
    storage.getSerdeInfo.setParameters(properties("serde_properties"))
    table.setParameters(properties("properties"))
    table
  }

  private def columns(nodes: JsonNode): java.util.List[FieldSchema] = Json
    .items(nodes)
    .map { node =>
      val comment = Some(node.get("comment").asText).filter(_.nonEmpty)
      new FieldSchema(node.get("name").asText, node.get("hive_type").asText, comment.orNull)
    }
    .toBuffer
    .asJava
}
