//! Compaction: merging the logs of a merge-on-read table into new base files.

mod plan;
mod trigger;

use std::collections::BTreeSet;

use parka_format::avro;
use parka_format::commit::{CommitMetadata, operation};
use parka_format::config::TableType;
use parka_format::instant::{Action, Instant};
use plan::Strategy;
pub(super) use plan::metrics;
pub(super) use trigger::Schedule;

use super::{Effect, Mode, count, history, is_off};
use crate::cluster::Cluster;
use crate::commit::{Checks, TableLock, Transaction};
use crate::options::{Options, services as option};
use crate::table::{FileSlice, PendingPlan, Table, partitions};
use crate::{Error, Result, schema, write};

pub(super) struct Settings {
    mode: Mode,
    schedule: Schedule,
    strategy: Strategy,
}

impl Settings {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            mode: Mode::new(options, &option::COMPACT_INLINE, &option::COMPACT_SCHEDULE_INLINE, Mode::Run)?,
            schedule: Schedule::new(options)?,
            strategy: Strategy::new(options)?,
        })
    }
}

pub(super) fn inline(table: &Table, cluster: &dyn Cluster, options: &Options) -> Result<Option<Effect<String>>> {
    if table.config().table_type() != TableType::MergeOnRead {
        return Ok(None);
    }
    let settings = Settings::new(options)?;
    if settings.mode == Mode::Off {
        return Ok(Some(Err(is_off(&option::COMPACT_INLINE))));
    }
    let mut merged = None;
    for plan in pending(table).filter(|_| settings.mode == Mode::Run) {
        *merged.get_or_insert(0) += execute(table, cluster, options, plan)?;
    }
    let table = &if merged.is_some() { table.reopen()? } else { table.clone() };

    // Writes that only add base files stay due for ever, and must not list the table each time.
    let mut recent = history::commits_after(table, history::last_commit_by(table, operation::COMPACT));
    let has_logs = recent.any(|(_, commit)| commit.stats().any(history::is_log));
    let scheduled = if has_logs { plan(table, options, &settings)? } else { Err("no new log files".into()) };
    let describe = |slices| format!("merged {}", count(slices, "file slice"));
    Ok(Some(match scheduled {
        Ok((_, plan)) if settings.mode == Mode::Schedule => Ok(format!("scheduled as {}", plan.time)),
        Ok((locked, plan)) => Ok(describe(merged.unwrap_or(0) + carry_out(locked, cluster, options, &plan)?)),
        Err(reason) => merged.map(describe).ok_or(reason),
    }))
}

/// The compactions that are scheduled, oldest first.
pub fn pending(table: &Table) -> impl Iterator<Item = &Instant> {
    table.pending_plans().iter().filter(|plan| plan.is_compaction()).map(|plan| &plan.instant)
}

/// Schedules a compaction if the trigger says that one is due.
pub fn schedule(table: &Table, options: &Options) -> Result<Effect<Instant>> {
    if table.config().table_type() != TableType::MergeOnRead {
        return Err(Error::invalid("only a merge-on-read table can be compacted, and this one is copy-on-write"));
    }
    Ok(plan(table, options, &Settings::new(options)?)?.map(|(_, plan)| plan))
}

/// Runs a pending compaction, whoever scheduled it, and returns the number of file slices that it merged.
pub fn execute(table: &Table, cluster: &dyn Cluster, options: &Options, plan: &Instant) -> Result<usize> {
    carry_out(TableLock::acquire(table, options)?, cluster, options, plan)
}

/// Returns the lock with the plan, so that the caller can start the run before anyone else does.
fn plan(seen: &Table, options: &Options, settings: &Settings) -> Result<Effect<(TableLock, Instant)>> {
    if let Some(reason) = settings.schedule.waiting(seen) {
        return Ok(Err(reason));
    }
    let mut selection = settings.strategy.select(seen)?;
    if selection.slices.is_empty() {
        return Ok(Err("no file slice qualifies".into()));
    }
    let mut locked = TableLock::acquire(seen, options)?;
    let now = locked.table();
    history::ensure_continues(seen, now)?;
    let taken = history::taken_since(seen, now);
    if selection.slices.iter().any(|slice| taken.contains(&(&slice.partition, &slice.file_id))) {
        if let Some(reason) = settings.schedule.waiting(now) {
            return Ok(Err(reason));
        }
        // Leaving out the groups that changed would leave out the busiest for ever.
        selection.refresh(now, &taken)?;
    }
    if selection.slices.is_empty() {
        return Ok(Err("another process has just taken the file slices".into()));
    }
    let plan = locked.schedule(Action::Compaction, avro::write(&selection.to_plan(seen)?)?)?;
    Ok(Ok((locked, plan)))
}

fn carry_out(locked: TableLock, cluster: &dyn Cluster, options: &Options, plan: &Instant) -> Result<usize> {
    history::ensure_no_restore(locked.table())?;
    let transaction = Transaction::resume(locked, plan)?;
    let table = transaction.table().clone();
    let compact = || {
        let slices = inputs(&table, history::pending_plan(&table, plan)?)?;
        let stats = write::compact(table.env(), cluster, &table, &transaction.files(), options, slices)?;
        let mut metadata = CommitMetadata::new(operation::COMPACT, stats);
        schema::history::carry_forward(&table, &plan.time, None, &mut metadata)?;
        Ok(metadata)
    };
    match compact() {
        Ok(metadata) => {
            let merged = metadata.stats().count();
            transaction.commit(metadata, Checks::default()).map(|_| merged)
        }
        Err(error) => Err(transaction.fail(error)),
    }
}

/// All that the plan's file groups hold from before the plan.
///
/// The plan's own lists of files would lose the logs of a writer that did not see it in time.
fn inputs(table: &Table, plan: &PendingPlan) -> Result<Vec<FileSlice>> {
    let (env, snapshot, time) = (table.env(), table.snapshot(), &plan.instant.time);
    let listings = partitions::list(env, table.base(), plan.groups.keys())?;
    let groups = snapshot.file_groups_in(env, &listings)?;
    let later = groups.iter().flat_map(|group| &group.slices).filter(|slice| slice.instant >= *time);
    let later: BTreeSet<_> = later.flat_map(|slice| &slice.logs).map(|log| &log.name).collect();
    let mut slices = snapshot.slices_in(env, &listings)?;
    slices.retain(|slice| plan.takes(&slice.partition, &slice.file_id) && slice.base_instant < *time);
    slices.iter_mut().for_each(|slice| slice.logs.retain(|log| !later.contains(&log.name)));
    Ok(slices)
}
