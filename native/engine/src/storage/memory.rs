//! An object store in memory, for tests: a directory exists while a file is below it, and an upload appears when it ends.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::{Bound, Range};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;

use super::{Download, Entry, Storage, Upload};
use crate::env::Host;
use crate::{Error, ErrorKind, Result};

type Files = BTreeMap<String, (Bytes, i64)>;

/// Clones share their files.
#[derive(Clone)]
pub struct MemoryStorage {
    files: Arc<Mutex<Files>>,
    clock: Arc<dyn Host>,
}

impl MemoryStorage {
    /// `clock` gives the modification times.
    pub fn new(clock: Arc<dyn Host>) -> Self {
        Self { files: Arc::default(), clock }
    }

    /// The path of every file, in order.
    pub fn paths(&self) -> Vec<String> {
        self.files().keys().cloned().collect()
    }

    fn files(&self) -> MutexGuard<'_, Files> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn store(&self, path: &str, content: Bytes) {
        let now = self.clock.now_ms();
        self.files().insert(path.to_owned(), (content, now));
    }
}

fn prefix_of(dir: &str) -> String {
    format!("{}/", dir.trim_end_matches('/'))
}

/// Each file below `prefix`, with the rest of its path.
fn below<'a>(files: &'a Files, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a (Bytes, i64))> {
    let from = files.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
    from.map_while(move |(path, file)| Some((path.strip_prefix(prefix)?, file)))
}

fn entry(name: &str, file: Option<&(Bytes, i64)>) -> Entry {
    let (size, modified_ms) = file.map_or((0, 0), |(content, modified_ms)| (content.len() as u64, *modified_ms));
    Entry { name: name.to_owned(), is_dir: file.is_none(), size, modified_ms }
}

impl Storage for MemoryStorage {
    fn list(&self, dir: &str) -> Result<Vec<Entry>> {
        let mut entries: Vec<Entry> = Vec::new();
        for (rest, file) in below(&self.files(), &prefix_of(dir)) {
            match rest.split_once('/') {
                None => entries.push(entry(rest, Some(file))),
                Some((name, _)) if entries.last().is_some_and(|last| last.name == name) => {}
                Some((name, _)) => entries.push(entry(name, None)),
            }
        }
        Ok(entries)
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        let files = self.files();
        let file = files.get(path);
        let exists = file.is_some() || below(&files, &prefix_of(path)).next().is_some();
        Ok(exists.then(|| entry(path.rsplit('/').next().unwrap_or(path), file)))
    }

    fn read(&self, path: &str) -> Result<Bytes> {
        let content = self.files().get(path).map(|(content, _)| content.clone());
        content.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("cannot read {path}: there is no such file")))
    }

    fn open(&self, path: &str, _size: u64) -> Result<Box<dyn Download>> {
        Ok(Box::new(MemoryDownload { content: self.read(path)?, path: path.to_owned() }))
    }

    fn put(&self, path: &str, content: &[u8]) -> Result<()> {
        self.store(path, Bytes::copy_from_slice(content));
        Ok(())
    }

    fn touch(&self, path: &str) -> Result<()> {
        self.put(path, &[])
    }

    fn create_new(&self, path: &str) -> Result<()> {
        let now = self.clock.now_ms();
        let mut files = self.files();
        if files.contains_key(path) {
            return Err(Error::new(ErrorKind::AlreadyExists, format!("cannot create {path}: it exists")));
        }
        files.insert(path.to_owned(), (Bytes::new(), now));
        Ok(())
    }

    fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        Ok(Box::new(MemoryUpload { storage: self.clone(), path: path.to_owned(), content: Vec::new() }))
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.files().remove(path);
        Ok(())
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        let prefix = prefix_of(dir);
        self.files().retain(|path, _| !path.starts_with(&prefix));
        Ok(())
    }
}

struct MemoryDownload {
    content: Bytes,
    path: String,
}

impl Download for MemoryDownload {
    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let bytes = self.content.get(range.start as usize..range.end as usize);
        let short = || Error::new(ErrorKind::Storage, format!("cannot read bytes {range:?} of {}", self.path));
        bytes.map(|bytes| self.content.slice_ref(bytes)).ok_or_else(short)
    }
}

struct MemoryUpload {
    storage: MemoryStorage,
    path: String,
    content: Vec<u8>,
}

impl Write for MemoryUpload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.content.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for MemoryUpload {
    fn finish(self: Box<Self>) -> Result<()> {
        self.storage.store(&self.path, self.content.into());
        Ok(())
    }
}
