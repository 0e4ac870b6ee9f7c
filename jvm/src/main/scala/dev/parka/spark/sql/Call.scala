package dev.parka.spark.sql

import java.util.Locale

import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.analysis.UnresolvedFunction
import org.apache.spark.sql.catalyst.expressions.NamedArgumentExpression
import org.apache.spark.sql.catalyst.parser.{ParseException, ParserInterface}
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan

import dev.parka.spark.ParkaException

/** `CALL name(arguments)`. The engine knows the procedures and checks their arguments. */
private object Call {
  private val Syntax = """(?is)(?:\s++|--[^\n]*+|/\*.*?\*/)*+call\s(.*)""".r
  private val Namespaces = Set("spark_catalog", "system")

  /** None if the text is not a call. A call that Parka cannot serve is left to the parser of another extension. */
  def parse(spark: SparkSession, delegate: ParserInterface, text: String): Option[LogicalPlan] = text match {
    case Syntax(rest) =>
      val end = rest.lastIndexWhere(char => char != ';' && !char.isWhitespace) + 1
      try Some(statement(spark, delegate, rest.take(end)))
      catch {
        case own @ (_: ParkaException | _: ParseException) =>
          try Some(delegate.parsePlan(text))
          catch { case _: ParseException => throw own }
      }
    case _ => None
  }

  /** What follows `CALL` has the grammar of a function call. */
  private def statement(spark: SparkSession, parser: ParserInterface, text: String) =
    parser.parseExpression(text) match {
      case call: UnresolvedFunction if call.nameParts.init.forall(part => Namespaces(part.toLowerCase(Locale.ROOT))) =>
        val arguments = call.arguments.map {
          case NamedArgumentExpression(name, value) => Some(name) -> Plans.evaluate(spark, value)
          case value => None -> Plans.evaluate(spark, value)
        }
        val procedure = new Procedure(spark, call.nameParts.last, arguments)
        Statement(s"CALL ${procedure.name}", () => procedure.run(), Plans.attributes(procedure.schema))
      case _ => throw ParkaException.invalid("a call is written `CALL name(argument => value, ...)`")
    }
}
