package dev.parka.spark.sql

import org.apache.spark.sql.SparkSessionExtensions

/** The value of `spark.sql.extensions`. */
class ParkaExtension extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = ()
}
