//! All that the engine takes from the world. A simulation replaces every part.

use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;

use crate::storage::Storage;
use crate::{Error, ErrorKind, Result};

/// Time, chance and cancellation.
pub trait Host: Send + Sync {
    /// Milliseconds since the epoch.
    fn now_ms(&self) -> i64;

    fn sleep(&self, duration: Duration);

    fn random(&self) -> u128;

    /// Whether the job or task that this call serves has been told to stop.
    fn is_cancelled(&self) -> bool;
}

#[derive(Clone)]
pub struct Env {
    pub storage: Arc<dyn Storage>,
    pub host: Arc<dyn Host>,
    /// The JVM's default zone, in which Hudi spells instants and some keys.
    pub zone: TimeZone,
}

impl Env {
    /// Long-running work calls this between batches.
    pub fn check_cancelled(&self) -> Result<()> {
        if self.host.is_cancelled() {
            return Err(Error::new(ErrorKind::Cancelled, "the job was cancelled"));
        }
        Ok(())
    }
}
