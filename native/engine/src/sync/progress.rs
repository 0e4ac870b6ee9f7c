//! How far an entry has been synced, and what has happened to the partitions since.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet};

use parka_format::commit::NO_COMMIT;
use parka_format::instant::InstantTime;
use serde::Serialize;

use super::entry::Properties;
use super::extractor::Partitioning;
use crate::Result;
use crate::table::Table;

const LAST_COMMIT: &str = "last_commit_time_sync";
const LAST_COMPLETION: &str = "last_commit_completion_time_sync";
/// The commit up to which all commits are in the entry. It stays behind a pending write, which may yet add a partition.
const SYNCED_THROUGH: &str = "parka.synced.through";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct PartitionChanges {
    /// Partitions that the entry must have. It may have them already.
    pub live: Vec<Partition>,
    /// The values of partitions that it must not have.
    pub dropped: Vec<Vec<String>>,
    /// Whether `live` is all that it may have.
    pub is_complete: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Partition {
    pub values: Vec<String>,
    pub location: String,
}

pub(super) fn forget(properties: &mut Properties) {
    properties.retain(|key, _| ![LAST_COMMIT, LAST_COMPLETION, SYNCED_THROUGH].contains(&key.as_str()));
}

/// `None` unless the timeline tells all that has happened since: not once it was archived, rolled back or overwritten.
pub(super) fn synced_through(table: &Table, properties: &Properties) -> Option<InstantTime> {
    let active = |key| InstantTime::parse(properties.get(key)?).filter(|time| table.commit(time).is_some());
    active(LAST_COMMIT).and(active(SYNCED_THROUGH)).filter(|time| !table.timeline().is_archived(time))
}

/// The properties that record the table's present state, unless the entry has them.
pub(super) fn news(table: &Table, properties: &Properties) -> Properties {
    let commits = || table.commits().map(|(instant, _)| instant);
    let pending = table.timeline().pending().find(|one| one.action.is_write() && !table.is_pending_plan(one));
    let settled = commits().rfind(|commit| pending.is_none_or(|pending| commit.time < pending.time));
    let values = [
        (LAST_COMMIT, commits().next_back().map(|commit| &commit.time)),
        (LAST_COMPLETION, commits().filter_map(|commit| commit.completion.as_ref()).max()),
        (SYNCED_THROUGH, settled.map(|commit| &commit.time)),
    ];
    let present = values.into_iter().filter_map(|(key, time)| Some((key.to_owned(), time?.to_string())));
    present.filter(|(key, time)| properties.get(key) != Some(time)).collect()
}

/// Looks at the storage once for all entries of a table.
pub(super) struct Survey<'a> {
    table: &'a Table,
    partitioning: &'a Partitioning,
    done: BTreeMap<Option<InstantTime>, PartitionChanges>,
}

impl<'a> Survey<'a> {
    pub fn new(table: &'a Table, partitioning: &'a Partitioning) -> Self {
        Self { table, partitioning, done: BTreeMap::new() }
    }

    /// The changes after the commit `since`, or else all partitions.
    pub fn changes(&mut self, since: Option<InstantTime>) -> Result<PartitionChanges> {
        if self.partitioning.fields.is_empty() {
            return Ok(PartitionChanges::default());
        }
        Ok(match self.done.entry(since) {
            Slot::Occupied(slot) => slot.get().clone(),
            Slot::Vacant(slot) => {
                let changes = survey(self.table, self.partitioning, slot.key().as_ref())?;
                slot.insert(changes).clone()
            }
        })
    }
}

fn survey(table: &Table, partitioning: &Partitioning, since: Option<&InstantTime>) -> Result<PartitionChanges> {
    let (mut live, mut replaced) = (BTreeSet::new(), BTreeSet::new());
    let commits = table.commits().filter(|(instant, _)| since.is_some_and(|since| instant.time > *since));
    for (instant, commit) in commits.filter(|(_, commit)| !commit.is_table_service()) {
        // Only a new file group can start a partition. A log that starts one names its own commit as the previous.
        let is_new = |previous: &str| ["", NO_COMMIT, instant.time.as_str()].contains(&previous);
        live.extend(commit.stats().filter(|stat| is_new(&stat.prev_commit)).map(|stat| stat.partition_path.clone()));
        replaced.extend(commit.partition_to_replace_file_ids.keys().cloned());
    }
    live.retain(|path| !replaced.contains(path));
    let slices = match since {
        None => table.snapshot().all_slices(table.env())?,
        Some(_) if replaced.is_empty() => Vec::new(),
        Some(_) => table.snapshot().slices_of(table.env(), &replaced)?,
    };
    live.extend(slices.into_iter().map(|slice| slice.partition));

    let mut by_values = BTreeMap::new();
    for path in &live {
        by_values.insert(partitioning.values(path)?, table.path(path));
    }
    Ok(PartitionChanges {
        live: by_values.into_iter().map(|(values, location)| Partition { values, location }).collect(),
        // A path that gives no values was never in the catalog.
        dropped: replaced.difference(&live).filter_map(|path| partitioning.values(path).ok()).collect(),
        is_complete: since.is_none(),
    })
}
