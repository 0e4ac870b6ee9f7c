//! Cleaning: deleting the file versions that no retained commit needs.

mod plan;

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::thread;

use parka_format::avro;
use parka_format::instant::{Action, Instant, InstantTime, State};
use parka_format::plans::{CLEAN_VERSION, CleanMetadata, CleanPlan, CleanedPartition};
use plan::{Planner, Reach};

use super::{Effect, at_least_one, count, history, is_off};
use crate::commit::{Intent, TableLock};
use crate::options::Options;
use crate::options::services::{self as option, CleanPolicy};
use crate::storage::join;
use crate::table::Table;
use crate::{Error, Result};

/// Up to this many files are deleted under the lock, which is quicker than taking it twice.
const FILES_UNDER_LOCK: usize = 64;
/// More are deleted by this many threads, since each takes a round trip to an object store.
const DELETERS: usize = 16;
const HOUR_MS: u64 = 3_600_000;

#[derive(Clone, Copy)]
pub(super) enum Retention {
    Commits(usize),
    Hours(u64),
    Versions(usize),
}

impl Retention {
    fn new(options: &Options) -> Result<Self> {
        let given = (
            options.given(&option::CLEAN_COMMITS)?,
            options.given(&option::CLEAN_HOURS)?,
            options.given(&option::CLEAN_VERSIONS)?,
        );
        let policy = match (options.given(&option::CLEAN_POLICY)?, given) {
            (Some(policy), _) => policy,
            (None, (None, Some(_), None)) => CleanPolicy::Hours,
            (None, (None, None, Some(_))) => CleanPolicy::FileVersions,
            (None, _) => CleanPolicy::Commits,
        };
        Ok(match policy {
            CleanPolicy::Commits => Self::Commits(options.get(&option::CLEAN_COMMITS)?.max(1)),
            CleanPolicy::Hours => Self::Hours(options.get(&option::CLEAN_HOURS)?),
            CleanPolicy::FileVersions => Self::Versions(at_least_one(options, &option::CLEAN_VERSIONS)?),
        })
    }

    fn policy(self) -> &'static str {
        match self {
            Self::Commits(_) => "KEEP_LATEST_COMMITS",
            Self::Hours(_) => "KEEP_LATEST_BY_HOURS",
            Self::Versions(_) => "KEEP_LATEST_FILE_VERSIONS",
        }
    }

    /// The oldest commit that has to stay readable, if the policy goes by commits and there are enough of them.
    pub fn earliest_commit(self, table: &Table) -> Option<&Instant> {
        let commits = || table.commits().map(|(instant, _)| instant);
        match self {
            Self::Commits(retained) => commits().nth(retained).and(commits().nth_back(retained - 1)),
            Self::Hours(hours) => {
                let since_ms = table.env().host.now_ms().saturating_sub_unsigned(hours.saturating_mul(HOUR_MS));
                let since = InstantTime::from_millis(since_ms, &table.zone());
                commits().find(|commit| commit.time >= since).or_else(|| commits().next_back())
            }
            Self::Versions(_) => None,
        }
    }
}

pub(super) struct Settings {
    pub retention: Retention,
    /// The number of commits from one clean to the next.
    pub interval: usize,
    is_automatic: bool,
    is_incremental: bool,
}

impl Settings {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            retention: Retention::new(options)?,
            interval: options.get(&option::CLEAN_INTERVAL)?,
            is_automatic: options.get(&option::CLEAN_AUTOMATIC)?,
            is_incremental: options.get(&option::CLEAN_INCREMENTAL)?,
        })
    }

    /// Why the next clean is not due, if it is not.
    fn waiting(&self, table: &Table) -> Option<String> {
        let commits = history::commits_after(table, table.timeline().of(Action::Clean).next_back()).count();
        // With no interval, a policy that has just been tightened takes effect at once.
        (self.interval > 1 && commits < self.interval).then(|| format!("{commits} of {} commits", self.interval))
    }
}

pub(super) fn inline(table: &Table, options: &Options) -> Result<Effect<String>> {
    let settings = Settings::new(options)?;
    if !settings.is_automatic {
        return Ok(Err(is_off(&option::CLEAN_AUTOMATIC)));
    }
    let reach = if settings.is_incremental { Reach::Changed } else { Reach::All };
    let done = clean(table, options, &settings, reach)?;
    Ok(done.map(|done| format!("deleted {}", count(done.files_deleted as usize, "file"))))
}

/// Finishes the cleans that are pending, then cleans every partition. Returns the result of the last.
pub fn run(table: &Table, options: &Options) -> Result<Effect<CleanMetadata>> {
    let settings = Settings::new(options)?;
    clean(&super::without_dead_writes(table, options)?, options, &settings, Reach::All)
}

fn clean(table: &Table, options: &Options, settings: &Settings, reach: Reach) -> Result<Effect<CleanMetadata>> {
    let finished = finish_pending(table, options)?;
    let table = &if finished.is_some() { table.reopen()? } else { table.clone() };
    let plan = match settings.waiting(table).map_or_else(|| Planner::new(table, settings), Err) {
        Ok(planner) => planner.plan(reach)?.ok_or_else(|| "no file has expired".to_owned()),
        Err(reason) => Err(reason),
    };
    match plan {
        Ok(plan) => carry_out(table, options, &plan).map(Ok),
        Err(reason) => Ok(finished.ok_or(reason)),
    }
}

