package dev.parka.spark

import scala.collection.JavaConverters._

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import com.fasterxml.jackson.module.scala.DefaultScalaModule
import org.apache.spark.sql.types.{DataType, StructType}

/** The JSON in which the shim and the engine talk. */
object Json {
  private val mapper = new ObjectMapper().registerModule(DefaultScalaModule)

  /** The values may be nodes, strings, numbers, booleans, and options, sequences and maps of those. */
  def obj(fields: (String, Any)*): JsonNode = mapper.valueToTree[JsonNode](fields.toMap)

  def bytes(value: Any): Array[Byte] = mapper.writeValueAsBytes(value)

  def parse(bytes: Array[Byte]): JsonNode = mapper.readTree(bytes)

  def fromSchema(schema: StructType): JsonNode = mapper.readTree(schema.json)

  def toSchema(node: JsonNode): StructType = DataType.fromJson(node.toString).asInstanceOf[StructType]

  def items(array: JsonNode): Seq[JsonNode] = array.elements.asScala.toVector

  def texts(array: JsonNode): Seq[String] = items(array).map(_.asText)

  def textMap(node: JsonNode): Map[String, String] = node.fields.asScala.map(e => e.getKey -> e.getValue.asText).toMap

  /** The field, unless it is absent or null. */
  def optional(node: JsonNode, field: String): Option[JsonNode] = Option(node.get(field)).filterNot(_.isNull)
}
