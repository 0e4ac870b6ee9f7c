package dev.parka.spark

import com.fasterxml.jackson.databind.JsonNode
import org.apache.spark.sql.{DataFrame, SparkSession}

import dev.parka.spark.bridge.{Native, SparkCluster}

/** Calls into the engine. `name` is a variant of its `api::Request` in snake case, and `request` is its content. */
object Engine {

  /** A call that runs no Spark job, from the driver or from a task. */
  def call(host: Host, name: String, request: JsonNode): JsonNode = send(host, null, name, request)

  /** A call that may run Spark jobs, whose tasks may read `source`. */
  def run(spark: SparkSession, host: Host, name: String, request: JsonNode, source: Option[DataFrame]): JsonNode = {
    val cluster = new SparkCluster(spark.sparkContext, host, source)
    try send(host, cluster, name, request)
    finally cluster.close()
  }

  /** How many native tasks and scans are open in this JVM. */
  def openHandles: Int = Native.library.openHandles()

  private def send(host: Host, cluster: SparkCluster, name: String, request: JsonNode): JsonNode =
    Json.parse(Native.library.call(host.caller(), cluster, Json.bytes(Map(name -> request))))
}
