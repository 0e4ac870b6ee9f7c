package dev.parka.spark.bridge

import java.io.{IOException, InputStream}
import java.nio.file.{Files, Paths}
import java.util.Locale

import scala.io.Source

import org.apache.spark.SparkEnv

import dev.parka.spark.ParkaException

/** Takes the library out of the jar and loads it. */
private object NativeLoader {
  private val FolderSetting = "spark.parka.native.dir"

  def load(): Native = {
    val library = System.mapLibraryName("parka")
    val missing = s"this Parka jar has no library for $platform; build one there with `make jars`"
    resource(s"$platform/$library", missing)(install(_, library))
    val native = new Native
    val expected = resource("build-id", "this Parka jar is incomplete")(Source.fromInputStream(_).getLines().next())
    if (native.buildId != expected) {
      throw ParkaException.unsupported(
        s"the jar is $expected, but its library is ${native.buildId}; keep only one Parka jar on the class path"
      )
    }
    native
  }

  /** The system and the processor as `uname` calls them. */
  private def platform: String = {
    val os = sys.props("os.name").toLowerCase(Locale.ROOT).replace("mac os x", "darwin")
    s"$os-${sys.props("os.arch").replace("amd64", "x86_64")}"
  }

  private def resource[T](name: String, ifMissing: String)(read: InputStream => T): T = {
    val stream = getClass.getResourceAsStream(s"/META-INF/parka/$name")
    if (stream == null) throw ParkaException.unsupported(ifMissing)
    try read(stream)
    finally stream.close()
  }

  /** The copy has a name of its own, because the JVM lets only one class loader load a given file. */
  private def install(content: InputStream, name: String): Unit = {
    val folder = Option(SparkEnv.get).flatMap(_.conf.getOption(FolderSetting)).getOrElse(sys.props("java.io.tmpdir"))
    try {
      val own = Files.createTempDirectory(Paths.get(folder).toAbsolutePath, "parka-")
      val copy = own.resolve(name)
      try {
        Files.copy(content, copy)
        System.load(copy.toString)
      } finally {
        Files.deleteIfExists(copy)
        Files.delete(own)
      }
    } catch {
      case cause @ (_: IOException | _: UnsatisfiedLinkError) =>
        val advice = s"set `$FolderSetting` to an existing, writable folder that is not mounted `noexec`"
        throw new ParkaException(
          ParkaException.Unsupported,
          s"cannot load Parka's library in $folder ($cause); $advice",
          cause
        )
    }
  }
}
