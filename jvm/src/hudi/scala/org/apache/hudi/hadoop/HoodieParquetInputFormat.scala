package org.apache.hudi.hadoop

import org.apache.hadoop.io.{ArrayWritable, NullWritable}
import org.apache.hadoop.mapred.{InputFormat, InputSplit, JobConf, RecordReader, Reporter}

import dev.parka.spark.ParkaException

/** A Hive entry names this class, and Spark loads it whenever it alters or renames the entry. It reads nothing. */
class HoodieParquetInputFormat extends InputFormat[NullWritable, ArrayWritable] {
  override def getSplits(job: JobConf, count: Int): Array[InputSplit] = refuse

  override def getRecordReader(
      split: InputSplit,
      job: JobConf,
      reporter: Reporter
  ): RecordReader[NullWritable, ArrayWritable] = refuse

  private def refuse: Nothing = throw ParkaException.unsupported(
    "Parka does not read through Hive's input formats; sync the table again, so that its entry names a data source"
  )
}
