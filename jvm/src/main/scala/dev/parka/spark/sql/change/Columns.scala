package dev.parka.spark.sql.change

import org.apache.spark.sql.catalyst.analysis.{AssignmentUtils, caseInsensitiveResolution}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical.{Assignment, LogicalPlan}

import dev.parka.spark.ParkaException
import dev.parka.spark.sql.{NamedTable, TableFacts}

/** The user's columns of a resolved target. A row is a sequence with an expression for each of them. */
private final class Columns(table: NamedTable, target: LogicalPlan) {
  val facts: TableFacts = table.facts
  val stored: Seq[Attribute] = target.output.filterNot(column => facts.isMeta(column.name))

  /** A table without key fields knows its rows by a generated key. */
  val generatedKey: Option[Attribute] =
    if (facts.keyFields.nonEmpty) None
    else {
      val found = target.output.find(_.name == "_hoodie_record_key")
      Some(
        found.getOrElse(
          throw ParkaException.unsupported("a table with no record key and no meta columns can only grow")
        )
      )
    }

  /** The position of the column in which a field lies; `field` may be a path with dots. */
  def indexOf(field: String): Int = stored.indexWhere(_.name.equalsIgnoreCase(field.takeWhile(_ != '.')))

  def valuesOf(fields: Seq[String], row: Seq[Expression]): Seq[Expression] = fields.map { field =>
    field
      .split('.')
      .tail
      .foldLeft(row(indexOf(field)))((parent, name) => ExtractValue(parent, Literal(name), caseInsensitiveResolution))
  }

  def storedKey: Seq[Expression] = valuesOf(facts.keyFields, stored) ++ generatedKey

  def updated(assignments: Seq[Assignment]): Seq[Expression] = row(assignments, AssignmentUtils.alignUpdateAssignments)

  def inserted(assignments: Seq[Assignment]): Seq[Expression] = row(assignments, AssignmentUtils.alignInsertAssignments)

  /** Nulls, but for the columns of `fields`, which are as in `row`. */
  def only(fields: Seq[String], row: Seq[Expression]): Seq[Expression] = {
    val kept = fields.map(indexOf).toSet
    stored.indices.map(index => if (kept(index)) row(index) else Literal(null, stored(index).dataType))
  }

  /** `row`, but for the columns of `fields`, which are as in `other`. */
  def mixed(row: Seq[Expression], fields: Seq[String], other: Seq[Expression]): Seq[Expression] =
    fields.map(indexOf).foldLeft(row)((row, index) => row.updated(index, other(index)))

  private def row(assignments: Seq[Assignment], align: (Seq[Attribute], Seq[Assignment]) => Seq[Assignment]) = {
    assignments.flatMap(_.key.references).find(column => facts.isMeta(column.name)).foreach { column =>
      throw ParkaException.invalid(s"`${column.name}` is a meta column, and cannot be assigned")
    }
    // `NOT NULL` binds what a statement writes. What it reads may have been written by path, without that check.
    val declared =
      stored.map(column => column.withNullability(table.columns.forall(own => own.name != column.name || own.nullable)))
    align(declared, assignments).map(_.value.transformUp { case Alias(child, _) => child })
  }
}
