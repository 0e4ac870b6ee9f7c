//! One try at a write, from its instant to its commit or its removal.

use std::collections::BTreeSet;

use parka_format::commit::CommitMetadata;
use parka_format::config::{METADATA_PARTITIONS, METADATA_PARTITIONS_INFLIGHT, TableConfig};
use parka_format::instant::{Action, Instant, InstantTime, State};

use super::conflict::{Review, is_same_table};
use super::leftovers::{self, Found};
use super::lock::keep_touching;
use super::overwrite::OldTable;
use super::rollback::heartbeat_path;
use super::settings::Settings;
use super::{Checks, FileNamer, Intent, NewKeys, TableLock, checkpoint, markers, or_warn};
use crate::table::control::Sign;
use crate::table::{CARRIED_PROPERTIES, PROPERTIES_FILE, PROVISIONAL, Snapshot, Table};
use crate::{Error, ErrorKind, Result};

/// How often the lock is given up to look for new keys. After that it is kept, so that busy writers cannot starve this one.
const UNLOCKED_KEY_CHECKS: usize = 2;
/// How often a commit that failed on the way tries to learn whether it took effect.
const LOOKS_AT_OUTCOME: usize = 5;

#[derive(Debug)]
pub enum Outcome {
    Committed(Instant),
    /// The table had the streaming batch already, so the write was removed.
    Replayed,
}

/// How far a transaction has come, which decides what removing it takes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// Tasks may be at work.
    Writing,
    /// Every file that was announced is finished.
    Written,
    /// The commit was handed to the lock, and may complete whatever this process does.
    InDoubt,
    Ended,
}

/// A pending write. It keeps a heartbeat while it exists, and dropping it aborts it.
pub struct Transaction {
    /// The table as it was when the write began.
    before: Table,
    /// For an overwrite, the empty table that takes its place.
    replacement: Option<Table>,
    snapshot: Snapshot,
    instant: Instant,
    /// Whether it runs a plan, which stays on the timeline if the run fails.
    is_planned: bool,
    /// What the requested file is to hold once the write has committed.
    plan: Option<Vec<u8>>,
    files: FileNamer,
    settings: Settings,
    heartbeat: Option<Box<dyn Send>>,
    stage: Stage,
}

impl Transaction {
    pub(super) fn start(
        mut locked: TableLock,
        instant: Instant,
        replacement: Option<TableConfig>,
        is_planned: bool,
    ) -> Result<Self> {
        let (before, settings) = (locked.table.clone(), locked.settings.clone());
        let inflight = Instant::new(instant.time.clone(), instant.action, State::Inflight);
        // To Hudi, an instant without a heartbeat is dead from the start.
        let beats = [Sign::Beat.of(&instant.time), heartbeat_path(&instant.time)];
        let mut intent = Intent::default();
        intent.touch(&beats[0]).touch(&beats[1]);
        if !is_planned {
            intent.touch(before.instant_path(&instant));
        }
        locked.lock.publish(intent.touch(before.instant_path(&inflight)))?;
        let heartbeat = keep_touching(before.env(), &settings, beats.iter().map(|path| before.path(path)).collect())?;

        let replacement = replacement.map(|config| Table::blank(before.env(), before.base(), config));
        let table = replacement.as_ref().unwrap_or(&before);
        let (snapshot, files) = (table.snapshot(), FileNamer::new(table, instant.time, replacement.is_none()));
        let (heartbeat, stage) = (Some(heartbeat), Stage::Writing);
        Ok(Self {
            before,
            replacement,
            snapshot,
            instant: inflight,
            is_planned,
            plan: None,
            files,
            settings,
            heartbeat,
            stage,
        })
    }

    pub fn instant(&self) -> &InstantTime {
        &self.instant.time
    }

    /// The table that is written to. For an overwrite it has the new properties and no commit.
    pub fn table(&self) -> &Table {
        self.replacement.as_ref().unwrap_or(&self.before)
    }

