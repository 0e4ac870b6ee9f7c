//! The few calls that Parka needs from a file system or an object store.
//!
//! Paths are whole locations as the job gave them (`/data/t/a`, `s3a://bucket/t/a`), never percent-encoded.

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
}

/// `child` below `parent`; either may be empty, as the partition path of an unpartitioned table is.
pub fn join(parent: &str, child: &str) -> String {
    match (parent, child) {
        ("", path) | (path, "") => path.to_owned(),
        _ => format!("{}/{child}", parent.trim_end_matches('/')),
    }
}
