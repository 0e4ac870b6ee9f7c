//! Which files no retained commit needs.

use std::collections::{BTreeMap, BTreeSet};

use parka_format::commit::{CommitMetadata, NO_COMMIT};
use parka_format::instant::{Action, Instant, InstantTime, State};
use parka_format::names::DataFileName;
use parka_format::plans::{ActionInstant, CLEAN_VERSION, CleanFile, CleanPlan, SAVEPOINTED_TIMESTAMPS};

use super::{Retention, Settings};
use crate::Result;
use crate::services::history::{self, Floor};
use crate::storage::join;
use crate::table::{FileGroup, StoredSlice, Table, partitions};

/// Keys in a plan's extra metadata. With them a clean by file versions can be incremental, which Hudi's is not.
const VISITED_BEFORE: &str = "parka.visited.before";
const VERSIONS_KEPT: &str = "parka.versions.kept";

/// Which partitions to visit.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Changed,
    All,
}

pub(super) struct Planner<'a> {
    table: &'a Table,
    settings: &'a Settings,
    /// What this commit or a later one superseded stays. `None` if only the number of versions counts.
    horizon: Option<&'a Instant>,
    /// How many versions of a file group stay, however old.
    versions: usize,
    savepoints: BTreeSet<&'a InstantTime>,
}

impl<'a> Planner<'a> {
    /// The error is why nothing may be cleaned.
    pub fn new(table: &'a Table, settings: &'a Settings) -> Result<Self, String> {
        let (horizon, versions) = match settings.retention {
            Retention::Versions(versions) => (None, versions),
            retention => (Some(retention.earliest_commit(table).ok_or("all commits are retained")?), 1),
        };
        let horizon = match history::floor(table) {
            Floor::Free => horizon,
            Floor::At(floor) => horizon.filter(|horizon| horizon.time < floor.time).or(Some(floor)),
            Floor::Held(pending) => return Err(format!("{pending} is pending")),
        };
        Ok(Self { table, settings, horizon, versions, savepoints: history::savepoints(table) })
    }

    /// `None` if there is nothing to delete and nothing worth recording.
    pub fn plan(&self, reach: Reach) -> Result<Option<CleanPlan>> {
        let (env, base) = (self.table.env(), self.table.base());
        let changed = if reach == Reach::Changed { self.changed_partitions()? } else { None };
        let listings = match &changed {
            Some(changed) => partitions::list(env, base, changed)?,
            None => partitions::walk(env, base, "")?,
        };
        let mut files = BTreeMap::<String, Vec<CleanFile>>::new();
        for group in self.table.snapshot().file_groups_in(env, &listings)? {
            for file in self.expired(&group).flat_map(StoredSlice::files) {
                let path = self.table.path(&join(&group.partition, &file.name));
                files.entry(group.partition.clone()).or_default().push(CleanFile { path, is_bootstrap: false });
            }
        }
        // Without a record that the whole table was visited in vain, every later write would do so again.
        let is_worth_recording = reach == Reach::Changed && changed.is_none();
        Ok((!files.is_empty() || is_worth_recording).then(|| self.describe(files)))
    }

    fn has_passed(&self, time: &InstantTime) -> bool {
        self.horizon.is_none_or(|horizon| *time < horizon.time)
    }

