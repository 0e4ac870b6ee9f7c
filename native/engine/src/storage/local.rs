//! The local disk, or a network file system mounted on it.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use bytes::Bytes;

use super::{Download, Entry, Storage, Upload};
use crate::Result;
use crate::error::Context;

const TEMPORARY_PREFIX: &str = ".parka-put-";

/// How often a call starts again because another process changed the directory under it.
const TRIES: usize = 8;

/// Takes plain paths and `file:` URIs.
#[derive(Clone, Copy, Debug, Default)]
pub struct LocalStorage;

/// Whether a location is a plain path or a `file:` URI.
pub fn is_local(location: &str) -> bool {
    let scheme = location.split_once(':').map(|(scheme, _)| scheme).filter(|scheme| !scheme.contains('/'));
    scheme.is_none_or(|scheme| scheme.eq_ignore_ascii_case("file"))
}

fn path_of(location: &str) -> &Path {
    Path::new(match location.split_at_checked(5) {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("file:") => {
            rest.strip_prefix("//localhost").filter(|path| path.starts_with('/')).unwrap_or(rest)
        }
        _ => location,
    })
}

fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        result => result.map(Some),
    }
}

fn entry(name: String, metadata: &Metadata) -> io::Result<Entry> {
    let modified_ms = metadata.modified()?.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_millis() as i64);
    Ok(Entry { name, is_dir: metadata.is_dir(), size: metadata.len(), modified_ms })
}

/// The entries, and whether all that the directory named were still there to be examined.
fn list_once(dir: &Path) -> io::Result<(Vec<Entry>, bool)> {
    let (mut entries, mut settled) = (Vec::new(), true);
    for child in if_present(fs::read_dir(dir))?.into_iter().flatten() {
        let Some(child) = if_present(child)? else { break };
        let name = child.file_name().to_string_lossy().into_owned();
        if name.starts_with(TEMPORARY_PREFIX) || (name.starts_with('.') && name.ends_with(".crc")) {
            continue;
        }
        let metadata = if child.file_type()?.is_symlink() { fs::metadata(child.path()) } else { child.metadata() };
        match if_present(metadata)? {
            Some(metadata) => entries.push(entry(name, &metadata)?),
            None => settled = false,
        }
    }
    Ok((entries, settled))
}

fn sync_dir(dir: &Path) -> io::Result<()> {
    File::open(dir)?.sync_all()
}

fn create_dir_durably(dir: &Path) -> io::Result<()> {
    let missing: Vec<_> = dir.ancestors().take_while(|dir| !dir.as_os_str().is_empty() && !dir.exists()).collect();
    fs::create_dir_all(dir)?;
    missing.into_iter().try_for_each(|created| sync_dir(parent_of(created)))
}

/// Runs `create`, making the file's directory if that is missing.
fn with_parent<T>(path: &Path, make: fn(&Path) -> io::Result<()>, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    for _ in 0..TRIES {
        match create() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => if_present(make(parent_of(path)))?,
            result => return result,
        };
    }
    create()
}

/// Hadoop keeps a checksum beside each file that it writes, and fails on a file that no longer matches it.
fn remove_checksum(path: &Path) -> io::Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match fs::remove_file(path.with_file_name(format!(".{name}.crc"))) {
        Err(error) if error.kind() == io::ErrorKind::InvalidFilename => Ok(()),
        result => if_present(result).map(drop),
    }
}

fn put(path: &Path, content: &[u8]) -> io::Result<()> {
    let dir = parent_of(path);
    let create = || tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(dir, |path| File::create_new(path));
    let mut file = with_parent(path, create_dir_durably, create)?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    remove_checksum(path)?;
    file.persist(path)?;
    sync_dir(dir)
}

