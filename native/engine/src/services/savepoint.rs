//! Savepoints: commits that cleaning and archiving leave readable, and to which the table can be restored.

use std::collections::{BTreeMap, BTreeSet};

use parka_format::avro;
use parka_format::instant::{Action, Instant, InstantTime, State};
use parka_format::plans::{CleanPlan, SavepointMetadata, SavepointPartition};

use super::history;
use crate::commit::{Intent, TableLock};
use crate::options::Options;
use crate::table::Table;
use crate::{Error, Result};

/// The times of the completed savepoints, oldest first.
pub fn list(table: &Table) -> impl DoubleEndedIterator<Item = &InstantTime> {
    table.timeline().of(Action::Savepoint).filter(|savepoint| savepoint.is_completed()).map(|savepoint| &savepoint.time)
}

/// Saves the commit at `time`, unless it is saved already.
pub fn create(table: &Table, options: &Options, time: &InstantTime, user: &str, comments: &str) -> Result<()> {
    history::commit_at(table, time)?;
    if list(table).any(|saved| saved == time) {
        return Ok(());
    }
    let mut partitions = BTreeMap::<String, SavepointPartition>::new();
    for slice in table.snapshot_as_of(time)?.all_slices(table.env())? {
        let saved = partitions.entry(slice.partition.clone()).or_default();
        saved.files.extend(slice.files().map(|file| file.name.clone()));
        saved.partition = slice.partition;
    }
    let created_ms = table.env().host.now_ms();
    let metadata =
        SavepointMetadata { user: user.into(), created_ms, comments: comments.into(), partitions, version: 1 };

    let mut locked = TableLock::acquire(table, options)?;
    let now = locked.table();
    history::ensure_continues(table, now)?;
    history::commit_at(now, time)?;
    if list(now).any(|saved| saved == time) {
        return Ok(());
    }
    let saved = file_names(&metadata);
    let is_unseen =
        |clean: &&Instant| table.timeline().get(&clean.time, Action::Clean).is_none() && now.has_plan(clean);
    for clean in now.timeline().of(Action::Clean).filter(is_unseen) {
        let plan: CleanPlan = now.read_record(clean, State::Requested)?;
        if plan.names().values().flatten().any(|name| saved.contains(name)) {
            return Err(Error::invalid(format!("{clean} has just taken files that commit {time} needs")));
        }
    }
    let mut intent = Intent::default();
    locked.stage(&mut intent, &Instant::new(time.clone(), Action::Savepoint, State::Inflight), "")?;
    locked.stage(
        &mut intent,
        &Instant::new(time.clone(), Action::Savepoint, State::Completed),
        avro::write(&metadata)?,
    )?;
    locked.publish(&intent)
}

/// Deletes all of the savepoints at `times`, or none. The next clean takes the files that only they kept.
pub fn delete(table: &Table, options: &Options, times: &[InstantTime]) -> Result<()> {
    let mut locked = TableLock::acquire(table, options)?;
    history::ensure_no_restore(locked.table())?;
    let mut intent = Intent::default();
    for time in times {
        let savepoint = locked.table().timeline().get(time, Action::Savepoint).ok_or_else(|| missing(time))?;
        locked.stage_removal(&mut intent, savepoint);
    }
    locked.publish(&intent)
}

pub(super) fn file_names(metadata: &SavepointMetadata) -> BTreeSet<&str> {
    metadata.partitions.values().flat_map(|partition| &partition.files).map(String::as_str).collect()
}

pub(super) fn missing(time: &InstantTime) -> Error {
    Error::invalid(format!("there is no savepoint {time}; `show_savepoints` lists those there are"))
}
