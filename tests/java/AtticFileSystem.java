import java.io.IOException;
import java.net.URI;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.util.Progressable;

/** The local disk under the scheme `attic`, which only Hadoop can reach. It demands a setting, as a store would. */
public class AtticFileSystem extends RawLocalFileSystem {
  /** The threads that have created files. */
  public static final Set<String> WRITERS = ConcurrentHashMap.newKeySet();

  @Override
  public URI getUri() {
    return URI.create("attic:///");
  }

  @Override
  public FileStatus getFileStatus(Path path) throws IOException {
    // The local status finds its permissions through a `file:` URI, so it is copied without them.
    FileStatus local = super.getFileStatus(path);
    return new FileStatus(local.getLen(), local.isDirectory(), 1, local.getBlockSize(), local.getModificationTime(), local.getPath());
  }

  @Override
  public FSDataOutputStream create(
      Path path, boolean overwrite, int bufferSize, short replication, long blockSize, Progressable progress)
      throws IOException {
    if (!"open sesame".equals(getConf().get("fs.attic.password"))) {
      throw new IOException("the attic is locked");
    }
    if (path.getParent().getName().equals("full") && path.getName().endsWith(".parquet")) {
      throw new IOException("no room in this corner");
    }
    WRITERS.add(Thread.currentThread().getName());
    return super.create(path, overwrite, bufferSize, replication, blockSize, progress);
  }
}
