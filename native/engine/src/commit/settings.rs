//! The options and the spans of time that the protocol goes by.

use std::time::Duration;

use parka_format::config::META_DIR;

use crate::options::Options;
use crate::options::concurrency::{self as option, FailedWrites};
use crate::storage::join;
use crate::storage::local::is_local;
use crate::{Env, Error, Result};

/// For this long after a write was abandoned, files that its stalled tasks still make are hidden and swept.
pub(super) const ABANDONED_FOR_MS: i64 = 24 * 60 * 60 * 1000;
/// For this long after a commit, task attempts that lost may still finish their files. The commit is not archived before.
pub(super) const STRAGGLERS_FOR_MS: i64 = 10 * 60 * 1000;
/// For this long after a stalled holder's intent was carried out for it, nothing is archived: it may yet put those files
/// itself, which does no harm while they are still there.
pub(super) const ECHO_FOR_MS: i64 = 60 * 60 * 1000;

/// How soon a silent process is given up. Giving up a live one is safe, and costs it a retry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pace {
    pub beat: Duration,
    pub claim_ms: i64,
    pub write_ms: i64,
    /// The shortest and the longest pause between two looks at something that is waited for.
    poll_ms: (u64, u64),
}

impl Pace {
    const LOCAL: Self = Self { beat: Duration::from_millis(500), claim_ms: 3_000, write_ms: 5_000, poll_ms: (4, 200) };
    const REMOTE: Self =
        Self { beat: Duration::from_secs(10), claim_ms: 60_000, write_ms: 120_000, poll_ms: (100, 3_000) };

    /// Pauses for a random time that grows with `round`.
    pub fn pause(&self, env: &Env, round: usize) -> Result<()> {
        env.check_cancelled()?;
        let limit = (self.poll_ms.0 << round.min(16)).min(self.poll_ms.1);
        env.host.sleep(Duration::from_millis(1 + env.host.random() as u64 % limit));
        Ok(())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub pace: Pace,
    pub wait_ms: i64,
    pub attempts: usize,
    /// The file of Hudi's file-system lock, if the job names that provider.
    pub hudi_lock: Option<String>,
    pub hudi_lock_expiry_ms: Option<i64>,
    pub rolls_back_hudi: bool,
    pub hudi_heartbeat_ms: i64,
    /// `None` if a write without a heartbeat is dead at once.
    pub unattended_ms: Option<i64>,
    pub may_drop_indexes: bool,
}

impl Settings {
    pub fn new(base: &str, options: &Options) -> Result<Self> {
        let millis = |count: u64, unit: u64| i64::try_from(count.saturating_mul(unit)).unwrap_or(i64::MAX);
        let failed_writes = options.get(&option::FAILED_WRITES)?;
        Ok(Self {
            pace: if is_local(base) { Pace::LOCAL } else { Pace::REMOTE },
            wait_ms: millis(options.get(&option::LOCK_WAIT_SECONDS)?, 1000),
            attempts: options.get(&option::ATTEMPTS)?,
            hudi_lock: hudi_lock(base, options)?,
            hudi_lock_expiry_ms: Some(millis(options.get(&option::LOCK_EXPIRY_MINUTES)?, 60_000)).filter(|ms| *ms > 0),
            rolls_back_hudi: failed_writes != FailedWrites::Never,
            hudi_heartbeat_ms: millis(
                options.get(&option::HEARTBEAT_INTERVAL_MS)?,
                options.get(&option::HEARTBEAT_MISSES)?,
            ),
            unattended_ms: Some(millis(options.get(&option::UNATTENDED_SECONDS)?, 1000))
                .filter(|_| failed_writes != FailedWrites::Eager),
            may_drop_indexes: !options.get(&option::METADATA_TABLE)?,
        })
    }
}

fn hudi_lock(base: &str, options: &Options) -> Result<Option<String>> {
    let provider = options.given(&option::LOCK_PROVIDER)?.unwrap_or_default();
    let key = option::LOCK_PROVIDER.key();
    let class = provider.to_lowercase();
    let is_hudis = !class.contains('.') || class.starts_with("org.apache.hudi.");
    match class.rsplit('.').next().filter(|_| is_hudis) {
        // Parka's own lock already excludes the other threads of this process.
        Some("" | "inprocesslockprovider") => Ok(None),
        Some("filesystembasedlockprovider") => {
            let dir = options.given(&option::LOCK_DIRECTORY)?.filter(|dir| !dir.is_empty());
            let dir = dir.unwrap_or_else(|| join(base, META_DIR));
            if ["s3:", "s3a:", "s3n:", "gs:"].iter().any(|scheme| dir.starts_with(scheme)) {
                return Err(Error::unsupported(format!(
                    "`{key}` is `{provider}`, which cannot lock {dir} because it is on an object store; \
                     remove the option, since Parka's writers exclude each other without it"
                )));
            }
            Ok(Some(join(&dir, "lock")))
        }
        _ => Err(Error::unsupported(format!(
            "`{key}` is `{provider}`, which Parka does not support. Parka's writers exclude each other without it, so \
             remove the option unless Apache Hudi writes this table at the same time; then give both \
             `org.apache.hudi.client.transaction.lock.FileSystemBasedLockProvider`"
        ))),
    }
}
