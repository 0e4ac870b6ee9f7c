//! Makes one row group of the output from one of a stored file.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, Schema};

use super::layout::{Column, Layout};
use crate::chunk::{Chunk, ChunkWriter};
use crate::column::{Cells, Cursor, Kind, Leaf, RowEdits, shred};
use crate::conform::positions;
use crate::read::{Fetched, GroupReader};
use crate::{Edits, ParquetFile, Result, WriteOptions, conform_array};

/// How a column of the output is made.
pub struct ColumnPlan<'a> {
    column: &'a Column,
    /// The stored leaves that it comes from; none if the file lacks it, or if it is constant.
    pub stored: std::ops::Range<usize>,
    /// The stored pages are laid out just as the output's.
    same_layout: bool,
    /// Its values in the updated rows, unless they stay.
    new: Option<ArrayRef>,
}

/// A row group that is to be spliced, with its share of the edits.
pub struct GroupPlan<'a> {
    pub group: usize,
    pub edits: RowEdits<'a>,
    /// The row of the new values that its first updated row has.
    pub first_value: usize,
    pub rows_left: usize,
}

pub fn plan_columns<'a>(layout: &'a Layout, file: &ParquetFile, edits: &Edits) -> Result<Vec<ColumnPlan<'a>>> {
    let wanted = layout.columns.iter().map(|column| column.field.clone()).collect();
    let in_file = positions(file.schema().fields(), &wanted);
    let in_values = positions(edits.values.schema_ref().fields(), &wanted);
    let plan = |(index, column): (usize, &'a Column)| {
        let (in_file, in_values) =
            if column.constant.is_none() { (in_file[index], in_values[index]) } else { (None, None) };
        let stored = in_file.map_or(0..0, |stored| file.leaves(stored));
        let same_layout = in_file.is_some_and(|stored| same_shape(file, file.schema().field(stored), &column.field))
            && stored.clone().zip(&column.leaves).all(|(stored, leaf)| same_leaf(file, stored, leaf));
        let new = in_values.map(|at| conform_array(edits.values.column(at), &column.field)).transpose()?;
        Ok(ColumnPlan { column, stored, same_layout, new })
    };
    layout.columns.iter().enumerate().map(plan).collect()
}

/// The row groups that keep any rows. The others are never read.
pub fn plan_groups<'a>(file: &ParquetFile, edits: &'a Edits) -> Vec<GroupPlan<'a>> {
    let mut later = RowEdits { first: 0, updated: &edits.updated, deleted: &edits.deleted };
    let plan = |group| {
        let (first_value, rows) = (edits.updated.len() - later.updated.len(), file.group_rows(group));
        let edits = later.take(rows);
        GroupPlan { group, edits, first_value, rows_left: rows - edits.deleted.len() }
    };
    file.groups().map(plan).filter(|plan| plan.rows_left > 0).collect()
}

/// Whether the same levels and values mean the same in both. Names inside lists and maps are not in the pages.
fn same_shape(file: &ParquetFile, stored: &Field, wanted: &Field) -> bool {
    let all_same = |stored: &[Arc<Field>], wanted: &[Arc<Field>], by_name: bool| {
        let same = |(stored, wanted): (&Arc<Field>, &Arc<Field>)| {
            (!by_name || stored.name() == wanted.name()) && same_shape(file, stored, wanted)
        };
        stored.len() == wanted.len() && stored.iter().zip(wanted).all(same)
    };
    stored.is_nullable() == wanted.is_nullable()
        && match (stored.data_type(), wanted.data_type()) {
            (DataType::Struct(stored), DataType::Struct(wanted)) => all_same(stored, wanted, true),
            (DataType::List(stored), DataType::List(wanted)) => same_shape(file, stored, wanted),
            (DataType::Map(stored, _), DataType::Map(wanted, _)) => match (stored.data_type(), wanted.data_type()) {
                (DataType::Struct(stored), DataType::Struct(wanted)) => all_same(stored, wanted, false),
                _ => false,
            },
            (stored, wanted) => stored == wanted && !file.rebase().affects(stored),
        }
}

fn same_leaf(file: &ParquetFile, stored: usize, leaf: &Leaf) -> bool {
    let stored = file.parquet_schema().column(stored);
    let same_width = match leaf.kind {
        Kind::Fixed(width) | Kind::Decimal(width) => stored.type_length() as usize == width,
        _ => true,
    };
    let same_levels = (stored.max_def_level(), stored.max_rep_level()) == (leaf.max_def.into(), leaf.max_rep.into());
    stored.physical_type() == leaf.kind.physical() && same_width && same_levels
}

impl ColumnPlan<'_> {
    /// The column's chunks for one row group. `held` must have the stored chunks and their page index.
    pub fn splice(
        &self,
        file: &ParquetFile,
        held: &Fetched,
        plan: &GroupPlan,
        options: &WriteOptions,
    ) -> Result<Vec<Chunk>> {
        let Column { field, leaves, constant } = self.column;
        if constant.is_some() {
            return Ok(Vec::new());
        }
        let edits = if self.new.is_some() { plan.edits } else { RowEdits { updated: &[], ..plan.edits } };
        let new = self.new.as_ref().map(|new| new.slice(plan.first_value, edits.updated.len()));
        let new = match &new {
            Some(new) => shred(new, field, leaves)?,
            None => leaves.iter().map(Cells::empty).collect(),
        };
        match self.load(file, held, plan.group)? {
            Some(chunks) => {
                let parts = chunks.into_iter().zip(leaves).zip(&new);
                parts.map(|((chunk, leaf), new)| chunk.splice(leaf, edits, new, options)).collect()
            }
            None => {
                let schema = Arc::new(Schema::new([field.clone()]));
                let reader = match self.stored.is_empty() {
                    true => GroupReader::absent(file, &schema, file.group_rows(plan.group)),
                    false => GroupReader::new(file, held, plan.group, &schema, None)?,
                };
                self.convert(reader, edits, &new, options)
            }
        }
    }

    /// The stored chunks, if their pages can be used.
    fn load(&self, file: &ParquetFile, held: &Fetched, group: usize) -> Result<Option<Vec<Chunk>>> {
        let load =
            |(stored, leaf): (usize, &Leaf)| Chunk::load(file.stored_chunk(held, group, stored, leaf.kind)?, leaf);
        if self.same_layout { self.stored.clone().zip(&self.column.leaves).map(load).collect() } else { Ok(None) }
    }

    /// Takes the stored values through Arrow, where they are conformed, and encodes them all anew.
    fn convert(
        &self,
        mut reader: GroupReader,
        mut edits: RowEdits,
        new: &[Cells],
        options: &WriteOptions,
    ) -> Result<Vec<Chunk>> {
        let Column { field, leaves, .. } = self.column;
        let mut writers: Vec<_> =
            leaves.iter().map(|leaf| (ChunkWriter::new(leaf, options), Cursor::default())).collect();
        while let Some(batch) = reader.next_batch()? {
            let (stored, edits) = (shred(batch.column(0), field, leaves)?, edits.take(batch.num_rows()));
            for (((writer, in_new), stored), new) in writers.iter_mut().zip(&stored).zip(new) {
                writer.push_edited(stored, edits, new, in_new)?;
            }
        }
        writers.into_iter().map(|(writer, _)| writer.finish()).collect()
    }
}
