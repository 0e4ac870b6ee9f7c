package dev.parka.spark.sql.change

import org.apache.spark.sql.catalyst.expressions.Literal.{FalseLiteral, TrueLiteral}
import org.apache.spark.sql.catalyst.plans.logical.{DeleteFromTable, Filter, UpdateTable}

import dev.parka.spark.sql.NamedTable

/** `UPDATE`, which ignores the table's ordering. */
private[sql] object Update {
  def apply(table: NamedTable, statement: UpdateTable): Unit = Target.retrying(table, statement.table) { target =>
    val update = target.resolve(statement.copy(table = target.plan))
    val columns = new Columns(target.table, update.table)
    val chosen = Filter(update.condition.getOrElse(TrueLiteral), update.table)
    val row = columns.updated(update.assignments)
    val rows = new Changes(columns).updating(chosen, row, FalseLiteral, TrueLiteral, rejectsLate = false)
    target.write(rows, ignoreOrdering = true, globalLookup = target.facts.hasGlobalIndex)
  }
}

/** `DELETE`, which ignores the table's ordering. It reads only the columns that it needs. */
private[sql] object Delete {
  def apply(table: NamedTable, statement: DeleteFromTable): Unit = Target.retrying(table, statement.table) { target =>
    val delete = target.resolve(statement.copy(table = target.plan))
    val columns = new Columns(target.table, delete.table)
    val row = columns.only(target.facts.keyFields ++ target.facts.partitionFields, columns.stored)
    val rows = new Changes(columns).plain(Filter(delete.condition, delete.table), row, TrueLiteral)
    target.write(rows, ignoreOrdering = true, globalLookup = false)
  }
}
