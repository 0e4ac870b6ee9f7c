package dev.parka.spark.read

import org.apache.spark.sql.catalyst.CatalystTypeConverters
import org.apache.spark.sql.sources._
import org.apache.spark.sql.types.{Decimal, StructType}
import org.apache.spark.unsafe.types.UTF8String

/** Which of a query's filters each reader gets. Spark applies all of them to the rows again. */
private[read] object Pushdown {

  /** The engine compares a column with each value of a list in turn. */
  private val LongestList = 64

  /**
   * Parquet's statistics and dictionaries tell -0.0 from 0.0 and leave NaN out of a maximum, while Spark takes the
   * zeros for equal and NaN for the largest number. They must not answer a filter that one of those could pass.
   */
  def isSafeForParquet(filter: Filter): Boolean = filter match {
    case And(left, right) => isSafeForParquet(left) && isSafeForParquet(right)
    case Or(left, right) => isSafeForParquet(left) && isSafeForParquet(right)
    case EqualTo(_, value) => isOrdinary(value)
    case EqualNullSafe(_, value) => isOrdinary(value)
    case In(_, values) => values.forall(isOrdinary)
    case LessThan(_, value) => isOrdinary(value)
    case LessThanOrEqual(_, value) => isOrdinary(value)
    case other => !holdsFloat(other)
  }

  /** The engine's `Filter`: one that every row passes that passes `filter`. */
  def forEngine(filter: Filter, columns: StructType): Option[Map[String, Any]] = {
    def compare(column: String, operator: String, value: Any) =
      for (text <- exactText(value) if columns.fieldNames.contains(column))
        yield Map("compare" -> Map("column" -> column, "operator" -> operator, "value" -> text))
    def any(parts: Seq[Option[Any]]) = Some(Map("any" -> parts.flatten)).filter(_ => parts.forall(_.isDefined))
    filter match {
      case And(left, right) =>
        Some(Seq(left, right).flatMap(forEngine(_, columns))).filter(_.nonEmpty).map(parts => Map("all" -> parts))
      case Or(left, right) => any(Seq(left, right).map(forEngine(_, columns)))
      case In(column, values) if values.length <= LongestList => any(values.toVector.map(compare(column, "equal", _)))
      case EqualTo(column, value) => compare(column, "equal", value)
      case LessThan(column, value) => compare(column, "less", value)
      case LessThanOrEqual(column, value) => compare(column, "at_most", value)
      case GreaterThan(column, value) => compare(column, "greater", value)
      case GreaterThanOrEqual(column, value) => compare(column, "at_least", value)
      case _ => None
    }
  }

  /** Floats are left out, because Arrow orders them in yet another way. */
  private def exactText(value: Any): Option[String] = CatalystTypeConverters.convertToCatalyst(value) match {
    case exact @ (_: Int | _: Long | _: Boolean | _: UTF8String) => Some(exact.toString)
    case decimal: Decimal => Some(decimal.toJavaBigDecimal.toPlainString)
    case _ => None
  }

  private def isOrdinary(value: Any): Boolean = asFloat(value).forall(number => number != 0 && !number.isNaN)

  private def holdsFloat(filter: Any): Boolean = filter match {
    case values: Array[_] => values.exists(holdsFloat)
    case node: Product => node.productIterator.exists(holdsFloat)
    case value => asFloat(value).isDefined
  }

  private def asFloat(value: Any): Option[Double] = value match {
    case number: Double => Some(number)
    case number: Float => Some(number.toDouble)
    case _ => None
  }
}
