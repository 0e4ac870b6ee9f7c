package dev.parka.spark.sql.change

import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.plans.logical._

import dev.parka.spark.ParkaException
import dev.parka.spark.sql.{NamedTable, Plans}

/** `MERGE INTO`: as a plain upsert where that gives the same table, and otherwise by a join. */
private[sql] object Merge {
  def apply(table: NamedTable, statement: MergeIntoTable): Unit = Target.retrying(table, statement.targetTable) {
    target =>
      val source = Plans.analysed(table.spark, statement.sourceTable)
      val clauses = new Clauses(target.table, target.resolve(withoutStars(statement, target, source)))
      val keyed = if (target.facts.mergesByKey) KeyedMerge.of(target, clauses) else None
      keyed.fold(new JoinedMerge(target, clauses).run())(_.run())
  }

  /** Spark's `*` would ask the source for the meta columns too. */
  private def withoutStars(statement: MergeIntoTable, target: Target, source: LogicalPlan): MergeIntoTable = {
    def sourceColumn(column: Attribute) =
      source.resolve(Seq(column.name), target.table.spark.sessionState.conf.resolver).getOrElse {
        throw ParkaException.invalid(
          s"`*` needs every column of ${target.table.name}, but the source has no `${column.name}`"
        )
      }
    def all = target.plan.output
      .filterNot(column => target.facts.isMeta(column.name))
      .map(column => Assignment(column, sourceColumn(column)))
    val expand: MergeAction => MergeAction = {
      case UpdateStarAction(condition) => UpdateAction(condition, all)
      case InsertStarAction(condition) => InsertAction(condition, all)
      case other => other
    }
    statement.copy(
      targetTable = target.plan,
      sourceTable = source,
      matchedActions = statement.matchedActions.map(expand),
      notMatchedActions = statement.notMatchedActions.map(expand)
    )
  }
}
