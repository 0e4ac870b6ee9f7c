package dev.parka.spark.sql

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.catalog.CatalogTable
import org.apache.spark.sql.execution.command.AlterTableSetPropertiesCommand
import org.apache.spark.sql.internal.StaticSQLConf
import org.apache.spark.sql.types.{StringType, StructField, StructType}

import dev.parka.spark.sync.CatalogSync

/** Keeps the catalog's entries true to their tables. */
private object Entries {

  /** Enters a table that exists. `declared` has its location, and may lack columns and properties. */
  def register(spark: SparkSession, declared: CatalogTable): Unit = {
    val table = new NamedTable(spark, declared)
    val partitions = table.facts.partitionFields.flatMap(field => table.columns.find(_.name.equalsIgnoreCase(field)))
    val properties = declared.properties.filterKeys(key => !table.facts.definition.keys.exists(_.equalsIgnoreCase(key)))
    val entry = declared.copy(
      schema = StructType(dataColumns(table, partitions.map(_.name)) ++ partitions),
      partitionColumnNames = partitions.map(_.name),
      properties = table.facts.definition ++ properties
    )
    if (isHive(spark)) CatalogSync.register(spark, entry)
    else spark.sessionState.catalog.createTable(entry, ignoreIfExists = false, validateLocation = false)
  }

  /** Brings an entry up to date after a write. */
  def follow(spark: SparkSession, entry: CatalogTable): Unit =
    if (isHive(spark)) setProperties(spark, entry, Map.empty) else followInMemory(spark, entry)

  def setProperties(spark: SparkSession, entry: CatalogTable, properties: Map[String, String]): Unit =
    if (isHive(spark)) CatalogSync.register(spark, entry.copy(properties = properties, comment = None))
    else AlterTableSetPropertiesCommand(entry.identifier, properties, isView = false).run(spark)

  /** There Spark's own entry would be unreadable to Athena, Trino and Hive, so catalog sync writes Hudi's. */
  private def isHive(spark: SparkSession) = spark.conf.get(StaticSQLConf.CATALOG_IMPLEMENTATION.key) == "hive"

  private def followInMemory(spark: SparkSession, entry: CatalogTable): Unit = {
    val columns = dataColumns(new NamedTable(spark, entry), entry.partitionColumnNames)
    val catalog = spark.sessionState.catalog
    val known = catalog.getTableMetadata(entry.identifier).dataSchema
    if (StructType(columns).catalogString != known.catalogString) {
      catalog.externalCatalog.alterTableDataSchema(entry.database, entry.identifier.table, StructType(columns))
    }
    catalog.refreshTable(entry.identifier)
  }

  private def dataColumns(table: NamedTable, partitions: Seq[String]): Seq[StructField] = {
    val meta = table.facts.schema.toSeq.flatten.map(_.name).filter(table.facts.isMeta).map(StructField(_, StringType))
    meta ++ table.columns.filterNot(column => partitions.exists(_.equalsIgnoreCase(column.name)))
  }
}
