//! The procedures that only report.

use std::collections::BTreeSet;

use parka_format::commit::{NO_COMMIT, WriteStat, operation};
use parka_format::instant::{Action, Instant, State};
use parka_format::plans::{CompactionPlan, RequestedReplace};
use serde_json::{Value, json};

use super::{Call, Rows};
use crate::options::matches;
use crate::services::check::{self, Status};
use crate::services::{compaction, savepoint};
use crate::table::{DataFile, FileSlice, Table};
use crate::{Error, Result};

impl Call<'_> {
    fn limit(&self, default: usize) -> usize {
        self.arguments.count("limit").unwrap_or(default)
    }
}

pub(super) fn commits(call: &Call) -> Result<Rows> {
    let table = call.table()?;
    let rows = table.commits().rev().take(call.limit(10)).map(|(instant, commit)| {
        let sum = |measure: fn(&WriteStat) -> u64| json!(commit.stats().map(measure).sum::<u64>());
        vec![
            json!(instant.time),
            json!(instant.completion),
            json!(instant.action.as_str()),
            sum(|stat| stat.total_write_bytes),
            sum(|stat| (stat.prev_commit == NO_COMMIT).into()),
            sum(|stat| (stat.prev_commit != NO_COMMIT).into()),
            json!(commit.partition_to_write_stats.len()),
            sum(|stat| stat.num_writes),
            sum(|stat| stat.num_update_writes),
            sum(|stat| stat.total_write_errors),
        ]
    });
    Ok(rows.collect())
}

pub(super) fn latest_slices(call: &Call) -> Result<Rows> {
    let arguments = call.arguments;
    let lacking =
        [("include_in_flight", true), ("include_inflight", true), ("exclude_compaction", true), ("merge", false)];
    if let Some((name, value)) = lacking.iter().find(|(name, value)| arguments.flag(name) == Some(*value)) {
        return Err(Error::unsupported(format!("`{name} => {value}` is not supported")));
    } else if arguments.text("filter").is_some() {
        return Err(Error::unsupported("`filter` is not supported; filter the result instead"));
    }
    let table = call.table()?;
    let snapshot = match (call.instant("max_instant")?, arguments.flag("include_max")) {
        (None, _) => table.snapshot(),
        (Some(time), Some(true)) => table.snapshot_as_of(&time)?,
        (Some(time), _) => table.snapshot_where(|commit| commit.time < time),
    };
    let pattern = arguments.text("partition_path").or(arguments.text("path_regex"));
    let slices = match pattern.map(|pattern| pattern.trim_matches('/')) {
        None | Some("ALL_PARTITIONS") => snapshot.all_slices(call.env)?,
        Some(pattern) => {
            let partitions = snapshot.partitions(call.env)?;
            snapshot.slices_of(call.env, partitions.iter().filter(|partition| matches(pattern, partition)))?
        }
    };
    let mut scheduled = BTreeSet::new();
    for plan in compaction::pending(&table) {
        let plan: CompactionPlan = table.read_record(plan, State::Requested)?;
        scheduled.extend(plan.operations.into_iter().flat_map(|operation| operation.logs));
    }
    Ok(slices.iter().take(call.limit(10)).map(|slice| slice_row(&table, slice, &scheduled)).collect())
}

/// `scheduled` has the names of the logs that pending compactions take.
fn slice_row(table: &Table, slice: &FileSlice, scheduled: &BTreeSet<String>) -> Vec<Value> {
    let path = |file: &DataFile| slice.path(table.base(), file);
    let base_size = slice.base.as_ref().map_or(0, |base| base.size);
    let (taken, free): (Vec<_>, Vec<_>) = slice.logs.iter().partition(|log| scheduled.contains(&log.name));
    let size = |logs: &[&DataFile]| logs.iter().map(|log| log.size).sum::<u64>();
    let ratio = |logs: &[&DataFile]| json!(if base_size == 0 { -1.0 } else { size(logs) as f64 / base_size as f64 });
    let list =
        |logs: &[&DataFile]| json!(format!("[{}]", logs.iter().map(|log| path(log)).collect::<Vec<_>>().join(",")));
    vec![
        json!(slice.partition),
        json!(slice.file_id),
        json!(slice.base_instant),
        json!(slice.base.as_ref().map(path).unwrap_or_default()),
        json!(base_size),
        json!(slice.logs.len()),
        json!(slice.size() - base_size),
        json!(size(&taken)),
        json!(size(&free)),
        ratio(&taken),
        ratio(&free),
        list(&taken),
        list(&free),
    ]
}

/// The instants, newest first, that are pending plans of one kind or commits that `operation` made.
fn planned<'a>(table: &'a Table, operation: &'a str) -> impl Iterator<Item = &'a Instant> {
    let is_pending = move |instant: &Instant| {
        table.is_pending_plan(instant) && (instant.action == Action::Compaction) == (operation == operation::COMPACT)
    };
    let writes =
        table.timeline().instants().iter().rev().filter(|instant| instant.action.is_write() && table.has_plan(instant));
    writes.filter(move |instant| {
        table.commit(&instant.time).map_or_else(|| is_pending(instant), |commit| commit.operation_type == operation)
    })
}

pub(super) fn compactions(call: &Call) -> Result<Rows> {
    let table = call.table()?;
    compaction_rows(&table, planned(&table, operation::COMPACT).take(call.limit(20)))
}

pub(super) fn compaction_rows<'a>(table: &Table, instants: impl Iterator<Item = &'a Instant>) -> Result<Rows> {
    let row = |instant: &Instant| {
        let plan: CompactionPlan = table.read_record(instant, State::Requested)?;
        Ok(vec![json!(instant.time), json!(plan.operations.len()), json!(instant.state.as_str())])
    };
    instants.map(row).collect()
}

pub(super) fn clusterings(call: &Call) -> Result<Rows> {
    let table = call.table()?;
    clustering_rows(call, &table, planned(&table, operation::CLUSTER).take(call.limit(20)))
}

pub(super) fn clustering_rows<'a>(
    call: &Call,
    table: &Table,
    instants: impl Iterator<Item = &'a Instant>,
) -> Result<Rows> {
    let row = |instant: &Instant| {
        let plan = table.read_record::<RequestedReplace>(instant, State::Requested)?.clustering.unwrap_or_default();
        let partitions: BTreeSet<_> = plan.slices().map(|slice| slice.partition.as_str()).collect();
        let shown = call.arguments.flag("show_involved_partition") == Some(true);
        let partitions = if shown { Vec::from_iter(partitions).join(",") } else { "*".to_owned() };
        Ok(vec![json!(instant.time), json!(plan.groups.len()), json!(instant.state.as_str()), json!(partitions)])
    };
    instants.map(row).collect()
}

pub(super) fn savepoints(call: &Call) -> Result<Rows> {
    Ok(savepoint::list(&call.table()?).rev().map(|time| vec![json!(time)]).collect())
}

pub(super) fn findings(call: &Call) -> Result<Rows> {
    let row = |finding: check::Finding| {
        let status = match finding.status {
            Status::Ok => "ok",
            Status::Warning => "warning",
            Status::Error => "error",
        };
        vec![json!(finding.check), json!(status), json!(finding.subject), json!(finding.detail)]
    };
    Ok(check::check_table(call.env, call.cluster, call.path, &call.options)?.into_iter().map(row).collect())
}
