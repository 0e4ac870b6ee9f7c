package dev.parka.spark.bridge

import java.io.{FileNotFoundException, IOException}
import java.util.UUID

import scala.collection.concurrent.TrieMap

import org.apache.commons.io.IOUtils
import org.apache.hadoop.conf.Configuration
import org.apache.hadoop.fs.{FSDataInputStream, FSDataOutputStream, FileStatus, FileSystem, FileUtil, Options, Path}

import dev.parka.spark.Json

/** The engine's `Storage` on the job's file systems, which bring their credentials and encryption. Thread-safe. */
private[spark] final class HadoopStorage(settings: => Configuration) {
  import HadoopStorage._

  private lazy val configuration = settings

  // The calling thread comes first, so the engine's own threads get the file system of the job's user too.
  private val fileSystems = TrieMap.empty[(String, String), FileSystem]

  /** JSON: name, whether it is a directory, size and modification time of each child. */
  def list(dir: String): Array[Byte] = at(dir) { (fs, path) =>
    entries(fs.listStatus(path).toSeq.filterNot(status => isHidden(status.getPath.getName)))
  }

  /** As `list`, with one entry or none. */
  def stat(file: String): Array[Byte] = at(file)((fs, path) => entries(Seq(fs.getFileStatus(path))))

  def read(file: String): Array[Byte] = at(file) { (fs, path) =>
    val stream = fs.open(path)
    try IOUtils.toByteArray(stream)
    finally stream.close()
  }

  def open(file: String): AnyRef = at(file)((fs, path) => new Download(fs.open(path)))

  def create(file: String): AnyRef = at(file)((fs, path) => new Upload(fs.create(path, true)))

  def createEmpty(file: String, overwrite: Boolean): Unit = at(file)(_.create(_, overwrite).close())

  def put(file: String, content: Array[Byte]): Unit = at(file) { (fs, path) =>
    if (ObjectStores(path.toUri.getScheme)) {
      write(fs, path, content)
    } else {
      val draft = new Path(path.getParent, DraftPrefix + UUID.randomUUID)
      try {
        write(fs, draft, content)
        FileUtil.rename(fs, draft, path, Options.Rename.OVERWRITE)
      } catch {
        case failure: IOException =>
          try fs.delete(draft, false)
          catch { case also: IOException => failure.addSuppressed(also) }
          throw failure
      }
    }
  }

  def delete(file: String, recursive: Boolean): Unit = at(file) { (fs, path) =>
    if (!fs.delete(path, recursive) && fs.exists(path)) throw new IOException("the file system refused")
  }

  private def at[T](location: String)(action: (FileSystem, Path) => T): T = {
    val path = new Path(location)
    val key = (path.toUri.getScheme, path.toUri.getAuthority)
    action(fileSystems.getOrElseUpdate(key, path.getFileSystem(configuration)), path)
  }
}

private object HadoopStorage {

  /** These show a new object whole or not at all, and their rename is a copy. */
  private val ObjectStores = Set("s3", "s3a", "s3n", "gs", "oss", "cosn", "obs")

  private val DraftPrefix = ".parka-put-"

  private def isHidden(name: String) = name.startsWith(DraftPrefix) || name.startsWith(".") && name.endsWith(".crc")

  private def entries(found: => Seq[FileStatus]): Array[Byte] = {
    val statuses =
      try found
      catch { case _: FileNotFoundException => Nil }
    Json.bytes(statuses.map(s => Seq[Any](s.getPath.getName, s.isDirectory, s.getLen, s.getModificationTime)))
  }

  private def write(fs: FileSystem, path: Path, content: Array[Byte]): Unit = {
    val upload = new Upload(fs.create(path, true))
    try {
      upload.write(content)
      upload.finish()
    } finally upload.release()
  }

  final class Download(stream: FSDataInputStream) {
    def read(position: Long, length: Int): Array[Byte] = {
      val content = new Array[Byte](length)
      stream.readFully(position, content)
      content
    }

    def release(): Unit = stream.close()
  }

  final class Upload(stream: FSDataOutputStream) {
    private var isOpen = true

    def write(content: Array[Byte]): Unit = stream.write(content)

    def finish(): Unit = {
      if (stream.hasCapability("hsync")) stream.hsync()
      isOpen = false
      stream.close()
    }

    /** Closing would publish part of an object, so an unfinished upload is aborted where the store can do that. */
    def release(): Unit = if (isOpen) {
      isOpen = false
      if (stream.hasCapability("fs.capability.outputstream.abortable")) stream.abort() else stream.close()
    }
  }
}
