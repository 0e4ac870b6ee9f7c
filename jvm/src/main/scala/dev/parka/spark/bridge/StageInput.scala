package dev.parka.spark.bridge

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{Alias, Attribute, ExprId, Expression}
import org.apache.spark.sql.execution.{ColumnarToRowExec, InputAdapter, ProjectExec, SparkPlan, WholeStageCodegenExec}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch
import org.apache.spark.{Dependency, OneToOneDependency}

/** Where the tasks of a stage get one of their inputs. */
private sealed trait StageInput extends Serializable {
  def dependency: Option[Dependency[_]] = None
}

private object StageInput {

  /** Task `i` reads partition `i`. */
  sealed trait Parent extends StageInput {
    def rdd: RDD[_]
    override def dependency: Option[Dependency[_]] = Some(new OneToOneDependency(rdd))
  }

  sealed trait Source extends Parent {
    def schema: StructType
  }

  final case class Rows(rdd: RDD[InternalRow], schema: StructType) extends Source

  /** Column `i` of `schema` is column `ordinals(i)` of each batch. */
  final case class Columns(rdd: RDD[ColumnarBatch], schema: StructType, ordinals: Array[Int]) extends Source

  final case class Messages(rdd: RDD[Message]) extends Parent

  /** The bodies travel in the stage's partitions, so that each task receives only its own. */
  case object Given extends StageInput

  /** The DataFrame's column vectors if its plan would only turn them into rows, and otherwise its rows. */
  def of(data: DataFrame): Source = {
    val plan = data.queryExecution.executedPlan
    columnar(plan, plan.output.map(_.exprId)) match {
      case Some((scan, ordinals)) => Columns(scan.executeColumnar(), data.schema, ordinals)
      case None => Rows(data.queryExecution.toRdd, data.schema)
    }
  }

  /** The columnar plan below steps that only pick and rename columns, and where the `wanted` ones are in its output. */
  private def columnar(plan: SparkPlan, wanted: Seq[ExprId]): Option[(SparkPlan, Array[Int])] = plan match {
    case WholeStageCodegenExec(child) => columnar(child, wanted)
    case ColumnarToRowExec(InputAdapter(scan)) => columnar(ColumnarToRowExec(scan), wanted)
    case ColumnarToRowExec(scan) => Some((scan, wanted.map(scan.output.map(_.exprId).indexOf(_)).toArray))
    case ProjectExec(columns, child) =>
      val origins = columns.flatMap(column => origin(column).map(column.exprId -> _)).toMap
      if (wanted.forall(origins.contains)) columnar(child, wanted.map(origins)) else None
    case _ => None
  }

  private def origin(column: Expression): Option[ExprId] = column match {
    case attribute: Attribute => Some(attribute.exprId)
    case alias: Alias => origin(alias.child)
    case _ => None
  }
}
