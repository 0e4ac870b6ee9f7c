package dev.parka.spark.sync

import org.apache.hadoop.hive.conf.HiveConf
import org.apache.hadoop.hive.metastore.{HiveMetaStoreClient, IMetaStoreClient}
import org.apache.hadoop.hive.ql.metadata.Hive
import org.apache.spark.sql.SparkSession

/**
 * A connection to a metastore, through Hive's own client. Spark's catalog API cannot write Hudi's entry: it loads the
 * input format's class, and it rewrites the columns of a data source table.
 */
private[sync] object Metastore {

  /** Runs `work` on the metastore at `uris`, or on the session's own if there are none. */
  def using[T](spark: SparkSession, uris: Seq[String])(work: IMetaStoreClient => T): T =
    if (uris.isEmpty) borrow(spark)(work) else dial(spark, uris)(work)

  /** The session's client is already connected, and on EMR and Glue it is the one that speaks to Glue. */
  private def borrow[T](spark: SparkSession)(work: IMetaStoreClient => T): T = {
    val catalog = spark.sharedState.externalCatalog.unwrapped
    val client = catalog.getClass.getMethod("client").invoke(catalog)
    val withHiveState = client.getClass.getMethod("withHiveState", classOf[() => Any])
    try withHiveState.invoke(client, () => work(Hive.get().getMSC)).asInstanceOf[T]
    catch { case wrapped: java.lang.reflect.InvocationTargetException => throw wrapped.getCause }
  }

  private def dial[T](spark: SparkSession, uris: Seq[String])(work: IMetaStoreClient => T): T = {
    val conf = new HiveConf(spark.sessionState.newHadoopConf(), classOf[HiveConf])
    conf.setVar(HiveConf.ConfVars.METASTOREURIS, uris.mkString(","))
    val client = new HiveMetaStoreClient(conf)
    try work(client)
    finally client.close()
  }
}
