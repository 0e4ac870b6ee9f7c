//! Applies updates and deletes to a run of rows.

use std::ops::Range;

use super::{Cells, Cursor, Values};
use crate::Result;

/// Keep some stored rows, then drop some, then put some new ones in their place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Step {
    pub keep: usize,
    pub drop: usize,
    pub put: usize,
}

/// The edits to a run of rows, whose first row has the number `first`.
#[derive(Clone, Copy, Debug, Default)]
pub struct RowEdits<'a> {
    pub first: u64,
    pub updated: &'a [u64],
    pub deleted: &'a [u64],
}

impl<'a> RowEdits<'a> {
    pub fn is_empty(&self) -> bool {
        self.updated.is_empty() && self.deleted.is_empty()
    }

    /// Removes the edits to the next `rows` rows, and returns them.
    pub fn take(&mut self, rows: usize) -> Self {
        let (first, end) = (self.first, self.first + rows as u64);
        let split = |rows: &'a [u64]| rows.split_at(rows.partition_point(|row| *row < end));
        let ((updated, later_updated), (deleted, later_deleted)) = (split(self.updated), split(self.deleted));
        *self = Self { first: end, updated: later_updated, deleted: later_deleted };
        Self { first, updated, deleted }
    }

    /// The steps through the next `rows` rows, which must hold all of the edits.
    pub fn steps(&self, rows: usize) -> Vec<Step> {
        let (mut updated, mut deleted) = (self.updated.iter().peekable(), self.deleted.iter().peekable());
        let (mut steps, mut next) = (Vec::<Step>::new(), self.first);
        loop {
            let update = updated.next_if(|row| deleted.peek().is_none_or(|other| row < other));
            let Some(&row) = update.or_else(|| deleted.next()) else { break };
            let (keep, put) = ((row - next) as usize, usize::from(update.is_some()));
            match steps.last_mut() {
                Some(last) if keep == 0 => (last.drop, last.put) = (last.drop + 1, last.put + put),
                _ => steps.push(Step { keep, drop: 1, put }),
            }
            next = row + 1;
        }
        steps.push(Step { keep: rows - (next - self.first) as usize, drop: 0, put: 0 });
        steps
    }
}

/// Where a step lies in the stored cells and in the new ones.
struct Place {
    kept: Range<Cursor>,
    dropped: Range<Cursor>,
    put: Range<Cursor>,
}

/// Steps, laid over the cells that they apply to.
pub struct Change<'a> {
    stored: &'a Cells<'a>,
    new: &'a Cells<'a>,
    places: Vec<Place>,
}

impl<'a> Change<'a> {
    pub fn new(stored: &'a Cells<'a>, new: &'a Cells<'a>, steps: &[Step]) -> Self {
        let (mut in_stored, mut in_new) = (Cursor::default(), Cursor::default());
        let place = |step: &Step| Place {
            kept: stored.pass(&mut in_stored, step.keep),
            dropped: stored.pass(&mut in_stored, step.drop),
            put: new.pass(&mut in_new, step.put),
        };
        Self { stored, new, places: steps.iter().map(place).collect() }
    }

    /// Whether every step puts back just what it drops.
    pub fn is_void(&self) -> bool {
        self.places.iter().all(|place| {
            let (dropped, put) = (self.stored.slice(place.dropped.clone()), self.new.slice(place.put.clone()));
            dropped.defs == put.defs && dropped.reps == put.reps && dropped.values.iter().eq(put.values.iter())
        })
    }

    pub fn dropped(&self) -> impl Iterator<Item = Values<'a>> {
        self.places.iter().map(|place| self.stored.values.slice(place.dropped.start.value..place.dropped.end.value))
    }

    pub fn apply(&self) -> Result<Cells<'static>> {
        let (stored, new) = (self.stored, self.new);
        let levels = |of_stored: &[u8], of_new: &[u8]| {
            let mut levels = Vec::with_capacity(of_stored.len() + of_new.len());
            for Place { kept, put, .. } in if of_stored.is_empty() { &[][..] } else { &self.places } {
                levels.extend_from_slice(&of_stored[kept.start.slot..kept.end.slot]);
                levels.extend_from_slice(&of_new[put.start.slot..put.end.slot]);
            }
            levels.into()
        };
        let mut values = Values::empty(stored.values.width());
        values.reserve(stored.values.len() + new.values.len(), stored.values.bytes().len() + new.values.bytes().len());
        values.extend(self.places.iter().flat_map(|Place { kept, put, .. }| {
            [(&stored.values, kept.start.value..kept.end.value), (&new.values, put.start.value..put.end.value)]
        }))?;
        let (defs, reps) = (levels(&stored.defs, &new.defs), levels(&stored.reps, &new.reps));
        Ok(Cells { max_def: stored.max_def, defs, reps, values })
    }
}
