package dev.parka.spark.sql

import org.apache.spark.sql.catalyst.CatalystTypeConverters
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, Expression, Literal}
import org.apache.spark.sql.catalyst.plans.logical.{LocalRelation, LogicalPlan, OneRowRelation, Project}
import org.apache.spark.sql.catalyst.types.DataTypeUtils
import org.apache.spark.sql.catalyst.util.CharVarcharUtils
import org.apache.spark.sql.execution.command.LeafRunnableCommand
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{DataFrame, Dataset, Encoders, Row, SparkSession}

/** A statement that Parka carries out. Its queries are analysed when it runs, against the table as it is then. */
private final case class Statement(description: String, work: () => Seq[Row], override val output: Seq[Attribute])
    extends LeafRunnableCommand {
  override def run(spark: SparkSession): Seq[Row] = work()
  override def nodeName: String = "Parka"
  override def argString(maxFields: Int): String = description
}

private object Statement {
  def apply(description: String)(work: => Unit): Statement = Statement(description, () => { work; Nil }, Nil)
}

private object Plans {
  def analysed(spark: SparkSession, plan: LogicalPlan): LogicalPlan = spark.sessionState.executePlan(plan).analyzed

  def frame(spark: SparkSession, plan: LogicalPlan): DataFrame = {
    val resolved = analysed(spark, plan)
    new Dataset(spark, resolved, Encoders.row(resolved.schema))
  }

  def attributes(schema: StructType): Seq[Attribute] = DataTypeUtils.toAttributes(schema)

  /** A table has no `CHAR` or `VARCHAR`. */
  def withPlainStrings(schema: StructType): StructType =
    CharVarcharUtils.replaceCharVarcharWithString(schema).asInstanceOf[StructType]

  def noRows(schema: StructType): LogicalPlan = LocalRelation(attributes(schema))

  /** The value of an expression that refers to no column, as a `Row` would hold it. */
  def evaluate(spark: SparkSession, expression: Expression): Any = expression match {
    case literal: Literal => CatalystTypeConverters.convertToScala(literal.value, literal.dataType)
    case _ => frame(spark, Project(Seq(Alias(expression, "value")()), OneRowRelation())).head().get(0)
  }
}
