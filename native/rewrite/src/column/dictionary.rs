//! The distinct values of a column chunk.

use ahash::RandomState;
use hashbrown::HashTable;

use super::{Bounds, Kind, Values, word_at};
use crate::Result;

/// Indices are held as values of this width.
pub const INDEX_WIDTH: usize = 4;

/// The bytes of a value that its key holds whole.
const INLINE: usize = 16;

pub fn indices<'a>(values: &'a Values) -> impl Iterator<Item = usize> + 'a {
    values.bytes().as_chunks::<INDEX_WIDTH>().0.iter().map(|index| u32::from_le_bytes(*index) as usize)
}

/// A short value itself, padded with zeros, or the hash of a long one.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Key {
    words: [u64; 2],
    length: u32,
}

impl Key {
    #[inline]
    fn hash(&self) -> u64 {
        let left = self.words[0] ^ 0x243f_6a88_85a3_08d3;
        let right = self.words[1].wrapping_add(self.length.into()) ^ 0x9e37_79b9_7f4a_7c15;
        let product = u128::from(left) * u128::from(right);
        product as u64 ^ (product >> 64) as u64
    }
}

pub struct Dictionary {
    entries: Values<'static>,
    /// Covers the entries of a stored dictionary only once a value is looked up.
    by_key: HashTable<(Key, u32)>,
    hasher: RandomState,
}

impl Dictionary {
    pub fn new(entries: Values<'static>) -> Self {
        Self { entries, by_key: HashTable::new(), hasher: RandomState::new() }
    }

    pub fn entries(&self) -> &Values<'static> {
        &self.entries
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Appends the index of each value to `out`, and makes entries for the values that have none.
    pub fn intern(&mut self, values: &Values, out: &mut Vec<u8>) -> Result<()> {
        for index in self.by_key.len()..self.len() {
            let key = self.key(self.entries.parts().1, self.entries.span(index..index + 1));
            self.by_key.insert_unique(key.hash(), (key, index as u32), |(key, _)| key.hash());
        }
        let (start, data) = (out.len(), values.parts().1);
        out.resize(start + values.len() * INDEX_WIDTH, 0);
        for (at, out) in out[start..].as_chunks_mut().0.iter_mut().enumerate() {
            let key = self.key(data, values.span(at..at + 1));
            let is_value = |(other, index): &(Key, u32)| {
                *other == key && (key.length as usize <= INLINE || self.entries.get(*index as usize) == values.get(at))
            };
            *out = match self.by_key.find(key.hash(), is_value) {
                Some((_, index)) => index.to_le_bytes(),
                None => self.insert(key, values, at)?.to_le_bytes(),
            };
        }
        Ok(())
    }

    #[inline(never)]
    fn insert(&mut self, key: Key, values: &Values, at: usize) -> Result<u32> {
        let index = self.by_key.len() as u32;
        self.by_key.insert_unique(key.hash(), (key, index), |(key, _)| key.hash());
        self.entries.extend([(values, at..at + 1)]).map(|()| index)
    }

    #[inline]
    fn key(&self, data: &[u8], span: std::ops::Range<usize>) -> Key {
        let length = span.len() as u32;
        if span.len() > INLINE {
            return Key { words: [self.hasher.hash_one(&data[span]), 0], length };
        }
        let inside = |bytes: u32| !u64::MAX.unbounded_shl(8 * bytes);
        let low = word_at(data, span.start) & inside(length);
        Key { words: [low, word_at(data, span.start + 8) & inside(length.saturating_sub(8))], length }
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
        Ok(Bounds::of(&self.entries.take((0..used.len()).filter(|index| used[*index]))?, kind, 0))
    }
}
