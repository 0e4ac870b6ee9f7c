package org.apache.spark

import com.esotericsoftware.kryo.Kryo
import org.apache.spark.serializer.KryoRegistrator

/** For jobs that set `spark.kryo.registrator` for Hudi. Parka sends only types that Spark has registered. */
class HoodieSparkKryoRegistrar extends KryoRegistrator {
  override def registerClasses(kryo: Kryo): Unit = ()
}
