//! Sends the keys of one task's rows to the tasks that look them up.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::builder::{StringBuilder, UInt32Builder};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Note;
use crate::Result;
use crate::cluster::Attempt;
use crate::flow::{Outbox, Worker, pack, wire};
use crate::write::Blocks;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SendKeys {
    /// The scope of each of the batch's partitions.
    pub(super) scopes: BTreeMap<String, u32>,
    /// The lookup tasks that have files of each scope.
    pub(super) holders: BTreeMap<u32, Vec<u32>>,
    /// If set, a key goes by its hash to one of this many tasks instead.
    pub(super) hashed: Option<usize>,
    pub(super) digests: Vec<u64>,
    pub(super) buffer_bytes: usize,
}

impl SendKeys {
    pub fn start(self, attempt: Attempt) -> Box<dyn Worker> {
        let blocks = Blocks::expecting(&self.digests, attempt);
        Box::new(Sender { spec: self, sender: attempt.index, blocks, pending: BTreeMap::new(), pending_bytes: 0 })
    }
}

#[derive(Default)]
struct Keys {
    keys: StringBuilder,
    scopes: UInt32Builder,
    ordinals: UInt32Builder,
}

struct Sender {
    spec: SendKeys,
    sender: u32,
    blocks: Blocks,
    pending: BTreeMap<u32, Keys>,
    pending_bytes: usize,
}

impl Sender {
    fn flush(&mut self, out: &mut Outbox) -> Result<()> {
        for (task, mut held) in std::mem::take(&mut self.pending) {
            let rows = wire::columns([
                Arc::new(held.keys.finish()),
                Arc::new(held.scopes.finish()),
                Arc::new(held.ordinals.finish()),
            ])?;
            out.send(task as usize, wire::encode(&Note::Incoming { sender: self.sender }, &rows)?);
        }
        self.pending_bytes = 0;
        Ok(())
    }
}

impl Worker for Sender {
    fn message(&mut self, _feed: usize, body: Bytes, out: &mut Outbox) -> Result<()> {
        let (first, block) = self.blocks.decode(&body)?;
        let scope_of = |path| self.spec.scopes.get(path).and_then(|scope| self.spec.holders.get_key_value(scope));
        let scopes: Vec<_> = block.partitions.iter().map(scope_of).collect();
        for ((ordinal, key), partition) in (first..).zip(block.keys()).zip(&block.partition_ids) {
            let (Some(key), Some((scope, holders))) = (key, scopes[*partition as usize]) else { continue };
            let hashed = self.spec.hashed.map(|tasks| [pack::place_of(key.as_bytes(), tasks as u64) as u32]);
            for task in hashed.as_ref().map_or(&holders[..], |one| one) {
                let held = self.pending.entry(*task).or_default();
                held.keys.append_value(key);
                held.scopes.append_value(*scope);
                held.ordinals.append_value(ordinal);
                self.pending_bytes += key.len() + 3 * size_of::<u32>();
            }
        }
        if self.pending_bytes >= self.spec.buffer_bytes { self.flush(out) } else { Ok(()) }
    }

    fn finish(&mut self, out: &mut Outbox) -> Result<bool> {
        self.blocks.verify()?;
        self.flush(out).map(|()| false)
    }
}
