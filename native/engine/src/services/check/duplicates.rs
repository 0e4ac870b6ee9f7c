//! Finds the record keys that occur more than once in a partition.

use bytes::Bytes;
use parka_rewrite::KeySet;
use serde::{Deserialize, Serialize};

use super::{Fault, fault};
use crate::cluster::Cluster;
use crate::flow::{Feed, Flow, Limits, Outbox, Step, Worker, pack};
use crate::options::Options;
use crate::services::count;
use crate::slice::SliceReader;
use crate::storage::join;
use crate::table::{FileSlice, Table};
use crate::task::Work;
use crate::{Env, Result};

/// The keys of this many stored bytes are held at once. A larger partition is read in shards of its keys.
const SHARD_BYTES: u64 = 1 << 30;
/// How many keys of one shard are named.
const NAMED: usize = 10;

/// The slices of one partition, and which of their keys to look at.
#[derive(Serialize, Deserialize)]
struct Shard {
    slices: Vec<FileSlice>,
    index: u64,
    count: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Found {
    duplicates: Vec<Fault>,
    unreadable: Vec<Fault>,
}

/// The duplicate keys, and the slices that could not be read.
pub(super) fn find(
    table: &Table,
    cluster: &dyn Cluster,
    options: &Options,
    slices: Vec<FileSlice>,
) -> Result<(Vec<Fault>, Vec<Fault>)> {
    let Some(schema) = table.schema()? else { return Ok(Default::default()) };
    let mut shards = Vec::new();
    for slices in slices.chunk_by(|a, b| a.partition == b.partition) {
        let count = slices.iter().map(FileSlice::size).sum::<u64>() / SHARD_BYTES + 1;
        shards.extend((0..count).map(|index| Shard { slices: slices.to_vec(), index, count }));
    }
    let cost = |shard: &Shard| shard.slices.iter().map(pack::cost).sum::<u64>() / shard.count;
    let file_bytes = shards.iter().map(cost).sum();
    let shares = pack::in_order(shards, pack::tasks_for(file_bytes, cluster.slots()), cost);
    let encode = |share: &Vec<Shard>| share.iter().map(|shard| Ok(serde_json::to_vec(shard)?.into())).collect();
    let given = shares.iter().map(encode).collect::<Result<Vec<_>>>()?;

    let work = Work::FindDuplicates(FindDuplicates(SliceReader::new(table, &table.snapshot(), &schema, options)?));
    let flow = Flow { env: table.env(), cluster, limits: Limits::default(), label: "check_table".into() };
    let step = Step { work, tasks: given.len(), feeds: vec![Feed::Given(given)], file_bytes };
    let (duplicates, unreadable): (Vec<_>, Vec<_>) = flow
        .run::<Found>("find duplicate keys", step)?
        .1
        .into_iter()
        .map(|found| (found.duplicates, found.unreadable))
        .unzip();
    Ok((duplicates.concat(), unreadable.concat()))
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FindDuplicates(SliceReader);

impl FindDuplicates {
    pub fn start(self, env: Env) -> Box<dyn Worker> {
        Box::new(Finder { reader: self.0, env })
    }
}

struct Finder {
    reader: SliceReader,
    env: Env,
}

impl Worker for Finder {
    fn message(&mut self, _feed: usize, body: Bytes, out: &mut Outbox) -> Result<()> {
        let shard: Shard = serde_json::from_slice(&body)?;
        let (mut keys, mut copies, mut found) = (KeySet::default(), Vec::<u32>::new(), Found::default());
        for slice in &shard.slices {
            self.env.check_cancelled()?;
            let read = self.reader.for_each_key(&self.env, slice, |key, _, is_live| {
                if is_live && pack::place_of(key.as_bytes(), shard.count) == shard.index {
                    match copies.get_mut(keys.insert(key) as usize) {
                        Some(copies) => *copies = copies.saturating_add(1),
                        None => copies.push(1),
                    }
                }
            });
            if let (Err(error), 0) = (read, shard.index) {
                found.unreadable.push(fault(&join(&slice.partition, &slice.file_id), error)?);
            }
        }

        let partition = shard.slices.first().map_or("", |slice| &slice.partition);
        let place = if partition.is_empty() { "the table".to_owned() } else { format!("partition `{partition}`") };
        let mut repeated = (0..).zip(copies).filter(|(_, copies)| *copies > 1);
        for (key, copies) in repeated.by_ref().take(NAMED) {
            found.duplicates.push((keys.key(key).to_owned(), format!("{place} has {copies} rows with this key")));
        }
        if let rest @ 1.. = repeated.count() {
            found.duplicates.push((partition.to_owned(), format!("{place} repeats {} more", count(rest, "key"))));
        }
        out.report(&found)
    }

    fn finish(&mut self, _out: &mut Outbox) -> Result<bool> {
        Ok(false)
    }
}