impl Storage for LocalStorage {
    fn list(&self, dir: &str) -> Result<Vec<Entry>> {
        // A listing that raced with deletions could show an old instant and lack a newer one.
        let mut tries = 0;
        loop {
            let (entries, settled) = list_once(path_of(dir)).context(|| format!("cannot list {dir}"))?;
            tries += 1;
            if settled || tries == TRIES {
                return Ok(entries);
            }
        }
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        let name = path_of(path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        if_present(fs::metadata(path_of(path)).and_then(|metadata| entry(name, &metadata)))
            .context(|| format!("cannot examine {path}"))
    }

    fn read(&self, path: &str) -> Result<Bytes> {
        fs::read(path_of(path)).map(Bytes::from).context(|| format!("cannot read {path}"))
    }

    fn open(&self, path: &str, _size: u64) -> Result<Box<dyn Download>> {
        let file = File::open(path_of(path)).context(|| format!("cannot open {path}"))?;
        Ok(Box::new(LocalDownload { file, path: path.to_owned() }))
    }

    fn put(&self, path: &str, content: &[u8]) -> Result<()> {
        put(path_of(path), content).context(|| format!("cannot write {path}"))
    }

    fn touch(&self, path: &str) -> Result<()> {
        // Truncating sets the time by the file system's own clock, which `set_modified` would not.
        with_parent(path_of(path), |dir| fs::create_dir_all(dir), || File::create(path_of(path)))
            .map(drop)
            .context(|| format!("cannot write {path}"))
    }

    fn create_new(&self, path: &str) -> Result<()> {
        with_parent(path_of(path), create_dir_durably, || File::create_new(path_of(path)))
            .map(drop)
            .context(|| format!("cannot create {path}"))
    }

    fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        let local = path_of(path);
        let open = || OpenOptions::new().write(true).create(true).truncate(true).open(local);
        let file = remove_checksum(local).and_then(|()| with_parent(local, create_dir_durably, open));
        let file = file.context(|| format!("cannot create {path}"))?;
        Ok(Box::new(LocalUpload { file: BufWriter::with_capacity(1 << 16, file), path: local.to_owned() }))
    }

    fn delete(&self, path: &str) -> Result<()> {
        if_present(fs::remove_file(path_of(path)))
            .and_then(|_| remove_checksum(path_of(path)))
            .context(|| format!("cannot delete {path}"))
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        if_present(fs::remove_dir_all(path_of(dir))).map(drop).context(|| format!("cannot delete {dir}"))
    }

    fn delete_dir_if_empty(&self, dir: &str) -> Result<()> {
        match fs::remove_dir(path_of(dir)) {
            Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => Ok(()),
            result => if_present(result).map(drop).context(|| format!("cannot delete {dir}")),
        }
    }
}

struct LocalDownload {
    file: File,
    path: String,
}

impl Download for LocalDownload {
    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let mut bytes = vec![0; range.end.saturating_sub(range.start) as usize];
        let read = self.file.read_exact_at(&mut bytes, range.start);
        read.context(|| format!("cannot read bytes {range:?} of {}", self.path))?;
        Ok(bytes.into())
    }
}

struct LocalUpload {
    file: BufWriter<File>,
    path: PathBuf,
}

fn named<T>(result: io::Result<T>, path: &Path) -> Result<T> {
    result.context(|| format!("cannot write {}", path.display()))
}

impl Write for LocalUpload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(named(self.file.write(bytes), &self.path)?)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(named(self.file.flush(), &self.path)?)
    }
}

impl Upload for LocalUpload {
    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()?;
        named(self.file.get_ref().sync_all().and_then(|()| sync_dir(parent_of(&self.path))), &self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_paths_and_file_uris_are_local_and_are_not_decoded() {
        for location in ["/a/b%20c:d", "file:/a/b%20c:d", "FILE:///a/b%20c:d", "file://localhost/a/b%20c:d"] {
            assert!(is_local(location));
            assert_eq!(path_of(location), Path::new("/a/b%20c:d"));
        }
        assert!(!is_local("s3a://bucket/a"));
    }

    #[test]
    fn hadoops_checksum_is_hidden_and_goes_when_its_file_is_replaced() {
        let dir = tempfile::tempdir().unwrap();
        let base = dir.path().to_str().unwrap();
        fs::write(dir.path().join(".a.crc"), b"stale").unwrap();
        assert_eq!(LocalStorage.list(base).unwrap(), []);
        LocalStorage.put(&format!("{base}/a"), b"new").unwrap();
        assert_eq!(fs::read_dir(base).unwrap().map(|child| child.unwrap().file_name()).collect::<Vec<_>>(), ["a"]);
    }

    #[test]
    fn touching_renews_the_time_of_an_empty_file() {
        let dir = tempfile::tempdir().unwrap();
        let path = format!("{}/a", dir.path().display());
        File::create(&path).unwrap().set_modified(UNIX_EPOCH).unwrap();
        LocalStorage.touch(&path).unwrap();
        assert!(LocalStorage.stat(&path).unwrap().unwrap().modified_ms > 0);
    }
}
