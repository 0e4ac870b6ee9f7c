package dev.parka.spark.sql

import scala.util.control.NonFatal

import org.apache.hadoop.fs.Path
import org.apache.spark.sql.catalyst.analysis.TableAlreadyExistsException
import org.apache.spark.sql.catalyst.catalog.{CatalogTable, CatalogTableType}
import org.apache.spark.sql.catalyst.plans.logical.{LogicalPlan, Project}
import org.apache.spark.sql.execution.command.CreateTableLikeCommand
import org.apache.spark.sql.{SaveMode, SparkSession}

import dev.parka.spark.write.Write
import dev.parka.spark.{Json, ParkaException}

/** `CREATE TABLE` in all its forms, and `saveAsTable`. */
private object Create {
  private val OneOff = """(?i)^fs\.|\.hive_sync\.|\.write\.operation$|\.partitions\.to\.delete$|table\.name$""".r

  def apply(spark: SparkSession, declared: CatalogTable, mode: SaveMode, query: Option[LogicalPlan]): Unit = {
    val catalog = spark.sessionState.catalog
    val name = catalog.qualifyIdentifier(declared.identifier)
    if (declared.bucketSpec.isDefined) {
      throw ParkaException.unsupported(
        s"$name cannot have Spark's buckets; set `hoodie.index.type` to `BUCKET` instead"
      )
    }
    (catalog.tableExists(name), mode, query) match {
      case (false, _, _) => create(spark, declared.copy(identifier = name), mode, query)
      case (true, SaveMode.Ignore, _) =>
      case (true, SaveMode.Append, Some(rows)) => append(spark, declared, rows)
      case _ => throw new TableAlreadyExistsException(name.database.get, name.table)
    }
  }

  def like(spark: SparkSession, command: CreateTableLikeCommand): Unit = {
    val model = spark.sessionState.catalog.getTempViewOrPermanentTableMetadata(command.sourceTable)
    val inherited = NamedTable.find(spark, command.sourceTable).map(_.facts.definition)
    val declared = CatalogTable(
      command.targetTable,
      if (command.fileFormat.locationUri.isDefined) CatalogTableType.EXTERNAL else CatalogTableType.MANAGED,
      command.fileFormat,
      model.schema,
      command.provider.orElse(model.provider),
      model.partitionColumnNames,
      properties = inherited.getOrElse(Map.empty) ++ command.properties
    )
    apply(spark, declared, if (command.ifNotExists) SaveMode.Ignore else SaveMode.ErrorIfExists, None)
  }

  /** As a write to the table's path, so the rows may bring new columns. */
  private def append(spark: SparkSession, declared: CatalogTable, rows: LogicalPlan): Unit = {
    val table =
      NamedTable.find(spark, declared.identifier).getOrElse(throw NamedTable.unknown(declared.identifier.table))
    declared.storage.locationUri
      .filter(_.getPath.stripSuffix("/") != table.entry.location.getPath.stripSuffix("/"))
      .foreach { other =>
        throw ParkaException.invalid(s"${table.name} is at ${table.path}, but the write names $other")
      }
    val options = table.asOptions(declared.storage.properties)
    Write(table.path, SaveMode.Append, options, table.defaults, declared.partitionColumnNames).run(
      Plans.frame(spark, rows)
    )
    Entries.follow(spark, table.entry)
  }

  private def create(spark: SparkSession, declared: CatalogTable, mode: SaveMode, query: Option[LogicalPlan]): Unit = {
    val catalog = spark.sessionState.catalog
    // Fails if there is no such database, before anything is written.
    val defaultLocation = catalog.defaultTablePath(declared.identifier)
    catalog.validateTableLocation(declared)
    val location = declared.storage.locationUri.fold(defaultLocation) { given =>
      // As in Spark, a relative location lies in the database's folder.
      val path =
        if (given.getPath.startsWith("/")) new Path(given)
        else new Path(new Path(defaultLocation).getParent, new Path(given))
      path.getFileSystem(spark.sessionState.newHadoopConf()).makeQualified(path).toUri
    }
    val schema = Plans.withPlainStrings(declared.schema)
    val table = new NamedTable(spark, declared.copy(schema = schema).withNewStorage(locationUri = Some(location)))
    try {
      if (query.isEmpty && table.found.isDefined) adopt(table) else fill(table, mode, query)
      Entries.register(spark, withoutOneOffOptions(table.entry))
    } catch {
      // Or the folder would stand in the way of the next try. It was empty, or the check above would have failed.
      case NonFatal(failure) if declared.tableType == CatalogTableType.MANAGED && !isRace(failure) =>
        Drop.deleteFolder(table)
        throw failure
    }
  }

  /** Whether another statement has made the table meanwhile. */
  private def isRace(failure: Throwable) = failure match {
    case own: ParkaException => own.kind == ParkaException.AlreadyExists || own.kind == ParkaException.Conflict
    case _ => failure.isInstanceOf[TableAlreadyExistsException]
  }

  /** Checks the statement against the table that is at its location already. */
  private def adopt(table: NamedTable): Unit = {
    table.ask("check", "partition_by" -> table.entry.partitionColumnNames)
    table.entry.schema.fieldNames
      .find(name => !table.facts.isMeta(name) && !table.columns.exists(_.name.equalsIgnoreCase(name)))
      .foreach(name => throw ParkaException.invalid(s"the table at ${table.path} has no column `$name`"))
  }

  private def fill(table: NamedTable, mode: SaveMode, query: Option[LogicalPlan]): Unit = {
    val entry = table.entry
    if (query.isEmpty && entry.schema.isEmpty) {
      throw ParkaException.invalid(
        s"there is no table at ${table.path}; to create ${table.name} there, list its columns"
      )
    }
    val rows = Plans.analysed(table.spark, query.getOrElse(Plans.noRows(entry.schema)))
    // Spark's catalog puts partition columns last, and a new table agrees with it.
    val ordered = rows.output.sortBy(column => entry.partitionColumnNames.indexWhere(_.equalsIgnoreCase(column.name)))
    val request = Seq("database" -> entry.database, "name" -> entry.identifier.table, "has_rows" -> query.isDefined)
    val isNew = mode != SaveMode.Append || table.found.isEmpty
    val creation = if (isNew) Json.textMap(table.ask("creation", request: _*)) else Map.empty
    val writeMode = if (mode == SaveMode.Ignore) SaveMode.ErrorIfExists else mode
    Write(table.path, writeMode, table.defaults ++ creation, partitionBy = entry.partitionColumnNames)
      .run(Plans.frame(table.spark, Project(ordered, rows)))
  }

  /** `saveAsTable` passes its writer's options as the table's, but its operation and its secrets must not last. */
  private def withoutOneOffOptions(entry: CatalogTable): CatalogTable =
    entry.withNewStorage(properties = entry.storage.properties.filter(pair => OneOff.findFirstIn(pair._1).isEmpty))
}
