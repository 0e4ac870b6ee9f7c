package dev.parka.spark.sql

import java.sql.Timestamp
import java.time.Instant
import java.time.format.DateTimeFormatterBuilder

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.analysis.{RelationTimeTravel, UnresolvedRelation}
import org.apache.spark.sql.catalyst.expressions.{Attribute, Expression}
import org.apache.spark.sql.catalyst.plans.logical.{LeafNode, LogicalPlan, SubqueryAlias, UnresolvedWith}
import org.apache.spark.sql.execution.command.ExplainCommand
import org.apache.spark.sql.execution.datasources.LogicalRelation

import dev.parka.spark.ParkaException
import dev.parka.spark.read.Relations

/** `TIMESTAMP AS OF` or `VERSION AS OF`, hidden from Spark, which would refuse an instant as a malformed timestamp. */
private final case class TimeTravel(table: UnresolvedRelation, timestamp: Option[Expression], version: Option[String])
    extends LeafNode {
  override def output: Seq[Attribute] = Nil
  override lazy val resolved: Boolean = false

  def resolve(spark: SparkSession): LogicalPlan = NamedTable.find(spark, table.multipartIdentifier) match {
    case None => RelationTimeTravel(table, timestamp, version)
    case Some(found) =>
      val instant = timestamp.fold(version.get)(time => TimeTravel.text(Plans.evaluate(spark, time)))
      val relation = Relations.pinned(spark, found.entry, Map("as.of.instant" -> instant))
      SubqueryAlias(found.entry.identifier.nameParts, LogicalRelation(relation))
  }
}

private object TimeTravel {
  private val ToMillis = new DateTimeFormatterBuilder().appendInstant(3).toFormatter

  def holdBack(plan: LogicalPlan): LogicalPlan = plan.transformUpWithSubqueries {
    case RelationTimeTravel(table: UnresolvedRelation, timestamp, version) => TimeTravel(table, timestamp, version)
    // These hold queries that are not their children.
    case query: UnresolvedWith =>
      query.copy(cteRelations = query.cteRelations.map { case (name, part) =>
        name -> part.copy(child = holdBack(part.child))
      })
    case explain: ExplainCommand => explain.copy(logicalPlan = holdBack(explain.logicalPlan))
  }

  /** A point in time as the engine reads it. */
  def text(value: Any): String = value match {
    case null => throw ParkaException.invalid("a point in time cannot be null")
    case time: Timestamp => ToMillis.format(time.toInstant)
    case time: Instant => ToMillis.format(time)
    case other => other.toString
  }
}
