//! A simulated process: the storage, the clock and the chance that the engine gets, with faults in them.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use jiff::tz::TimeZone;
use parka_engine::env::Host;
use parka_engine::storage::{Download, Entry, Storage, Upload};
use parka_engine::table::CommitCache;
use parka_engine::{Env, Error, ErrorKind, Result};

use super::faults::Fault;
use super::world::World;

#[derive(Clone)]
pub struct Process(Arc<Inner>);

struct Inner {
    world: Arc<World>,
    id: u32,
    skew_ms: i64,
    is_dead: AtomicBool,
    has_met_failure: AtomicBool,
    paused_until_ms: AtomicI64,
    /// Its claim on the lock, while it has one.
    claim: Mutex<Option<Entry>>,
    cache: CommitCache,
}

impl Process {
    /// One in four has a clock that is wrong by up to two hours.
    pub fn start(world: &Arc<World>, id: u32) -> Self {
        let mut rng = world.rng();
        let skew_ms = if rng.u8(0..4) == 0 { rng.i64(-7_200_000..7_200_000) >> rng.u8(0..20) } else { 0 };
        Self(Arc::new(Inner {
            world: world.clone(),
            id,
            skew_ms,
            is_dead: false.into(),
            has_met_failure: false.into(),
            paused_until_ms: 0.into(),
            claim: Mutex::default(),
            cache: CommitCache::new(),
        }))
    }

    pub fn env(&self) -> Env {
        Env { storage: Arc::new(self.clone()), host: Arc::new(self.clone()), zone: TimeZone::UTC }
    }

    /// A dead process runs on to the end of its call, but nothing that it does has any effect.
    pub fn is_dead(&self) -> bool {
        self.0.is_dead.load(Relaxed)
    }

    /// Whether a call has failed since this was last asked.
    pub fn take_failure(&self) -> bool {
        self.0.has_met_failure.swap(false, Relaxed) || self.is_dead()
    }

    fn call<T>(
        &self,
        what: &str,
        path: &str,
        effect: impl Fn(&World, &str) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let Inner { world, id, .. } = &*self.0;
        let failure = || {
            self.0.has_met_failure.store(true, Relaxed);
            Err(Error::new(ErrorKind::Storage, format!("simulated failure to {what} {path}")))
        };
        if self.is_dead() {
            return failure();
        }
        let (fault, latency_ms, long_ms) = {
            let state = &mut *world.state();
            state.calls += u64::from(world.is_in_actor() && !state.is_over);
            let fault = state
                .faults
                .choose(&mut state.rng, state.calls, what, path)
                .filter(|_| world.is_in_actor() && !state.is_over);
            (fault, state.rng.i64(-24..8), state.rng.i64(100..8_000))
        };
        if let Some(fault) = fault {
            world.trace(*id, &format!("{fault:?} at {what}"), path);
        }
        match fault {
            Some(Fault::Pause) => {
                let pause_ms = 3_000 + 2 * long_ms;
                self.0.paused_until_ms.store(world.now_ms() + pause_ms, Relaxed);
                world.wait(pause_ms);
            }
            Some(Fault::Delay) => world.wait(long_ms),
            // Most calls take no time, which spares a switch of threads.
            _ if latency_ms < 0 => {}
            _ => world.wait(latency_ms),
        }
        match fault {
            Some(Fault::Fail) => {}
            Some(Fault::Crash) => self.0.is_dead.store(true, Relaxed),
            Some(Fault::FailAfterEffect) => drop(effect(world, path)),
            Some(Fault::FailBeforeEffect) => {
                let (later, id, what, path) = (world.clone(), *id, format!("late {what}"), path.to_owned());
                let land = move || {
                    later.trace(id, &what, &path);
                    effect(&later, &path).ok().and(None)
                };
                world.after(long_ms, Box::new(land));
            }
            _ => {
                world.trace(*id, what, path);
                return effect(world, path);
            }
        }
        failure()
    }

