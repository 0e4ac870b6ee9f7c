//! Undoing commits on request: all after a savepoint, or the last one.

use std::collections::{BTreeMap, BTreeSet};

use parka_format::avro;
use parka_format::instant::{Action, Instant, InstantTime, State};
use parka_format::names::BaseFileName;
use parka_format::plans::{InstantInfo, RestoreMetadata, RestorePlan, SavepointMetadata};

use super::{history, savepoint};
use crate::commit::{Intent, TableLock};
use crate::options::Options;
use crate::storage::join;
use crate::table::Table;
use crate::{Error, Result};

/// Undoes every write after the savepoint at `time`, pending ones too. Readers see all of it at once.
pub fn restore(table: &Table, options: &Options, time: &InstantTime) -> Result<()> {
    let table = &finish_restore(table, options)?;
    ensure_restorable(table, time)?;
    ensure_whole(table, time)?;

    let mut locked = TableLock::acquire(table, options)?;
    history::ensure_continues(table, locked.table())?;
    locked.recover()?;
    ensure_restorable(locked.table(), time)?;
    let later =
        locked.table().timeline().instants().iter().rev().filter(|write| write.action.is_write() && write.time > *time);
    let targets = later.map(|write| InstantInfo { time: write.time.to_string(), action: write.action.to_string() });
    let plan = RestorePlan { targets: targets.collect(), version: 2, savepoint: Some(time.to_string()) };
    let restore = locked.schedule(Action::Restore, avro::write(&plan)?)?;
    locked.refresh()?;
    carry_out(&mut locked, &restore, plan)
}

/// Finishes a restore whose process has died, since no write can start before that. Returns the table as it then is.
pub fn finish_restore(table: &Table, options: &Options) -> Result<Table> {
    if history::pending_restore(table).is_none() {
        return Ok(table.clone());
    }
    // A live restore holds the lock to its end.
    let mut locked = TableLock::acquire(table, options)?;
    while let Some(restore) = history::pending_restore(locked.table()).cloned() {
        locked.recover()?;
        if locked.table().has_plan(&restore) {
            let plan = locked.table().read_record(&restore, State::Requested);
            plan.and_then(|plan| carry_out(&mut locked, &restore, plan)).map_err(|error| locked.explain(error))?;
        } else {
            let mut intent = Intent::default();
            locked.stage_removal(&mut intent, &restore);
            locked.publish(&intent)?;
        }
        locked.refresh()?;
    }
    Ok(locked.table().clone())
}

fn ensure_restorable(table: &Table, time: &InstantTime) -> Result<()> {
    match savepoint::list(table).rfind(|saved| *saved >= time) {
        _ if savepoint::list(table).all(|saved| saved != time) => Err(savepoint::missing(time)),
        Some(later) if later != time => Err(Error::invalid(format!(
            "savepoint {later} is later than {time} and would be lost; delete it first with `delete_savepoint`"
        ))),
        _ => history::commit_at(table, time).map(drop),
    }
}

