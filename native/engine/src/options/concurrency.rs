//! Locks, retries, and what becomes of writes that failed.

use super::{choices, options};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailedWrites {
    Eager,
    Lazy,
    Never,
}

choices!(FailedWrites { Eager = "EAGER", Lazy = "LAZY", Never = "NEVER" });

options! {
    /// A lock of Hudi's to take besides Parka's own, for a table that Hudi writes at the same time.
    /// `FileSystemBasedLockProvider` and `InProcessLockProvider` are accepted, and others are refused.
    LOCK_PROVIDER: String = "hoodie.write.lock.provider";
    /// The directory of the file-system lock. By default it is the table's `.hoodie`.
    LOCK_DIRECTORY: String = "hoodie.write.lock.filesystem.path";
    /// The minutes after which a file-system lock that Hudi holds is broken. With 0 it never is.
    LOCK_EXPIRY_MINUTES: u64 = "hoodie.write.lock.filesystem.expire", default "0";
    /// How many seconds to wait for a lock whose holder is alive, or for one's turn after repeated conflicts.
    LOCK_WAIT_SECONDS: u64 = "hoodie.parka.lock.wait.seconds", default "900";
    /// How often a write that conflicts with another is tried in all.
    ATTEMPTS: usize = "hoodie.parka.write.attempts", default "20";
    /// When a pending write of Hudi's is rolled back. `LAZY`: once its heartbeat has expired, or, if it keeps none, after
    /// `hoodie.parka.rollback.unattended.seconds`. `EAGER`: the same, but at once if it keeps none. `NEVER`: not by Parka.
    FAILED_WRITES: FailedWrites = "hoodie.clean.failed.writes.policy" | "hoodie.cleaner.policy.failed.writes", default "LAZY";
    /// The age in seconds at which a pending write counts as dead if it keeps no heartbeat, as Hudi's single writer does not.
    UNATTENDED_SECONDS: u64 = "hoodie.parka.rollback.unattended.seconds", default "21600";
    /// The milliseconds between the heartbeats of Hudi's writers.
    HEARTBEAT_INTERVAL_MS: u64 = "hoodie.client.heartbeat.interval_in_ms", default "60000";
    /// How many heartbeats a writer of Hudi's may miss before it counts as dead.
    HEARTBEAT_MISSES: u64 = "hoodie.client.heartbeat.tolerable.misses", default "2";
    /// Parka does not maintain Hudi's metadata table: it removes it before a change, and Hudi builds it again. If that
    /// holds a record, secondary or expression index, the change is refused unless this is `false`.
    METADATA_TABLE: bool = "hoodie.metadata.enable", default "true";
}
