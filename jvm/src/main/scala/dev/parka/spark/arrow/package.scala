package dev.parka.spark

/** Rows into Arrow and out of it, through plain memory: Spark 3.5 ships no Arrow C Data module. */
package object arrow {

  /** A batch for the engine ends with the row that takes it past this size. */
  private[arrow] final val BatchBytes = 4 << 20
}
