package dev.parka.hudi

import dev.parka.spark.ParkaSource

/** `format("hudi")`. No class of Apache's has this name, so it is loaded whichever jar comes first. */
class HudiSource extends ParkaSource {

  // Spark asks this before it picks a source. It would wrap a constructor's exception in an obscure one.
  override def shortName(): String = {
    ApacheBundle.refuse()
    "hudi"
  }
}
