package dev.parka.spark.sql

import java.util.{EnumSet, Set => JSet}

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.catalyst.catalog.CatalogTable
import org.apache.spark.sql.connector.catalog._
import org.apache.spark.sql.types.StructType

import dev.parka.spark.read.{Relations, TableRelation}

/** The value of `spark.sql.catalog.spark_catalog`. Only `writeTo` needs it, because that refuses a version 1 table. */
class ParkaCatalog extends DelegatingCatalogExtension {
  override def loadTable(ident: Identifier, writePrivileges: JSet[TableWritePrivilege]): Table = {
    val spark = SparkSession.active
    val table = super.loadTable(ident, writePrivileges)
    val hasExtension = spark.sessionState.analyzer.extendedResolutionRules.exists(_.isInstanceOf[ResolveStatements])
    if (hasExtension && NamedTable.isProvider(Option(table.properties.get(TableCatalog.PROP_PROVIDER)))) {
      val name = TableIdentifier(ident.name, ident.namespace.headOption)
      new WriteTarget(spark, spark.sessionState.catalog.getTableMetadata(name))
    } else {
      table
    }
  }
}

/** Stands for a table until the extension's rules replace it, in the same pass of the analyzer. */
private final class WriteTarget(spark: SparkSession, val entry: CatalogTable) extends Table {
  val relation: TableRelation = Relations.pinned(spark, entry)

  override def name: String = entry.qualifiedName
  override def schema: StructType = relation.schema

  // Keeps Spark from expecting values for the meta columns.
  override def capabilities: JSet[TableCapability] = EnumSet.of(TableCapability.ACCEPT_ANY_SCHEMA)
}
