package dev.parka.spark.sync

import java.util.{HashMap => JHashMap}

import scala.collection.JavaConverters._

import com.fasterxml.jackson.databind.JsonNode
import org.apache.hadoop.fs.Path
import org.apache.hadoop.hive.metastore.api.{Partition, Table}
import org.apache.hadoop.hive.metastore.{IMetaStoreClient, Warehouse}

import dev.parka.spark.Json

/** The partitions of one entry. Files are never deleted with a partition: that is the cleaner's work. */
private[sync] final class Partitions(client: IMetaStoreClient, table: Table, batchSize: Int) {
  private val (database, name) = (table.getDbName, table.getTableName)

  /** Carries out the engine's `PartitionChanges`, and tells whether the catalog changed. */
  def apply(changes: JsonNode): Boolean = {
    val live = Json.items(changes.get("live")).map(node => partition(node.get("values"), node.get("location").asText))
    val candidates =
      if (changes.get("is_complete").asBoolean) client.listPartitionNames(database, name, -1: Short).asScala
      else Json.items(changes.get("dropped")).map(values => nameOf(Json.texts(values).asJava))
    val liveNames = live.map(partition => nameOf(partition.getValues)).toSet
    val registered = live.grouped(batchSize).map(register).toVector
    val dropped = candidates.filterNot(liveNames).grouped(batchSize).map(drop).toVector
    (registered ++ dropped).contains(true)
  }

  private def register(batch: Seq[Partition]): Boolean = {
    val known = fetch(batch.map(partition => nameOf(partition.getValues))).map(old => old.getValues -> old).toMap
    val (present, missing) = batch.partition(partition => known.contains(partition.getValues))
    val moved = present.filter(partition => location(partition) != location(known(partition.getValues)))
    if (missing.nonEmpty) client.add_partitions(missing.asJava, true, false)
    if (moved.nonEmpty) client.alter_partitions(database, name, moved.asJava, null)
    missing.nonEmpty || moved.nonEmpty
  }

  private def drop(names: Seq[String]): Boolean = {
    val present = fetch(names)
    present.foreach(partition => client.dropPartition(database, name, partition.getValues, false))
    present.nonEmpty
  }

  private def fetch(names: Seq[String]): Seq[Partition] =
    client.getPartitionsByNames(database, name, names.asJava).asScala

  private def nameOf(values: java.util.List[String]): String = Warehouse.makePartName(table.getPartitionKeys, values)

  private def location(partition: Partition) = new Path(partition.getSd.getLocation)

  private def partition(values: JsonNode, location: String): Partition = {
    val storage = table.getSd.deepCopy
    storage.setLocation(location)
    new Partition(Json.texts(values).toBuffer.asJava, database, name, 0, 0, storage, new JHashMap)
  }
}
