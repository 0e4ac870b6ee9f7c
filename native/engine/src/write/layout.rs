//! Decides which file groups a batch goes to, and which task writes each.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::intake::{Batch, Load};
use crate::flow::{Flow, pack};
use crate::index::Hits;
use crate::keys::bucket;
use crate::table::FileSlice;
use crate::{Error, Result};

/// On merge-on-read, a file with updates takes new rows only while rewriting it costs about as little as a log.
const CHEAP_TO_REWRITE: u64 = 16 << 20;

/// A file group that rows are sent to.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Target {
    Existing(FileSlice),
    New { partition: String, bucket: Option<u32> },
}

/// How the new keys of one partition choose their target.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Inserts {
    /// By a place in `0..total` that the key's hash gives. Each target takes the places below its bound.
    Hashed {
        bounds: Vec<(u64, u32)>,
        total: u64,
    },
    /// Target `i` takes the keys from `bounds[i - 1]` to just below `bounds[i]`.
    Ranged {
        bounds: Vec<String>,
        first: u32,
    },
    Bucketed(BTreeMap<u32, u32>),
}

/// The rules for sizing files.
#[derive(Clone, Copy)]
pub(super) struct Sizing {
    pub max_file_bytes: u64,
    /// New rows fill base files below this size.
    pub small_file_bytes: u64,
    /// Of a row on storage, where it is known.
    pub row_bytes: Option<u64>,
    pub merge_on_read: bool,
    /// Whether new rows may go to a file that the write would otherwise leave alone.
    pub fills_untouched: bool,
    pub by_key_range: bool,
    pub by_bucket: bool,
    /// False if the write cannot add rows.
    pub inserts: bool,
}

#[derive(Default)]
pub(super) struct Layout {
    pub targets: Vec<Target>,
    /// For each target, the bytes that writing it moves.
    costs: Vec<u64>,
    /// The bytes of all incoming rows.
    incoming: u64,
    /// The target of each slice that has one.
    pub of_slice: BTreeMap<u32, u32>,
    pub inserts: BTreeMap<String, Inserts>,
}

impl Layout {
    pub fn plan(flow: &Flow, batch: &Batch, slices: &[FileSlice], hits: &Hits, sizing: Sizing) -> Result<Self> {
        let mut layout = Self { incoming: batch.bytes(), ..Self::default() };
        let arrow_row = batch.bytes() / batch.rows().max(1) + 1;
        let mut by_partition: BTreeMap<&str, Vec<(u32, &FileSlice)>> = BTreeMap::new();
        for (number, slice) in (0..).zip(slices) {
            by_partition.entry(&slice.partition).or_default().push((number, slice));
            if let Some(hits) = hits.get(&number) {
                layout.existing(number, slice, hits * arrow_row)?;
            }
        }
        for (partition, load) in batch.partitions.iter().filter(|_| sizing.inserts) {
            let stored = by_partition.remove(partition.as_str()).unwrap_or_default();
            let inserts = if sizing.by_bucket {
                layout.by_bucket(partition, load, &stored, arrow_row)?
            } else {
                let found: u64 = stored.iter().filter_map(|(number, _)| hits.get(number)).sum();
                let new_rows = NewRows { partition, rows: load.rows.saturating_sub(found), arrow_row, sizing };
                if sizing.by_key_range {
                    layout.by_range(flow, &new_rows, &load.samples)
                } else {
                    layout.by_hash(flow, &new_rows, stored, hits)?
                }
            };
            layout.inserts.insert(partition.clone(), inserts);
        }
        Ok(layout)
    }

    pub fn file_bytes(&self) -> u64 {
        self.costs.iter().sum()
    }

    /// The task of each target, and the number of tasks.
    pub fn tasks(&self, flow: &Flow) -> (Vec<u32>, usize) {
        let for_memory = self.incoming.div_ceil(flow.limits.task_bytes) as usize;
        let needed = pack::tasks_for(self.file_bytes(), flow.cluster.slots()).max(for_memory);
        let busy = self.costs.iter().filter(|cost| **cost > 0).count();
        let tasks = needed.min(busy.max(1)).min(self.targets.len());
        (pack::balanced(&self.costs, tasks), tasks)
    }

    fn existing(&mut self, number: u32, slice: &FileSlice, incoming: u64) -> Result<u32> {
        if slice.pending_clustering {
            let group = &slice.file_id;
            return Err(Error::conflict(format!("file group {group} is part of a scheduled clustering; run it first")));
        }
        let target = *self.of_slice.entry(number).or_insert_with(|| {
            self.targets.push(Target::Existing(slice.clone()));
            self.costs.push(pack::cost(slice));
            self.targets.len() as u32 - 1
        });
        self.costs[target as usize] += incoming;
        Ok(target)
    }

