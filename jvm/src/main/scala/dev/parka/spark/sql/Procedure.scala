package dev.parka.spark.sql

import com.fasterxml.jackson.databind.JsonNode
import com.fasterxml.jackson.databind.node.ObjectNode
import org.apache.spark.sql.types._
import org.apache.spark.sql.{Row, SparkSession}

import dev.parka.spark.read.Relations
import dev.parka.spark.sync.CatalogSync
import dev.parka.spark.{Engine, Host, Json, OptionLayers}

/** A procedure with its arguments, each of which may have a name. */
final class Procedure(spark: SparkSession, spelled: String, arguments: Seq[(Option[String], Any)]) {
  import Procedure._

  private val bound = {
    val values = arguments.map {
      case (name, value @ (null | _: String | _: Number | _: Boolean)) => Map("name" -> name, "value" -> value)
      case (name, value) => Map("name" -> name, "value" -> TimeTravel.text(value))
    }
    Engine.call(Host.withoutTable, "bind_procedure", Json.obj("name" -> spelled, "arguments" -> values))
  }

  val name: String = bound.get("name").asText
  val schema: StructType = Json.toSchema(bound.get("schema"))

  private val table = Json.optional(bound, "table").map(_.asText).map { text =>
    NamedTable.find(spark, text).getOrElse(throw NamedTable.unknown(text))
  }

  def run(): Seq[Row] = {
    val host = table.fold(Host(spark, bound.get("path").asText))(_.host)
    val defaults = table.fold(Map.empty[String, String])(_.defaults)
    if (name == "hive_sync") {
      val sync = Json.textMap(bound.get("arguments")).collect {
        case (argument, value) if SyncKeys.contains(argument) => SyncKeys(argument) -> value
      }
      val names = table
        .map(_.entry)
        .map(entry => Map(Sync + "database" -> entry.database, Sync + "table" -> entry.identifier.table))
      CatalogSync.run(spark, host.location, sync, names.getOrElse(Map.empty) ++ defaults)
      Seq(Row("hive sync success."))
    } else {
      val options = OptionLayers(spark, Map.empty, defaults)
      val request =
        Json.obj("name" -> name, "arguments" -> withPartitions, "path" -> host.location, "options" -> options)
      val rows = Json.items(Engine.run(spark, host, "call_procedure", request, None).get("rows"))
      if (!name.startsWith("show_") && name != "check_table") {
        Relations.afterWrite(spark, host.location)
        table.foreach(table => Entries.follow(spark, table.entry))
      }
      rows.map(row =>
        Row.fromSeq(Json.items(row).zip(schema).map { case (value, column) => typed(value, column.dataType) })
      )
    }
  }

  /** The engine cannot evaluate SQL, so a `predicate` becomes the partitions that it selects. */
  private def withPartitions: JsonNode = {
    val arguments = bound.get("arguments").deepCopy[ObjectNode]
    for (predicate <- Json.optional(arguments, "predicate"); table <- table) {
      val paths = new Partitions(table).where(spark.sessionState.sqlParser.parseExpression(predicate.asText))
      arguments.remove("predicate")
      arguments.put("selected_partitions", paths.mkString(","))
    }
    arguments
  }

  private def typed(value: JsonNode, dataType: DataType): Any = dataType match {
    case _ if value.isNull => null
    case BooleanType => value.asBoolean
    case IntegerType => value.asInt
    case LongType => value.asLong
    case DoubleType => value.asDouble
    case _ => value.asText
  }
}

private object Procedure {
  private val Sync = "hoodie.datasource.hive_sync."

  /** The options that the arguments of `hive_sync` set. */
  private val SyncKeys = Map(
    "metastore_uri" -> (Sync + "metastore.uris"),
    "strategy" -> (Sync + "table.strategy"),
    "sync_incremental" -> "hoodie.meta.sync.incremental"
  ) ++ Seq("username", "password", "use_jdbc", "mode", "partition_fields", "partition_extractor_class").map(name =>
    name -> (Sync + name)
  )
}
