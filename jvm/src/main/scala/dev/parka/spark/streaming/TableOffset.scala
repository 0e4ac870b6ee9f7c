package dev.parka.spark.streaming

import java.io.{InputStream, OutputStream}
import java.nio.charset.StandardCharsets.UTF_8

import org.apache.commons.io.IOUtils
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.execution.streaming.{HDFSMetadataLog, Offset}

import dev.parka.spark.{Json, ParkaException}

/** How far a stream has read, as a bound of an incremental query. The checkpoint is Hudi's, so a query can change jars. */
private[streaming] final case class TableOffset(time: String) extends Offset {
  override val json: String = Json.obj(TableOffset.Keys.map(_ -> time): _*).toString
}

private[streaming] object TableOffset {

  /** Hudi 0.x reads the first, and 1.x the second. */
  private val Keys = Seq("commitTime", "offsetCommitTime")

  def parse(json: String): TableOffset = {
    val node = Json.parse(json.getBytes(UTF_8))
    val time = Keys.flatMap(Json.optional(node, _)).headOption
    TableOffset(
      time.getOrElse(throw ParkaException.invalid(s"the checkpoint's offset $json is not a Hudi table's")).asText
    )
  }

  /** Where the stream began. Spark's own log has only the ends of batches. */
  def initial(spark: SparkSession, metadataPath: String)(choose: => TableOffset): TableOffset = {
    val log = new HDFSMetadataLog[TableOffset](spark, metadataPath) {
      override def serialize(offset: TableOffset, out: OutputStream): Unit =
        out.write(s"v1\n${offset.json}".getBytes(UTF_8))
      override def deserialize(in: InputStream): TableOffset = parse(IOUtils.toString(in, UTF_8).stripPrefix("v1"))
    }
    log.get(0).getOrElse {
      val offset = choose
      log.add(0, offset)
      offset
    }
  }
}
