//! A table on storage that records its calls and can be cut off, under a clock that the test moves.

use std::ops::Deref;
use std::sync::atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use parka_engine::commit::{Begin, Transaction, WriteKind};
use parka_engine::env::Host;
use parka_engine::services::procedure::{self, Argument, Request, Rows, Statement};
use parka_engine::storage::memory::MemoryStorage;
use parka_engine::storage::{Download, Entry, Storage, Upload};
use parka_engine::{Env, Error, ErrorKind, Result};
use parka_format::instant::Action;
use parka_format::names::DataFileName;
use parka_format::plans::file_name;
use serde_json::Value;

use crate::harness::{Row, SMALL_FILE_LIMIT, TABLE_TYPE, TestTable, row};

pub type Pair = (&'static str, &'static str);

pub const V6: Pair = ("hoodie.write.table.version", "6");
pub const V9: Pair = ("hoodie.write.table.version", "9");
pub const COW: Pair = (TABLE_TYPE, "COPY_ON_WRITE");
pub const MOR: Pair = (TABLE_TYPE, "MERGE_ON_READ");
/// Every new key starts a file group, and every update of a merge-on-read table goes to a log.
pub const NO_PACKING: Pair = (SMALL_FILE_LIMIT, "0");
pub const NO_SERVICES: Pair = ("hoodie.table.services.enabled", "false");
pub const NO_COMPACTION: Pair = ("hoodie.compact.inline", "false");
pub const ONE_COMMIT: Pair = ("hoodie.cleaner.commits.retained", "1");
pub const ONE_VERSION: Pair = ("hoodie.cleaner.fileversions.retained", "1");
pub const KEEP_2: Pair = ("hoodie.keep.min.commits", "2");
pub const KEEP_UP_TO_4: Pair = ("hoodie.keep.max.commits", "4");

/// Both layouts of the timeline, with both table types.
pub const SHAPES: [[Pair; 2]; 4] = [[V6, COW], [V6, MOR], [V9, COW], [V9, MOR]];

struct Clock(AtomicI64);

impl Host for Clock {
    fn now_ms(&self) -> i64 {
        self.0.fetch_add(1, Relaxed)
    }

    fn sleep(&self, duration: Duration) {
        self.0.fetch_add(duration.as_millis() as i64, Relaxed);
    }

    fn random(&self) -> u128 {
        fastrand::Rng::with_seed(self.now_ms() as u64).u128(..)
    }

    fn is_cancelled(&self) -> bool {
        false
    }

    fn repeat(&self, _interval: Duration, _work: Box<dyn Fn() + Send>) -> Result<Box<dyn Send>> {
        Ok(Box::new(()))
    }
}

struct Watched {
    files: MemoryStorage,
    calls: Mutex<Vec<String>>,
    /// How many more calls go through.
    budget: AtomicUsize,
}

impl Watched {
    fn enter(&self, call: &str, path: &str) -> Result<&MemoryStorage> {
        self.calls.lock().unwrap().push(format!("{call} {path}"));
        let spent = self.budget.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        spent.map(|_| &self.files).map_err(|_| Error::new(ErrorKind::Storage, "the process has died"))
    }
}

macro_rules! forward {
    ($($call:ident($($argument:ident: $type:ty)?) -> $result:ty;)+) => {$(
        fn $call(&self, path: &str $(, $argument: $type)?) -> Result<$result> {
            self.enter(stringify!($call), path)?.$call(path $(, $argument)?)
        }
    )+};
}

impl Storage for Watched {
    forward! {
        list() -> Vec<Entry>;
        stat() -> Option<Entry>;
        read() -> Bytes;
        open(size: u64) -> Box<dyn Download>;
        put(content: &[u8]) -> ();
        touch() -> ();
        create_new() -> ();
        create() -> Box<dyn Upload>;
        delete() -> ();
        delete_dir() -> ();
    }
}

pub struct Lab {
    table: TestTable,
    storage: Arc<Watched>,
}

impl Deref for Lab {
    type Target = TestTable;

    fn deref(&self) -> &TestTable {
        &self.table
    }
}

impl Lab {
    pub fn new(options: &[Pair]) -> Self {
        Self::empty(TestTable::new(&[options, &[NO_PACKING]].concat()), 1_735_646_400_000)
    }

    fn empty(table: TestTable, now_ms: i64) -> Self {
        let host = Arc::new(Clock(AtomicI64::new(now_ms)));
        let files = MemoryStorage::new(host.clone());
        let storage = Arc::new(Watched { files, calls: Mutex::default(), budget: AtomicUsize::new(usize::MAX) });
        Self { table: TestTable { env: Env { storage: storage.clone(), host, ..table.env }, ..table }, storage }
    }

    /// The same files on other storage.
    pub fn copy(&self) -> Self {
        let copy = Self::empty(self.table.clone(), self.env.host.now_ms());
        for path in self.paths() {
            copy.storage.files.put(&path, &self.storage.files.read(&path).unwrap()).unwrap();
        }
        copy
    }