    /// What the write builds on.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn files(&self) -> FileNamer {
        self.files.clone()
    }

    /// Leaves `plan` where Hudi looks for that of a completed clustering. Put there earlier, it would bind other writers.
    pub fn record_plan(&mut self, plan: Vec<u8>) {
        self.plan = Some(plan);
    }

    /// Publishes the write, or removes it. After a conflict it is gone for good, and can be tried again.
    ///
    /// Without a schema in `metadata`, the table's is recorded.
    pub fn commit(mut self, mut metadata: CommitMetadata, checks: Checks) -> Result<Outcome> {
        let error = match self.try_commit(&mut metadata, &checks) {
            Ok(outcome) => return Ok(outcome),
            Err(error) => error,
        };
        if self.stage == Stage::InDoubt {
            let unknown = |cause: Error| {
                let (instant, base) = (&self.instant, self.before.base());
                let message = format!("{instant} of {base} may or may not have committed: {error}; then {cause}");
                Error::new(ErrorKind::Storage, message)
            };
            let look = || self.find_outcome(&metadata);
            if let Some(completed) =
                (1..LOOKS_AT_OUTCOME).fold(look(), |found, _| found.or_else(|_| look())).map_err(unknown)?
            {
                self.finish(false);
                return Ok(Outcome::Committed(completed));
            }
            self.stage = Stage::Writing;
        }
        Err(self.fail(error))
    }

    /// Removes the write because of `error`, and returns the error to report. A file that has gone is a conflict if
    /// another process may have deleted it by right, and so is a refusal by a table that has been overwritten since.
    pub fn fail(self, error: Error) -> Error {
        let has_changed = |now: Table| {
            let times = |table: &Table| table.commits().map(|(instant, _)| instant.time.clone()).collect::<Vec<_>>();
            times(&now) != times(&self.before) || now.timeline().write_at(&self.instant.time).is_none()
        };
        let is_another_table = |now: Table| !is_same_table(now.config(), self.before.config());
        let is_outdated = match error.kind() {
            ErrorKind::NotFound => self.before.reopen().is_ok_and(has_changed),
            ErrorKind::InvalidInput => self.before.reopen().is_ok_and(is_another_table),
            _ => false,
        };
        if is_outdated {
            Error::conflict(format!("{} changed during the write: {error}", self.before.base()))
        } else {
            error
        }
    }

    fn try_commit(&mut self, metadata: &mut CommitMetadata, checks: &Checks) -> Result<Outcome> {
        let (losers, had_other_attempts) = self.find_losers(metadata)?;
        if !had_other_attempts {
            self.stage = Stage::Written;
        }
        let old_table = self.replacement.as_ref().map(|_| OldTable::replace(&self.before, metadata)).transpose()?;
        let new_config = self.new_config();
        if let Some(config) = &new_config {
            let text = String::from_utf8_lossy(&config.to_bytes()).into_owned();
            metadata.extra_metadata.insert(CARRIED_PROPERTIES.into(), text);
        }
        let Some(mut locked) = self.lock_if_valid(metadata, checks)? else { return Ok(Outcome::Replayed) };
        checkpoint::record(locked.table(), checks.checkpoint.as_ref(), metadata)?;

        let mut intent = Intent::default();
        intent.requires(self.before.instant_path(&self.instant));
        // Hudi takes any file that bears a committed instant for data.
        for loser in &losers {
            intent.delete(loser.path());
        }
        old_table.iter().for_each(|old| old.mark_new(&mut intent, self.instant(), metadata, false));
        let completed = Instant { state: State::Completed, ..self.instant.clone() };
        let content = metadata.to_bytes(completed.action, self.before.config().layout())?;
        let completed = locked.stage(&mut intent, &completed, content)?;
        if let Some(plan) = self.plan.take() {
            locked.stage(&mut intent, &Instant { state: State::Requested, ..self.instant.clone() }, plan)?;
        }
        if let Some(config) = new_config {
            intent.put(PROPERTIES_FILE, config.to_bytes());
        }
        if let Some(old) = &old_table {
            old.retire(&locked, &mut intent, metadata);
            old.mark_new(&mut intent, self.instant(), metadata, true);
        }

        self.before.env().check_cancelled()?;
        self.stage = Stage::InDoubt;
        locked.publish(&intent)?;
        if old_table.is_some() {
            or_warn(locked.refresh().and_then(|()| locked.recover()), "delete the table that was overwritten");
        }
        drop(locked);
        self.finish(!had_other_attempts);
        Ok(Outcome::Committed(completed))
    }

    /// The properties that take effect with this commit.
    fn new_config(&self) -> Option<TableConfig> {
        let mut config = self.table().config().clone();
        [PROVISIONAL, METADATA_PARTITIONS, METADATA_PARTITIONS_INFLIGHT].into_iter().for_each(|key| config.remove(key));
        (self.replacement.is_some() || self.before.is_provisional()).then_some(config)
    }

    /// The files of task attempts that the commit does not name, and whether any such attempt has announced one.
    fn find_losers(&self, metadata: &CommitMetadata) -> Result<(Vec<Found>, bool)> {
        let markers = markers::of_losers(&self.before, self.instant(), metadata)?;
        let writers = [self.instant().clone()].into();
        Ok((
            leftovers::find(&self.before, markers::partitions(&markers), &writers, Some(metadata))?,
            !markers.is_empty(),
        ))
    }

    /// Returns with the lock held if nothing stands in the way, and with `None` if the table has the batch already.
    fn lock_if_valid(&self, metadata: &mut CommitMetadata, checks: &Checks) -> Result<Option<TableLock>> {
        let seen = checks.since.clone().unwrap_or_else(|| self.before.snapshot().visibility());
        let (mut latest, mut checked, mut round) = (self.before.clone(), BTreeSet::new(), 0);
        loop {
            let locked = TableLock::acquire_with(&latest, self.settings.clone())?;
            latest = locked.table.clone();
            if checks.checkpoint.as_ref().is_some_and(|checkpoint| checkpoint.is_committed(&latest)) {
                return Ok(None);
            }
            let review = Review { locked: &locked, before: &self.before, seen: &seen, instant: &self.instant, checks };
            review.check_standing()?;
            // Writes to the groups of a compaction's plan have gone to the slices that it opened.
            if self.instant.action != Action::Compaction {
                review.check_rows(metadata)?;
            }
            let mut settled = metadata.clone();
            if self.replacement.is_none() {
                review.settle_schema(&mut settled)?;
            }
            let groups = review.groups_with_new_keys(&mut checked);
            let new_keys = checks.new_keys.filter(|_| !groups.is_empty());
            let locked = (new_keys.is_none() || round == UNLOCKED_KEY_CHECKS).then_some(locked);
            new_keys.map_or(Ok(()), |new_keys| self.check_new_keys(&latest, &groups, new_keys))?;
            if locked.is_some() {
                *metadata = settled;
                return Ok(locked);
            }
            round += 1;
        }
    }

    fn check_new_keys(&self, table: &Table, groups: &BTreeSet<(String, String)>, new_keys: NewKeys) -> Result<()> {
        let partitions: BTreeSet<_> = groups.iter().map(|(partition, _)| partition).collect();
        let mut slices = table.snapshot().slices_of(table.env(), partitions)?;
        slices.retain(|slice| groups.contains(&(slice.partition.clone(), slice.file_id.clone())));
        if slices.is_empty() || !new_keys(table, &slices)? {
            return Ok(());
        }
        let (instant, base) = (&self.instant, table.base());
        Err(Error::conflict(format!("{instant} of {base} cannot commit: another commit has added one of its keys")))
    }

    /// Whether a commit that failed on the way took effect. Taking the lock settles that.
    fn find_outcome(&self, metadata: &CommitMetadata) -> Result<Option<Instant>> {
        let locked = TableLock::acquire_with(&self.before, self.settings.clone())?;
        let (table, time) = (locked.table(), self.instant());
        locked.check()?;
        match (table.timeline().write_at(time), table.commit(time)) {
            // Another run of the same plan may be the one that committed.
            (write, Some(commit)) => {
                Ok(write.cloned().filter(|_| !self.is_planned || paths(commit).eq(paths(metadata))))
            }
            (None, _) if table.timeline().is_archived(time) && !table.control().is_abandoned(time) => {
                Err(Error::new(ErrorKind::Storage, "its instant was archived"))
            }
            _ => Ok(None),
        }
    }

    /// Tidies up after the commit. If other attempts may still be writing, their markers stay for later writes to sweep.
    fn finish(&mut self, deletes_markers: bool) {
        self.stage = Stage::Ended;
        let deleted = if deletes_markers { markers::delete(&self.before, self.instant()) } else { Ok(()) };
        or_warn(deleted.and_then(|()| self.stop_heartbeat()), "tidy up after the commit");
    }

    fn stop_heartbeat(&mut self) -> Result<()> {
        self.heartbeat = None;
        self.delete(&heartbeat_path(self.instant()))?;
        self.delete(&Sign::Beat.of(self.instant()))
    }

    /// Needs no lock: only this process could have committed the write.
    fn remove(&mut self) -> Result<()> {
        let (table, time) = (self.before.clone(), self.instant().clone());
        if self.is_planned {
            let mut files = leftovers::find_marked(&table, &time)?;
            files.retain(|file| self.files.is_of_this_run(&file.parsed));
            leftovers::delete(&table, &files)?;
            return self.stop_heartbeat();
        }
        if self.stage == Stage::Writing {
            table.env().storage.put(&table.path(&Sign::Abandoned.of(&time)), &[])?;
        }
        // A commit of Hudi's may have appended to one of the write's logs, and such a file has to stay.
        let table = table.reopen()?;
        leftovers::delete(&table, &leftovers::find_marked(&table, &time)?)?;
        if self.stage == Stage::Written {
            markers::delete(&table, &time)?;
        }
        for state in [State::Inflight, State::Requested] {
            self.delete(&self.before.instant_path(&Instant { state, ..self.instant.clone() }))?;
        }
        self.stop_heartbeat()
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.before.env().storage.delete(&self.before.path(path))
    }
}

fn paths(commit: &CommitMetadata) -> impl Iterator<Item = &str> {
    commit.stats().map(|stat| stat.path.as_str())
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if matches!(self.stage, Stage::Writing | Stage::Written) {
            let removed = self.remove();
            or_warn(removed, format_args!("remove {} of {}", self.instant, self.before.base()));
        }
    }
}
