package dev.parka.spark.sql

import org.apache.spark.sql.catalyst.analysis.{TableOutputResolver, UnresolvedAttribute}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.internal.SQLConf.PartitionOverwriteMode
import org.apache.spark.sql.types.StringType

import dev.parka.spark.ParkaException

/** `INSERT INTO`, `INSERT OVERWRITE`, `insertInto` and `writeTo`. */
private object Insert extends PredicateHelper {
  def statement(table: NamedTable, insert: InsertIntoStatement): Unit = {
    val spec = insert.partitionSpec.map { case (name, value) => table.partitionColumn(name).name -> value }
    val static = spec.collect { case (name, Some(value)) => name -> value }
    val rows = aligned(table, insert.query, insert.userSpecifiedCols, insert.byName, static)
    val isDynamic = table.facts.overwritesDynamically
      .getOrElse(table.spark.sessionState.conf.partitionOverwriteMode == PartitionOverwriteMode.DYNAMIC)
    if (!insert.overwrite) table.write("insert", rows)
    else if (!insert.ifPartitionNotExists || new Partitions(table).matching(static).isEmpty) {
      // A spec that names every partition column replaces that partition in either mode, even with no rows.
      if (isDynamic && static.size < table.facts.partitionFields.size) table.write("overwrite_partitions", rows)
      else overwrite(table, rows, static)
    }
  }

  def writeTo(table: NamedTable, command: V2WriteCommand): Unit = {
    val rows = aligned(table, command.query, Nil, command.isByName, Map.empty)
    command match {
      case _: AppendData => table.write("insert", rows)
      case replace: OverwriteByExpression => overwrite(table, rows, specOf(replace.deleteExpr))
      case _ if table.facts.partitionFields.isEmpty => overwrite(table, rows, Map.empty)
      case _ => table.write("overwrite_partitions", rows)
    }
  }

  private def overwrite(table: NamedTable, rows: LogicalPlan, spec: Map[String, String]): Unit =
    if (spec.isEmpty) table.write("overwrite_table", rows)
    else table.write("overwrite_partitions", rows, "partitions" -> new Partitions(table).matching(spec))

  private def specOf(condition: Expression): Map[String, String] = {
    val pairs = splitConjunctivePredicates(condition).filter(_ != Literal.TrueLiteral).map {
      case Equality(UnresolvedAttribute(Seq(column)), value: Literal) if value.value != null => column -> value.toString
      case other =>
        throw ParkaException.unsupported(s"an overwrite selects partitions by `column = value`, not by `${other.sql}`")
    }
    if (pairs.toMap.size < pairs.size) throw ParkaException.invalid(s"`${condition.sql}` names a column twice")
    pairs.toMap
  }

  /** The query's rows with the table's columns and types. `listed` names the query's columns, if it is not empty. */
  private def aligned(
      table: NamedTable,
      query: LogicalPlan,
      listed: Seq[String],
      byName: Boolean,
      static: Map[String, String]
  ): LogicalPlan = {
    val conf = table.spark.sessionState.conf
    val source = Plans.analysed(table.spark, query)
    val offered = source.output.filterNot(column => table.facts.isMeta(column.name))
    if (listed.nonEmpty && listed.size != offered.size) {
      throw ParkaException.invalid(
        s"the INSERT into ${table.name} lists ${listed.size} columns, but has ${offered.size} values"
      )
    }
    val named =
      if (listed.isEmpty) offered else offered.zip(listed).map { case (column, name) => Alias(column, name)() }
    val columns = Plans.attributes(table.columns)
    val expected = columns.filterNot(column => static.contains(column.name))
    // As in Hudi, a query that has just the table's columns is matched by name, whatever their order.
    val hasSameNames =
      named.size == expected.size && expected.forall(column => named.exists(_.name.equalsIgnoreCase(column.name)))
    val isByName = byName || listed.nonEmpty || hasSameNames
    val converted = TableOutputResolver
      .resolveOutputColumns(
        table.entry.qualifiedName,
        expected,
        Project(named, source),
        isByName,
        conf,
        supportColDefaultValue = true
      )
    val values = expected.map(_.name).zip(converted.output).toMap
    val all = columns.map { column =>
      def constant = Cast(Literal.create(static(column.name), StringType), column.dataType, ansiEnabled = true)
      Alias(values.getOrElse(column.name, constant), column.name)()
    }
    Project(all, converted)
  }
}
