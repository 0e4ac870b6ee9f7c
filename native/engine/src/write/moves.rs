//! Moves rows whose partition has changed, under a global index.
//!
//! A row meets the stored one first, because only a winner moves, and it may take stored values along.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::StringArray;
use arrow_buffer::BooleanBuffer;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::block::{Origin, Rows};
use super::group::{Deliveries, Incoming};
use super::layout::Target;
use super::output::Output;
use super::route::{Address, Parcel, Passage};
use crate::flow::{Outbox, Worker};
use crate::index::Position;
use crate::merge::{Outcome, ROWS_PER_BATCH, Version};
use crate::slice::{Depth, Logged, SliceState};
use crate::table::FileSlice;
use crate::{Env, Result};

/// Takes what a task that writes groups takes, and sends those tasks deletes and inserts.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Move {
    pub(super) output: Arc<Output>,
    /// The task of each target.
    pub(super) tasks: Vec<u32>,
}

impl Move {
    pub fn start(self, env: Env) -> Box<dyn Worker> {
        Box::new(Mover { spec: self, env, deliveries: Deliveries::default() })
    }
}

struct Mover {
    spec: Move,
    env: Env,
    deliveries: Deliveries,
}

/// A key and its row.
type Keyed = (u32, Version);

impl Mover {
    fn resolve(&self, slice: &FileSlice, parcels: &[Parcel], out: &mut Outbox) -> Result<()> {
        let mut incoming = Incoming::default();
        parcels.iter().try_for_each(|parcel| incoming.push(parcel, &BooleanBuffer::new_set(parcel.rows.len())))?;
        let (mut state, changes) =
            incoming.meet(&self.env, &self.spec.output, slice, Logged::None, Depth::Everything)?;
        // The batch has one row of each key, so the changes are in the order of the parcels' rows.
        let passages = parcels.iter().flat_map(|parcel| std::iter::repeat_n(parcel.address.passage, parcel.rows.len()));
        let (mut arrivals, mut departures, mut stayers) = (BTreeMap::<_, Vec<Keyed>>::new(), Vec::new(), Vec::new());
        for ((key, change), passage) in (0..).zip(changes).zip(passages) {
            let mut moved = None;
            state.apply(key, &change, |merger, copy, outcome| {
                if let (Outcome::Put(version), Some(current)) = (outcome, &copy.current)
                    && merger.prevails(&change, current)
                {
                    moved = Some(version.clone());
                }
            });
            match (moved, passage) {
                (Some(version), Passage::Moves { to, is_new }) => {
                    arrivals.entry((to, is_new)).or_default().push((key, version));
                    departures.push((key, change));
                }
                _ => stayers.push((key, change)),
            }
        }
        let (here, origin) = (parcels[0].address.target, parcels[0].origin);
        let mut send = |target, passage, rows: &[Keyed], deletes, position| {
            self.send(&state, Address { target, passage }, origin, rows, (deletes, position), out)
        };
        send(here, Passage::Home, &departures, true, Position::Unknown)?;
        send(here, Passage::Stays, &stayers, false, Position::Unknown)?;
        arrivals.iter().try_for_each(|(&(to, is_new), rows)| {
            send(to, Passage::Home, rows, false, if is_new { Position::New } else { Position::Unknown })
        })
    }

    fn send(
        &self,
        state: &SliceState,
        address: Address,
        origin: Origin,
        rows: &[Keyed],
        (deletes, position): (bool, Position),
        out: &mut Outbox,
    ) -> Result<()> {
        for rows in rows.chunks(ROWS_PER_BATCH) {
            let keys = StringArray::from_iter_values(rows.iter().map(|(key, _)| state.keys().key(*key)));
            let versions: Vec<_> = rows.iter().map(|(_, version)| version).collect();
            let values = state.merger.take(&versions, &self.spec.output.user_columns())?;
            let positions = vec![position.to_bits(); rows.len()].into();
            let rows = Rows::new(keys, BooleanBuffer::collect_bool(rows.len(), |_| deletes), &values)?;
            out.send(
                self.spec.tasks[address.target as usize] as usize,
                Parcel { address, origin, rows, positions }.encode()?,
            );
        }
        Ok(())
    }
}

impl Worker for Mover {
    fn message(&mut self, feed: usize, body: Bytes, _out: &mut Outbox) -> Result<()> {
        self.deliveries.receive(feed, &body)
    }

    fn finish(&mut self, out: &mut Outbox) -> Result<bool> {
        let Some((Target::Existing(slice), parcels)) = self.deliveries.next()? else { return Ok(false) };
        self.resolve(&slice, &parcels, out).map(|()| true)
    }
}
