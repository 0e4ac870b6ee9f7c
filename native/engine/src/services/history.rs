//! Questions about the timeline that several services ask.

use std::collections::BTreeSet;

use parka_format::commit::{CommitMetadata, WriteStat};
use parka_format::instant::{Action, Instant, InstantTime};
use parka_format::names::LogFileName;

use crate::table::{FileSlice, GENERATION, PendingPlan, Table};
use crate::{Error, Result};

/// How far the writes in progress let cleaning and archiving go.
#[derive(Clone, Copy)]
pub(super) enum Floor<'a> {
    /// No write is pending.
    Free,
    /// The last commit that every pending write has seen, as it has all before it.
    At(&'a Instant),
    /// This pending write may have seen no commit at all.
    Held(&'a Instant),
}

pub(super) fn floor(table: &Table) -> Floor<'_> {
    let Some(pending) = table.timeline().pending().find(|instant| instant.action.is_write()) else {
        return Floor::Free;
    };
    let was_seen = |commit: &&Instant| commit.time < pending.time && commit.completion.as_ref() <= Some(&pending.time);
    table.timeline().commits().take_while(was_seen).last().map_or(Floor::Held(pending), Floor::At)
}

/// The times of the savepoints, oldest first. One that is being made counts.
pub(super) fn savepoints(table: &Table) -> BTreeSet<&InstantTime> {
    table.timeline().of(Action::Savepoint).map(|savepoint| &savepoint.time).collect()
}

/// The newest completed commit that `operation` made.
pub(super) fn last_commit_by<'a>(table: &'a Table, operation: &str) -> Option<&'a Instant> {
    table.commits().rfind(|(_, commit)| commit.operation_type == operation).map(|(instant, _)| instant)
}

/// The completed commits that were requested after `since`, or all of them.
pub(super) fn commits_after<'a>(
    table: &'a Table,
    since: Option<&'a Instant>,
) -> impl DoubleEndedIterator<Item = (&'a Instant, &'a CommitMetadata)> {
    table.commits().filter(move |(instant, _)| since.is_none_or(|since| instant.time > since.time))
}

/// The partition and id of each file group that a plan made from `seen` must leave alone, now that the table is `now`.
pub(super) fn taken_since<'a>(seen: &Table, now: &'a Table) -> BTreeSet<(&'a str, &'a str)> {
    let unseen = now.commits().filter(|(instant, _)| seen.commit(&instant.time).is_none());
    let planned = now.pending_plans().iter().flat_map(|plan| &plan.groups);
    let planned = planned.flat_map(|(partition, ids)| ids.iter().map(|id| (partition.as_str(), id.as_str())));
    unseen.flat_map(|(_, commit)| commit.touched()).chain(planned).collect()
}

/// Fails with a conflict unless `now` is `seen` and later commits, all of them still on the active timeline.
pub(super) fn ensure_continues(seen: &Table, now: &Table) -> Result<()> {
    ensure_no_restore(now)?;
    let was_undone = |time: &InstantTime| now.commit(time).is_none() && !now.timeline().is_archived(time);
    let has_gap = seen.commits().next_back().is_some_and(|(last, _)| now.commit(&last.time).is_none());
    if has_gap || seen.commits().any(|(instant, _)| was_undone(&instant.time)) {
        return Err(Error::conflict("commits were undone or archived while the plan was being made"));
    }
    Ok(())
}

pub(super) fn pending_plan<'a>(table: &'a Table, instant: &Instant) -> Result<&'a PendingPlan> {
    let found = table.pending_plans().iter().find(|plan| plan.instant.time == instant.time);
    found.ok_or_else(|| Error::conflict(format!("{instant} is no longer pending")))
}

pub(super) fn pending_restore(table: &Table) -> Option<&Instant> {
    table.timeline().of(Action::Restore).find(|restore| !restore.is_completed())
}

pub(super) fn ensure_no_restore(table: &Table) -> Result<()> {
    pending_restore(table).map_or(Ok(()), |restore| Err(Error::conflict(format!("{restore} is under way"))))
}

/// The completed commit at `time`, which a user has named.
pub(super) fn commit_at<'a>(table: &'a Table, time: &InstantTime) -> Result<&'a Instant> {
    // The commits of an overwritten table can outlast its files for a while.
    if table.config().get(GENERATION).is_some_and(|generation| time.as_str() < generation) {
        return Err(Error::invalid(format!("the table has been overwritten since {time}")));
    }
    let found = table.commits().map(|(instant, _)| instant).find(|instant| instant.time == *time);
    found.ok_or_else(|| {
        Error::invalid(format!("the active timeline has no commit {time}; `show_commits` lists those it has"))
    })
}

/// Whether no pending plan has taken the slice.
pub(super) fn is_free(slice: &FileSlice) -> bool {
    slice.pending_compaction.is_none() && !slice.pending_clustering
}

pub(super) fn is_log(stat: &WriteStat) -> bool {
    LogFileName::parse(stat.file_name()).is_some()
}
