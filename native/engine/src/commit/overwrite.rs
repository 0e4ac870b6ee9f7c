//! `mode("overwrite")`: one replace commit over all file groups, which carries the new table's properties.
//!
//! The old table is whole until that commit. Afterwards its files and its history are deleted.

use std::collections::BTreeSet;

use parka_format::commit::{CommitMetadata, operation};
use parka_format::config::{self, TableConfig};
use parka_format::instant::InstantTime;
use parka_format::names::PARTITION_METADATA;

use super::files::partition_metadata;
use super::{Intent, TableLock, leftovers};
use crate::Result;
use crate::storage::join;
use crate::table::control::Sign;
use crate::table::partitions::{self, Listing, is_partition_metadata};
use crate::table::{FileGroup, GENERATION, Table};

/// What an overwrite keeps: the version, and where and how instants are stored. Its own commit lives among the old ones.
const KEPT: [&str; 7] = [
    config::VERSION,
    config::INITIAL_VERSION,
    config::TIMELINE_LAYOUT,
    config::TIMELINE_PATH,
    config::TIMELINE_HISTORY_PATH,
    config::TIMELINE_ZONE,
    config::ARCHIVE_FOLDER,
];

const SCHEMA_HISTORY_DIR: &str = ".hoodie/.schema";

pub(super) fn config_after(old: &TableConfig, mut new: TableConfig, instant: &InstantTime) -> TableConfig {
    for key in KEPT {
        match old.get(key) {
            Some(value) => new.set(key, value),
            None => new.remove(key),
        }
    }
    new.set(GENERATION, instant);
    new
}

/// The partitions of the table that is being replaced.
pub(super) struct OldTable {
    listings: Vec<Listing>,
}

impl OldTable {
    /// Lists `old`, and makes `metadata` replace all its file groups.
    pub fn replace(old: &Table, metadata: &mut CommitMetadata) -> Result<Self> {
        let listings = partitions::walk(old.env(), old.base(), "")?;
        metadata.operation_type = operation::INSERT_OVERWRITE_TABLE.into();
        for group in old.snapshot().file_groups_in(old.env(), &listings)? {
            metadata.partition_to_replace_file_ids.entry(group.partition).or_default().push(group.file_id);
        }
        Ok(Self { listings })
    }

    /// Adds the metadata files of the new partitions to `intent`: those that hide an old partition from Hudi, or the rest.
    pub fn mark_new(&self, intent: &mut Intent, time: &InstantTime, metadata: &CommitMetadata, hiding: bool) {
        let marked: BTreeSet<_> = self.marked().map(|(partition, _)| partition).collect();
        for partition in metadata.partition_to_write_stats.keys().filter(|new| !marked.contains(new.as_str())) {
            let prefix = if partition.is_empty() { String::new() } else { format!("{partition}/") };
            if hiding == marked.range(prefix.as_str()..).next().is_some_and(|old| old.starts_with(&prefix)) {
                intent.put(join(partition, PARTITION_METADATA), partition_metadata(time, partition));
            }
        }
    }

    /// Adds to `intent` the end of the old table's partitions and plans.
    pub fn retire(&self, locked: &TableLock, intent: &mut Intent, metadata: &CommitMetadata) {
        for (partition, name) in self.marked().filter(|(old, _)| !metadata.partition_to_write_stats.contains_key(*old))
        {
            intent.delete(join(partition, name));
        }
        for plan in locked.table.pending_plans() {
            intent.put(Sign::Abandoned.of(&plan.instant.time), "");
        }
    }

    fn marked(&self) -> impl Iterator<Item = (&str, &str)> {
        self.listings.iter().flat_map(|(partition, entries)| {
            entries
                .iter()
                .filter(|entry| is_partition_metadata(entry))
                .map(|entry| (partition.as_str(), entry.name.as_str()))
        })
    }
}

