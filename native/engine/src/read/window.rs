//! Which commits an incremental query covers.

use std::collections::BTreeSet;

use parka_format::archive::lsm::{self, Span};
use parka_format::commit::CommitMetadata;
use parka_format::config::Layout;
use parka_format::instant::{Action, Instant, InstantTime};
use serde::{Deserialize, Serialize};

use super::moment;
use crate::error::Context;
use crate::options::Options;
use crate::options::read::{self, HolePolicy};
use crate::storage::join;
use crate::table::{Snapshot, Table, latest_manifest};
use crate::{Error, ErrorKind, Result};

/// How far the clocks of a writer and of the storage may differ.
const CLOCK_SKEW_MS: i64 = 15 * 60 * 1000;

/// The time of a commit that bounds are compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Clock {
    Requested,
    Completion,
}

impl Clock {
    /// Completion times apply from table version 8 on, unless a bound is a value of `_hoodie_commit_time`.
    pub fn choose(table: &Table, options: &Options, bounds: &[&InstantTime]) -> Result<Self> {
        if options.given(&read::HOLE_POLICY)? == Some(HolePolicy::UseCompletionTime) {
            return Ok(Self::Completion);
        }
        if table.config().layout() == Layout::V1 || options.given(&read::BOUNDS_VERSION)?.is_some_and(|v| v < 8) {
            return Ok(Self::Requested);
        }
        for &bound in bounds {
            let around = commits_around(table, bound)?;
            if around.iter().any(|(start, _)| start == bound) && !around.iter().any(|(s, end)| s != end && end == bound)
            {
                return Ok(Self::Requested);
            }
        }
        Ok(Self::Completion)
    }

    pub fn of(self, instant: &Instant) -> &InstantTime {
        instant.completion.as_ref().filter(|_| self == Self::Completion).unwrap_or(&instant.time)
    }

    /// The first write after `begin` that may yet complete with a time below those of later commits.
    pub fn barrier<'a>(self, table: &'a Table, begin: &InstantTime) -> Option<&'a Instant> {
        table.timeline().pending().find(|instant| {
            let changes_rows = matches!(instant.action, Action::Commit | Action::DeltaCommit | Action::Replace);
            let may_complete = !table.is_pending_plan(instant) && !table.control().is_abandoned(&instant.time);
            self == Self::Requested && instant.time > *begin && changes_rows && may_complete
        })
    }
}

/// The commit times of the rows that changed after a begin bound.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Since {
    begin: InstantTime,
    /// Commits that were requested before the bound, and count because they completed after it.
    late: BTreeSet<InstantTime>,
}

impl Since {
    pub fn contains(&self, commit_time: &str) -> bool {
        commit_time > self.begin.as_str() || self.late.contains(commit_time)
    }
}

pub(super) struct Window {
    pub clock: Clock,
    pub since: Since,
    /// The table at the end bound.
    pub snapshot: Snapshot,
}

impl Window {
    pub fn new(table: &Table, options: &Options) -> Result<Self> {
        let bound = |option| moment::given(options, option, &table.zone(), moment::bound);
        let begin = bound(&read::BEGIN)?.ok_or_else(|| {
            Error::invalid(format!("an incremental query needs `{}`: an instant, or `earliest`", read::BEGIN.key()))
        })?;
        let end = bound(&read::END)?;
        if let Some(end) = end.as_ref().filter(|&end| *end < begin) {
            let keys = format!("`{}` is `{end}`, which is before `{}`", read::END.key(), read::BEGIN.key());
            return Err(Error::invalid(format!("{keys}, `{begin}`")));
        }
        // Both clocks give a query for everything the same rows. Its caller's next bound may come from those rows.
        let clock = match (&end, options.given(&read::HOLE_POLICY)?) {
            (None, policy) if moment::is_earliest(&begin) && policy != Some(HolePolicy::UseCompletionTime) => {
                Clock::Requested
            }
            _ => Clock::choose(table, options, &std::iter::once(&begin).chain(&end).collect::<Vec<_>>())?,
        };
        let is_in_bounds = |instant: &Instant| end.as_ref().is_none_or(|end| clock.of(instant) <= end);
        let barrier = clock.barrier(table, &begin);
        let is_held = |instant: &Instant| barrier.is_some_and(|barrier| instant.time > barrier.time);
        let holds_changes =
            table.commits().any(|(one, commit)| is_in_bounds(one) && is_held(one) && !commit.is_table_service());
        if let Some(barrier) = barrier.filter(|_| holds_changes) {
            stop_at(table, options, barrier, end.as_ref())?;
        }
        if let Some(end) = &end {
            check_not_archived(table, clock, end)?;
        }
        let around = if clock == Clock::Completion { commits_around(table, &begin)? } else { Vec::new() };
        let late = around.into_iter().filter(|(_, completion)| *completion > begin).map(|(time, _)| time).collect();
        let snapshot = table.snapshot_where(|instant| is_in_bounds(instant) && !is_held(instant));
        Ok(Self { clock, since: Since { begin, late }, snapshot })
    }

