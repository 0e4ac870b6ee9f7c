//! Finds the stored rows of a batch's keys.
//!
//! Incoming keys travel to the tasks that hold the files of their partition, and stored keys stay put. Only when a
//! batch has too many keys for that do both sides meet in a shuffle.

mod lookup;
mod scan;
mod send;

use std::collections::BTreeMap;

pub(crate) use lookup::{Lookup, Match, decode_matches};
pub(crate) use scan::ScanKeys;
pub(crate) use send::SendKeys;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::flow::{Feed, Flow, Sent, Step, pack, wire};
use crate::options::choices;
use crate::slice::SliceReader;
use crate::table::FileSlice;
use crate::task::Work;
use crate::write::Batch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexType {
    Partitioned,
    GlobalSimple,
    GlobalBloom,
    Bucket,
}

choices!(IndexType {
    Partitioned = "SIMPLE",
    Partitioned = "BLOOM",
    GlobalSimple = "GLOBAL_SIMPLE",
    GlobalBloom = "GLOBAL_BLOOM",
    Bucket = "BUCKET",
});

/// A lookup reads only keys, which are taken to be one in this many of the stored bytes.
const KEY_SHARE: u64 = 4;

/// Where a file slice holds a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    /// In this row of the base file, and no other.
    At(u64),
    /// In rows that are not known yet.
    Unknown,
    /// In the logs alone.
    Logged,
    /// Nowhere.
    New,
}

impl Position {
    pub fn to_bits(self) -> u64 {
        match self {
            Self::At(row) => row,
            Self::Unknown => u64::MAX - 2,
            Self::Logged => u64::MAX - 1,
            Self::New => u64::MAX,
        }
    }

    pub fn from_bits(bits: u64) -> Self {
        [Self::Unknown, Self::Logged, Self::New].into_iter().find(|p| p.to_bits() == bits).unwrap_or(Self::At(bits))
    }
}

/// A file slice, and the number by which the tasks of a write know it.
#[derive(Clone, Serialize, Deserialize)]
struct Numbered {
    number: u32,
    /// The set of incoming keys that the slice may hold: a partition's, or with a global index all.
    scope: u32,
    slice: FileSlice,
}

/// The header of a message to a lookup task.
#[derive(Serialize, Deserialize)]
enum Note {
    Slices(Vec<Numbered>),
    /// Rows: key, scope, and the row's number in the task that took it in.
    Incoming {
        sender: u32,
    },
    /// Rows: key, position, and whether the key is live.
    Stored {
        slice: u32,
        scope: u32,
    },
}

/// By a slice's index, how many of the batch's rows have their key there.
pub(crate) type Hits = BTreeMap<u32, u64>;

#[derive(Default)]
pub(crate) struct Located {
    /// For each task that took rows in, the [`Match`]es of its rows.
    pub matches: Sent,
    pub hits: Hits,
}

/// Looks for the batch's keys in `slices`, which are grouped by partition.
pub(crate) fn locate(
    flow: &Flow,
    reader: &SliceReader,
    batch: &Batch,
    slices: &[FileSlice],
    global: bool,
) -> Result<Located> {
    let mut scopes: BTreeMap<String, u32> = batch.partitions.keys().cloned().zip(0..).collect();
    scopes.values_mut().filter(|_| global).for_each(|scope| *scope = 0);
    let numbered = (0..).zip(slices).filter_map(|(number, slice)| {
        let scope = if global { 0 } else { *scopes.get(&slice.partition)? };
        Some(Numbered { number, scope, slice: slice.clone() })
    });
    let numbered: Vec<_> = numbered.filter(|_| batch.rows() > 0).collect();
    let file_bytes = numbered.iter().map(|each| pack::cost(&each.slice)).sum::<u64>();
    let tasks = pack::tasks_for(file_bytes / KEY_SHARE, flow.cluster.slots());
    let shares = pack::in_order(numbered, tasks, |each| pack::cost(&each.slice));

    let mut holders: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
    let mut keys_sent = vec![0; shares.len()];
    let keys_of: Vec<u64> =
        if global { vec![batch.rows()] } else { batch.partitions.values().map(|load| load.rows).collect() };
    for (task, share) in shares.iter().enumerate() {
        for scope in share.chunk_by(|a, b| a.scope == b.scope).map(|run| run[0].scope) {
            holders.entry(scope).or_default().push(task as u32);
            keys_sent[task] += keys_of[scope as usize];
        }
    }
    let shuffles = keys_sent.iter().any(|keys| *keys > flow.limits.sent_keys);
    let lookups =
        if shuffles { shares.len().max(batch.rows().div_ceil(flow.limits.sent_keys) as usize) } else { shares.len() };
    let given = shares.into_iter().map(|share| Ok(vec![wire::encode_header(&Note::Slices(share))?]));
    let given: Vec<_> = given.collect::<Result<_>>()?;

    let buffer_bytes = flow.limits.buffer_bytes;
    let send =
        SendKeys { scopes, holders, hashed: shuffles.then_some(lookups), digests: batch.digests.clone(), buffer_bytes };
    let senders = if lookups == 0 { 0 } else { batch.blocks.senders() };
    let keys = flow.defer(Step::light(Work::SendKeys(send), senders, vec![Feed::Kept(&batch.blocks)]))?;
    let stored;
    let files = if shuffles {
        let work = Work::ScanKeys(ScanKeys { reader: reader.clone(), lookups });
        stored = flow.defer(Step { work, tasks: given.len(), feeds: vec![Feed::Given(given)], file_bytes })?;
        Feed::Shuffled(&stored)
    } else {
        Feed::Given(given)
    };
    let work = Work::Lookup(Lookup { reader: reader.clone() });
    let step = Step { work, tasks: lookups, feeds: vec![Feed::Shuffled(&keys), files], file_bytes };
    let (matches, reports) = flow.run::<Hits>("locate keys", step)?;

    let mut hits = Hits::new();
    reports.into_iter().flatten().for_each(|(slice, rows)| *hits.entry(slice).or_default() += rows);
    Ok(Located { matches, hits })
}