/// Finishes the cleans that other processes have begun. Should one of them be alive, it finds its work done.
pub fn finish_pending(table: &Table, options: &Options) -> Result<Option<CleanMetadata>> {
    let mut last = None;
    for clean in table.timeline().of(Action::Clean).filter(|clean| !clean.is_completed()) {
        if table.has_plan(clean) {
            last = Some(finish(table, options, clean, &table.read_record(clean, State::Requested)?)?);
            continue;
        }
        // Hudi died while it wrote the plan.
        let mut locked = TableLock::acquire(table, options)?;
        if !locked.table().has_plan(clean) {
            let mut intent = Intent::default();
            locked.stage_removal(&mut intent, clean);
            locked.publish(&intent)?;
        }
    }
    Ok(last)
}

/// `seen` is the table that `plan` was made from.
fn carry_out(seen: &Table, options: &Options, plan: &CleanPlan) -> Result<CleanMetadata> {
    let mut locked = TableLock::acquire(seen, options)?;
    let now = locked.table();
    history::ensure_continues(seen, now)?;
    let last_clean = |table: &Table| table.timeline().of(Action::Clean).next_back().map(|clean| clean.time.clone());
    if last_clean(now) > last_clean(seen) {
        return Err(Error::conflict("another process has just cleaned the table"));
    } else if !history::savepoints(now).is_subset(&history::savepoints(seen)) {
        return Err(Error::conflict("a savepoint has just been made"));
    }

    let clean = Instant::new(locked.next_time()?, Action::Clean, State::Requested);
    let mut intent = Intent::default();
    let content = bytes::Bytes::from(avro::write(plan)?);
    for state in [State::Requested, State::Inflight] {
        locked.stage(&mut intent, &Instant { state, ..clean.clone() }, content.clone())?;
    }
    let paths = paths(plan);
    if paths.len() > FILES_UNDER_LOCK {
        locked.publish(&intent)?;
        drop(locked);
        return finish(seen, options, &clean, plan);
    }
    for path in paths {
        intent.delete(path);
    }
    let result = result(&clean, plan, 0);
    locked.stage(&mut intent, &Instant { state: State::Completed, ..clean }, avro::write(&result)?)?;
    locked.publish(&intent)?;
    Ok(result)
}

fn finish(table: &Table, options: &Options, clean: &Instant, plan: &CleanPlan) -> Result<CleanMetadata> {
    let env = table.env();
    let started_ms = env.host.now_ms();
    for round in paths(plan).chunks(DELETERS * FILES_UNDER_LOCK) {
        env.check_cancelled()?;
        delete_all(table, round)?;
    }
    let result = result(clean, plan, env.host.now_ms() - started_ms);

    let mut locked = TableLock::acquire(table, options)?;
    let state = locked.table().timeline().get(&clean.time, Action::Clean).map(|clean| clean.state);
    let mut intent = Intent::default();
    if state == Some(State::Requested) {
        locked.stage(&mut intent, &Instant { state: State::Inflight, ..clean.clone() }, avro::write(plan)?)?;
    }
    if state.is_some_and(|state| state != State::Completed) {
        locked.stage(&mut intent, &Instant { state: State::Completed, ..clean.clone() }, avro::write(&result)?)?;
        locked.publish(&intent)?;
    }
    Ok(result)
}

fn delete_all(table: &Table, paths: &[String]) -> Result<()> {
    let delete = |paths: &[String]| paths.iter().try_for_each(|path| table.env().storage.delete(&table.path(path)));
    if paths.len() <= FILES_UNDER_LOCK {
        return delete(paths);
    }
    thread::scope(|scope| {
        let spawn =
            |share| thread::Builder::new().name("parka-clean".into()).spawn_scoped(scope, move || delete(share));
        let deleters = paths.chunks(paths.len().div_ceil(DELETERS)).map(spawn).collect::<Result<Vec<_>, _>>()?;
        deleters.into_iter().try_for_each(|deleter| deleter.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}

/// The files to delete, from the table's root.
///
/// A partition's directory stays even if it ends up empty: a writer may enter it at any moment.
fn paths(plan: &CleanPlan) -> Vec<String> {
    let names = plan.names().into_iter();
    names.flat_map(|(partition, names)| names.into_iter().map(move |name| join(partition, name))).collect()
}

fn result(clean: &Instant, plan: &CleanPlan, duration_ms: i64) -> CleanMetadata {
    let describe = |(partition, names): (&str, Vec<&str>)| {
        let names: Vec<_> = names.into_iter().map(str::to_owned).collect();
        let cleaned = CleanedPartition {
            partition: partition.to_owned(),
            policy: plan.policy.clone(),
            planned: names.clone(),
            deleted: names,
            ..CleanedPartition::default()
        };
        (partition.to_owned(), cleaned)
    };
    let partitions: BTreeMap<_, _> = plan.names().into_iter().map(describe).collect();
    CleanMetadata {
        time: clean.time.to_string(),
        duration_ms,
        files_deleted: partitions.values().map(|partition| partition.deleted.len() as i32).sum(),
        earliest_retained: plan.earliest_retained.as_ref().map(|earliest| earliest.time.clone()).unwrap_or_default(),
        last_completed_commit: plan.last_completed_commit.clone(),
        partitions,
        version: CLEAN_VERSION,
        bootstrap_partitions: BTreeMap::new(),
        extra: plan.extra.clone(),
    }
}