    /// Its commits that are on the active timeline.
    pub fn commits<'a>(&self, table: &'a Table) -> impl Iterator<Item = (&'a Instant, &'a CommitMetadata)> {
        let visibility = self.snapshot.visibility();
        table.commits().filter(move |(one, _)| self.since.contains(one.time.as_str()) && visibility.contains(&one.time))
    }

    /// Whether [`Self::commits`] may lack some.
    pub fn reaches_archive(&self, table: &Table) -> Result<bool> {
        let earliest = self.since.late.first().unwrap_or(&self.since.begin);
        let archive = || table.env().storage.list(&table.path(&table.config().archive_dir()));
        Ok(table.timeline().is_archived(earliest) && !archive()?.is_empty())
    }
}

/// A query without an end just ends early. One with an end in the past has been promised all changes up to it.
fn stop_at(table: &Table, options: &Options, barrier: &Instant, end: Option<&InstantTime>) -> Result<()> {
    let now = InstantTime::from_millis(table.env().host.now_ms(), &table.zone());
    let message =
        format!("the write {} to {} is still pending, and later commits wait behind it", barrier.time, table.base());
    let fails = match options.given(&read::HOLE_POLICY)? {
        Some(policy) => policy == HolePolicy::Fail,
        None => end.is_some_and(|end| *end <= now),
    };
    if fails {
        return Err(Error::invalid(format!(
            "{message}; query again when it has ended, or set `{}` to `BLOCK` to get the changes before it",
            read::HOLE_POLICY.key()
        )));
    }
    log::warn!("{message}, so this incremental query ends before it");
    Ok(())
}

/// A snapshot takes in all archived commits, so none of them may lie after the end.
fn check_not_archived(table: &Table, clock: Clock, end: &InstantTime) -> Result<()> {
    table.snapshot_as_of(end)?;
    let around = if clock == Clock::Completion { commits_around(table, end)? } else { Vec::new() };
    match around.iter().filter(|(time, _)| table.commit(time).is_none()).map(|(_, completion)| completion).max() {
        Some(completion) if completion > end => {
            let message =
                format!("{} cannot be read at {end}; the earliest end that can be is {completion}", table.base());
            Err(Error::new(ErrorKind::NotFound, message))
        }
        _ => Ok(()),
    }
}

/// The requested and the completion time of each commit, active or archived, that was under way at `time`.
fn commits_around(table: &Table, time: &InstantTime) -> Result<Vec<(InstantTime, InstantTime)>> {
    let active = table.timeline().commits().map(|one| (one.time.clone(), Clock::Completion.of(one).clone()));
    let mut commits: Vec<_> = active.collect();
    if table.config().layout() == Layout::V2 {
        commits.extend(archived_around(table, time)?);
    }
    commits.retain(|(requested, completion)| requested <= time && time <= completion);
    Ok(commits)
}

/// A file's name spans only requested times, but no commit in it completed after the file was written.
fn archived_around(table: &Table, time: &InstantTime) -> Result<Vec<(InstantTime, InstantTime)>> {
    let (env, dir) = (table.env(), table.path(&table.config().archive_dir()));
    let Some((_, manifest)) = latest_manifest(env, &dir)? else { return Ok(Vec::new()) };
    let oldest_ms = time.to_millis(&table.zone()).map_or(i64::MIN, |ms| ms - CLOCK_SKEW_MS);
    let listed = env.storage.list(&dir)?;
    let mut commits = Vec::new();
    for file in &manifest.files {
        let is_old = listed.iter().any(|entry| entry.name == file.name && entry.modified_ms < oldest_ms);
        if Span::parse(&file.name)
            .is_some_and(|span| span.first > time.as_str() || (is_old && span.last < time.as_str()))
        {
            continue;
        }
        let path = join(&dir, &file.name);
        let times = lsm::completion_times(env.storage.read(&path)?).context(|| path)?;
        commits.extend(times.iter().filter_map(|(start, end)| InstantTime::parse(start).zip(InstantTime::parse(end))));
    }
    Ok(commits)
}
