package org.apache.spark.sql.hudi

import dev.parka.spark.sql.ParkaExtension

/** Parka's extension, under the name that jobs give in `spark.sql.extensions`. */
class HoodieSparkSessionExtension extends ParkaExtension {
  override protected def changeFunctions: Seq[String] = super.changeFunctions :+ "hudi_table_changes"
}
