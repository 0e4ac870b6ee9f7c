package dev.parka.spark.sql.change

import org.apache.spark.sql.catalyst.expressions.Literal.TrueLiteral
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.aggregate.{AggregateFunction, Max, Min}
import org.apache.spark.sql.catalyst.plans.logical._
import org.apache.spark.sql.catalyst.plans.{FullOuter, Inner, LeftOuter, LeftSemi, RightOuter}
import org.apache.spark.sql.execution.LogicalRDD
import org.apache.spark.sql.types.{IntegerType, LongType}
import org.apache.spark.storage.StorageLevel

/** Any `MERGE`: joins source and target, finds each pair's clause, and leaves one change for each row of the table. */
private final class JoinedMerge(target: Target, clauses: Clauses) {
  import Changes.tuple
  import clauses.{columns, merge}

  private val spark = target.table.spark
  private val facts = target.facts

  private val sourceId = AttributeReference("source_id", LongType)()
  private val isStored = Alias(TrueLiteral, "is_stored")()
  private val hasSource = IsNotNull(sourceId)
  private val hasTarget = IsNotNull(isStored.toAttribute.withNullability(true))

  /** An unmatched delete changes nothing, but it cancels older inserts of its key, as it does in a `KeyedMerge`. */
  private val cancels = clauses.keyJoin
    .filter(_ => clauses.unmatched.nonEmpty && clauses.matched.exists(_.deletes) && clauses.sourceOrdering.isDefined)
    .map(_ =>
      Clause(
        clauses.firstIs(clauses.matched.takeWhile(clause => clauses.readsOnlySource(clause.condition)))(_.deletes),
        None
      )
    )

  /** Every clause, in the order in which they are tried. */
  private val all: Seq[Clause] = Seq(
    And(hasSource, hasTarget) -> clauses.matched,
    Not(hasTarget) -> (clauses.unmatched ++ cancels),
    Not(hasSource) -> clauses.bySource
  ).flatMap { case (side, some) => some.map(clause => clause.copy(condition = And(side, clause.condition))) }

  private val chosen =
    Alias(CaseWhen(all.map(_.condition).zip(all.indices.map(Literal(_))), Literal(null, IntegerType)), "clause")()
  private val deletes = In(chosen.toAttribute, all.indices.filter(all(_).deletes).map(Literal(_)))

  def run(): Unit = withSource { source =>
    val acting = Filter(IsNotNull(chosen.toAttribute), project(joined(source), chosen))
    val changes = Filter(Or(hasTarget, Not(deletes)), decided(acting))
    val rows = new Changes(columns).updating(changes, row, deletes, And(hasTarget, Not(deletes)), facts.byEventTime)
    // There a moved row and its delete cannot have the same ordering value, so their order must decide.
    val ignoreOrdering = !facts.byEventTime && facts.orderingFields.exists(facts.partitionFields.contains)
    target.write(rows, ignoreOrdering, globalLookup = false)
  }

  /** The source is joined twice, so it is evaluated once and kept. Spark then also knows whether to broadcast it. */
  private def withSource(body: LogicalPlan => Unit): Unit = {
    val numbered = project(clauses.source, Alias(MonotonicallyIncreasingID(), sourceId.name)(sourceId.exprId))
    val execution = spark.sessionState.executePlan(numbered)
    val rows = execution.toRdd.map(_.copy()).persist(StorageLevel.MEMORY_AND_DISK)
    try {
      val bytes = rows.map(_.asInstanceOf[UnsafeRow].getSizeInBytes.toLong).fold(0L)(_ + _)
      body(LogicalRDD(execution.analyzed.output, rows)(spark, Some(Statistics(bytes))))
    } finally rows.unpersist(blocking = false)
  }

  private def joined(source: LogicalPlan): LogicalPlan = {
    val on = Some(merge.mergeCondition)
    val stored = project(merge.targetTable, isStored)
    (clauses.unmatched.nonEmpty, clauses.bySource.nonEmpty) match {
      case (false, false) => Join(source, stored, Inner, on, JoinHint.NONE)
      case (false, true) => Join(source, stored, RightOuter, on, JoinHint.NONE)
      case (true, true) => Join(source, stored, FullOuter, on, JoinHint.NONE)
      // An outer join cannot broadcast the side that it keeps. Without the first join the whole table would be shuffled.
      case (true, false) =>
        Join(source, Join(stored, source, LeftSemi, on, JoinHint.NONE), LeftOuter, on, JoinHint.NONE)
    }
  }

  /** Of the source rows that concern one row of the table, keeps the one with the largest ordering value, or fails. */
  private def decided(acting: LogicalPlan): LogicalPlan = {
    val storedRow = tuple(columns.storedKey ++ columns.valuesOf(facts.partitionFields, columns.stored))
    val newRow = clauses.keyJoin.fold[Expression](sourceId)(join => tuple(join.values.values.toSeq))
    val groups = Seq(hasTarget, storedRow, If(hasTarget, Literal(null, newRow.dataType), newRow))
    val ordering = clauses.sourceOrdering.toSeq.flatMap(columns.valuesOf(facts.orderingFields, _))
    val order = (ordering :+ sourceId).map(SortOrder(_, Descending))
    def over(function: Expression, end: Expression) = {
      val frame = SpecifiedWindowFrame(RowFrame, UnboundedPreceding, end)
      Alias(WindowExpression(function, WindowSpecDefinition(groups, order, frame)), "window")()
    }
    def overAll(function: AggregateFunction) = over(function.toAggregateExpression(), UnboundedFollowing)
    val place = over(RowNumber(), CurrentRow)
    val ranked =
      if (ordering.nonEmpty) project(acting, place)
      else {
        val (first, last, onlyDeletes) = (overAll(Min(sourceId)), overAll(Max(sourceId)), overAll(Min(deletes)))
        val clash = And(hasTarget, And(LessThan(first.toAttribute, last.toAttribute), Not(onlyDeletes.toAttribute)))
        val message =
          s"two rows of the source match one row of ${target.table.name}, and no ordering field decides; its key is "
        Filter(Changes.refusing(clash, message, columns.storedKey), project(acting, place, first, last, onlyDeletes))
      }
    Filter(EqualTo(place.toAttribute, Literal(1)), ranked)
  }

  /** What the chosen clause writes. A delete has the source's ordering values, so a late one loses like a late update. */
  private def row: Seq[Expression] = {
    val identifying = facts.keyFields ++ facts.partitionFields
    val ordered = clauses.sourceOrdering.fold[Seq[Expression]](columns.stored) { ordering =>
      ordering.zip(columns.stored).map { case (value, stored) => If(hasSource, value, stored) }
    }
    val gone = columns.mixed(columns.only(facts.orderingFields, ordered), identifying, columns.stored)
    columns.stored.indices.map { index =>
      val values = all.map(_.row.getOrElse(gone)(index))
      if (values.forall(_.semanticEquals(values.head))) values.head
      else
        CaseWhen(values.zipWithIndex.map { case (value, clause) =>
          EqualTo(chosen.toAttribute, Literal(clause)) -> value
        })
    }
  }

  private def project(plan: LogicalPlan, added: Alias*) = Project(plan.output ++ added, plan)
}