    pub fn wait_hours(&self, hours: u64) {
        self.env.host.sleep(Duration::from_secs(hours * 3600));
    }

    /// Upserts `keys`, each `<partition>/<id>`, with the value `v<ts>`. Returns what the services reported.
    pub fn upsert(&self, keys: &str, ts: i64, options: &[Pair]) -> String {
        let parse = |key: &str| key.split_once('/').map(|(p, id)| row(id, p, ts, &format!("v{ts}"))).unwrap();
        let rows: Vec<Row> = keys.split_whitespace().map(parse).collect();
        let report = self.write(&rows, options).unwrap().services.join("; ");
        assert!(!report.contains("failed"), "{report}");
        report
    }

    /// All rows, as `<id>=<value>`.
    pub fn values(&self) -> String {
        self.rows().iter().map(|row| format!("{}={}", row.id, row.v.as_ref().unwrap())).collect::<Vec<_>>().join(" ")
    }

    /// A write that stays pending until it is dropped.
    pub fn begin(&self) -> Transaction {
        let begin = Begin { action: WriteKind::Write, seen: Some(&self.open()), new_config: None };
        Transaction::begin(&self.env, &self.path, &self.options, begin).unwrap()
    }

    /// Calls a procedure with the arguments in a JSON object.
    pub fn try_call(&self, name: &str, arguments: Value) -> Result<Rows> {
        let mut arguments = arguments.as_object().unwrap().clone();
        arguments.insert("path".into(), self.path.clone().into());
        let arguments = arguments.into_iter().map(|(name, value)| Argument { name: Some(name), value }).collect();
        let bound = procedure::bind(&Statement { name: name.into(), arguments })?;
        let (path, options) = (self.path.clone(), self.options.clone());
        let request = Request { name: bound.name.into(), arguments: bound.arguments, path, options };
        let rows = procedure::call(&self.env, &self.cluster(&[]), &request)?.rows;
        assert!(rows.iter().all(|row| row.len() == bound.schema["fields"].as_array().unwrap().len()));
        Ok(rows)
    }

    pub fn call(&self, name: &str, arguments: Value) -> Rows {
        self.try_call(name, arguments).unwrap()
    }

    /// The message of a call that has to fail and change nothing.
    pub fn refusal(&self, name: &str, arguments: Value) -> String {
        let before = self.paths();
        let error = self.try_call(name, arguments).unwrap_err();
        assert_eq!(self.paths(), before, "{error}");
        error.to_string()
    }

    pub fn commits(&self) -> Vec<String> {
        self.open().commits().map(|(instant, _)| instant.time.to_string()).collect()
    }

    pub fn count(&self, action: Action) -> usize {
        self.open().timeline().of(action).count()
    }

    pub fn paths(&self) -> Vec<String> {
        self.storage.files.paths()
    }

    /// The paths of the base and log files in the partitions whose names start with `prefix`.
    pub fn data_files(&self, prefix: &str) -> Vec<String> {
        let is_data = |path: &String| !path.contains("/.hoodie/") && DataFileName::parse(file_name(path)).is_some();
        self.paths()
            .into_iter()
            .filter(is_data)
            .filter(|path| path[self.path.len() + 1..].starts_with(prefix))
            .collect()
    }

    /// The storage calls that `work` makes, as `<call> <path>`.
    pub fn calls_of<T>(&self, work: impl FnOnce() -> T) -> Vec<String> {
        self.storage.calls.lock().unwrap().clear();
        work();
        std::mem::take(&mut self.storage.calls.lock().unwrap())
    }

    /// Runs `work` in a process that dies after so many storage calls, and returns whether it got that far.
    pub fn dies_after<T>(&self, calls: usize, work: impl FnOnce() -> T) -> bool {
        self.storage.budget.store(calls, Relaxed);
        let attempted = self.calls_of(work).len();
        self.storage.budget.store(usize::MAX, Relaxed);
        attempted > calls
    }

    /// The directories outside `.hoodie` that the services after a write list, with `options`.
    pub fn listed_by_services(&self, options: &[Pair]) -> Vec<String> {
        let options = self.request(options).options;
        let calls =
            self.calls_of(|| parka_engine::services::after_commit(&self.env, &self.cluster(&[]), &self.path, &options));
        let listed =
            calls.iter().filter_map(|call| call.strip_prefix("list /lake/t")).filter(|dir| !dir.contains(".hoodie"));
        Vec::from_iter(listed.map(|dir| dir.trim_matches('/').to_owned()).collect::<std::collections::BTreeSet<_>>())
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

/// Whether one of [`Lab::calls_of`] changes nothing.
pub fn is_read(call: &str) -> bool {
    ["list", "stat", "read", "open"].iter().any(|name| call.starts_with(name))
}
