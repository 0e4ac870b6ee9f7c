//! The procedures that change a table.

use std::time::Duration;

use parka_format::instant::{Instant, InstantTime};
use serde_json::json;

use super::{Call, Rows, show};
use crate::services::{self, Effect, archive, clustering, compaction, savepoint};
use crate::table::Table;
use crate::{Error, ErrorKind, Result, commit};

/// How often a plan is tried again, beside the tries that find another process running it.
const MOST_CONFLICTS: usize = 5;
const PAUSE: Duration = Duration::from_secs(2);

impl Call<'_> {
    /// Runs `service` on the table as it is, and again if another process gets in its way.
    fn retry<T>(&self, mut service: impl FnMut(&Table) -> Result<T>) -> Result<T> {
        commit::retry(self.env, self.path, &self.options, |_| {
            service(&services::finish_restore(&self.table()?, &self.options)?)
        })
    }

    /// Hudi's results have no column for why nothing was done.
    fn logging_idleness<T>(&self, effect: Effect<T>) -> Option<T> {
        effect.inspect_err(|reason| log::warn!("The call had nothing to do in {}: {reason}", self.path)).ok()
    }

    /// Runs the plan at `time`, or waits for the process that is running it.
    ///
    /// This can take hours, so it stays out of the queue in which `retry` makes writers wait.
    fn execute(&self, time: &InstantTime, run: impl Fn(&Table, &Instant) -> Result<()>) -> Result<()> {
        let mut conflicts = 0;
        loop {
            let table = services::finish_restore(&self.table()?, &self.options)?;
            let Some(plan) = table.timeline().write_at(time).filter(|plan| !plan.is_completed()) else { return Ok(()) };
            match run(&table, plan) {
                Err(error) if error.kind() == ErrorKind::Conflict && conflicts < MOST_CONFLICTS => {
                    conflicts += usize::from(!commit::has_heartbeat(&self.table()?, &self.options, time)?);
                }
                result => return result,
            }
            self.env.check_cancelled()?;
            self.env.host.sleep(PAUSE);
        }
    }
}

/// What `run_compaction` or `run_clustering` is to do.
struct Task {
    schedules: bool,
    executes: bool,
    /// The pending plans to run.
    plans: Vec<InstantTime>,
}

impl Task {
    fn new<'a>(call: &Call, pending: impl Iterator<Item = &'a Instant>) -> Result<Self> {
        let pending: Vec<_> = pending.map(|plan| plan.time.clone()).collect();
        let op = call.arguments.text("op");
        let (schedules, executes) = match op.map(str::to_lowercase).as_deref() {
            None | Some("run" | "scheduleandexecute") => (true, true),
            Some("schedule") => (true, false),
            Some("execute") => (false, true),
            Some(other) => {
                return Err(Error::invalid(format!("`op` is `{other}`, but must be `schedule`, `execute` or `run`")));
            }
        };
        let mut named = [call.instants("timestamp")?, call.instants("instants")?].concat();
        named.sort();
        named.dedup();
        if named.is_empty() {
            let limit = if executes { call.arguments.count("limit").unwrap_or(usize::MAX) } else { 0 };
            return Ok(Self { schedules, executes, plans: pending.into_iter().take(limit).collect() });
        } else if !executes {
            return Err(Error::invalid("a new plan cannot be given a time; leave out `timestamp` and `instants`"));
        }
        match named.iter().find(|time| !pending.contains(time)) {
            Some(time) => Err(Error::invalid(format!("no such plan is pending at {time}"))),
            None => Ok(Self { schedules: false, executes, plans: named }),
        }
    }
}

pub(super) fn compaction(call: &Call) -> Result<Rows> {
    call.arguments.required("op")?;
    let mut task = Task::new(call, compaction::pending(&call.table()?))?;
    if task.schedules {
        let plan = call.retry(|table| compaction::schedule(table, &call.options))?;
        task.plans.extend(call.logging_idleness(plan).map(|plan| plan.time));
    }
    for time in task.plans.iter().filter(|_| task.executes) {
        call.execute(time, |table, plan| compaction::execute(table, call.cluster, &call.options, plan).map(drop))?;
    }
    let table = call.table()?;
    show::compaction_rows(&table, task.plans.iter().rev().filter_map(|time| table.timeline().write_at(time)))
}

