package dev.parka.spark.read

import scala.util.Try

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.types.{DataType, StringType}
import org.apache.spark.unsafe.types.UTF8String

import dev.parka.spark.Json

/**
 * Tests a query's filters on the engine's readings of a directory's path. Whatever cannot be decided counts as a
 * match, because Spark applies the filters to the rows again.
 */
private[read] final class PartitionFilter(filters: Seq[Expression]) {
  import PartitionFilter._

  private val tests = filters.map(compile)

  def allows(readings: JsonNode): Boolean = Json.items(readings).exists(reading => tests.forall(_(reading)))
}

private object PartitionFilter {
  private def compile(filter: Expression): JsonNode => Boolean = filter match {
    case And(left, right) =>
      val (first, second) = (compile(left), compile(right))
      reading => first(reading) && second(reading)
    case Or(left, right) =>
      val (first, second) = (compile(left), compile(right))
      reading => first(reading) || second(reading)
    case _ if filter.exists(hasSlashesThatPathsDrop) => _ => true
    case _ =>
      val columns = filter.references.toSeq
      lazy val bound = BindReferences.bindReference(filter, columns)
      reading => !columns.forall(column => reading.has(column.name)) || rows(columns, reading).exists(mayHold(bound, _))
  }

  private def hasSlashesThatPathsDrop(expression: Expression): Boolean = {
    val values = expression match {
      case Literal(value, _) => Seq(value)
      case InSet(_, set) => set
      case _ => Nil
    }
    values
      .collect { case text: UTF8String => text.toString }
      .exists(text => text.startsWith("/") || text.contains("//"))
  }

  /** Every combination of the columns' candidates. */
  private def rows(columns: Seq[Attribute], reading: JsonNode): Seq[List[Candidate]] =
    columns.foldRight(Seq(List.empty[Candidate])) { (column, rest) =>
      for (node <- Json.items(reading.get(column.name)); row <- rest) yield candidate(node, column.dataType) :: row
    }

  private sealed trait Candidate
  private final case class Is(value: Any) extends Candidate
  private final case class Prefix(text: UTF8String) extends Candidate
  private case object Unknown extends Candidate

  private def candidate(node: JsonNode, dataType: DataType): Candidate =
    if (node.has("is")) {
      val cast = Cast(Literal(node.get("is").asText), dataType, Some("UTC"), EvalMode.TRY)
      Option(cast.eval()).fold[Candidate](Unknown)(Is)
    } else if (node.has("starts_with")) {
      if (dataType == StringType) Prefix(UTF8String.fromString(node.get("starts_with").asText)) else Unknown
    } else {
      Is(null)
    }

  private def mayHold(filter: Expression, row: List[Candidate]): Boolean = row match {
    case List(Prefix(prefix)) => mayHoldFrom(filter, prefix)
    case _ =>
      val values = row.collect { case Is(value) => value }
      // A candidate is only a possibility, so a filter that throws on it must not fail the query.
      values.size < row.size || Try(filter.eval(InternalRow.fromSeq(values)) == true).getOrElse(true)
  }

  /** Whether some text that starts with `prefix` may pass. */
  private def mayHoldFrom(filter: Expression, prefix: UTF8String): Boolean = {
    def isLonger(value: Any) = value != null && value.asInstanceOf[UTF8String].startsWith(prefix)
    filter match {
      case IsNull(_: BoundReference) => false
      case In(_: BoundReference, list) if list.forall(_.foldable) => list.exists(item => isLonger(item.eval()))
      case InSet(_: BoundReference, set) => set.exists(isLonger)
      case binary: BinaryExpression =>
        (binary, binary.left, binary.right) match {
          case (operator, _: BoundReference, Literal(text: UTF8String, _)) =>
            operator match {
              case _: EqualTo | _: EqualNullSafe => isLonger(text)
              case _: StartsWith => isLonger(text) || prefix.startsWith(text)
              case _: LessThan | _: LessThanOrEqual => prefix.compareTo(text) <= 0
              case _: GreaterThan | _: GreaterThanOrEqual => isLonger(text) || prefix.compareTo(text) > 0
              case _ => true
            }
          case _ => true
        }
      case _ => true
    }
  }
}
