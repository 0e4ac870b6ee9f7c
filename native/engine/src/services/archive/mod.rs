//! Archiving: moving old instants off the active timeline, which every read and write has to list.

mod store;

use std::collections::BTreeSet;

use parka_format::config::Layout;
use parka_format::instant::{Action, Instant, InstantTime};
use parka_format::names::DataFileName;

use super::history::{self, Floor};
use super::{Effect, at_least_one, clean, clustering, compaction, count, is_off};
use crate::commit::{Intent, TableLock};
use crate::options::{Options, services as option};
use crate::table::{Table, partitions};
use crate::{Error, Result};

/// The most commits that one hold of the lock archives.
const BATCH: usize = 100;

pub(super) struct Settings {
    is_automatic: bool,
    /// How many commits stay at least.
    keep: usize,
    /// How many more may gather before archiving starts.
    slack: usize,
    merge_files: usize,
    retention: clean::Retention,
    compaction: compaction::Schedule,
}

impl Settings {
    pub fn new(options: &Options) -> Result<Self> {
        let (min, max) = (at_least_one(options, &option::KEEP_MIN_COMMITS)?, options.get(&option::KEEP_MAX_COMMITS)?);
        if max <= min {
            let (min_key, max_key) = (option::KEEP_MIN_COMMITS.key(), option::KEEP_MAX_COMMITS.key());
            return Err(Error::invalid(format!("`{max_key}` is {max}, but must be above `{min_key}`, which is {min}")));
        }
        let clean = clean::Settings::new(options)?;
        Ok(Self {
            is_automatic: options.get(&option::ARCHIVE_AUTOMATIC)?,
            // A service that counts commits would never be due if they left first.
            keep: min.max(clean.interval).max(clustering::Settings::new(options)?.interval()),
            slack: max - min,
            merge_files: options.get(&option::ARCHIVE_MERGE_FILES)?.max(2),
            retention: clean.retention,
            compaction: compaction::Schedule::new(options)?,
        })
    }

    /// The first commit to stay, going by their number alone.
    fn goal<'a>(&self, table: &'a Table) -> Effect<&'a Instant> {
        let commits: Vec<_> = table.commits().map(|(instant, _)| instant).collect();
        // The cleaner leaves the commit before its earliest one readable too.
        let retained =
            self.retention.earliest_commit(table).map(|earliest| history::commits_after(table, Some(earliest)));
        let keep = self.keep.max(retained.map_or(0, |later| later.count() + 2));
        let limit = keep.saturating_add(self.slack);
        if commits.len() <= limit {
            return Err(format!("{} of at most {limit} commits", commits.len()));
        }
        Ok(commits[commits.len() - keep])
    }

    /// The oldest commit that something needs on the active timeline, and what that is.
    fn hold<'a>(&self, table: &'a Table) -> Option<(&'a InstantTime, String)> {
        let timeline = table.timeline();
        let before =
            |time: &'a InstantTime| timeline.commits().rfind(|commit| commit.time < *time).map_or(time, |c| &c.time);
        let pending = timeline.pending().next().map(|pending| (before(&pending.time), format!("{pending} is pending")));
        let writing = match history::floor(table) {
            Floor::Free => None,
            Floor::At(floor) => Some(floor),
            Floor::Held(_) => timeline.commits().next(),
        };
        // A saved commit cannot start the timeline: the files of failed writes just after it would count as committed.
        let savepoint = history::savepoints(table).first().map(|time| (before(time), format!("savepoint {time}")));
        let last_write = table.commits().rfind(|(_, commit)| !commit.is_table_service());
        // New completion times and a stream's next bound both go by the latest that is on the active timeline.
        let last_completed = |with_services: bool| {
            let commits = table.commits().filter(|(_, commit)| with_services || !commit.is_table_service());
            let last = commits.map(|(instant, _)| instant).max_by_key(|instant| &instant.completion);
            last.filter(|_| table.config().layout() == Layout::V2)
                .map(|last| (&last.time, format!("{last} completed last")))
        };
        let holds = [
            pending,
            writing.map(|floor| (&floor.time, "a write is pending".to_owned())),
            savepoint,
            self.compaction.oldest_needed(table).map(|needed| (&needed.time, "the next compaction counts them".into())),
            last_write.map(|(write, _)| (&write.time, format!("{write} has the table's schema"))),
            last_completed(true),
            last_completed(false),
        ];
        holds.into_iter().flatten().min_by_key(|(time, _)| *time)
    }
}

