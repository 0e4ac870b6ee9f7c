package dev.parka.spark.sql

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.datasources.LogicalRelation
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation

import dev.parka.spark.read.TableRelation

/** Resolves the reads of Parka tables that Spark cannot. */
private final class ResolveReads(spark: SparkSession) extends Rule[LogicalPlan] {
  override def apply(plan: LogicalPlan): LogicalPlan = plan.resolveOperators {
    case travel: TimeTravel => travel.resolve(spark)

    // A statement that also reads its target finds the stand-in in the analyzer's cache.
    case DataSourceV2Relation(target: WriteTarget, output, _, _, _) =>
      LogicalRelation(target.relation, output, Some(target.entry), isStreaming = false)

    // Spark caches a named table's relation with the first reader's options, such as an instant, for all later readers.
    case relation @ LogicalRelation(_: TableRelation, _, Some(entry), _) =>
      spark.sessionState.catalog.invalidateCachedTable(entry.identifier)
      relation
  }
}
