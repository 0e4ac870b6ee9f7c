//! Data files that no commit names: those of failed writes, and of task attempts that lost.

use std::collections::BTreeSet;

use parka_format::commit::CommitMetadata;
use parka_format::config::Layout;
use parka_format::instant::InstantTime;
use parka_format::names::DataFileName;

use super::markers;
use crate::Result;
use crate::storage::join;
use crate::table::{Table, partitions};

/// A data file that exists.
pub(super) struct Found {
    pub partition: String,
    pub name: String,
    pub parsed: DataFileName,
    pub size: u64,
}

impl Found {
    /// From the table's root.
    pub fn path(&self) -> String {
        join(&self.partition, &self.name)
    }

    /// The write that made it. The name of a log that Hudi made in layout 1 does not tell.
    pub fn writer(&self, layout: Layout) -> Option<InstantTime> {
        match &self.parsed {
            DataFileName::Log(log) if layout == Layout::V1 && !log.is_cdc => log.writer(),
            other => Some(other.instant().clone()),
        }
    }
}

pub(super) fn data_files(listings: Vec<partitions::Listing>) -> impl Iterator<Item = Found> {
    listings.into_iter().flat_map(|(partition, entries)| {
        entries.into_iter().filter_map(move |entry| {
            let parsed = DataFileName::parse(&entry.name)?;
            Some(Found { partition: partition.clone(), name: entry.name, parsed, size: entry.size })
        })
    })
}

/// The files in `partitions` that one of `writers` made, and that neither a commit of the table nor `own` names.
pub(super) fn find(
    table: &Table,
    partitions: BTreeSet<&str>,
    writers: &BTreeSet<InstantTime>,
    own: Option<&CommitMetadata>,
) -> Result<Vec<Found>> {
    let commits = || table.commits().map(|(_, commit)| commit).chain(own);
    let stats = partitions
        .iter()
        .flat_map(|partition| commits().filter_map(|commit| commit.partition_to_write_stats.get(*partition)));
    let named: BTreeSet<_> = stats.flatten().flat_map(|stat| stat.file_names()).collect();
    let is_left_over = |file: &Found| {
        !named.contains(file.name.as_str())
            && file.writer(table.config().layout()).is_some_and(|time| writers.contains(&time))
    };
    Ok(data_files(partitions::list(table.env(), table.base(), &partitions)?).filter(is_left_over).collect())
}

/// The leftovers of the write at `time`, wherever its markers lead.
pub(super) fn find_marked(table: &Table, time: &InstantTime) -> Result<Vec<Found>> {
    find(table, markers::partitions(&markers::list(table, time)?), &[time.clone()].into(), None)
}

pub(super) fn delete(table: &Table, files: &[Found]) -> Result<()> {
    files.iter().try_for_each(|file| table.env().storage.delete(&table.path(&file.path())))
}
