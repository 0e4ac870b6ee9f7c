//! Which file slices a compaction takes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use parka_format::commit::operation;
use parka_format::instant::{InstantTime, State};
use parka_format::plans::{COMPACTION_VERSION, CompactionOperation, CompactionPlan};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::options::Options;
use crate::options::services::{self as option, CompactionStrategy};
use crate::services::history::{self, is_free};
use crate::table::{FileSlice, Table};

/// The key of [`Backlog`] in a plan's extra metadata.
const BACKLOG: &str = "parka.backlog";
const MIB: u64 = 1 << 20;

/// Where a compaction may have left logs, so that the next one need not list every partition.
#[derive(Serialize, Deserialize)]
struct Backlog {
    partitions: BTreeSet<String>,
    /// The plan knew of all commits before this time.
    since: InstantTime,
}

pub(in crate::services) struct Strategy {
    kind: CompactionStrategy,
    target_io_mib: u64,
    min_log_bytes: u64,
    min_log_files: usize,
    latest_partitions: usize,
}

/// The slices that have logs, divided into those to compact and the partitions of the others.
pub(super) struct Selection {
    pub slices: Vec<FileSlice>,
    left: BTreeSet<String>,
}

impl Strategy {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            kind: options.get(&option::COMPACT_STRATEGY)?,
            target_io_mib: options.get(&option::COMPACT_TARGET_IO)?,
            min_log_bytes: options.get(&option::COMPACT_MIN_LOG_BYTES)?,
            min_log_files: options.get(&option::COMPACT_MIN_LOG_FILES)?,
            latest_partitions: options.get(&option::COMPACT_PARTITIONS)?,
        })
    }

    pub(super) fn select(&self, table: &Table) -> Result<Selection> {
        let (env, snapshot) = (table.env(), table.snapshot());
        let is_by_partition = self.kind == CompactionStrategy::LatestPartitions;
        let mut slices = match partitions_with_logs(table)?.filter(|_| !is_by_partition) {
            Some(partitions) => snapshot.slices_of(env, partitions)?,
            None => snapshot.all_slices(env)?,
        };
        let partitions: BTreeSet<_> = slices.iter().map(|slice| slice.partition.clone()).collect();
        let latest: BTreeSet<_> = partitions.into_iter().rev().take(self.latest_partitions).collect();
        slices.retain(|slice| !slice.logs.is_empty());
        match self.kind {
            CompactionStrategy::LogCount => slices.sort_by_key(|slice| Reverse(slice.logs.len())),
            _ => slices.sort_by_key(|slice| Reverse(log_bytes(slice))),
        }

        let mut spent_mib = 0;
        let mut selection = Selection { slices, left: BTreeSet::new() };
        selection.retain(|slice| {
            let is_affordable = spent_mib == 0 || spent_mib < self.target_io_mib;
            let is_wanted = match self.kind {
                CompactionStrategy::LogSize => is_affordable && log_bytes(slice) >= self.min_log_bytes,
                CompactionStrategy::LogCount => is_affordable && slice.logs.len() >= self.min_log_files,
                CompactionStrategy::BoundedIo => is_affordable,
                CompactionStrategy::Unbounded => true,
                CompactionStrategy::LatestPartitions => latest.contains(&slice.partition),
            };
            let is_taken = is_wanted && is_free(slice);
            spent_mib += if is_taken { 2 * slice.size() / MIB } else { 0 };
            is_taken
        });
        Ok(selection)
    }
}

impl Selection {
    /// Replaces the slices of the groups in `changed` by those that they have `now`.
    pub fn refresh(&mut self, now: &Table, changed: &BTreeSet<(&str, &str)>) -> Result<()> {
        let stale = self.slices.extract_if(.., |slice| changed.contains(&(&slice.partition, &slice.file_id)));
        let stale: BTreeSet<_> = stale.map(|slice| (slice.partition, slice.file_id)).collect();
        let partitions: BTreeSet<_> = stale.iter().map(|(partition, _)| partition).collect();
        let fresh = now.snapshot().slices_of(now.env(), partitions)?.into_iter().filter(|slice| !slice.logs.is_empty());
        self.slices.extend(fresh.filter(|slice| stale.contains(&(slice.partition.clone(), slice.file_id.clone()))));
        self.retain(is_free);
        Ok(())
    }

    fn retain(&mut self, mut keep: impl FnMut(&FileSlice) -> bool) {
        let left = self.slices.extract_if(.., |slice| !keep(slice));
        self.left.extend(left.map(|slice| slice.partition));
    }

    /// `seen` is the table that the slices were selected from.
    pub fn to_plan(&self, seen: &Table) -> Result<CompactionPlan> {
        let pending = seen.timeline().pending().find(|instant| instant.action.is_write());
        let next = seen.timeline().latest_time().and_then(|latest| latest.next().ok());
        let mut extra = BTreeMap::new();
        if let Some(since) = pending.map(|write| write.time.clone()).or(next) {
            let backlog = Backlog { partitions: self.left.clone(), since };
            extra.insert(BACKLOG.to_owned(), serde_json::to_string(&backlog)?);
        }
        Ok(CompactionPlan {
            operations: self.slices.iter().map(describe).collect(),
            extra,
            version: COMPACTION_VERSION,
        })
    }
}

/// `None` if any partition may have logs.
fn partitions_with_logs(table: &Table) -> Result<Option<BTreeSet<String>>> {
    let Some(last) = history::last_commit_by(table, operation::COMPACT).filter(|last| table.has_plan(last)) else {
        return Ok(None);
    };
    let plan: CompactionPlan = table.read_record(last, State::Requested)?;
    let backlog = plan.extra.get(BACKLOG).and_then(|json| serde_json::from_str::<Backlog>(json).ok());
    Ok(backlog.filter(|backlog| !table.timeline().is_archived(&backlog.since)).map(|mut backlog| {
        let commits = table.commits().filter(|(instant, _)| instant.time >= backlog.since);
        let logs = commits.flat_map(|(_, commit)| commit.stats()).filter(|stat| history::is_log(stat));
        backlog.partitions.extend(logs.map(|stat| stat.partition_path.clone()));
        backlog.partitions
    }))
}

fn log_bytes(slice: &FileSlice) -> u64 {
    slice.logs.iter().map(|log| log.size).sum()
}

/// The figures that Hudi's plans give for the slices that they rewrite together.
pub(in crate::services) fn metrics(slices: &[FileSlice]) -> BTreeMap<String, f64> {
    let sum = |measure: fn(&FileSlice) -> u64| slices.iter().map(measure).sum::<u64>();
    let (read, log_bytes) = (sum(FileSlice::size), sum(log_bytes));
    let figures = [
        ("TOTAL_IO_READ_MB", read / MIB),
        ("TOTAL_IO_WRITE_MB", (read - log_bytes) / MIB),
        ("TOTAL_IO_MB", (2 * read - log_bytes) / MIB),
        ("TOTAL_LOG_FILES_SIZE", log_bytes),
        ("TOTAL_LOG_FILES", sum(|slice| slice.logs.len() as u64)),
    ];
    figures.into_iter().map(|(name, value)| (name.to_owned(), value as f64)).collect()
}

fn describe(slice: &FileSlice) -> CompactionOperation {
    CompactionOperation {
        base_instant: slice.base_instant.to_string(),
        logs: slice.logs.iter().map(|log| log.name.clone()).collect(),
        base: slice.base.as_ref().map(|base| base.name.clone()),
        file_id: slice.file_id.clone(),
        partition: slice.partition.clone(),
        metrics: metrics(std::slice::from_ref(slice)),
    }
}