/// Checks that undoing the active commits after `time` gives the table as it was, before anything is deleted.
fn ensure_whole(table: &Table, time: &InstantTime) -> Result<()> {
    let instant = Instant::new(time.clone(), Action::Savepoint, State::Completed);
    let metadata: SavepointMetadata = table.read_record(&instant, State::Completed)?;
    let saved = savepoint::file_names(&metadata);
    let slices = table.snapshot_where(|commit| commit.time <= *time).all_slices(table.env())?;
    // Hudi also lists the logs of writes that were pending, so only base files are sure to be needed.
    let based = slices.iter().filter(|slice| slice.base.is_some());
    let present: BTreeMap<_, _> =
        based.map(|slice| ((&slice.partition, &slice.file_id), &slice.base_instant)).collect();
    let replaced: BTreeSet<_> =
        table.commits().filter(|(commit, _)| commit.time <= *time).flat_map(|(_, commit)| commit.replaced()).collect();
    for (partition, files) in &metadata.partitions {
        let mut bases = files.files.iter().filter_map(|name| BaseFileName::parse(name));
        // An earlier write that completed after the savepoint was made may have superseded or replaced one.
        let is_lost = |base: &BaseFileName| {
            present.get(&(partition, &base.file_id)).is_none_or(|instant| **instant < base.instant)
                && !replaced.contains(&(partition, &base.file_id))
        };
        if let Some(lost) = bases.find(is_lost) {
            let path = table.path(&join(partition, &lost.to_string()));
            return Err(Error::corrupt(format!("savepoint {time} needs {path}, which is missing")));
        }
    }
    if !table.timeline().is_archived(time) || !table.has_archive()? {
        return Ok(());
    }
    match slices.iter().flat_map(|slice| slice.files()).find(|file| !saved.contains(file.name.as_str())) {
        Some(file) => Err(Error::unsupported(format!(
            "commits after savepoint {time} have been archived and cannot be undone; one of them wrote {}",
            file.name
        ))),
        None => Ok(()),
    }
}

fn carry_out(locked: &mut TableLock, restore: &Instant, plan: RestorePlan) -> Result<()> {
    let host = locked.table().env().host.clone();
    let started_ms = host.now_ms();
    locked.advance(restore, State::Inflight, "")?;
    let mut rollbacks = BTreeMap::new();
    for time in plan.targets.iter().filter_map(|target| InstantTime::parse(&target.time)) {
        if let Some(write) = locked.table().timeline().write_at(&time).cloned() {
            rollbacks.insert(time.to_string(), vec![locked.roll_back(&write)?]);
        }
    }
    let result = RestoreMetadata {
        time: restore.time.to_string(),
        duration_ms: host.now_ms() - started_ms,
        target_times: plan.targets.iter().map(|target| target.time.clone()).collect(),
        rollbacks,
        version: 1,
        targets: plan.targets,
    };
    locked.advance(restore, State::Completed, avro::write(&result)?).map(drop)
}

/// Undoes the write at `time`: a pending one, a scheduled clustering, or the last commit.
pub fn roll_back(table: &Table, options: &Options, time: &InstantTime) -> Result<()> {
    let mut locked = TableLock::acquire(&finish_restore(table, options)?, options)?;
    let table = locked.table().clone();
    history::ensure_no_restore(&table)?;
    let target = table.timeline().write_at(time).map_or_else(|| history::commit_at(&table, time), Ok)?;
    let refuse = |reason: String| Err(Error::invalid(format!("{target} cannot be rolled back: {reason}")));

    // Writes after a compaction was planned have named their logs after it.
    if target.is_completed() || target.action == Action::Compaction {
        if let Some((later, _)) = history::commits_after(&table, Some(target)).next_back() {
            return refuse(format!("{later} came after it; roll that back first, or restore a savepoint"));
        } else if let Some(plan) = table.pending_plans().iter().rfind(|plan| plan.instant.time > *time) {
            return refuse(format!("the pending {} came after it; roll that back first", plan.instant));
        } else if target.action == Action::Compaction
            && let Some(write) = table.timeline().pending().rfind(|write| write.action.is_write() && write.time > *time)
        {
            return refuse(format!("{write} is being written behind it"));
        }
    }
    if let Some(commit) = table.commit(time) {
        if history::savepoints(&table).contains(time) {
            return refuse("it has a savepoint; delete that first with `delete_savepoint`".into());
        } else if table.commits().nth(1).is_none() && table.has_archive()? {
            return refuse("all commits before it have been archived".into());
        }
        let partitions: BTreeSet<_> = commit.touched().map(|(partition, _)| partition).collect();
        if let Err(error) = table.snapshot_where(|other| other.time != *time).slices_of(table.env(), partitions) {
            return Err(error.context(format!("{target} cannot be rolled back")));
        }
    }
    locked.roll_back(target).map(drop)
}
