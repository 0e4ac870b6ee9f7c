package dev.parka.spark.sql

import org.apache.spark.sql.SparkSessionExtensions

/** The value of `spark.sql.extensions`. */
class ParkaExtension extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = {
    extensions.injectParser(new ParkaParser(_, _))
    extensions.injectResolutionRule(new ResolveStatements(_))
    extensions.injectResolutionRule(new ResolveReads(_))
    changeFunctions.foreach(name => extensions.injectTableFunction(TableChanges.function(name)))
  }

  protected def changeFunctions: Seq[String] = Seq("parka_table_changes")
}
