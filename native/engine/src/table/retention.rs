//! Whether a snapshot's files are still there. A file that was cleaned leaves no trace in a listing.

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
use parka_format::instant::{Action, InstantTime, State};
use parka_format::names::DataFileName;
use parka_format::plans::CleanPlan;

use super::{GENERATION, Snapshot, Table, Timeline};
use crate::storage::join;
use crate::{Env, Error, ErrorKind, Result};

/// The names of the files that cleans have deleted, by partition.
pub(super) type Cleaned = BTreeMap<String, Vec<String>>;

/// The files deleted by cleans that knew of commits which the snapshot lacks. Call it after listing the partitions.
pub(super) fn cleaned_since(env: &Env, snapshot: &Snapshot) -> Result<Cleaned> {
    let mut cleaned = Cleaned::new();
    let Some(horizon) = snapshot.horizon.as_ref().filter(|_| snapshot.visibility.latest().is_some()) else {
        return Ok(cleaned);
    };
    let entries = env.storage.list(&join(&snapshot.base, &snapshot.timeline_dir))?;
    let now = Timeline::new(entries, &TimeZone::UTC, |_| false);
    let is_undisturbed = now.start().is_some_and(|start| start <= horizon)
        && now.of(Action::Clean).all(|clean| clean.time <= *horizon)
        && now
            .of(Action::Replace)
            .all(|replace| !replace.is_completed() || snapshot.visibility.contains(&replace.time));
    if is_undisturbed {
        return Ok(cleaned);
    }

    let table = Table::require(env, &snapshot.base)?;
    if table.config().get(GENERATION).is_some_and(|generation| !snapshot.visibility.contains(generation)) {
        return Err(expired(&table, "the table has been overwritten since"));
    }
    // Of an unchanged group, cleaning takes nothing that the snapshot needs. Yet the files of one whose replace commit
    // has been archived would pass for lost ones.
    let changed = groups_changed_since(&table, snapshot);
    let may_be_needed = |partition: &str, name: &str| {
        let group = changed.as_ref().zip(DataFileName::parse(name));
        group.is_none_or(|(changed, name)| changed.contains(&(partition, name.file_id())))
    };
    for clean in table.timeline().of(Action::Clean).filter(|clean| clean.time > *horizon && table.has_plan(clean)) {
        if table.timeline().is_archived(horizon) {
            return Err(expired(&table, "it has been cleaned and archived since"));
        }
        let plan: CleanPlan = table.read_record(clean, State::Requested)?;
        for (partition, names) in plan.names() {
            let names = names.into_iter().filter(|name| may_be_needed(partition, name));
            cleaned.entry(partition.to_owned()).or_default().extend(names.map(str::to_owned));
        }
    }
    Ok(cleaned)
}

/// The file groups that commits outside the snapshot have touched, unless one of those may have been archived.
fn groups_changed_since<'a>(table: &'a Table, snapshot: &Snapshot) -> Option<BTreeSet<(&'a str, &'a str)>> {
    let is_gone = |time: &InstantTime| table.timeline().is_archived(time) && !table.control().is_abandoned(time);
    let unseen = table.commits().filter(|(instant, _)| !snapshot.visibility.contains(&instant.time));
    (!snapshot.visibility.excluded().any(is_gone)).then(|| unseen.flat_map(|(_, commit)| commit.touched()).collect())
}

pub(super) fn earliest_readable(table: &Table) -> Result<Option<InstantTime>> {
    let generation = table.config().get(GENERATION).and_then(InstantTime::parse);
    let mut earliest = table.timeline().commits().next().map(|commit| commit.time.clone()).max(generation);
    for clean in table.timeline().of(Action::Clean).filter(|clean| table.has_plan(clean)) {
        let plan: CleanPlan = table.read_record(clean, State::Requested)?;
        // A clean by file versions spares only what the last commit before it needs.
        let last_before = || table.timeline().commits().rfind(|commit| commit.time < clean.time);
        let retained = plan.earliest_retained.and_then(|instant| InstantTime::parse(&instant.time));
        earliest = earliest.max(retained.or_else(|| last_before().map(|commit| commit.time.clone())));
    }
    Ok(earliest)
}

/// The error for a snapshot that can no longer be read. It names the earliest one that can.
pub(super) fn expired(table: &Table, reason: &str) -> Error {
    let advice = match earliest_readable(table) {
        Ok(Some(earliest)) => format!("; the earliest instant that can be read is {earliest}"),
        _ => String::new(),
    };
    Error::new(ErrorKind::NotFound, format!("this version of {} can no longer be read: {reason}{advice}", table.base()))
}
