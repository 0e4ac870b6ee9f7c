//! Turns a task's incoming rows into one change for each key.

use arrow_array::Array;
use arrow_buffer::BooleanBuffer;

use super::block::Rows;
use crate::Result;
use crate::merge::{KeyGroups, Merger, Role, Version};

/// For each key, its rows: the index of their batch, and their row in it.
pub(super) type ByKey = KeyGroups<(u32, u32)>;

/// `rows` must have their keys, and be in the DataFrame's order.
pub(super) fn by_key(rows: &[Rows]) -> ByKey {
    let each = (0..).zip(rows).flat_map(|(batch, rows)| {
        let keys = rows.keys();
        (0..keys.len()).map(move |row| (keys.value(row), (batch, row as u32)))
    });
    KeyGroups::new(each.collect())
}

/// Adds the rows to `merger`, and returns each key's change in the order of the keys' numbers.
pub(super) fn combine(merger: &mut Merger, rows: &[Rows], groups: &ByKey, forced: bool) -> Result<Vec<Version>> {
    let mut sources = Vec::with_capacity(rows.len());
    for rows in rows {
        let forced = forced.then(|| BooleanBuffer::new_set(rows.len()));
        sources.push(merger.add(&rows.0, Role { deletes: Some(rows.deletes().clone()), forced, partial: false })?);
    }
    let mut ids = Vec::new();
    let change = |members: &[(u32, u32)]| {
        ids.clear();
        ids.extend(members.iter().map(|&(batch, row)| sources[batch as usize].row(row as usize)));
        merger.combine(&mut ids)
    };
    Ok(groups.iter().map(change).collect())
}
