package dev.parka.spark.sql

import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.{AttributeReference, Cast, EvalMode, Expression, Literal}
import org.apache.spark.sql.catalyst.plans.logical.{Filter, LocalRelation, Project}
import org.apache.spark.sql.types.{DataType, StringType, StructType, TimestampType}
import org.apache.spark.unsafe.types.UTF8String

import dev.parka.spark.{Json, ParkaException}

/** A table's partitions, as its storage has them. A spec maps some partition columns to texts, which may be null. */
private final class Partitions(table: NamedTable) {
  private type Spec = Map[String, String]

  /** Each path with the texts of its values, which are missing where the path does not tell them. */
  private lazy val all: Seq[(String, Option[Seq[String]])] = Json.items(table.ask("partitions")).map { node =>
    node.get("path").asText -> Json.optional(node, "values").map(Json.items(_).map(_.textValue))
  }

  def matching(spec: Spec): Seq[String] = {
    if (table.facts.partitionFields.isEmpty) throw ParkaException.invalid(s"${table.name} is not partitioned")
    val wanted = spec.toSeq.map { case (name, text) =>
      (table.facts.partitionFields.indexWhere(_.equalsIgnoreCase(name)), table.partitionColumn(name).dataType, text)
    }
    all.collect {
      case (path, values) if wanted.forall { case (index, dataType, text) =>
            isSame(known(path, values)(index), text, dataType)
          } =>
        path
    }
  }

  /** The partitions whose values satisfy `condition`. */
  def where(condition: Expression): Seq[String] = {
    val columns = table.facts.partitionFields.map(table.partitionColumn(_).copy(nullable = true))
    val path = AttributeReference("_hoodie_partition_path", StringType)()
    val rows = all.map { case (path, values) =>
      val typed = known(path, values).zip(columns).map { case (text, column) => stored(text, column.dataType) }
      InternalRow.fromSeq(UTF8String.fromString(path) +: typed)
    }
    val relation = LocalRelation(path +: Plans.attributes(StructType(columns)), rows)
    Plans.frame(table.spark, Project(Seq(path), Filter(condition, relation))).collect().map(_.getString(0))
  }

  def drop(specs: Seq[Spec], ifExists: Boolean): Unit = {
    val paths = specs.flatMap { spec =>
      val found = matching(spec)
      if (found.isEmpty && !ifExists) {
        val named = spec.map { case (column, value) => s"$column = $value" }.mkString(", ")
        throw new ParkaException(ParkaException.NotFound, s"${table.name} has no partition ($named)")
      }
      found
    }
    if (paths.nonEmpty) table.write("drop_partitions", Plans.noRows(table.columns), "partitions" -> paths.distinct)
  }

  private def known(path: String, values: Option[Seq[String]]) = values.getOrElse {
    throw ParkaException.unsupported(s"the path `$path` in ${table.name} does not tell its partition columns apart")
  }

  /** So `01` finds the partition of the number 1, and the text of a generated path finds that path. */
  private def isSame(inPath: String, inSpec: String, dataType: DataType): Boolean =
    Option(inPath) == Option(inSpec).filter(_.nonEmpty) ||
      table.facts.hasVerbatimPartitions && Option(stored(inPath, dataType)).contains(cast(inSpec, dataType))

  /** A path holds a timestamp as its microseconds, or as text. */
  private def stored(text: String, dataType: DataType): Any =
    if (dataType == TimestampType && text != null && text.matches("-?[0-9]{1,18}")) text.toLong
    else cast(text, dataType)

  private def cast(text: String, dataType: DataType): Any =
    Cast(
      Literal.create(text, StringType),
      dataType,
      Some(table.spark.sessionState.conf.sessionLocalTimeZone),
      EvalMode.TRY
    ).eval()
}