    fn expired<'g>(&self, group: &'g FileGroup) -> impl Iterator<Item = &'g StoredSlice> {
        let mut successor: Option<&InstantTime> = None;
        let mut newer_versions = 0;
        group.slices.iter().filter(move |slice| {
            let superseded = successor.filter(|_| newer_versions >= self.versions);
            let is_expired = superseded.into_iter().chain(&group.replaced_at).any(|time| self.has_passed(time));
            let end = successor.into_iter().chain(&group.replaced_at).min();
            // Logs without a base file add to the slice before them.
            if slice.base.is_some() {
                successor = Some(&slice.instant);
                newer_versions += 1;
            }
            is_expired && !self.is_saved(slice, end)
        })
    }

    /// Whether a savepoint lies between the slice's first file and `end`.
    ///
    /// This covers more than the savepoint's own list of files, which lacks earlier writes that completed after it.
    fn is_saved(&self, slice: &StoredSlice, end: Option<&InstantTime>) -> bool {
        self.savepoints.iter().filter(|saved| end.is_none_or(|end| **saved < end)).any(|saved| {
            slice.files().filter_map(|file| DataFileName::parse(&file.name)).any(|name| name.instant() <= *saved)
        })
    }

    /// The partitions in which files may have expired since the last clean. `None` if that could be any.
    fn changed_partitions(&self) -> Result<Option<BTreeSet<&'a str>>> {
        let timeline = self.table.timeline();
        let last = timeline.of(Action::Clean).rfind(|clean| clean.is_completed() && self.table.has_plan(clean));
        let last: Option<CleanPlan> = last.map(|clean| self.table.read_record(clean, State::Requested)).transpose()?;
        if last.as_ref().is_some_and(|last| self.has_lost_savepoint(last)) {
            return Ok(None);
        }
        let visited = last.as_ref().and_then(|last| self.visited_before(last));
        let is_unvisited = |instant: &Instant| {
            // Archiving waits at a replace commit until its files are gone, whatever an earlier clean claimed.
            let holds_archiving = instant.action == Action::Replace && timeline.start() == Some(&instant.time);
            holds_archiving || visited.as_ref().is_none_or(|visited| instant.time >= *visited)
        };
        let commits =
            self.table.commits().filter(|(instant, _)| self.has_passed(&instant.time) && is_unvisited(instant));
        let changed: BTreeSet<_> = commits.flat_map(|(_, commit)| superseding(commit)).collect();
        if changed.is_empty() || visited.is_some_and(|visited| !timeline.is_archived(&visited)) {
            return Ok(Some(changed));
        }
        Ok((!self.table.has_archive()?).then_some(changed))
    }

    fn has_lost_savepoint(&self, last: &CleanPlan) -> bool {
        let respected = last.extra.get(SAVEPOINTED_TIMESTAMPS).into_iter().flat_map(|times| times.split(','));
        respected.filter_map(InstantTime::parse).any(|time| !self.savepoints.contains(&time))
    }

    /// The time before which `last` left nothing that this clean would delete.
    fn visited_before(&self, last: &CleanPlan) -> Option<InstantTime> {
        match &last.earliest_retained {
            Some(earliest) => InstantTime::parse(&earliest.time),
            None if last.extra.get(VERSIONS_KEPT)?.parse::<usize>().ok()? > self.versions => None,
            None => InstantTime::parse(last.extra.get(VISITED_BEFORE)?),
        }
    }

    fn describe(&self, files: BTreeMap<String, Vec<CleanFile>>) -> CleanPlan {
        let last_commit = self.table.commits().next_back().map(|(instant, _)| instant);
        let time_of = |instant: Option<&Instant>| instant.map(|instant| instant.time.to_string()).unwrap_or_default();
        let savepoints: Vec<_> = self.savepoints.iter().map(|time| time.as_str()).collect();
        let mut extra = BTreeMap::from([(SAVEPOINTED_TIMESTAMPS.to_owned(), savepoints.join(","))]);
        let mut earliest = self.horizon;
        if let Retention::Versions(versions) = self.settings.retention {
            extra.insert(VISITED_BEFORE.to_owned(), time_of(earliest.take().or(last_commit)));
            extra.insert(VERSIONS_KEPT.to_owned(), versions.to_string());
        }
        CleanPlan {
            earliest_retained: earliest.map(|instant| ActionInstant {
                time: instant.time.to_string(),
                action: instant.action.to_string(),
                state: instant.state.as_str().to_owned(),
            }),
            last_completed_commit: time_of(last_commit),
            policy: self.settings.retention.policy().to_owned(),
            version: CLEAN_VERSION,
            files,
            extra,
            ..CleanPlan::default()
        }
    }
}

/// The partitions in which `commit` gave a file group a new base file, or replaced one.
fn superseding(commit: &CommitMetadata) -> impl Iterator<Item = &str> {
    let rewrites = commit.stats().filter(|stat| stat.prev_commit != NO_COMMIT && !history::is_log(stat));
    rewrites.map(|stat| stat.partition_path.as_str()).chain(commit.replaced().map(|(partition, _)| partition))
}
