//! Tables made file by file, as Hudi or a crash would have left them, for the tests of snapshots and commits.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use jiff::tz::TimeZone;
use parka_engine::cluster::Attempt;
use parka_engine::commit::{Begin, Checks, Outcome, Transaction, WriteKind};
use parka_engine::env::{Host, SystemHost};
use parka_engine::options::Options;
use parka_engine::storage::join;
use parka_engine::storage::memory::MemoryStorage;
use parka_engine::table::{Snapshot, Table};
use parka_engine::{Env, Result};
use parka_format::commit::{CommitMetadata, NO_COMMIT, WriteStat, operation};
use parka_format::config::{TableConfig, TableType};
use parka_format::instant::Instant;
use parka_format::names::DataFileName;

pub const BASE: &str = "/t";

/// Time passes only in sleep, and nothing keeps a heartbeat.
struct StillHost(AtomicI64);

impl Host for StillHost {
    fn now_ms(&self) -> i64 {
        self.0.load(Relaxed)
    }

    fn sleep(&self, duration: Duration) {
        self.0.fetch_add(duration.as_millis() as i64, Relaxed);
    }

    fn random(&self) -> u128 {
        SystemHost.random()
    }

    fn is_cancelled(&self) -> bool {
        false
    }

    fn repeat(&self, _: Duration, _: Box<dyn Fn() + Send>) -> Result<Box<dyn Send>> {
        Ok(Box::new(()))
    }
}

pub struct Files {
    pub env: Env,
    pub config: TableConfig,
    store: MemoryStorage,
}

impl Files {
    /// No table yet, in 2030.
    pub fn empty(table_type: TableType, version: u32) -> Self {
        let host = Arc::new(StillHost(1_893_456_000_000.into()));
        let store = MemoryStorage::new(host.clone());
        let env = Env { storage: Arc::new(store.clone()), host, zone: TimeZone::UTC };
        Self { env, config: TableConfig::new("t", table_type, version), store }
    }

    pub fn new(table_type: TableType, version: u32) -> Self {
        let files = Self::empty(table_type, version);
        files.put(".hoodie/hoodie.properties", files.config.to_bytes());
        files
    }

    pub fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        self.env.storage.put(&join(BASE, path), content.as_ref()).unwrap();
    }

    pub fn delete(&self, path: &str) {
        self.env.storage.delete(&join(BASE, path)).unwrap();
    }

    /// The paths from the table's root that contain `part`.
    pub fn paths(&self, part: &str) -> Vec<String> {
        let paths = self.store.paths().into_iter().map(|path| path[BASE.len() + 1..].to_owned());
        paths.filter(|path| path.contains(part)).collect()
    }

    pub fn wait(&self, seconds: u64) {
        self.env.host.sleep(Duration::from_secs(seconds));
    }

    pub fn put_instant(&self, name: &str, content: impl AsRef<[u8]>) {
        self.put(&join(&self.config.timeline_dir(), name), content);
    }

    /// Puts data files of four bytes, and describes them.
    pub fn put_data(&self, paths: &[&str]) -> CommitMetadata {
        let stat = |path: &&str| {
            self.put(path, "data");
            let (partition, name) = path.rsplit_once('/').unwrap();
            WriteStat {
                file_id: DataFileName::parse(name).unwrap().file_id().into(),
                path: (*path).into(),
                partition_path: partition.into(),
                prev_commit: NO_COMMIT.into(),
                total_write_bytes: 4,
                file_size_in_bytes: 4,
                ..Default::default()
            }
        };
        CommitMetadata::new(operation::UPSERT, paths.iter().map(stat))
    }

    pub fn put_completed(&self, name: &str, metadata: &CommitMetadata) {
        self.put_instant(name, metadata.to_bytes(Instant::parse(name).unwrap().action, self.config.layout()).unwrap());
    }

    /// Puts data files, and the completed instant `name` that names them.
    pub fn put_commit(&self, name: &str, paths: &[&str]) {
        self.put_completed(name, &self.put_data(paths));
    }

    pub fn table(&self) -> Table {
        Table::require(&self.env, BASE).unwrap()
    }

    /// The names of each slice's files, joined by spaces.
    pub fn slices_in(&self, snapshot: &Snapshot) -> Result<Vec<String>> {
        let slices = snapshot.all_slices(&self.env)?;
        Ok(slices.iter().map(|slice| slice.files().map(|file| &*file.name).collect::<Vec<_>>().join(" ")).collect())
    }

    pub fn slices(&self) -> Vec<String> {
        self.slices_in(&self.table().snapshot()).unwrap()
    }

    /// Begins a write, which creates the table if there is none.
    pub fn begin_with(&self, options: &[(&str, &str)]) -> Result<Transaction> {
        let seen = Table::open(&self.env, BASE)?;
        let new_config = seen.is_none().then(|| self.config.clone());
        let begin = Begin { action: WriteKind::Write, seen: seen.as_ref(), new_config };
        Transaction::begin(&self.env, BASE, &Options::new(options.iter().copied()), begin)
    }

    pub fn begin(&self) -> Transaction {
        self.begin_with(&[]).unwrap()
    }

    /// Makes a base file of `write` for each `partition/file id`.
    pub fn write(&self, write: &Transaction, groups: &[&str]) -> CommitMetadata {
        let path = |group: &&str| {
            let (partition, id) = group.rsplit_once('/').unwrap();
            join(partition, &write.files().base_file(&self.env, partition, id, &Attempt::default(), true).unwrap())
        };
        self.put_data(&groups.iter().map(path).collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>())
    }

    pub fn commit(&self, write: Transaction, groups: &[&str]) -> Result<Outcome> {
        let metadata = self.write(&write, groups);
        write.commit(metadata, Checks::default())
    }
}
