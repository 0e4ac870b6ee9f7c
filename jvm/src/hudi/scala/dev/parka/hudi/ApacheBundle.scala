package dev.parka.hudi

import dev.parka.spark.ParkaException

/** Apache's bundle and the drop-in jar have classes of the same names, so a job with both would run a mixture. */
object ApacheBundle {
  private lazy val found = Option(getClass.getResource("/org/apache/hudi/HoodieSparkSqlWriter.class"))

  def refuse(): Unit = found.foreach { resource =>
    val jar = resource.getPath.takeWhile(_ != '!')
    throw ParkaException.unsupported(
      s"Parka's drop-in jar replaces Apache Hudi's bundle, but $jar is on the class path too. Remove that bundle " +
        "(on Glue, take `hudi` out of `--datalake-formats`), or use the jar `parka-spark` and `format(\"parka\")` beside it"
    )
  }
}