pub(super) fn inline(table: &Table, options: &Options) -> Result<Effect<String>> {
    let settings = Settings::new(options)?;
    if !settings.is_automatic {
        return Ok(Err(is_off(&option::ARCHIVE_AUTOMATIC)));
    }
    Ok(archive(table, options, &settings)?.map(|commits| format!("moved {}", count(commits, "commit"))))
}

/// Archives if the timeline is long enough, and returns the number of commits that went.
pub fn run(table: &Table, options: &Options) -> Result<Effect<usize>> {
    let settings = Settings::new(options)?;
    archive(&super::without_dead_writes(table, options)?, options, &settings)
}

fn archive(table: &Table, options: &Options, settings: &Settings) -> Result<Effect<usize>> {
    let goal = match settings.goal(table) {
        Ok(goal) => &goal.time,
        Err(reason) => return Ok(Err(reason)),
    };
    let (mut end, mut reason) = settings.hold(table).filter(|(time, _)| *time < goal).unwrap_or((goal, String::new()));
    if let Some(replace) = first_uncleaned_replace(table, end)? {
        (end, reason) = (&replace.time, format!("the files that {replace} replaced have not been cleaned"));
    }
    let due = table.commits().take_while(|(instant, _)| instant.time < *end).count();
    if due == 0 {
        return Ok(Err(reason));
    }
    let mut archived = 0;
    for _ in 0..due.div_ceil(BATCH) {
        archived += archive_batch(table, options, settings, end)?;
    }
    Ok(if archived == 0 {
        Err("another process has archived them, or still may need them".into())
    } else {
        Ok(archived)
    })
}

/// Without its replace commit, a replaced file group would be part of the table again.
fn first_uncleaned_replace<'a>(table: &'a Table, end: &InstantTime) -> Result<Option<&'a Instant>> {
    for (instant, commit) in table.commits().take_while(|(instant, _)| instant.time < *end) {
        let replaced: BTreeSet<_> = commit.replaced().collect();
        let partitions: BTreeSet<_> = replaced.iter().map(|(partition, _)| *partition).collect();
        for partition in partitions {
            let listings = partitions::list(table.env(), table.base(), [partition])?;
            let mut files =
                listings.iter().flat_map(|(_, entries)| entries).filter_map(|file| DataFileName::parse(&file.name));
            if files.any(|file| replaced.contains(&(partition, file.file_id()))) {
                return Ok(Some(instant));
            }
        }
    }
    Ok(None)
}

/// Archives commits before `end`, and the cleans and rollbacks among them.
fn archive_batch(seen: &Table, options: &Options, settings: &Settings, end: &InstantTime) -> Result<usize> {
    let mut locked = TableLock::acquire(seen, options)?;
    let table = locked.table().clone();
    history::ensure_continues(seen, &table)?;
    let end = settings.hold(&table).map_or(end, |(held, _)| held.min(end));
    let mut commits: Vec<_> = table.commits().map(|(instant, _)| instant).collect();
    let Some(&start) = commits.iter().take_while(|commit| commit.time <= *end).take(BATCH + 1).last() else {
        return Ok(0);
    };
    commits.retain(|commit| commit.time < start.time);
    let Some(first) = commits.first() else { return Ok(0) };
    if !locked.prepare_archive(&start.time)? {
        return Ok(0);
    }
    let is_upkeep =
        |instant: &&Instant| matches!(instant.action, Action::Clean | Action::Rollback) && instant.is_completed();
    let earlier = table.timeline().instants().iter().take_while(|instant| instant.time < start.time);
    let upkeep: Vec<_> = earlier.filter(is_upkeep).collect();
    let mut all = [commits.as_slice(), &upkeep].concat();
    all.sort_by_key(|instant| &instant.time);

    let mut intent = Intent::default();
    // If Hudi has archived since this process died, the files below would overwrite its own.
    intent.requires(table.instant_path(first));
    store::stage(&table, &all, settings.merge_files, &mut intent)?;
    // No reader may see a commit as pending again, nor find it without the cleans that have taken its files.
    for instants in [&commits, &upkeep] {
        let mut files: Vec<_> = instants.iter().flat_map(|instant| table.timeline().files_of(instant)).collect();
        files.sort_by_key(|(file, _)| file.is_completed());
        for (file, _) in files {
            intent.delete(table.instant_path(file));
        }
    }
    locked.publish(&intent)?;
    Ok(commits.len())
}
