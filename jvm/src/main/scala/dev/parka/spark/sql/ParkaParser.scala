package dev.parka.spark.sql

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.catalyst.parser.ParserInterface
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.catalyst.{FunctionIdentifier, TableIdentifier}
import org.apache.spark.sql.types.{DataType, StructType}

/** Spark's parser, with `CALL` added and time travel held back until the table is known. */
private final class ParkaParser(spark: SparkSession, delegate: ParserInterface) extends ParserInterface {
  override def parsePlan(text: String): LogicalPlan =
    Call.parse(spark, delegate, text).getOrElse(TimeTravel.holdBack(delegate.parsePlan(text)))

  override def parseQuery(text: String): LogicalPlan = TimeTravel.holdBack(delegate.parseQuery(text))

  override def parseExpression(text: String): Expression = delegate.parseExpression(text)
  override def parseTableIdentifier(text: String): TableIdentifier = delegate.parseTableIdentifier(text)
  override def parseFunctionIdentifier(text: String): FunctionIdentifier = delegate.parseFunctionIdentifier(text)
  override def parseMultipartIdentifier(text: String): Seq[String] = delegate.parseMultipartIdentifier(text)
  override def parseTableSchema(text: String): StructType = delegate.parseTableSchema(text)
  override def parseDataType(text: String): DataType = delegate.parseDataType(text)
}