    fn fresh(&mut self, partition: &str, bucket: Option<u32>, incoming: u64) -> u32 {
        self.targets.push(Target::New { partition: partition.to_owned(), bucket });
        self.costs.push(if incoming == 0 { 0 } else { incoming + pack::FILE_OVERHEAD });
        self.targets.len() as u32 - 1
    }

    /// Small files first, starting with those that are rewritten anyway; then new files of equal size.
    ///
    /// The count of new rows is an estimate, so there is always one target at least.
    fn by_hash(
        &mut self,
        flow: &Flow,
        new: &NewRows,
        mut stored: Vec<(u32, &FileSlice)>,
        hits: &Hits,
    ) -> Result<Inserts> {
        let size = |slice: &FileSlice| slice.base.as_ref().map_or(u64::MAX, |base| base.size);
        stored.retain(|(number, slice)| new.sizing.can_fill(slice, size(slice), hits.contains_key(number)));
        stored.sort_by_key(|(number, slice)| (!hits.contains_key(number), size(slice)));
        let (mut bounds, mut placed) = (Vec::new(), 0);
        for (number, slice) in stored.into_iter().take(if new.sizing.merge_on_read { 1 } else { usize::MAX }) {
            let room = new.sizing.max_file_bytes.saturating_sub(size(slice)) / new.stored_row();
            let rows = room.min(new.rows_per_task(flow)).min(new.rows - placed);
            if rows > 0 {
                placed += rows;
                bounds.push((placed, self.existing(number, slice, rows * new.arrow_row)?));
            }
        }
        let left = new.rows - placed;
        let files = new.files_for(flow, left).max(u64::from(bounds.is_empty()));
        for file in 1..=files {
            let target = self.fresh(new.partition, None, left * new.arrow_row / files);
            bounds.push((placed + (left * file / files).max(1), target));
        }
        Ok(Inserts::Hashed { total: bounds.last().map_or(1, |(bound, _)| *bound), bounds })
    }

    fn by_range(&mut self, flow: &Flow, new: &NewRows, samples: &[String]) -> Inserts {
        let mut samples = samples.to_vec();
        samples.sort_unstable();
        let files = (new.files_for(flow, new.rows) as usize).min(samples.len()).max(1);
        let first = self.targets.len() as u32;
        for _ in 0..files {
            self.fresh(new.partition, None, new.rows * new.arrow_row / files as u64);
        }
        Inserts::Ranged {
            bounds: (1..files).map(|file| samples[file * samples.len() / files].clone()).collect(),
            first,
        }
    }

    fn by_bucket(
        &mut self,
        partition: &str,
        load: &Load,
        stored: &[(u32, &FileSlice)],
        arrow_row: u64,
    ) -> Result<Inserts> {
        let groups: BTreeMap<_, _> = stored.iter().map(|each| (bucket::of_file_id(&each.1.file_id), *each)).collect();
        let mut targets = BTreeMap::new();
        for (&bucket, rows) in &load.buckets {
            let target = match groups.get(&Some(bucket)) {
                Some((number, slice)) => self.existing(*number, slice, rows * arrow_row)?,
                None => self.fresh(partition, Some(bucket), rows * arrow_row),
            };
            targets.insert(bucket, target);
        }
        Ok(Inserts::Bucketed(targets))
    }
}

impl Sizing {
    fn can_fill(&self, slice: &FileSlice, size: u64, has_updates: bool) -> bool {
        let is_settled = slice.logs.is_empty() && slice.pending_compaction.is_none() && !slice.pending_clustering;
        let is_worthwhile =
            if has_updates { !self.merge_on_read || size < CHEAP_TO_REWRITE } else { self.fills_untouched };
        size < self.small_file_bytes && is_settled && is_worthwhile
    }
}

/// The rows that one partition gains.
struct NewRows<'a> {
    partition: &'a str,
    rows: u64,
    arrow_row: u64,
    sizing: Sizing,
}

impl NewRows<'_> {
    /// A low guess is harmless, because a task starts another file when one is full.
    fn stored_row(&self) -> u64 {
        self.sizing.row_bytes.unwrap_or(self.arrow_row / 4).max(1)
    }

    fn rows_per_task(&self, flow: &Flow) -> u64 {
        (flow.limits.task_bytes / self.arrow_row).max(1)
    }

    fn files_for(&self, flow: &Flow, rows: u64) -> u64 {
        rows.div_ceil((self.sizing.max_file_bytes / self.stored_row()).clamp(1, self.rows_per_task(flow)))
    }
}
