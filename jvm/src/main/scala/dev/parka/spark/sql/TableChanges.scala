package dev.parka.spark.sql

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.FunctionIdentifier
import org.apache.spark.sql.catalyst.expressions.{Expression, ExpressionInfo}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan
import org.apache.spark.sql.execution.datasources.LogicalRelation

import dev.parka.spark.ParkaException
import dev.parka.spark.read.Relations

/** An incremental query as a table function: `name(table or path, 'latest_state' or 'cdc', begin [, end])`. */
private object TableChanges {
  private val Keys =
    Seq("query.incremental.format", "read.begin.instanttime", "read.end.instanttime").map("hoodie.datasource." + _)

  def function(name: String): (FunctionIdentifier, ExpressionInfo, Seq[Expression] => LogicalPlan) =
    (FunctionIdentifier(name), new ExpressionInfo(getClass.getName, name), relation(name, _))

  private def relation(name: String, arguments: Seq[Expression]): LogicalPlan = {
    if (arguments.size < 3 || arguments.size > 4) {
      throw ParkaException.invalid(
        s"`$name` takes a table or a path, 'latest_state' or 'cdc', a begin and perhaps an end"
      )
    }
    val spark = SparkSession.active
    val texts = arguments.map(argument => TimeTravel.text(Plans.evaluate(spark, argument)))
    val path =
      if (texts.head.contains("/")) texts.head
      else NamedTable.find(spark, texts.head).getOrElse(throw NamedTable.unknown(texts.head)).path
    val options = Keys.zip(texts.tail).toMap + ("hoodie.datasource.query.type" -> "incremental") + ("path" -> path)
    LogicalRelation(Relations.load(spark, options, None))
  }
}
