//! Storage by scheme: local paths are served natively, and all others by the job's Hadoop `FileSystem`.

mod hadoop;

use bytes::Bytes;
use hadoop::HadoopStorage;
use parka_engine::Result;
use parka_engine::storage::local::{LocalStorage, is_local};
use parka_engine::storage::{Download, Entry, Storage, Upload};

use crate::java::Object;

pub struct Router {
    local: LocalStorage,
    hadoop: HadoopStorage,
}

impl Router {
    pub fn new(hadoop: Object) -> Self {
        Self { local: LocalStorage, hadoop: HadoopStorage::new(hadoop) }
    }

    fn route(&self, path: &str) -> &dyn Storage {
        if is_local(path) { &self.local } else { &self.hadoop }
    }
}

impl Storage for Router {
    fn list(&self, dir: &str) -> Result<Vec<Entry>> {
        self.route(dir).list(dir)
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        self.route(path).stat(path)
    }

    fn read(&self, path: &str) -> Result<Bytes> {
        self.route(path).read(path)
    }

    fn open(&self, path: &str, size: u64) -> Result<Box<dyn Download>> {
        self.route(path).open(path, size)
    }

    fn put(&self, path: &str, content: &[u8]) -> Result<()> {
        self.route(path).put(path, content)
    }

    fn touch(&self, path: &str) -> Result<()> {
        self.route(path).touch(path)
    }

    fn create_new(&self, path: &str) -> Result<()> {
        self.route(path).create_new(path)
    }

    fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        self.route(path).create(path)
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.route(path).delete(path)
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        self.route(dir).delete_dir(dir)
    }

    fn delete_dir_if_empty(&self, dir: &str) -> Result<()> {
        self.route(dir).delete_dir_if_empty(dir)
    }
}
