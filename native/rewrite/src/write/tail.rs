//! Merges the small row groups at the end of a file.
//!
//! Each commit that inserts rows adds a row group. Row groups are merged until each is more than twice as large as
//! the next, so their number grows with the logarithm of the commits, and so does the number of times that a row is
//! encoded again.

use super::layout::Layout;
use super::output::Group;
use super::workers::Workers;
use crate::chunk::ChunkWriter;
use crate::column::Leaf;
use crate::{Result, WriteOptions};

/// The small row groups that are held back from the sink.
#[derive(Default)]
pub struct Tail {
    groups: Vec<Group>,
    /// Whether rows from elsewhere have come behind those of a stored file. Until then nothing is merged, so that an
    /// update copies whatever row groups it finds.
    extended: bool,
}

/// How much of a full row group `rows` rows of `bytes` bytes are.
fn share(rows: usize, bytes: usize, options: &WriteOptions) -> f64 {
    f64::max(rows as f64 / options.row_group_rows as f64, bytes as f64 / options.row_group_bytes as f64)
}

impl Tail {
    pub fn size(&self) -> usize {
        self.groups.iter().map(Group::size).sum()
    }

    /// Says that the next row groups have another origin than those before.
    pub fn mark_origin(&mut self) {
        self.extended |= !self.groups.is_empty();
    }

    /// Takes the next row group, and returns those that are ready for the sink.
    pub fn push(&mut self, group: Group, merge: &Merge) -> Result<Vec<Group>> {
        let is_small = share(group.rows, group.size(), merge.options) < 0.25;
        self.groups.push(group);
        let rows = self.groups.iter().map(|group| group.rows).sum();
        if is_small && share(rows, self.size(), merge.options) < 0.5 {
            return Ok(Vec::new());
        }
        let Self { groups, extended } = std::mem::take(self);
        if is_small && extended { Ok(vec![merge.all(&groups)?]) } else { Ok(groups) }
    }

    pub fn finish(mut self, merge: &Merge) -> Result<Vec<Group>> {
        let (mut first, mut rows) = (self.groups.len(), 0);
        while first > 0 && (rows == 0 || self.extended && self.groups[first - 1].rows <= 2 * rows) {
            first -= 1;
            rows += self.groups[first].rows;
        }
        if self.groups.len() - first > 1 {
            let merged = merge.all(&self.groups.split_off(first))?;
            self.groups.push(merged);
        }
        Ok(self.groups)
    }
}

/// What it takes to merge row groups.
pub struct Merge<'a> {
    pub layout: &'a Layout,
    pub options: &'a WriteOptions,
    pub workers: &'a Workers,
}

impl Merge<'_> {
    fn all(&self, groups: &[Group]) -> Result<Group> {
        let (rows, columns) = (groups.iter().map(|group| group.rows).sum(), &self.layout.columns);
        let merge_column = |column: usize| {
            let merge_leaf = |(index, leaf): (usize, &Leaf)| {
                let mut writer = ChunkWriter::new(leaf, self.options);
                for group in groups {
                    group.columns[column][index].decode(leaf, |cells| writer.push(cells))?;
                }
                writer.finish()
            };
            columns[column].encoded_leaves().iter().enumerate().map(merge_leaf).collect()
        };
        Ok(Group { rows, columns: self.workers.map((0..columns.len()).collect(), rows * columns.len(), merge_column)? })
    }
}
