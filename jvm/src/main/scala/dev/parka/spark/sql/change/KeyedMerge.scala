package dev.parka.spark.sql.change

import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.AssertNotNull
import org.apache.spark.sql.catalyst.plans.logical.Filter
import org.apache.spark.sql.{Column, DataFrame}

import dev.parka.spark.sql.Plans

/**
 * A `MERGE` that does not read the target: each source row is an upsert or a delete, and the engine finds the keys.
 *
 * @param put
 *   the row that every clause but a delete writes
 */
private final class KeyedMerge private (target: Target, clauses: Clauses, join: KeyJoin, put: Option[Seq[Expression]]) {
  import clauses.{columns, firstIs, source}

  private val facts = target.facts
  private val key = columns.valuesOf(facts.keyFields, join.row)

  private val updates = firstIs(clauses.matched)(!_.deletes)
  private val deletes = firstIs(clauses.matched)(_.deletes)
  private val inserts = firstIs(clauses.unmatched)(_ => true)

  /** A row whose effect depends on whether it is matched. */
  private val needsTarget = Not(EqualTo(updates, inserts))

  /** A null equals nothing, so such a row has nothing to delete. */
  private val acts =
    Or(inserts, join.values.keys.map(field => IsNotNull(join.row(columns.indexOf(field)))).foldLeft(deletes)(And))

  /** Whether the rows allow it, where the statement alone does not tell. */
  private def fits: Boolean = {
    def lacks(condition: Expression, query: DataFrame => DataFrame) =
      source.deterministic && query(Plans.frame(target.table.spark, Filter(condition, source))).isEmpty
    // Without an ordering it takes the join to tell whether two rows of one key meet a stored row, which is an error.
    def hasUniqueKeys =
      lacks(acts, _.groupBy(new Column(Changes.tuple(join.values.values.toSeq))).count().where("count > 1"))
    def writesOrdering = clauses.sourceOrdering.exists { ordering =>
      facts.orderingFields.map(columns.indexOf).forall(index => KeyedMerge.isSame(put.get(index), ordering(index)))
    }
    val isPlainUpsert = Seq(clauses.matched, clauses.unmatched).forall(_.headOption.exists(_.alwaysWrites))
    put.isEmpty || (isPlainUpsert || lacks(needsTarget, identity)) && (writesOrdering || hasUniqueKeys)
  }

  def run(): Unit = {
    val gone = clauses.sourceOrdering.fold(join.row)(columns.mixed(_, join.values.keys.toSeq, join.row))
    val row = put.fold(gone)(_.zip(gone).map { case (value, ifGone) => If(deletes, ifGone, value) })
    val unchanged = Changes.refusing(needsTarget, "the source of the MERGE changed while it was read, at the key ", key)
    val rows = new Changes(columns).plain(Filter(acts, Filter(unchanged, source)), row, deletes)
    // A global index is looked in as its own options say.
    val globalLookup = !join.namesPartition && !facts.hasGlobalIndex
    target.write(rows, ignoreOrdering = put.isEmpty && clauses.sourceOrdering.isEmpty, globalLookup)
  }
}

private object KeyedMerge {

  /** None if the statement needs a join. */
  def of(target: Target, clauses: Clauses): Option[KeyedMerge] = clauses.keyJoin.flatMap { join =>
    val all = clauses.matched ++ clauses.unmatched
    val rows = all.flatMap(_.row)
    val isOfSource =
      (all.map(_.condition) ++ rows.flatten).forall(value => clauses.readsOnlySource(value) && value.deterministic)
    val writeOneRow = rows.forall(_.corresponds(rows.head)(isSame))
    val keepKey = rows.forall(row =>
      join.values.forall { case (field, value) => isSame(row(clauses.columns.indexOf(field)), value) }
    )
    // Otherwise a delete would have no ordering value to hold against the stored row's.
    val canOrderDeletes =
      rows.isEmpty || !all.exists(_.deletes) || clauses.sourceOrdering.isDefined || target.facts.orderingFields.isEmpty
    val isCandidate = clauses.bySource.isEmpty && isOfSource && writeOneRow && keepKey && canOrderDeletes
    if (isCandidate) Some(new KeyedMerge(target, clauses, join, rows.headOption)).filter(_.fits) else None
  }

  private def isSame(one: Expression, other: Expression) = asWritten(one).semanticEquals(asWritten(other))

  /** Without the conversions and checks that Spark puts around a value. */
  private def asWritten(value: Expression): Expression = value match {
    case cast: Cast if cast.getTagValue(Cast.USER_SPECIFIED_CAST).isEmpty => asWritten(cast.child)
    case check: AssertNotNull => asWritten(check.child)
    case _ => value
  }
}
