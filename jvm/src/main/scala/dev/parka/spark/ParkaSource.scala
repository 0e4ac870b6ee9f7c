package dev.parka.spark

import org.apache.spark.sql.execution.datasources.DataSourceUtils
import org.apache.spark.sql.sources.{
  BaseRelation,
  CreatableRelationProvider,
  DataSourceRegister,
  RelationProvider,
  SchemaRelationProvider
}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.{DataFrame, SQLContext, SaveMode}

import dev.parka.spark.read.Relations
import dev.parka.spark.streaming.Streams
import dev.parka.spark.write.Write

/** `format("parka")`. It is a version 1 source because that hands a writer the DataFrame and lets it create a table. */
class ParkaSource
    extends DataSourceRegister
    with RelationProvider
    with SchemaRelationProvider
    with CreatableRelationProvider
    with Streams {
  override def shortName(): String = "parka"

  override def createRelation(context: SQLContext, options: Map[String, String]): BaseRelation =
    Relations.load(context.sparkSession, options, None)

  override def createRelation(context: SQLContext, options: Map[String, String], schema: StructType): BaseRelation =
    Relations.load(context.sparkSession, options, Some(schema))

  override def createRelation(
      context: SQLContext,
      mode: SaveMode,
      options: Map[String, String],
      data: DataFrame
  ): BaseRelation = {
    val path = options.getOrElse("path", throw ParkaException.invalid("give the table's path to `save`, or as `path`"))
    val partitionBy =
      options.get(DataSourceUtils.PARTITIONING_COLUMNS_KEY).map(DataSourceUtils.decodePartitioningColumns)
    Write(path, mode, options, partitionBy = partitionBy.getOrElse(Nil)).run(data)
    // Spark takes only the schema from this, so the table is not opened again.
    new BaseRelation {
      override def sqlContext: SQLContext = context
      override def schema: StructType = data.schema
    }
  }
}
