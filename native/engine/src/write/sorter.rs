//! Cuts blocks up by destination.

use std::collections::BTreeMap;

use super::block::{Block, Rows};
use crate::Result;
use crate::flow::wire;

/// Rows, each as a block's index and a row of it, and their notes.
type Picks<T> = (Vec<(usize, usize)>, Vec<T>);

/// Blocks that wait to be cut up by destination, so that each destination gets few large messages.
pub(super) struct Sorter<K, T> {
    blocks: Vec<Block>,
    picks: BTreeMap<K, Picks<T>>,
    bytes: usize,
}

impl<K: Ord, T> Sorter<K, T> {
    pub fn new() -> Self {
        Self { blocks: Vec::new(), picks: BTreeMap::new(), bytes: 0 }
    }

    /// Sends a row of the block that is added next to `destination`, along with `note`.
    pub fn pick(&mut self, destination: K, row: usize, note: T) {
        let (rows, notes) = self.picks.entry(destination).or_default();
        rows.push((self.blocks.len(), row));
        notes.push(note);
    }

    /// The same for several rows, with no notes.
    pub fn pick_all(&mut self, destination: K, rows: Vec<usize>) {
        if !rows.is_empty() {
            let block = self.blocks.len();
            self.picks.entry(destination).or_default().0.extend(rows.into_iter().map(|row| (block, row)));
        }
    }

    pub fn add(&mut self, block: Block) {
        self.bytes += wire::size_of_rows(&block.rows.0);
        self.blocks.push(block);
    }

    /// Whether enough has been gathered. Many destinations get a larger buffer, lest their shares be crumbs.
    pub fn is_full(&self, buffer_bytes: usize) -> bool {
        self.bytes >= buffer_bytes * if self.picks.len() > 64 { 4 } else { 1 }
    }

    /// Gives each destination its rows, their notes, and their partition paths.
    pub fn drain(
        &mut self,
        mut deliver: impl FnMut(K, Rows, Vec<T>, &mut dyn Iterator<Item = &str>) -> Result<()>,
    ) -> Result<()> {
        let Self { blocks, picks, .. } = std::mem::replace(self, Self::new());
        let sources: Vec<_> = blocks.iter().map(|block| &block.rows.0).collect();
        for (destination, (rows, notes)) in picks {
            let mut paths = rows.iter().map(|&(block, row)| blocks[block].partition_of(row));
            deliver(destination, Rows::gather(&sources, &rows)?, notes, &mut paths)?;
        }
        Ok(())
    }
}
