//! Rows grouped by record key.

use parka_rewrite::KeySet;

/// Values grouped by key. Within a group they keep their order.
pub struct KeyGroups<T> {
    keys: KeySet,
    starts: Vec<usize>,
    members: Vec<T>,
}

impl<T: Copy> KeyGroups<T> {
    pub fn new(rows: Vec<(&str, T)>) -> Self {
        let mut keys = KeySet::with_capacity(rows.len());
        let mut numbered: Vec<_> = rows.into_iter().map(|(key, member)| (keys.insert(key), member)).collect();
        numbered.sort_by_key(|(id, _)| *id);
        let mut starts = vec![0];
        for group in numbered.chunk_by(|a, b| a.0 == b.0) {
            starts.push(starts[starts.len() - 1] + group.len());
        }
        Self { keys, starts, members: numbered.into_iter().map(|(_, member)| member).collect() }
    }

    pub fn keys(&self) -> &KeySet {
        &self.keys
    }

    pub fn members(&self, key: u32) -> &[T] {
        &self.members[self.starts[key as usize]..self.starts[key as usize + 1]]
    }

    /// Each key's members, in the order of the keys' numbers.
    pub fn iter(&self) -> impl Iterator<Item = &[T]> {
        self.starts.windows(2).map(|bounds| &self.members[bounds[0]..bounds[1]])
    }

    pub fn has_duplicates(&self) -> bool {
        self.members.len() > self.keys.len()
    }
}
