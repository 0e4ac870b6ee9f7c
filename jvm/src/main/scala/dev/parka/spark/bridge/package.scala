package dev.parka.spark

/** The JVM's half of the JNI boundary. The library calls methods of these classes by name. */
package object bridge {

  /** Bytes, and the index of the task that they are for. Every Spark serializer knows these types. */
  private[bridge] type Message = (Int, Array[Byte])

  /** The address of messages for the driver. */
  private[bridge] final val Driver = -1
}