pub(super) fn clustering(call: &Call) -> Result<Rows> {
    if call.arguments.text("predicate").is_some() {
        return Err(Error::unsupported("`predicate` needs a table in the catalog; use `selected_partitions`"));
    }
    let mut task = Task::new(call, clustering::pending(&call.table()?))?;
    // What a predicate that matches no partition turns into.
    task.schedules &= call.arguments.literal("selected_partitions").is_none_or(|selected| !selected.is_empty());
    for time in &task.plans {
        call.execute(time, |table, plan| clustering::execute(table, call.cluster, &call.options, plan).map(drop))?;
    }
    // Another clustering straight after the pending ones would only rewrite what they wrote.
    if task.schedules && task.plans.is_empty() {
        let instant = call.retry(|table| match task.executes {
            true => Ok(clustering::run(table, call.cluster, &call.options)?.map(|run| run.instant)),
            false => clustering::schedule(table, &call.options),
        });
        task.plans.extend(call.logging_idleness(instant?).map(|instant| instant.time));
    }
    let table = call.table()?;
    show::clustering_rows(call, &table, task.plans.iter().rev().filter_map(|time| table.timeline().write_at(time)))
}

pub(super) fn clean(call: &Call) -> Result<Rows> {
    if let Some(other) =
        call.arguments.text("trigger_strategy").filter(|name| !name.eq_ignore_ascii_case("NUM_COMMITS"))
    {
        return Err(Error::invalid(format!("`trigger_strategy` is `{other}`, but must be `NUM_COMMITS`")));
    }
    let result = call.retry(|table| match call.arguments.flag("schedule_in_line") {
        Some(false) => services::clean::finish_pending(table, &call.options),
        _ => Ok(call.logging_idleness(services::clean::run(table, &call.options)?)),
    })?;
    Ok(Vec::from_iter(result.map(|done| {
        vec![
            json!(done.time),
            json!(done.duration_ms),
            json!(done.files_deleted),
            json!(done.earliest_retained),
            json!("{}"),
            json!(done.version),
        ]
    })))
}

/// Hudi's result is an exit code.
pub(super) fn archive(call: &Call) -> Result<Rows> {
    call.logging_idleness(call.retry(|table| archive::run(table, &call.options))?);
    Ok(vec![vec![json!(0)]])
}

pub(super) fn create_savepoint(call: &Call) -> Result<Rows> {
    let last = call.table()?.commits().next_back().map(|(commit, _)| commit.time.clone());
    let time = call.instant("commit_time")?.or(last).ok_or_else(|| Error::invalid("the table has no commit"))?;
    let [user, comments] = ["user", "comments"].map(|name| call.arguments.text(name).unwrap_or_default());
    succeeded(call.retry(|table| savepoint::create(table, &call.options, &time, user, comments)))
}

pub(super) fn delete_savepoint(call: &Call) -> Result<Rows> {
    let mut times = call.instants("instant_time")?;
    if times.is_empty() {
        times.push(last_savepoint(call)?);
    }
    succeeded(call.retry(|table| savepoint::delete(table, &call.options, &times)))
}

pub(super) fn restore(call: &Call) -> Result<Rows> {
    let time = call.instant("instant_time")?.map_or_else(|| last_savepoint(call), Ok)?;
    succeeded(call.retry(|table| services::restore(table, &call.options, &time)))
}

pub(super) fn rollback(call: &Call) -> Result<Rows> {
    let time = call.instant("instant_time")?.ok_or_else(|| Error::invalid("`instant_time` must be given"))?;
    succeeded(call.retry(|table| services::roll_back(table, &call.options, &time)))
}

fn last_savepoint(call: &Call) -> Result<InstantTime> {
    savepoint::list(&call.table()?).next_back().cloned().ok_or_else(|| Error::invalid("the table has no savepoint"))
}

/// Hudi answers `false` for some failures. Here every failure is an error.
fn succeeded(result: Result<()>) -> Result<Rows> {
    result.map(|()| vec![vec![json!(true)]])
}
