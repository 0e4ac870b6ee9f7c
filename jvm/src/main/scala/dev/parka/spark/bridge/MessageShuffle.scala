package dev.parka.spark.bridge

import java.io.{DataInputStream, DataOutputStream, EOFException, IOException, InputStream, OutputStream}
import java.nio.ByteBuffer

import scala.reflect.ClassTag

import org.apache.spark.rdd.{RDD, ShuffledRDD}
import org.apache.spark.serializer.{DeserializationStream, SerializationStream, Serializer, SerializerInstance}
import org.apache.spark.{HashPartitioner, Partition, TaskContext}

/** Carries messages to the tasks that they are addressed to. */
private object MessageShuffle {

  /** An `Int` is its own hash, so the partitioner sends each message to its address. */
  def apply(stage: RDD[Message], tasks: Int): RDD[Message] =
    new ShuffledRDD[Int, Array[Byte], Array[Byte]](new ForTasks(stage), new HashPartitioner(tasks))
      .setSerializer(new Framing)

  private final class ForTasks(stage: RDD[Message]) extends RDD[Message](stage) {
    override protected def getPartitions: Array[Partition] = stage.partitions

    override def compute(split: Partition, task: TaskContext): Iterator[Message] =
      stage.iterator(split, task).filter(_._1 != Driver)
  }

  /** Address, length and bytes. Spark would pick Kryo for these types, which is slow to start in every task. */
  private final class Framing extends Serializer with Serializable {
    override def newInstance(): SerializerInstance = new SerializerInstance {
      override def serializeStream(stream: OutputStream): SerializationStream = new Writer(new DataOutputStream(stream))
      override def deserializeStream(stream: InputStream): DeserializationStream = new Reader(
        new DataInputStream(stream)
      )
      override def serialize[T: ClassTag](value: T): ByteBuffer = pairsOnly
      override def deserialize[T: ClassTag](bytes: ByteBuffer): T = pairsOnly
      override def deserialize[T: ClassTag](bytes: ByteBuffer, loader: ClassLoader): T = pairsOnly
    }
  }

  private final class Writer(out: DataOutputStream) extends SerializationStream {
    override def writeKey[T: ClassTag](address: T): SerializationStream = {
      out.writeInt(address.asInstanceOf[Int])
      this
    }

    override def writeValue[T: ClassTag](value: T): SerializationStream = {
      val body = value.asInstanceOf[Array[Byte]]
      out.writeInt(body.length)
      out.write(body)
      this
    }

    override def writeObject[T: ClassTag](value: T): SerializationStream = pairsOnly
    override def flush(): Unit = out.flush()
    override def close(): Unit = out.close()
  }

  private final class Reader(in: DataInputStream) extends DeserializationStream {
    override def readKey[T: ClassTag](): T = in.readInt().asInstanceOf[T]

    /** Spark takes an `EOFException` for the end of the stream, which must not hide a message that is cut short. */
    override def readValue[T: ClassTag](): T =
      try {
        val body = new Array[Byte](in.readInt())
        in.readFully(body)
        body.asInstanceOf[T]
      } catch { case cut: EOFException => throw new IOException("a shuffled message is cut short", cut) }

    override def readObject[T: ClassTag](): T = pairsOnly
    override def close(): Unit = in.close()
  }

  private def pairsOnly: Nothing = throw new UnsupportedOperationException("a shuffle writes keys and values only")
}
