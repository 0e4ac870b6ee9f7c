//! The keys that a lookup searches for.

use std::sync::OnceLock;

use ahash::RandomState;
use hashbrown::HashTable;

/// Distinct keys, each known by its position in the order in which they came.
#[derive(Clone, Debug, Default)]
pub struct KeySet {
    keys: Keys,
    by_hash: HashTable<u32>,
    hasher: RandomState,
    /// The positions in the order of their keys' bytes.
    sorted: OnceLock<Vec<u32>>,
}

#[derive(Clone, Debug, Default)]
struct Keys {
    text: String,
    ends: Vec<usize>,
}

impl Keys {
    #[inline]
    fn span(&self, position: u32) -> std::ops::Range<usize> {
        position.checked_sub(1).map_or(0, |before| self.ends[before as usize])..self.ends[position as usize]
    }

    #[inline]
    fn bytes(&self, position: u32) -> &[u8] {
        &self.text.as_bytes()[self.span(position)]
    }
}

impl KeySet {
    pub fn new<K: AsRef<str>>(keys: impl IntoIterator<Item = K>) -> Self {
        let keys = keys.into_iter();
        let mut set = Self::with_capacity(keys.size_hint().0);
        for key in keys {
            set.insert(key.as_ref());
        }
        set
    }

    pub fn with_capacity(count: usize) -> Self {
        let keys = Keys { text: String::new(), ends: Vec::with_capacity(count) };
        Self { keys, by_hash: HashTable::with_capacity(count), ..Self::default() }
    }

    /// The position of `key`, which is added if it is new.
    pub fn insert(&mut self, key: &str) -> u32 {
        let Self { keys, by_hash, hasher, sorted } = self;
        let is_key = |position: &u32| keys.bytes(*position) == key.as_bytes();
        let entry =
            by_hash.entry(hasher.hash_one(key.as_bytes()), is_key, |position| hasher.hash_one(keys.bytes(*position)));
        let add = || {
            sorted.take();
            keys.text.push_str(key);
            keys.ends.push(keys.text.len());
            keys.ends.len() as u32 - 1
        };
        *entry.or_insert_with(add).get()
    }

    pub fn len(&self) -> usize {
        self.keys.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The position of `key`, if it is in the set.
    #[inline]
    pub fn position(&self, key: &[u8]) -> Option<u32> {
        self.by_hash.find(self.hasher.hash_one(key), |position| self.keys.bytes(*position) == key).copied()
    }

    /// The key at a position that the set gave.
    pub fn key(&self, position: u32) -> &str {
        &self.keys.text[self.keys.span(position)]
    }

    /// The keys in the order of their positions.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len() as u32).map(|position| self.key(position))
    }

    /// Whether some key lies between `min` and `max`, by its bytes.
    pub(crate) fn has_key_within(&self, min: &[u8], max: &[u8]) -> bool {
        // Random keys fall into nearly every range, and so need never be sorted.
        if self.iter().take(8).any(|key| (min..=max).contains(&key.as_bytes())) {
            return true;
        }
        let sorted = self.sorted.get_or_init(|| {
            let mut sorted: Vec<u32> = (0..self.len() as u32).collect();
            sorted.sort_unstable_by_key(|position| self.keys.bytes(*position));
            sorted
        });
        let first = sorted.partition_point(|position| self.keys.bytes(*position) < min);
        sorted.get(first).is_some_and(|position| self.keys.bytes(*position) <= max)
    }
}