/// An overwrite that stalled as it published may wake to unmark a partition that others have filled again, which hides
/// that from Hudi.
pub(super) fn restore_partition_metadata(table: &Table) -> Result<()> {
    if table.config().get(GENERATION).is_none() {
        return Ok(());
    }
    let mut unmarked = partitions::walk(table.env(), table.base(), "")?;
    unmarked.retain(|(_, entries)| !entries.iter().any(is_partition_metadata));
    let groups = table.snapshot().file_groups_in(table.env(), &unmarked)?;
    for slice in groups.into_iter().filter_map(FileGroup::into_latest) {
        let path = table.path(&join(&slice.partition, PARTITION_METADATA));
        table.env().storage.put(&path, &partition_metadata(&slice.base_instant, &slice.partition))?;
    }
    Ok(())
}

/// A put or a delete that reported failure may take effect later, when the table has been made anew with other
/// partitioning. Hudi finds no partition below a marked root, and no rows in an unmarked one.
pub(super) fn mend_root_metadata(table: &Table) -> Result<()> {
    let generation = table.config().get(GENERATION);
    let own = || table.commits().filter(|(instant, _)| Some(instant.time.as_str()) >= generation);
    let written = || own().flat_map(|(instant, commit)| commit.stats().map(move |stat| (instant, stat)));
    let in_root = written().find(|(_, stat)| stat.partition_path.is_empty());
    let (storage, path) = (&table.env().storage, table.path(PARTITION_METADATA));
    match (table.config().partition_fields().is_empty(), in_root) {
        (true, Some((instant, _))) if storage.stat(&path)?.is_none() => {
            storage.put(&path, &partition_metadata(&instant.time, ""))
        }
        (false, None) if written().next().is_some() && storage.stat(&path)?.is_some() => storage.delete(&path),
        _ => Ok(()),
    }
}

/// Deletes what is left of the table that the present one replaced. Its history goes last, so while some remains, this
/// is unfinished.
pub(super) fn purge(locked: &mut TableLock) -> Result<()> {
    let table = locked.table.clone();
    let Some(generation) = table.config().get(GENERATION).and_then(InstantTime::parse) else { return Ok(()) };
    let history: Vec<_> = table.timeline().instants().iter().filter(|instant| instant.time < generation).collect();
    let is_unfinished = history.iter().any(|instant| instant.action.is_write());
    let Some(overwrite) = table.commit(&generation).filter(|_| is_unfinished) else { return Ok(()) };
    let (env, base) = (table.env(), table.base());

    let old_partitions = overwrite.partition_to_replace_file_ids.keys();
    let replaced: BTreeSet<_> = overwrite.replaced().collect();
    let mut old_files: Vec<_> = leftovers::data_files(partitions::list(env, base, old_partitions.clone())?).collect();
    old_files.retain(|file| replaced.contains(&(file.partition.as_str(), file.parsed.file_id())));
    leftovers::delete(&table, &old_files)?;
    delete_empty_dirs(&table, old_partitions)?;

    // To Hudi, the files of a write that is pending before the first commit are committed.
    let is_awaited = history.iter().any(|instant| instant.action.is_write() && !instant.is_completed());
    if is_awaited || !locked.prepare_archive(&generation)? {
        return Ok(());
    }
    let mut intent = Intent::default();
    for dir in [table.config().archive_dir(), SCHEMA_HISTORY_DIR.to_owned()] {
        for entry in env.storage.list(&table.path(&dir))?.into_iter().filter(|entry| !entry.is_dir) {
            intent.delete(join(&dir, &entry.name));
        }
    }
    for (file, _) in history.iter().flat_map(|instant| table.timeline().files_of(instant)) {
        intent.delete(table.instant_path(file));
    }
    locked.publish(&intent)?;
    locked.refresh()
}

pub(super) fn delete_empty_dirs(table: &Table, partitions: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
    let mut dirs = BTreeSet::new();
    for partition in partitions {
        let partition = partition.as_ref();
        let ends = partition.match_indices('/').map(|(end, _)| end).chain([partition.len()]);
        dirs.extend(ends.filter(|end| *end > 0).map(|end| partition[..end].to_owned()));
    }
    dirs.iter().rev().try_for_each(|dir| table.env().storage.delete_dir_if_empty(&table.path(dir)))
}
