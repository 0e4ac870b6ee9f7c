package dev.parka.spark.sql.change

import scala.annotation.tailrec
import scala.util.Random

import org.apache.spark.sql.catalyst.expressions.AttributeReference
import org.apache.spark.sql.catalyst.plans.logical.{LeafNode, LogicalPlan}
import org.apache.spark.sql.execution.datasources.LogicalRelation
import org.apache.spark.sql.types.StructType

import dev.parka.spark.read.{Relations, TableRelation}
import dev.parka.spark.sql.{NamedTable, Plans, TableFacts}
import dev.parka.spark.{Json, ParkaException}

/**
 * The table of an `UPDATE`, `DELETE` or `MERGE`, pinned for one try at the statement.
 *
 * @param reference
 *   the table as the statement has it, under its aliases
 */
private final class Target(val table: NamedTable, reference: LogicalPlan) {
  private val spark = table.spark

  // A read-optimized entry would hide the logs, and the statement would then undo what they hold.
  private val relation = Relations.pinned(spark, table.entry, Map("hoodie.datasource.query.type" -> "snapshot"))

  val facts: TableFacts = table.facts

  // Spark may have bound some of the statement's names already, so columns keep their ids.
  private val output = Plans.attributes(relation.schema).map { column =>
    val known =
      reference.collectLeaves().head.output.find(old => old.name == column.name && old.dataType == column.dataType)
    AttributeReference(column.name, column.dataType)(known.getOrElse(column).exprId)
  }

  /** It has no catalog entry, so a statement on it is resolved by Spark and not taken over again. */
  val plan: LogicalPlan = reference.transformUp { case _: LeafNode => LogicalRelation(relation, output, None, false) }

  /** The statement on `plan`, with its names and types resolved. */
  def resolve[T <: LogicalPlan](statement: T): T = {
    // Spark's checks would refuse `rand()` here. The query that is made of the statement gets them.
    val resolved = spark.sessionState.analyzer.execute(statement)
    if (!resolved.resolved) spark.sessionState.analyzer.checkAnalysis(resolved)
    // Other reads of the table must see at least what the pin does, or a second try would repeat the first.
    readsIn(resolved).filter(_.catalogTable.isDefined).foreach(_.refresh())
    resolved.asInstanceOf[T]
  }

  private def readsIn(query: LogicalPlan): Seq[LogicalRelation] = query.collectWithSubqueries {
    case read @ LogicalRelation(other: TableRelation, _, _, _) if other.base == relation.base => read
  }

  /** Commits rows that `Changes` made, unless they come from rows that have changed since the pin. */
  def write(rows: LogicalPlan, ignoreOrdering: Boolean, globalLookup: Boolean): Unit = {
    val readAt = if (readsIn(rows).isEmpty) None else Some(relation.snapshot)
    val statement = Map("read_at" -> readAt, "ignore_ordering" -> ignoreOrdering, "global_lookup" -> globalLookup)
    // A delete's values are null, and that must not make the table's columns nullable.
    val analysed = Plans.analysed(spark, rows)
    val schema = analysed.schema.map(column => table.columns.find(_.name == column.name).getOrElse(column))
    table.write("change", analysed, "statement" -> statement, "schema" -> Json.fromSchema(StructType(schema)))
  }
}

private object Target {
  private val Tries = 40
  private val LongestPauseMs = 3000

  /** Runs `attempt` on a fresh snapshot until no other writer gets in its way. */
  def retrying(table: NamedTable, reference: LogicalPlan)(attempt: Target => Unit): Unit = {
    @tailrec def from(tried: Int): Unit = {
      val isDone =
        try {
          attempt(new Target(if (tried == 0) table else new NamedTable(table.spark, table.entry), reference))
          true
        } catch { case lost: ParkaException if lost.kind == ParkaException.Conflict && tried + 1 < Tries => false }
      if (!isDone) {
        Thread.sleep(Random.nextInt((50 << tried.min(10)).min(LongestPauseMs)))
        from(tried + 1)
      }
    }
    from(0)
  }
}
