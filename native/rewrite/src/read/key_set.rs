//! The keys that a lookup searches for.

use std::hash::{BuildHasher, Hasher};
use std::sync::OnceLock;

use ahash::RandomState;
use hashbrown::HashTable;

use crate::column::Values;

/// The sieve lets about one in this many absent keys through.
const BITS_PER_KEY: usize = 16;

/// Distinct keys, each known by its position in the order in which they came.
#[derive(Clone, Debug, Default)]
pub struct KeySet {
    keys: Keys,
    /// Each key's hash and position. With the hash at hand, hardly any other key's text is fetched.
    by_hash: HashTable<(u32, u32)>,
    hasher: RandomState,
    /// The positions in the order of their keys' bytes.
    sorted: OnceLock<Vec<u32>>,
    /// One bit for each hash. The length is a power of two.
    sieve: OnceLock<Vec<u64>>,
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
        let hash = self.hash(key.as_bytes());
        self.find(hash, key.as_bytes()).unwrap_or_else(|| {
            let position = self.len() as u32;
            self.keys.text.push_str(key);
            self.keys.ends.push(self.keys.text.len());
            self.by_hash.insert_unique(spread(hash), (hash, position), |(hash, _)| spread(*hash));
            (self.sorted, self.sieve) = Default::default();
            position
        })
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
        self.find(self.hash(key), key)
    }

    /// The key at a position that the set gave.
    pub fn key(&self, position: u32) -> &str {
        &self.keys.text[self.keys.span(position)]
    }

    /// The keys in the order of their positions.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len() as u32).map(|position| self.key(position))
    }

    /// Each of `values` that is a key, by its index, with the key's position. Most are not, and a first pass sifts them
    /// out without a branch, so that its loads overlap.
    pub(crate) fn matches(&self, values: &Values) -> Vec<(usize, u32)> {
        let bit = |words: usize, hash: u32| ((hash as usize / 64) & (words - 1), 1 << (hash % 64));
        let sieve = self.sieve.get_or_init(|| {
            let words = (self.len() * BITS_PER_KEY / 64).next_power_of_two().max(1 << 9);
            let mut sieve = vec![0; words];
            self.by_hash.iter().map(|(hash, _)| bit(words, *hash)).for_each(|(word, bit)| sieve[word] |= bit);
            sieve
        });
        let (mut passed, mut count) = (vec![(0, 0); values.len()], 0);
        for (index, hash) in values.iter().map(|value| self.hash(value)).enumerate() {
            let (word, bit) = bit(sieve.len(), hash);
            passed[count] = (index as u32, hash);
            count += usize::from(sieve[word] & bit != 0);
        }
        let matched =
            |&(index, hash): &(u32, u32)| Some((index as usize, self.find(hash, values.get(index as usize))?));
        passed[..count].iter().filter_map(matched).collect()
    }

    #[inline]
    fn hash(&self, key: &[u8]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(key);
        hasher.finish() as u32
    }

    #[inline]
    fn find(&self, hash: u32, key: &[u8]) -> Option<u32> {
        let is_key = |(other, position): &(u32, u32)| *other == hash && self.keys.bytes(*position) == key;
        self.by_hash.find(spread(hash), is_key).map(|(_, position)| *position)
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

/// The table takes bits from both ends of a hash of 64.
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
