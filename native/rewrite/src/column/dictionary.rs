//! The distinct values of a column chunk.

use std::ops::Range;

use ahash::RandomState;

use super::{Bounds, Kind, Values, bytes_at};
use crate::Result;

/// Indices are held as values of this width.
pub const INDEX_WIDTH: usize = 4;

/// A value of up to [`INLINE`] bytes, padded with zeros, with its length in the last byte; or the hash of a longer
/// one, marked with [`LONG`].
type Key = u128;
const INLINE: usize = 15;
const LONG: Key = 1 << 127;

const VACANT: u32 = u32::MAX;
/// The table is kept this empty, since a second probe costs a mispredicted branch.
const SLOTS_PER_KEY: usize = 8;

pub fn indices<'a>(values: &'a Values) -> impl Iterator<Item = usize> + 'a {
    values.bytes().as_chunks::<INDEX_WIDTH>().0.iter().map(|index| u32::from_le_bytes(*index) as usize)
}

/// Looking values up here is most of the work of writing a column with few of them, and this table does it in half
/// the time of a general one.
pub struct Dictionary {
    entries: Values<'static>,
    /// Those of a stored dictionary's entries are made only once a value is looked up.
    keys: Vec<Key>,
    /// Entries' indices, by linear probing. The length is a power of two.
    slots: Vec<u32>,
    hasher: RandomState,
    seed: u64,
}

impl Dictionary {
    pub fn new(entries: Values<'static>) -> Self {
        let hasher = RandomState::new();
        Self { entries, keys: Vec::new(), slots: Vec::new(), seed: hasher.hash_one(0), hasher }
    }

    pub fn entries(&self) -> &Values<'static> {
        &self.entries
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Appends the index of each value to `out`, and makes entries for the values that have none.
    pub fn intern(&mut self, values: &Values, out: &mut Vec<u8>) -> Result<()> {
        if self.slots.is_empty() {
            let short = |index| short_key(self.entries.parts().1, self.entries.span(index..index + 1));
            let key = |index| short(index).unwrap_or_else(|| self.long_key(self.entries.get(index)));
            self.keys = (0..self.len()).map(key).collect();
            self.grow();
        }
        let (start, offsets) = (out.len(), values.parts().0);
        out.resize(start + values.len() * INDEX_WIDTH, 0);
        let out = out[start..].as_chunks_mut().0;
        match values.width() {
            Some(4) => self.look_up(values, (0..).map(|at| at * 4..at * 4 + 4), out),
            Some(8) => self.look_up(values, (0..).map(|at| at * 8..at * 8 + 8), out),
            Some(width) => self.look_up(values, (0..).map(|at| at * width..at * width + width), out),
            None => self.look_up(values, offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize), out),
        }
    }

    fn look_up(
        &mut self,
        values: &Values,
        spans: impl Iterator<Item = Range<usize>>,
        out: &mut [[u8; INDEX_WIDTH]],
    ) -> Result<()> {
        let (data, mut last_long) = (values.parts().1, (&[][..], 0));
        for (at, (out, span)) in out.iter_mut().zip(spans).enumerate() {
            let mut index;
            if let Some(key) = short_key(data, span.clone()) {
                index = self.slots[self.home(key)];
                if self.keys.get(index as usize) != Some(&key) {
                    index = self.probe(key, values, at)?;
                }
            } else {
                // Long values often come in runs, and a comparison costs less than a hash.
                let value = &data[span];
                if value != last_long.0 {
                    last_long = (value, self.probe(self.long_key(value), values, at)?);
                }
                index = last_long.1;
            }
            *out = index.to_le_bytes();
        }
        Ok(())
    }

    fn long_key(&self, value: &[u8]) -> Key {
        Key::from(self.hasher.hash_one(value)) | LONG
    }

    #[inline]
    fn home(&self, key: Key) -> usize {
        let product = Key::from(key as u64 ^ self.seed) * (key >> 64 ^ 0x9e37_79b9_7f4a_7c15);
        (product as usize ^ (product >> 64) as usize) & (self.slots.len() - 1)
    }

    #[inline(never)]
    fn probe(&mut self, key: Key, values: &Values, at: usize) -> Result<u32> {
        let mut slot = self.home(key);
        while self.slots[slot] != VACANT {
            let index = self.slots[slot];
            if self.keys[index as usize] == key && (key < LONG || self.entries.get(index as usize) == values.get(at)) {
                return Ok(index);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        let index = self.keys.len() as u32;
        self.slots[slot] = index;
        self.keys.push(key);
        if self.keys.len() * SLOTS_PER_KEY > self.slots.len() {
            self.grow();
        }
        self.entries.extend([(values, at..at + 1)]).map(|()| index)
    }

    fn grow(&mut self) {
        self.slots = vec![VACANT; (self.keys.len() * SLOTS_PER_KEY + 1).next_power_of_two().max(1 << 10)];
        for (index, key) in self.keys.iter().enumerate() {
            let mut slot = self.home(*key);
            while self.slots[slot] != VACANT {
                slot = (slot + 1) & (self.slots.len() - 1);
            }
            self.slots[slot] = index as u32;
        }
    }

    /// The first `count` entries.
    pub fn into_entries(mut self, count: usize) -> Values<'static> {
        self.entries.truncate(count);
        self.entries
    }

    /// The bounds of the entries that `page` has the indices of.
    pub fn bounds(&self, page: &Values, kind: Kind) -> Result<Bounds> {
        let mut used = vec![false; self.len()];
        indices(page).for_each(|index| used[index] = true);
        let runs = used.chunk_by(bool::eq).scan(0, |end, run| {
            *end += run.len();
            Some(run[0].then(|| (&self.entries, *end - run.len()..*end)))
        });
        let mut values = Values::empty(kind.width());
        values.extend(runs.flatten()).map(|()| Bounds::of(&values, kind, 0))
    }
}

#[inline(always)]
fn short_key(data: &[u8], span: Range<usize>) -> Option<Key> {
    const MASKS: [Key; INLINE + 1] = {
        let (mut masks, mut length) = ([0; _], 0);
        while length <= INLINE {
            masks[length] = (1 << (8 * length)) - 1;
            length += 1;
        }
        masks
    };
    let length = span.end.wrapping_sub(span.start);
    MASKS.get(length).map(|mask| Key::from_le_bytes(bytes_at(data, span.start)) & mask | (length as Key) << 120)
}
