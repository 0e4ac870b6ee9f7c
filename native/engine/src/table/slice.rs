//! File groups and their slices.

use std::ops::Range;

use parka_format::instant::InstantTime;
use serde::{Deserialize, Serialize};

use crate::storage::join;

/// A base file or a log file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct DataFile {
    pub name: String,
    pub size: u64,
    /// The stretches of a log file that commits are known to have written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub committed: Vec<Range<u64>>,
}

impl DataFile {
    pub fn new(name: impl Into<String>, size: u64) -> Self {
        Self { name: name.into(), size, committed: Vec::new() }
    }

    /// Whether a corrupt stretch of a log that starts at `offset` is damage. If not, a crashed write left it.
    pub fn is_committed_at(&self, offset: u64) -> bool {
        self.committed.iter().any(|range| range.contains(&offset))
    }
}

/// The files that hold the rows of one file group in a snapshot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSlice {
    pub partition: String,
    pub file_id: String,
    /// The instant of the base file, or else of the first log.
    pub base_instant: InstantTime,
    pub base: Option<DataFile>,
    /// In the order of their merge, those behind a pending compaction included.
    pub logs: Vec<DataFile>,
    pub pending_compaction: Option<InstantTime>,
    pub pending_clustering: bool,
    /// See [`FileGroup::hides_new_logs`].
    pub hides_new_logs: bool,
}

impl FileSlice {
    /// The base file, then the logs.
    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        self.base.iter().chain(&self.logs)
    }

    pub fn size(&self) -> u64 {
        self.files().map(|file| file.size).sum()
    }

    /// The location of one of its files, in the table at `base`.
    pub fn path(&self, base: &str, file: &DataFile) -> String {
        join(&join(base, &self.partition), &file.name)
    }
}

/// All that storage holds of one file group, as table services need to see it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileGroup {
    pub partition: String,
    pub file_id: String,
    /// Newest first. A pending compaction opens a slice that has no base file yet, and perhaps no file at all.
    pub slices: Vec<StoredSlice>,
    /// The commit that replaced it.
    pub replaced_at: Option<InstantTime>,
    pub pending_compaction: Option<InstantTime>,
    pub pending_clustering: bool,
    /// Whether a write that has not committed has left a base file after the newest slice. In layout 2, Hudi gives
    /// later logs to that file's slice, and so does not read them.
    pub hides_new_logs: bool,
}

/// One version of a file group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredSlice {
    pub instant: InstantTime,
    pub base: Option<DataFile>,
    /// In the order of their merge.
    pub logs: Vec<DataFile>,
    /// Files that go when the slice goes, but hold none of its rows: captured changes, and what failed attempts left.
    pub others: Vec<DataFile>,
}

impl StoredSlice {
    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        self.base.iter().chain(&self.logs).chain(&self.others)
    }
}

impl FileGroup {
    /// The newest base file and all logs after it, unless the group is replaced or has no committed file.
    pub fn into_latest(self) -> Option<FileSlice> {
        let count = self.slices.iter().position(|slice| slice.base.is_some()).map_or(usize::MAX, |index| index + 1);
        let mut parts: Vec<_> = self.slices.into_iter().take(count).collect();
        parts.retain(|slice| slice.base.is_some() || !slice.logs.is_empty());
        let oldest = parts.last_mut().filter(|_| self.replaced_at.is_none())?;
        Some(FileSlice {
            partition: self.partition,
            file_id: self.file_id,
            base_instant: oldest.instant.clone(),
            base: oldest.base.take(),
            logs: parts.into_iter().rev().flat_map(|slice| slice.logs).collect(),
            pending_compaction: self.pending_compaction,
            pending_clustering: self.pending_clustering,
            hides_new_logs: self.hides_new_logs,
        })
    }
}
