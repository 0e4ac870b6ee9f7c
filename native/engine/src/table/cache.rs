//! Completed commits never change, so a process reads each once.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, PoisonError};

use parka_format::commit::CommitMetadata;
use parka_format::instant::{Instant, InstantTime, State};
use serde::{Deserialize, Serialize};

use super::Table;
use crate::Result;
use crate::error::Context;
use crate::storage::Entry;

const TABLES_KEPT: usize = 16;

#[derive(Debug)]
pub(super) struct StoredCommit {
    pub file: Entry,
    pub metadata: CommitMetadata,
    pub changes: Arc<Changes>,
}

/// The part of a commit that a snapshot needs.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Changes {
    pub time: InstantTime,
    pub completion: Option<InstantTime>,
    pub partitions: BTreeMap<String, PartitionChanges>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct PartitionChanges {
    /// Each file's name, and the first byte and the end of what the commit wrote into it.
    pub written: Vec<(String, u64, u64)>,
    pub replaced: Vec<String>,
}

impl StoredCommit {
    pub fn read(table: &Table, instant: &Instant, file: &Entry) -> Result<Self> {
        let bytes = table.read_instant(instant, State::Completed)?;
        let metadata = CommitMetadata::parse(&bytes, table.config().layout());
        let metadata = metadata.context(|| table.path(&table.instant_path(instant)))?;

        let mut partitions = BTreeMap::<String, PartitionChanges>::new();
        for (partition, stats) in &metadata.partition_to_write_stats {
            let written = stats.iter().filter(|stat| !stat.path.is_empty()).map(|stat| {
                let start = stat.log_offset.and_then(|offset| u64::try_from(offset).ok()).unwrap_or(0);
                let length = stat.total_write_bytes.min(stat.file_size_in_bytes);
                (stat.file_name().to_owned(), start, start.saturating_add(length))
            });
            partitions.entry(partition.clone()).or_default().written.extend(written);
        }
        for (partition, ids) in &metadata.partition_to_replace_file_ids {
            partitions.entry(partition.clone()).or_default().replaced.clone_from(ids);
        }
        let changes = Changes { time: instant.time.clone(), completion: instant.completion.clone(), partitions };
        Ok(Self { file: file.clone(), metadata, changes: Arc::new(changes) })
    }
}

type Commits = Arc<Vec<(Instant, Arc<StoredCommit>)>>;

/// The active commits of the tables that were opened last. One is reused only if its file's size and time still match.
#[derive(Debug, Default)]
pub struct CommitCache {
    tables: Mutex<VecDeque<(String, Commits)>>,
}

impl CommitCache {
    pub const fn new() -> Self {
        Self { tables: Mutex::new(VecDeque::new()) }
    }

    pub(super) fn commits_of(&self, base: &str) -> Option<Commits> {
        let tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        tables.iter().find(|(known, _)| known == base).map(|(_, commits)| commits.clone())
    }

    pub(super) fn store(&self, table: &Table) {
        let mut tables = self.tables.lock().unwrap_or_else(PoisonError::into_inner);
        tables.retain(|(base, _)| *base != table.base);
        tables.push_front((table.base.clone(), table.commits.clone()));
        tables.truncate(TABLES_KEPT);
    }
}
