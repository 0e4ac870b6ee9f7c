package dev.parka.spark.sql.change

import org.apache.spark.sql.catalyst.expressions.Literal.{FalseLiteral, TrueLiteral}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.types.{IntegerType, LongType}

import dev.parka.spark.sql.NamedTable

/** A `WHEN` clause: its condition, and the row that it writes, which a delete lacks. */
private final case class Clause(condition: Expression, row: Option[Seq[Expression]]) {
  def deletes: Boolean = row.isEmpty
  def alwaysWrites: Boolean = condition == TrueLiteral && !deletes
}

/**
 * A join condition that equates the record key, perhaps all partition columns too, and nothing else.
 *
 * @param values
 *   the source's value for each of those fields
 * @param row
 *   the same as a row of the table, whose other columns are null
 */
private final case class KeyJoin(values: Map[String, Expression], row: Seq[Expression], namesPartition: Boolean)

/** What both ways of merging need to know about a resolved `MERGE`. */
private final class Clauses(table: NamedTable, val merge: MergeIntoTable) extends PredicateHelper {
  private val facts = table.facts

  val source: LogicalPlan = merge.sourceTable
  val columns = new Columns(table, merge.targetTable)

  val matched: Seq[Clause] = merge.matchedActions.map(clause)
  val unmatched: Seq[Clause] = merge.notMatchedActions.map(clause)
  val bySource: Seq[Clause] = merge.notMatchedBySourceActions.map(clause)

  def readsOnlySource(expression: Expression): Boolean = expression.references.subsetOf(source.outputSet)

  /** A row that holds the source's ordering values: what a clause assigns, or else its columns of those names. */
  val sourceOrdering: Option[Seq[Expression]] = {
    val found = facts.orderingFields.map(columns.indexOf).map { index =>
      val column = columns.stored(index)
      val assigned =
        (matched ++ unmatched).flatMap(_.row).map(_(index)).find(value => readsOnlySource(value) && !value.foldable)
      val named = source.output
        .find(other => other.name.equalsIgnoreCase(column.name) && Cast.canCast(other.dataType, column.dataType))
      assigned.orElse(named.map(Cast(_, column.dataType, ansiEnabled = true))).map(index -> _)
    }
    if (found.isEmpty || found.contains(None)) None
    else
      Some(found.flatten.foldLeft(columns.only(Nil, Nil)) { case (row, (index, value)) => row.updated(index, value) })
  }

  val keyJoin: Option[KeyJoin] = {
    val terms = splitConjunctivePredicates(merge.mergeCondition)
    val values = terms.flatMap {
      case EqualTo(left, right) => equated(left, right).orElse(equated(right, left))
      case _ => None
    }.toMap
    def equatesJust(fields: Seq[String]) = values.size == terms.size && values.keySet == fields.map(_.toLowerCase).toSet
    val namesPartition = equatesJust(facts.keyFields ++ facts.partitionFields)
    // The engine finds a row by its path, which is only as exact as `=` if it spells the values and is looked in.
    val canFindPartition = facts.partitionFields.isEmpty || facts.hasVerbatimPartitions && !facts.hasGlobalIndex
    if (facts.keyFields.isEmpty || !(if (namesPartition) canFindPartition else equatesJust(facts.keyFields))) None
    else {
      val row = columns.stored.map { column =>
        values
          .get(column.name.toLowerCase)
          .fold[Expression](Literal(null, column.dataType))(Cast(_, column.dataType, None, EvalMode.TRY))
      }
      Some(KeyJoin(values, row, namesPartition))
    }
  }

  /** Whether the first of `clauses` that fits is one that `is`. */
  def firstIs(clauses: Seq[Clause])(is: Clause => Boolean): Expression =
    if (clauses.isEmpty) FalseLiteral
    else CaseWhen(clauses.map(clause => clause.condition -> Literal(is(clause))), FalseLiteral)

  private def clause(action: MergeAction) = {
    val row = action match {
      case update: UpdateAction => Some(columns.updated(update.assignments))
      case insert: InsertAction => Some(columns.inserted(insert.assignments))
      case _ => None
    }
    Clause(action.condition.getOrElse(TrueLiteral), row)
  }

  private def equated(column: Expression, value: Expression): Option[(String, Expression)] = column match {
    case stored: Attribute
        if merge.targetTable.outputSet.contains(stored) && readsOnlySource(value) && value.deterministic =>
      Some(stored.name.toLowerCase -> value)
    case widened: Cast if widened.child.dataType == IntegerType && widened.dataType == LongType =>
      equated(widened.child, value)
    case _ => None
  }
}