    fn write(&self, what: &str, path: &str, content: Vec<u8>) -> Result<()> {
        self.call(what, path, move |world, path| {
            world.observe(path, &content);
            world.store.put(path, &content)
        })
    }
}

impl Host for Process {
    fn now_ms(&self) -> i64 {
        self.0.world.now_ms() + self.0.skew_ms
    }

    fn sleep(&self, duration: Duration) {
        self.0.world.wait(duration.as_millis() as i64);
    }

    fn random(&self) -> u128 {
        self.0.world.state().rng.u128(..)
    }

    fn is_cancelled(&self) -> bool {
        self.is_dead()
    }

    fn commit_cache(&self) -> Option<&CommitCache> {
        Some(&self.0.cache)
    }

    fn repeat(&self, interval: Duration, work: Box<dyn Fn() + Send>) -> Result<Box<dyn Send>> {
        let (guard, process, interval_ms) = (Arc::new(()), self.clone(), interval.as_millis() as i64);
        let wanted = Arc::downgrade(&guard);
        let beat = move || {
            wanted.upgrade()?;
            if process.0.world.now_ms() >= process.0.paused_until_ms.load(Relaxed) {
                work();
            }
            Some(interval_ms)
        };
        self.0.world.after(interval_ms, Box::new(beat));
        Ok(Box::new(guard))
    }
}

impl Storage for Process {
    fn list(&self, dir: &str) -> Result<Vec<Entry>> {
        let mut entries = self.call("list", dir, |world, dir| world.store.list(dir))?;
        if let (Some(defect), Some(claim)) = (self.0.world.defect, &*self.0.claim.lock().unwrap())
            && dir.ends_with("/.parka")
        {
            defect.distort_claims(&mut entries, claim);
        }
        self.0.world.state().rng.shuffle(&mut entries);
        Ok(entries)
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        self.call("stat", path, |world, path| world.store.stat(path))
    }

    fn read(&self, path: &str) -> Result<Bytes> {
        let content = self.call("read", path, |world, path| world.store.read(path))?;
        Ok(self.0.world.defect.into_iter().fold(content, |content, defect| defect.distort_file(path, content)))
    }

    fn open(&self, path: &str, size: u64) -> Result<Box<dyn Download>> {
        Ok(Box::new(Opened { process: self.clone(), path: path.to_owned(), size }))
    }

    fn put(&self, path: &str, content: &[u8]) -> Result<()> {
        self.write("put", path, content.to_vec())
    }

    fn touch(&self, path: &str) -> Result<()> {
        self.write("touch", path, Vec::new())
    }

    /// As on an object store, it does not notice a file that is there.
    fn create_new(&self, path: &str) -> Result<()> {
        self.write("create", path, Vec::new())?;
        *self.0.claim.lock().unwrap() = self.0.world.store.stat(path)?;
        Ok(())
    }

    /// The worst of both kinds of storage: a part of the file shows at once, and deleting that does not stop the rest.
    fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        self.write("begin", path, b"PAR1".to_vec())?;
        Ok(Box::new(Started { process: self.clone(), path: path.to_owned(), content: Vec::new() }))
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.0.claim.lock().unwrap().take_if(|claim| path.ends_with(&claim.name));
        self.call("delete", path, |world, path| world.store.delete(path))
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        self.call("delete all of", dir, |world, dir| world.store.delete_dir(dir))
    }
}

/// As on an object store, every read needs the file to be there still.
struct Opened {
    process: Process,
    path: String,
    size: u64,
}

impl Download for Opened {
    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let size = self.size;
        self.process
            .call("read part of", &self.path, move |world, path| world.store.open(path, size)?.read(range.clone()))
    }
}

struct Started {
    process: Process,
    path: String,
    content: Vec<u8>,
}

impl Write for Started {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.content.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Started {
    fn finish(self: Box<Self>) -> Result<()> {
        self.process.write("finish", &self.path, self.content)
    }
}
