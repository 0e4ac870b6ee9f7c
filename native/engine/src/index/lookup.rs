//! Looks incoming keys up, and tells each row's task where its key is stored.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{UInt32Type, UInt64Type};
use arrow_array::{BooleanArray, RecordBatch, UInt32Array, UInt64Array};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Hits, Note, Numbered, Position};
use crate::flow::{Outbox, Worker, wire};
use crate::merge::KeyGroups;
use crate::slice::{Found, SliceReader};
use crate::{Env, Result};

/// One slice that holds the key of one incoming row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Match {
    /// The row's number in the task that took it in.
    pub ordinal: u32,
    pub slice: u32,
    pub position: Position,
    /// False if the slice's logs have deleted the key.
    pub live: bool,
}

fn encode_matches(matches: &[Match]) -> Result<Bytes> {
    let rows = wire::columns([
        Arc::new(UInt32Array::from_iter_values(matches.iter().map(|found| found.ordinal))),
        Arc::new(UInt32Array::from_iter_values(matches.iter().map(|found| found.slice))),
        Arc::new(UInt64Array::from_iter_values(matches.iter().map(|found| found.position.to_bits()))),
        Arc::new(BooleanArray::from(matches.iter().map(|found| found.live).collect::<Vec<_>>())),
    ])?;
    wire::encode(&(), &rows)
}

pub(crate) fn decode_matches(body: &Bytes) -> Result<Vec<Match>> {
    let ((), rows) = wire::decode(body)?;
    let (ordinals, slices) = (rows.column(0).as_primitive::<UInt32Type>(), rows.column(1).as_primitive::<UInt32Type>());
    let (positions, live) = (rows.column(2).as_primitive::<UInt64Type>(), rows.column(3).as_boolean());
    let each = |row| Match {
        ordinal: ordinals.value(row),
        slice: slices.value(row),
        position: Position::from_bits(positions.value(row)),
        live: live.value(row),
    };
    Ok((0..rows.num_rows()).map(each).collect())
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Lookup {
    pub(super) reader: SliceReader,
}

impl Lookup {
    pub fn start(self, env: Env) -> Box<dyn Worker> {
        let (incoming, scopes, found) = Default::default();
        Box::new(Finder { reader: self.reader, env, incoming, scopes, found })
    }
}

struct Finder {
    reader: SliceReader,
    env: Env,
    /// The messages with incoming keys, and their senders. All arrive before any slice or stored key.
    incoming: Vec<(u32, RecordBatch)>,
    /// The incoming keys of each scope, with the sender and ordinal of their rows.
    scopes: Option<BTreeMap<u32, KeyGroups<(u32, u32)>>>,
    /// By slice and scope.
    found: BTreeMap<(u32, u32), Vec<Found>>,
}

fn group_by_scope(incoming: Vec<(u32, RecordBatch)>) -> BTreeMap<u32, KeyGroups<(u32, u32)>> {
    let mut scopes: BTreeMap<u32, Vec<_>> = BTreeMap::new();
    for (sender, rows) in &incoming {
        let keys = rows.column(0).as_string::<i32>();
        let numbers = |column: usize| rows.column(column).as_primitive::<UInt32Type>().values();
        for (row, (scope, ordinal)) in numbers(1).iter().zip(numbers(2)).enumerate() {
            scopes.entry(*scope).or_default().push((keys.value(row), (*sender, *ordinal)));
        }
    }
    scopes.into_iter().map(|(scope, rows)| (scope, KeyGroups::new(rows))).collect()
}

impl Worker for Finder {
    fn message(&mut self, _feed: usize, body: Bytes, _out: &mut Outbox) -> Result<()> {
        let (note, rows) = wire::decode(&body)?;
        if let Note::Incoming { sender } = note {
            self.incoming.push((sender, rows));
            return Ok(());
        }
        let scopes = self.scopes.get_or_insert_with(|| group_by_scope(std::mem::take(&mut self.incoming)));
        if let Note::Slices(slices) = note {
            for Numbered { number, scope, slice } in slices {
                let Some(keys) = scopes.get(&scope) else { continue };
                self.found.insert((number, scope), self.reader.find(&self.env, &slice, keys.keys())?);
            }
        } else if let Note::Stored { slice, scope } = note
            && let Some(keys) = scopes.get(&scope)
        {
            let (stored, live) = (rows.column(0).as_string::<i32>(), rows.column(2).as_boolean());
            let positions = rows.column(1).as_primitive::<UInt64Type>();
            self.found.entry((slice, scope)).or_default().extend((0..rows.num_rows()).filter_map(|row| {
                let key = keys.keys().position(stored.value(row).as_bytes())?;
                Some(Found { key, position: Position::from_bits(positions.value(row)), live: live.value(row) })
            }));
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Outbox) -> Result<bool> {
        let scopes = self.scopes.take().unwrap_or_default();
        let mut replies: BTreeMap<u32, Vec<Match>> = BTreeMap::new();
        let mut hits = Hits::new();
        for ((slice, scope), mut found) in std::mem::take(&mut self.found) {
            found.sort_unstable_by_key(|each| each.key);
            for copies in found.chunk_by(|a, b| a.key == b.key) {
                let position = if let [only] = copies { only.position } else { Position::Unknown };
                let live = copies.iter().any(|copy| copy.live);
                let rows = scopes[&scope].members(copies[0].key);
                for &(sender, ordinal) in rows {
                    replies.entry(sender).or_default().push(Match { ordinal, slice, position, live });
                }
                *hits.entry(slice).or_default() += rows.len() as u64;
            }
        }
        for (sender, matches) in replies {
            out.send(sender as usize, encode_matches(&matches)?);
        }
        out.report(&hits).map(|()| false)
    }
}
