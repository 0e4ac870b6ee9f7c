//! Sends each row to the task that writes its file group.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::UInt64Array;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_buffer::ScalarBuffer;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::block::{Block, Blocks, Origin, Rows, input_changed, with_column, without_last};
use super::layout::Inserts;
use super::sorter::Sorter;
use crate::cluster::Attempt;
use crate::flow::{Outbox, Worker, pack, wire};
use crate::index::{Match, Position, decode_matches};
use crate::keys::bucket::Buckets;
use crate::{Error, Result};

/// What becomes of a row whose key is stored already.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum OnMatch {
    /// It is merged with the stored row, where that is.
    Merge,
    /// The same, but a stored row in another partition moves to the row's own.
    MergeAndMove,
    Skip,
    Fail,
}

/// Rows for one file group.
pub(super) struct Parcel {
    pub address: Address,
    pub origin: Origin,
    pub rows: Rows,
    /// Each row's [`Position`] in the group.
    pub positions: ScalarBuffer<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Address {
    pub target: u32,
    pub passage: Passage,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Passage {
    /// The rows belong to the group's partition.
    Home,
    /// The rows name another partition, but stay in this one.
    Stays,
    /// The rows go on to the target `to` if they win. `is_new` says whether it lacks their keys.
    Moves { to: u32, is_new: bool },
}

impl Parcel {
    pub fn encode(self) -> Result<Bytes> {
        let positions = Arc::new(UInt64Array::new(self.positions, None));
        wire::encode(&(self.address, self.origin), &with_column(&self.rows.0, "", positions)?)
    }

    pub fn decode(body: &Bytes) -> Result<Self> {
        let ((address, origin), rows) = wire::decode(body)?;
        let (rows, positions) = without_last(rows);
        Ok(Self {
            address,
            origin,
            rows: Rows(rows),
            positions: positions.as_primitive::<UInt64Type>().values().clone(),
        })
    }
}

/// Takes the lookup's matches as feed 0, and the kept blocks as feed 1.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Route {
    pub(super) on_match: OnMatch,
    /// Whether this pass sends the rows that may move, or all the others.
    pub(super) sends_moves: bool,
    /// The target and the partition of each slice that holds some of the keys.
    pub(super) slices: BTreeMap<u32, (u32, String)>,
    pub(super) inserts: BTreeMap<String, Inserts>,
    pub(super) buckets: Option<Buckets>,
    /// The task of each target.
    pub(super) tasks: Vec<u32>,
    pub(super) digests: Vec<u64>,
    pub(super) buffer_bytes: usize,
}

impl Route {
    pub fn start(self, attempt: Attempt) -> Box<dyn Worker> {
        let blocks = Blocks::expecting(&self.digests, attempt);
        Box::new(Router { spec: self, blocks, matches: Vec::new(), sorter: Sorter::new(), origin: (attempt.index, 0) })
    }

    /// The target of a key that `partition` lacks. Rows whose key will be generated are spread by `ordinal`.
    fn target_of_new(&self, inserts: &Inserts, key: Option<&str>, ordinal: u32) -> Result<u32> {
        let text = key.unwrap_or_default();
        match inserts {
            Inserts::Hashed { bounds, .. } if bounds.len() == 1 => Ok(bounds[0].1),
            Inserts::Hashed { bounds, total } => {
                let place = pack::place_of(key.map_or(&ordinal.to_le_bytes(), str::as_bytes), *total);
                Ok(bounds[bounds.partition_point(|(bound, _)| *bound <= place)].1)
            }
            Inserts::Ranged { bounds, first } => Ok(first + bounds.partition_point(|bound| **bound <= *text) as u32),
            Inserts::Bucketed(targets) => {
                let bucket = self.buckets.as_ref().map(|buckets| buckets.bucket(text));
                bucket.and_then(|bucket| targets.get(&bucket)).copied().ok_or_else(input_changed)
            }
        }
    }
}

struct Router {
    spec: Route,
    blocks: Blocks,
    /// Sorted by ordinal, last first, once the first block has come.
    matches: Vec<Match>,
    sorter: Sorter<Address, u64>,
    origin: Origin,
}

impl Router {
    fn route(&mut self, first: u32, block: &Block) -> Result<()> {
        let Self { spec, matches, sorter, .. } = self;
        let inserts: Vec<_> = block.partitions.iter().map(|path| spec.inserts.get(path)).collect();
        let mut send = |target, passage, row, position: Position| {
            if matches!(passage, Passage::Moves { .. }) == spec.sends_moves {
                sorter.pick(Address { target, passage }, row, position.to_bits());
            }
        };
        for (row, key) in block.keys().iter().enumerate() {
            let ordinal = first + row as u32;
            let count = matches.iter().rev().take_while(|found| found.ordinal == ordinal).count();
            let found = &matches[matches.len() - count..];
            let target = |found: &Match| spec.slices[&found.slice].0;
            let is_home = |found: &Match| spec.slices[&found.slice].1 == block.partition_of(row);
            // A key that logs have deleted goes back to its group, where Hudi's index still finds it.
            let home = || -> Result<Option<(u32, Position)>> {
                if let Some(found) = found.iter().filter(|found| is_home(found)).max_by_key(|found| found.live) {
                    return Ok(Some((target(found), found.position)));
                }
                let inserts = inserts[block.partition_ids[row] as usize];
                inserts.map(|inserts| Ok((spec.target_of_new(inserts, key, ordinal)?, Position::New))).transpose()
            };
            if !found.iter().any(|found| found.live) {
                home()?.into_iter().for_each(|(target, position)| send(target, Passage::Home, row, position));
            }
            for found in found.iter().filter(|found| found.live) {
                let passage = match spec.on_match {
                    OnMatch::Skip => continue,
                    OnMatch::Fail => return Err(stored_already(key.unwrap_or_default())),
                    _ if is_home(found) || block.rows.deletes().value(row) => Passage::Home,
                    OnMatch::Merge => Passage::Stays,
                    OnMatch::MergeAndMove => {
                        let (to, position) = home()?.ok_or_else(input_changed)?;
                        Passage::Moves { to, is_new: position == Position::New }
                    }
                };
                send(target(found), passage, row, found.position);
            }
            matches.truncate(matches.len() - count);
        }
        Ok(())
    }

    fn flush(&mut self, out: &mut Outbox) -> Result<()> {
        self.origin.1 += 1;
        self.sorter.drain(|address, rows, positions, _| {
            let parcel = Parcel { address, origin: self.origin, rows, positions: positions.into() };
            out.send(self.spec.tasks[address.target as usize] as usize, parcel.encode()?);
            Ok(())
        })
    }
}

fn stored_already(key: &str) -> Error {
    Error::invalid(format!("the key `{key}` is stored already, and `hoodie.datasource.insert.dup.policy` is `fail`"))
}

impl Worker for Router {
    fn message(&mut self, feed: usize, body: Bytes, out: &mut Outbox) -> Result<()> {
        if feed == 0 {
            self.matches.extend(decode_matches(&body)?);
            return Ok(());
        }
        let (first, block) = self.blocks.decode(&body)?;
        if first == 0 {
            self.matches.sort_unstable_by(|a, b| b.cmp(a));
        }
        self.route(first, &block)?;
        self.sorter.add(block);
        if self.sorter.is_full(self.spec.buffer_bytes) { self.flush(out) } else { Ok(()) }
    }

    fn finish(&mut self, out: &mut Outbox) -> Result<bool> {
        self.blocks.verify()?;
        self.flush(out).map(|()| false)
    }
}
