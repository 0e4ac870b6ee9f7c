package dev.parka.spark.sql

import org.apache.spark.sql.catalyst.TableIdentifier
import org.apache.spark.sql.catalyst.analysis.ResolvedIdentifier
import org.apache.spark.sql.catalyst.catalog.CatalogTable
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.command._
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation
import org.apache.spark.sql.execution.datasources.{CreateTable, LogicalRelation}
import org.apache.spark.sql.{Row, SparkSession}

import dev.parka.spark.ParkaException
import dev.parka.spark.read.TableRelation
import dev.parka.spark.sql.change.{Delete, Merge, Update}

/**
 * Takes over the statements that would change or inspect a Parka table as if it were a folder of plain files.
 *
 * It runs at the end of the pass in which Spark finds the table, so before Spark matches values to meta columns.
 */
private final class ResolveStatements(spark: SparkSession) extends Rule[LogicalPlan] {
  override def apply(plan: LogicalPlan): LogicalPlan = plan.resolveOperators(writes.orElse(definitions))

  private val writes: PartialFunction[LogicalPlan, LogicalPlan] = {
    case insert @ InsertIntoStatement(Target(entry), _, _, _, _, _, _) =>
      on("INSERT", entry)(Insert.statement(_, insert))
    case write @ AppendData(Target(entry), _, options, _, _, _) =>
      on("INSERT", entry, options)(Insert.writeTo(_, write))
    case write @ OverwriteByExpression(Target(entry), _, _, options, _, _, _) =>
      on("INSERT", entry, options)(Insert.writeTo(_, write))
    case write @ OverwritePartitionsDynamic(Target(entry), _, options, _, _) =>
      on("INSERT", entry, options)(Insert.writeTo(_, write))
    case update @ UpdateTable(Target(entry), _, _) => on("UPDATE", entry)(Update(_, update))
    case delete @ DeleteFromTable(Target(entry), _) => on("DELETE", entry)(Delete(_, delete))
    case merge @ MergeIntoTable(Target(entry), _, _, _, _, _) => on("MERGE", entry)(Merge(_, merge))
  }

  private val definitions: PartialFunction[LogicalPlan, LogicalPlan] = {
    case CreateTable(declared, mode, query) if NamedTable.isProvider(declared.provider) =>
      Statement(s"CREATE TABLE ${declared.identifier}")(Create(spark, declared, mode, query))
    case like: CreateTableLikeCommand
        if NamedTable.isProvider(like.provider) || like.provider.isEmpty && Named.unapply(like.sourceTable).isDefined =>
      Statement(s"CREATE TABLE ${like.targetTable}")(Create.like(spark, like))
    case AlterTableAddColumnsCommand(Named(entry), columns) => on("ADD COLUMNS", entry)(Alter.addColumns(_, columns))
    case AlterTableSetPropertiesCommand(Named(entry), properties, false) =>
      on("SET TBLPROPERTIES", entry)(Alter.setProperties(_, properties))
    case AlterTableDropPartitionCommand(Named(entry), specs, ifExists, _, _) =>
      on("DROP PARTITION", entry)(new Partitions(_).drop(specs, ifExists))
    case AlterTableAddPartitionCommand(Named(entry), _, _) =>
      throw ParkaException.unsupported(
        s"${entry.identifier} needs no ADD PARTITION; a partition comes with its first row"
      )
    case AlterTableRenamePartitionCommand(Named(entry), _, _) =>
      throw ParkaException.unsupported(s"a partition of ${entry.identifier} cannot be renamed; UPDATE its rows instead")
    case TruncateTableCommand(Named(entry), Some(spec)) =>
      on("TRUNCATE", entry)(new Partitions(_).drop(Seq(spec), ifExists = true))
    case TruncateTableCommand(Named(entry), None) =>
      on("TRUNCATE", entry)(table => table.write("overwrite_table", Plans.noRows(table.columns)))
    case RepairTableCommand(Named(entry), _, _, _) => on("REPAIR", entry)(_ => Entries.follow(spark, entry))
    case DropTable(Resolved(entry), _, true) => on("DROP TABLE", entry)(Drop.purge)
    case ShowPartitionsCommand(Named(entry), output, spec) =>
      def paths = new Partitions(new NamedTable(spark, entry)).matching(spec.getOrElse(Map.empty))
      Statement(s"SHOW PARTITIONS ${entry.identifier}", () => paths.map(Row(_)), output)
  }

  private def on(verb: String, entry: CatalogTable, options: Map[String, String] = Map.empty)(
      work: NamedTable => Unit
  ) =
    Statement(s"$verb ${entry.identifier}")(work(new NamedTable(spark, entry, options)))

  private object Target {
    def unapply(plan: LogicalPlan): Option[CatalogTable] = plan match {
      case SubqueryAlias(_, child) => unapply(child)
      case LogicalRelation(_: TableRelation, _, entry, _) => entry
      case DataSourceV2Relation(target: WriteTarget, _, _, _, _) => Some(target.entry)
      case _ => None
    }
  }

  private object Named {
    def unapply(name: TableIdentifier): Option[CatalogTable] = NamedTable.find(spark, name).map(_.entry)
  }

  private object Resolved {
    def unapply(name: ResolvedIdentifier): Option[CatalogTable] =
      NamedTable.find(spark, name.catalog.name +: name.identifier.namespace.toSeq :+ name.identifier.name).map(_.entry)
  }
}
