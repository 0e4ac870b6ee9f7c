package dev.parka.spark.sql

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.execution.command.DropTableCommand
import org.apache.spark.sql.types.{StructField, StructType}

import dev.parka.spark.ParkaException

/** `ALTER TABLE`, apart from partitions. */
private object Alter {
  def addColumns(table: NamedTable, declared: Seq[StructField]): Unit = {
    val added = Plans.withPlainStrings(StructType(declared))
    added
      .find(column => table.facts.isMeta(column.name) || table.columns.exists(_.name.equalsIgnoreCase(column.name)))
      .foreach { column =>
        throw ParkaException.invalid(s"${table.name} has a column `${column.name}` already")
      }
    val entry = table.entry.copy(schema = StructType(table.entry.dataSchema ++ added ++ table.entry.partitionSchema))
    new NamedTable(table.spark, entry)
      .write("alter", Plans.noRows(StructType(table.facts.schema.getOrElse(table.columns) ++ added)))
  }

  /** Properties are options of every later statement, so those that would make them fail are refused now. */
  def setProperties(table: NamedTable, properties: Map[String, String]): Unit = {
    val proposed = table.entry.copy(properties = properties).withNewStorage(properties = Map.empty)
    new NamedTable(table.spark, proposed).ask("check", "partition_by" -> Nil)
    Entries.setProperties(table.spark, table.entry, properties)
  }
}

private object Drop {

  /** As in Hudi, `PURGE` deletes the files of an external table too. */
  def purge(table: NamedTable): Unit = {
    val isTable = table.found.isDefined
    DropTableCommand(table.entry.identifier, ifExists = true, isView = false, purge = true).run(table.spark)
    if (isTable) deleteFolder(table)
  }

  def deleteFolder(table: NamedTable): Unit = {
    val folder = new Path(table.entry.location)
    folder.getFileSystem(table.spark.sessionState.newHadoopConf()).delete(folder, true)
  }
}
