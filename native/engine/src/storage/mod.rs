//! The few calls that Parka needs from a file system or an object store.
//!
//! Paths are whole locations as the job gave them (`/data/t/a`, `s3a://bucket/t/a`), never percent-encoded.

pub mod local;
pub mod memory;

use std::io::Write;
use std::ops::Range;

use bytes::Bytes;

use crate::Result;

/// A child of a listed directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: String,
    pub is_dir: bool,
    pub size: u64,
    pub modified_ms: i64,
}

/// A file being written. Dropping it without `finish` may leave part of the file behind.
pub trait Upload: Write + Send {
    /// Returns once the file and its name are durable.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// A file that is open for ranged reads.
pub trait Download: Send + Sync {
    /// Exactly the bytes of `range`, or an error.
    fn read(&self, range: Range<u64>) -> Result<Bytes>;
}

/// Reading a missing file fails with `ErrorKind::NotFound`. Writing creates the directories above the file.
pub trait Storage: Send + Sync {
    /// The children of `dir`, in no order; none if it does not exist. Hadoop's `.crc` files are left out.
    fn list(&self, dir: &str) -> Result<Vec<Entry>>;

    fn stat(&self, path: &str) -> Result<Option<Entry>>;

    fn read(&self, path: &str) -> Result<Bytes>;

    /// Opens a file whose size is known from a listing.
    fn open(&self, path: &str, size: u64) -> Result<Box<dyn Download>>;

    /// Creates or replaces a small file, atomically and durably: readers see all of it or none.
    fn put(&self, path: &str, content: &[u8]) -> Result<()>;

    /// Creates an empty file, or renews its modification time. It need not survive a power cut.
    fn touch(&self, path: &str) -> Result<()>;

    /// Creates an empty file, or fails with `ErrorKind::AlreadyExists`. Not atomic on object stores.
    fn create_new(&self, path: &str) -> Result<()>;

    /// Starts a large file.
    fn create(&self, path: &str) -> Result<Box<dyn Upload>>;

    /// Deletes a file, if it exists.
    fn delete(&self, path: &str) -> Result<()>;

    /// Deletes a directory and all below it, if it exists.
    fn delete_dir(&self, dir: &str) -> Result<()>;

    /// Tidies away a directory that holds nothing. Object stores have no such directories.
    fn delete_dir_if_empty(&self, _dir: &str) -> Result<()> {
        Ok(())
    }
}

/// `child` below `parent`; either may be empty, as the partition path of an unpartitioned table is.
pub fn join(parent: &str, child: &str) -> String {
    match (parent, child) {
        ("", path) | (path, "") => path.to_owned(),
        _ => format!("{}/{child}", parent.trim_end_matches('/')),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::ErrorKind;
    use crate::env::SystemHost;

    fn keeps_the_contract(storage: &dyn Storage, base: &str) {
        let at = |path| join(base, path);
        let names = |dir| {
            let mut names: Vec<_> = storage.list(&at(dir)).unwrap().into_iter().map(|e| (e.name, e.is_dir)).collect();
            names.sort();
            names
        };
        storage.put(&at("a/b/c"), b"old").unwrap();
        storage.put(&at("a/b/c"), b"new").unwrap();
        storage.touch(&at("a/b/d/e")).unwrap();
        storage.create_new(&at("a/bb")).unwrap();
        assert_eq!(storage.create_new(&at("a/bb")).unwrap_err().kind(), ErrorKind::AlreadyExists);
        assert_eq!(storage.read(&at("a/b/c")).unwrap(), "new");
        assert_eq!(names("a"), [("b".to_owned(), true), ("bb".to_owned(), false)]);

        let mut upload = storage.create(&at("x/y")).unwrap();
        upload.write_all(b"0123").unwrap();
        upload.finish().unwrap();
        assert_eq!(storage.stat(&at("x/y")).unwrap().unwrap().size, 4);
        assert_eq!(storage.open(&at("x/y"), 4).unwrap().read(1..3).unwrap(), "12");
        assert!(storage.open(&at("x/y"), 4).unwrap().read(1..5).is_err());

        storage.delete_dir_if_empty(&at("a")).unwrap();
        for _ in 0..2 {
            storage.delete(&at("x/y")).unwrap();
            storage.delete_dir_if_empty(&at("x")).unwrap();
            storage.delete_dir(&at("a/b")).unwrap();
        }
        assert_eq!((names("a"), names("a/b")), (vec![("bb".to_owned(), false)], vec![]));
        assert_eq!(storage.stat(&at("x")).unwrap(), None);
        assert_eq!(storage.read(&at("x/y")).unwrap_err().kind(), ErrorKind::NotFound);
    }

    #[test]
    fn the_disk_and_memory_keep_one_contract() {
        let dir = tempfile::tempdir().unwrap();
        keeps_the_contract(&local::LocalStorage, &format!("file://{}", dir.path().display()));
        keeps_the_contract(&memory::MemoryStorage::new(Arc::new(SystemHost)), "/t");
    }
}
