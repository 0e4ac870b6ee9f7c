//! The lock together with the table as it is under it, and the steps by which an instant moves along the timeline.

use bytes::Bytes;
use parka_format::config::{Layout, TableConfig};
use parka_format::instant::{Action, Instant, InstantTime, State};

use super::lock::Lock;
use super::settings::Settings;
use super::{Intent, metadata_table};
use crate::options::Options;
use crate::table::control::Sign;
use crate::table::{PROPERTIES_FILE, Table, no_table};
use crate::{Env, Error, Result};

/// Held until it is dropped. Other writers wait meanwhile, so long work belongs outside.
///
/// A holder that stalls can lose the lock without knowing. Changes made through [`TableLock::publish`] are safe even
/// then. Anything else must be harmless however late it happens, as deleting a file that a published plan names is.
pub struct TableLock {
    pub(super) lock: Lock,
    pub(super) table: Table,
    pub(super) settings: Settings,
    /// The latest time handed out, which the table does not show before it is refreshed.
    issued: Option<InstantTime>,
}

impl TableLock {
    /// Locks a table that the caller has opened, and reads what has changed since.
    pub fn acquire(table: &Table, options: &Options) -> Result<Self> {
        Self::acquire_with(table, Settings::new(table.base(), options)?)
    }

    pub(super) fn acquire_with(table: &Table, settings: Settings) -> Result<Self> {
        let lock = Lock::acquire(table.env(), table.base(), &settings)?;
        let current = Table::load(table.env(), table.base(), Some(table))?.ok_or_else(|| no_table(table.base()))?;
        Self::new(lock, current, settings)
    }

    pub(super) fn new(lock: Lock, table: Table, settings: Settings) -> Result<Self> {
        let mut locked = Self { lock, table, settings, issued: None };
        if locked.table.has_stale_properties() {
            locked.set_config(&locked.table.config().clone())?;
        }
        Ok(locked)
    }

    /// The table as of acquiring the lock, or the last [`TableLock::refresh`].
    pub fn table(&self) -> &Table {
        &self.table
    }

    pub(super) fn env(&self) -> &Env {
        self.table.env()
    }

    /// Reads the table again, to see what this holder has published.
    pub fn refresh(&mut self) -> Result<()> {
        self.table = self.table.reopen()?;
        Ok(())
    }

    /// Fails with a conflict if the lock has been lost. What was listed before a check that passes was listed under it.
    pub fn check(&self) -> Result<()> {
        self.lock.check()
    }

    /// The error to report. A holder that has lost the lock may trip over its successor's work, which is a conflict.
    pub fn explain(&self, error: Error) -> Error {
        self.check().err().unwrap_or(error)
    }

    /// A time after every other of the table, so that neither a slow clock nor a time zone sorts new data below old.
    pub fn next_time(&mut self) -> Result<InstantTime> {
        let instants = self.table.timeline().instants().iter();
        let has_completion_times = self.table.config().layout() == Layout::V2;
        let completions = instants.filter_map(|instant| instant.completion.as_ref()).filter(|_| has_completion_times);
        let reserved = [Sign::Beat, Sign::Abandoned].map(|sign| self.table.control().instants(sign).last());
        let others = completions.chain(self.table.timeline().latest_time()).chain(reserved.iter().flatten());
        let now = InstantTime::from_millis(self.env().host.now_ms(), &self.table.zone());
        let time = match others.chain(&self.issued).max() {
            Some(latest) if *latest >= now => latest.next()?,
            _ => now,
        };
        Ok(self.issued.insert(time).clone())
    }

    /// Makes a change in full or not at all. Hudi's metadata table is removed first, since it would be left stale.
    pub fn publish(&mut self, intent: &Intent) -> Result<()> {
        metadata_table::remove(self)?;
        self.lock.publish(intent)
    }

    /// Adds the file of `instant` to `intent`. A completed one gets its action and completion time here.
    pub fn stage(&mut self, intent: &mut Intent, instant: &Instant, content: impl Into<Bytes>) -> Result<Instant> {
        let mut instant = instant.clone();
        if instant.is_completed() {
            instant.action = instant.action.when_completed();
            instant.completion = Some(self.next_time()?);
        }
        intent.put(self.table.instant_path(&instant), content);
        Ok(instant)
    }

    /// Starts an action at a new time, with `plan` as its requested file.
    pub fn schedule(&mut self, action: Action, plan: impl Into<Bytes>) -> Result<Instant> {
        let requested = Instant::new(self.next_time()?, action, State::Requested);
        self.advance(&requested, State::Requested, plan)
    }

    /// Puts the file that `instant` has in `state`.
    pub fn advance(&mut self, instant: &Instant, state: State, content: impl Into<Bytes>) -> Result<Instant> {
        let mut intent = Intent::default();
        let advanced = self.stage(&mut intent, &Instant::new(instant.time.clone(), instant.action, state), content)?;
        self.publish(&intent)?;
        Ok(advanced)
    }

    /// Adds to `intent` the deletion of all files of `instant`, the latest state first.
    pub fn stage_removal(&self, intent: &mut Intent, instant: &Instant) {
        for (file, _) in self.table.timeline().files_of(instant).rev() {
            intent.delete(self.table.instant_path(file));
        }
    }

    /// Replaces `hoodie.properties`, and refreshes.
    pub fn set_config(&mut self, config: &TableConfig) -> Result<()> {
        self.lock.publish(Intent::default().put(PROPERTIES_FILE, config.to_bytes()))?;
        self.refresh()
    }

    /// Whether a process of Parka's is working on the instant at `time`.
    pub fn is_running(&self, time: &InstantTime) -> bool {
        let beat = self.table.control().get(Sign::Beat, time.as_str());
        beat.is_some_and(|beat_ms| self.age_ms(beat_ms) <= self.settings.pace.write_ms)
    }

    /// How long ago a file was modified, by the storage's own clock.
    pub(super) fn age_ms(&self, modified_ms: i64) -> i64 {
        self.lock.now_ms().saturating_sub(modified_ms)
    }
}
