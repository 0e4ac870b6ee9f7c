package dev.parka.spark.sql.change

import org.apache.spark.sql.catalyst.expressions.Literal.{FalseLiteral, TrueLiteral}
import org.apache.spark.sql.catalyst.expressions._
import org.apache.spark.sql.catalyst.expressions.objects.StaticInvoke
import org.apache.spark.sql.catalyst.plans.logical.{Expand, Filter, LogicalPlan, Project}
import org.apache.spark.sql.types.{BooleanType, StringType}
import org.apache.spark.unsafe.types.UTF8String

import dev.parka.spark.ParkaException

/** Makes the batch of a statement: the table's columns, and one that says whether the row deletes its key. */
private final class Changes(columns: Columns) {
  import Changes._
  import columns.{facts, stored, valuesOf}

  /** `row` for each row of `input`. */
  def plain(input: LogicalPlan, row: Seq[Expression], deletes: Expression): LogicalPlan =
    Project(named(row, deletes), input)

  /**
   * The same, where `updates` marks the rows that replace the stored row beside them, perhaps in another partition.
   *
   * Such a row deletes the stored one and is inserted, so that the same key in a third partition stays as it is.
   *
   * @param rejectsLate
   *   whether a row with a lower ordering value loses. The engine cannot see to that across partitions.
   */
  def updating(
      input: LogicalPlan,
      row: Seq[Expression],
      deletes: Expression,
      updates: Expression,
      rejectsLate: Boolean
  ): LogicalPlan = {
    // Computed once, because the values may be costly or random.
    val aliases = (row :+ deletes :+ updates).map(Alias(_, "value")())
    val (fresh, Seq(isDelete, isUpdate)) = aliases.map(_.toAttribute).splitAt(row.size)
    def changes(fields: Seq[String]) =
      if (fields.map(columns.indexOf).forall(index => row(index).semanticEquals(stored(index)))) None
      else Some(And(isUpdate, Not(EqualNullSafe(tuple(valuesOf(fields, fresh)), tuple(valuesOf(fields, stored))))))

    val computed: LogicalPlan = Project(stored ++ columns.generatedKey ++ aliases, input)
    val checked = changes(facts.keyFields).fold(computed) { rekeys =>
      Filter(
        refusing(rekeys, "a statement cannot change a record key, as this one would for ", columns.storedKey),
        computed
      )
    }
    changes(facts.partitionFields).fold(plain(checked, fresh, isDelete)) { moves =>
      val isLate =
        if (rejectsLate && facts.orderingFields.nonEmpty) {
          LessThan(tuple(valuesOf(facts.orderingFields, fresh)), tuple(valuesOf(facts.orderingFields, stored)))
        } else {
          FalseLiteral
        }
      // Other values may give the same path. The new row then wins, by coming second with the same ordering value.
      val old =
        columns.mixed(columns.only(facts.orderingFields, fresh), facts.keyFields ++ facts.partitionFields, stored)
      val both = Seq(
        named(old, TrueLiteral) :+ Alias(moves, "wanted")(),
        named(fresh, isDelete) :+ Alias(TrueLiteral, "wanted")()
      )
      val output = both.last.map(_.toAttribute.withNullability(true).newInstance())
      val expanded = Expand(both.map(_.map(_.child)), output, Filter(Not(And(moves, isLate)), checked))
      Project(output.init, Filter(output.last, expanded))
    }
  }

  private def named(row: Seq[Expression], deletes: Expression): Seq[Alias] = {
    val values = row.zip(stored).map { case (value, column) => Alias(value, column.name)() }
    values ++ columns.generatedKey.map(key => Alias(key, key.name)()) :+ Alias(deletes, DeleteColumn)()
  }
}

private object Changes {
  private val DeleteColumn = "_parka_delete"

  /** Tuples compare field by field, and null ranks lowest. */
  def tuple(values: Seq[Expression]): Expression =
    CreateNamedStruct(values.zipWithIndex.flatMap { case (value, index) => Seq(Literal(s"_$index"), value) })

  /** A filter that passes every row, but fails the statement with `message` and `key` at one where `isWrong` holds. */
  def refusing(isWrong: Expression, message: String, key: Seq[Expression]): Expression = {
    val text = Concat(Seq(Literal(message), Cast(tuple(key), StringType)))
    If(isWrong, StaticInvoke(Refusal.getClass, BooleanType, "raise", Seq(text), isDeterministic = false), TrueLiteral)
  }
}

/** Called by generated code. Unlike Spark's `raise_error`, its message becomes that of the statement's failure. */
object Refusal {
  def raise(message: UTF8String): Boolean = throw ParkaException.invalid(message.toString)
}
