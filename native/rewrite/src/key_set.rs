//! The keys that a lookup searches for.

use ahash::RandomState;
use hashbrown::HashTable;

/// Distinct keys, each known by its position in the order given.
pub struct KeySet {
    text: Vec<u8>,
    /// Key `i` is `text[offsets[i]..offsets[i + 1]]`.
    offsets: Vec<usize>,
    by_hash: HashTable<u32>,
    hasher: RandomState,
}

impl KeySet {
    pub fn new<K: AsRef<[u8]>>(keys: impl IntoIterator<Item = K>) -> Self {
        let (mut text, mut offsets) = (Vec::new(), vec![0]);
        for key in keys {
            text.extend_from_slice(key.as_ref());
            offsets.push(text.len());
        }
        let mut set = Self { text, offsets, by_hash: HashTable::new(), hasher: RandomState::new() };
        let mut by_hash = HashTable::with_capacity(set.len());
        let hash = |index: &u32| set.hasher.hash_one(set.key(*index));
        for index in 0..set.len() as u32 {
            by_hash.insert_unique(hash(&index), index, hash);
        }
        set.by_hash = by_hash;
        set
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The position of `key`, if it is in the set.
    #[inline]
    pub fn position(&self, key: &[u8]) -> Option<u32> {
        self.by_hash.find(self.hasher.hash_one(key), |index| self.key(*index) == key).copied()
    }

    fn key(&self, index: u32) -> &[u8] {
        &self.text[self.offsets[index as usize]..self.offsets[index as usize + 1]]
    }
}
