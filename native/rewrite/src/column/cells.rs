//! Whole rows of one leaf.

use std::borrow::Cow;
use std::ops::Range;

use super::{Leaf, Values};
use crate::Result;

/// A row has one slot, or, inside a list, one for each element. A slot has levels, and a value unless it is null.
#[derive(Clone, Debug)]
pub struct Cells<'a> {
    /// The definition level of a slot that has a value.
    pub max_def: u8,
    pub defs: Cow<'a, [u8]>,
    /// Empty outside lists. A row begins at each 0.
    pub reps: Cow<'a, [u8]>,
    pub values: Values<'a>,
}

/// A place between two rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub slot: usize,
    pub value: usize,
}

impl Cells<'_> {
    pub fn empty(leaf: &Leaf) -> Self {
        let values = Values::empty(leaf.kind.width());
        Self { max_def: leaf.max_def, defs: Cow::default(), reps: Cow::default(), values }
    }

    pub fn slots(&self) -> usize {
        self.defs.len()
    }

    pub fn nulls(&self) -> usize {
        self.slots() - self.values.len()
    }

    pub fn rows(&self) -> usize {
        if self.reps.is_empty() { self.slots() } else { count(&self.reps, 0) }
    }

    pub fn begins_a_row(&self) -> bool {
        self.reps.first().is_none_or(|rep| *rep == 0)
    }

    /// The size that pages are cut by.
    pub fn bytes(&self) -> usize {
        self.values.bytes().len().max(self.slots())
    }

    /// Moves `at` on by `rows` rows, or to the end, and returns what it passed.
    #[inline]
    pub fn pass(&self, at: &mut Cursor, rows: usize) -> Range<Cursor> {
        let from = *at;
        *at = self.cursor_at(from, self.slot_after(from.slot, rows, self.slots()));
        from..*at
    }

    /// The end of the rows from `from` on that fit both limits, or else of one row.
    pub fn cut(&self, from: Cursor, rows: usize, bytes: usize) -> Cursor {
        let mut end = self.slot_after(from.slot, rows, self.slots().min(from.slot + bytes));
        let fitting = self.values.slice(from.value..self.values.len()).count_within(bytes);
        if fitting < (end - from.slot).min(self.values.len() - from.value) {
            end = from.slot + position_of(&self.defs[from.slot..end], self.max_def, fitting);
        }
        self.cursor_at(from, self.slot_after(end.max(from.slot + 1), 0, self.slots()))
    }

    /// The rows in parts that each fit both limits, or are one row.
    pub fn pages(&self, rows: usize, bytes: usize) -> impl Iterator<Item = Cells<'_>> {
        let mut at = Cursor::default();
        std::iter::from_fn(move || {
            let from = (at.slot < self.slots()).then_some(at)?;
            at = self.cut(from, rows, bytes);
            Some(self.slice(from..at))
        })
    }

    /// The next `rows` rows from `at`, which moves behind them.
    pub fn next_rows(&self, at: &mut Cursor, rows: usize) -> Cells<'_> {
        self.slice(self.pass(at, rows))
    }

    /// The slot where the row begins that is `rows` after the first to begin at or after `slot`; at most `limit`.
    #[inline]
    fn slot_after(&self, slot: usize, rows: usize, limit: usize) -> usize {
        if self.reps.is_empty() { limit.min(slot + rows) } else { slot + position_of(&self.reps[slot..limit], 0, rows) }
    }

    #[inline]
    fn cursor_at(&self, from: Cursor, slot: usize) -> Cursor {
        let passed = &self.defs[from.slot..slot];
        Cursor { slot, value: from.value + if self.nulls() == 0 { passed.len() } else { count(passed, self.max_def) } }
    }

    pub fn slice(&self, Range { start, end }: Range<Cursor>) -> Cells<'_> {
        Cells {
            max_def: self.max_def,
            defs: self.defs[start.slot..end.slot].into(),
            reps: self.reps.get(start.slot..end.slot).unwrap_or_default().into(),
            values: self.values.slice(start.value..end.value),
        }
    }

    /// The same levels over other values, such as the values' dictionary indices.
    pub fn with_values<'b>(&'b self, values: Values<'b>) -> Cells<'b> {
        Cells { max_def: self.max_def, defs: self.defs[..].into(), reps: self.reps[..].into(), values }
    }

    pub fn into_owned(self) -> Cells<'static> {
        let (defs, reps) = (self.defs.into_owned().into(), self.reps.into_owned().into());
        Cells { max_def: self.max_def, defs, reps, values: self.values.into_owned() }
    }

    /// Adds rows. `self` must have begun as [`Self::empty`].
    pub fn append(&mut self, other: &Cells) -> Result<()> {
        self.defs.to_mut().extend_from_slice(&other.defs);
        self.reps.to_mut().extend_from_slice(&other.reps);
        self.values.extend([(&other.values, 0..other.values.len())])
    }

    pub fn clear(&mut self) {
        self.defs.to_mut().clear();
        self.reps.to_mut().clear();
        self.values.truncate(0);
    }
}

/// How many of `levels` equal `level`.
#[inline]
pub fn count(levels: &[u8], level: u8) -> usize {
    // Sums that fit a byte let the compiler compare a whole vector at a time.
    levels.chunks(224).map(|part| usize::from(part.iter().map(|other| u8::from(*other == level)).sum::<u8>())).sum()
}

/// The position of the `nth` of `levels` that equals `level`, counting from 0, or else their length.
fn position_of(levels: &[u8], level: u8, mut nth: usize) -> usize {
    let mut at = 0;
    while nth >= 64 && at + 64 <= levels.len() {
        nth -= count(&levels[at..at + 64], level);
        at += 64;
    }
    (at..levels.len()).filter(|at| levels[*at] == level).nth(nth).unwrap_or(levels.len())
}
