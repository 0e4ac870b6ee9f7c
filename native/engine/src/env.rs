//! All that the engine takes from the world. A simulation replaces every part.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use jiff::tz::TimeZone;

use crate::storage::Storage;
use crate::storage::memory::MemoryStorage;
use crate::table::CommitCache;
use crate::{Error, ErrorKind, Result};

/// Time, chance and cancellation.
pub trait Host: Send + Sync {
    /// Milliseconds since the epoch.
    fn now_ms(&self) -> i64;

    fn sleep(&self, duration: Duration);

    fn random(&self) -> u128;

    /// Whether the job or task that this call serves has been told to stop.
    fn is_cancelled(&self) -> bool;

    /// Where a long-lived process keeps the commits that it has read.
    fn commit_cache(&self) -> Option<&CommitCache> {
        None
    }

    /// Runs `work` after every `interval`, beside the caller, until the returned guard is dropped.
    fn repeat(&self, interval: Duration, work: Box<dyn Fn() + Send>) -> Result<Box<dyn Send>> {
        let (stop, stopped) = mpsc::channel();
        let thread = thread::Builder::new().name("parka-heartbeat".into()).spawn(move || {
            while stopped.recv_timeout(interval) == Err(mpsc::RecvTimeoutError::Timeout) {
                work();
            }
        })?;
        Ok(Box::new(Repeating(Some((stop, thread)))))
    }
}

struct Repeating(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Drop for Repeating {
    /// Waits for the thread, so that no round of its work comes after what the caller does next.
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

/// The machine's clock and randomness. It is never cancelled.
#[derive(Clone, Copy, Debug, Default)]
pub struct SystemHost;

impl Host for SystemHost {
    fn now_ms(&self) -> i64 {
        jiff::Timestamp::now().as_millisecond()
    }

    fn sleep(&self, duration: Duration) {
        thread::sleep(duration);
    }

    fn random(&self) -> u128 {
        // The operating system seeds each thread's keys, and every new state hashes differently.
        let half = || u128::from(RandomState::new().hash_one(()));
        half() << 64 | half()
    }

    fn is_cancelled(&self) -> bool {
        false
    }
}

#[derive(Clone)]
pub struct Env {
    pub storage: Arc<dyn Storage>,
    pub host: Arc<dyn Host>,
    /// The JVM's default zone, in which Hudi spells instants and some keys.
    pub zone: TimeZone,
}

impl Env {
    /// An empty store in memory, and the machine's clock in UTC.
    pub fn in_memory() -> Self {
        let host = Arc::new(SystemHost);
        Self { storage: Arc::new(MemoryStorage::new(host.clone())), host, zone: TimeZone::UTC }
    }

    /// Long-running work calls this between batches.
    pub fn check_cancelled(&self) -> Result<()> {
        if self.host.is_cancelled() {
            return Err(Error::new(ErrorKind::Cancelled, "the job was cancelled"));
        }
        Ok(())
    }
}
