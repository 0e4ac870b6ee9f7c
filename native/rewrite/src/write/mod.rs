//! Writes one Parquet file from new rows and from edited stored files.

mod edits;
mod layout;
mod options;
mod output;
mod splice;
mod tail;
mod workers;

use std::io::Write;

use arrow_array::{ArrayRef, RecordBatch, new_null_array};
use arrow_schema::SchemaRef;
pub use edits::Edits;
use layout::{Column, Layout};
pub use options::{Cancel, Codec, WriteOptions};
pub use output::Written;
use output::{Group, Output};
use splice::{ColumnPlan, GroupPlan, plan_columns, plan_groups};
use tail::{Merge, Tail};
use workers::Workers;

use crate::chunk::ChunkWriter;
use crate::column::shred;
use crate::conform::positions;
use crate::{ParquetFile, Result, conform_array};

/// Rows keep the order in which they are given. After an error the writer is of no further use.
pub struct FileWriter<W: Write> {
    schema: SchemaRef,
    layout: Layout,
    options: WriteOptions,
    workers: Workers,
    /// The row group that new rows go into: the writers of each column's leaves, and its rows so far.
    open: Vec<Vec<ChunkWriter>>,
    open_rows: usize,
    tail: Tail,
    output: Output<W>,
}

impl<W: Write> FileWriter<W> {
    /// `schema` is the whole file's, constant columns included.
    pub fn new(sink: W, schema: SchemaRef, mut options: WriteOptions) -> Result<Self> {
        let WriteOptions { row_group_rows, row_group_bytes, page_rows, page_bytes, .. } = &mut options;
        for limit in [row_group_rows, row_group_bytes, page_rows, page_bytes] {
            *limit = (*limit).clamp(1, 1 << 30);
        }
        Ok(Self {
            layout: Layout::new(&schema, &options)?,
            schema,
            workers: Workers::new(options.threads),
            options,
            open: Vec::new(),
            open_rows: 0,
            tail: Tail::default(),
            output: Output::new(sink)?,
        })
    }

    /// Adds rows. Columns are matched as in [`conform`](crate::conform); the constant ones need not be there. The
    /// writer keeps no reference to the batch.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let found = positions(batch.schema_ref().fields(), self.schema.fields());
        let conform = |(Column { field, constant, .. }, found): (&Column, Option<usize>)| match (constant, found) {
            (Some(_), _) => Ok(None),
            (_, Some(index)) => conform_array(batch.column(index), field).map(Some),
            (_, None) => conform_array(&new_null_array(field.data_type(), batch.num_rows()), field).map(Some),
        };
        let arrays: Vec<_> = self.layout.columns.iter().zip(found).map(conform).collect::<Result<_>>()?;
        let mut done = 0;
        while done < batch.num_rows() {
            self.options.check_cancelled()?;
            let rows = self.rows_that_fit().min(batch.num_rows() - done);
            self.append(arrays.iter().map(|array| array.as_ref().map(|array| array.slice(done, rows))), rows)?;
            done += rows;
            if self.open_rows >= self.options.row_group_rows || self.open_size() >= self.options.row_group_bytes {
                self.close_group()?;
            }
        }
        Ok(())
    }

    /// Adds the rows of `file`, as `edits` change them. Columns are matched as in [`conform`](crate::conform).
    pub fn splice(&mut self, file: &ParquetFile, edits: &Edits) -> Result<()> {
        edits.check(file.num_rows())?;
        self.close_group()?;
        self.tail.mark_origin();
        let Self { layout, options, workers, tail, output, .. } = self;
        let (columns, groups) = (plan_columns(layout, file, edits)?, plan_groups(file, edits));
        let leaves = || columns.iter().flat_map(|column| column.stored.clone());
        let index_ranges =
            |plan: &GroupPlan| leaves().flat_map(|leaf| file.index_ranges(plan.group, leaf)).collect::<Vec<_>>();
        let indexes = file.tail().and(groups.iter().flat_map(index_ranges))?;
        let fetch = |plan: &GroupPlan| indexes.and(leaves().map(|leaf| file.chunk_range(plan.group, leaf)));
        let mut put =
            |groups: Vec<Group>| groups.into_iter().try_for_each(|group| output.put(group, layout, options.codec));

        // While the workers edit one row group, this thread writes the one before and reads the one after.
        let (mut ready, mut next) = (Vec::new(), groups.first().map(fetch).transpose()?);
        for (index, plan) in groups.iter().enumerate() {
            options.check_cancelled()?;
            let Some(held) = next.take() else { break };
            let values = if plan.edits.is_empty() { 0 } else { plan.rows_left * columns.len() };
            let edit = |column: &ColumnPlan| column.splice(file, &held, plan, options);
            let input_output = || put(ready).and_then(|()| groups.get(index + 1).map(fetch).transpose());
            let (chunks, fetched) = workers.map_beside(columns.iter().collect(), values, edit, input_output)?;
            ready = tail.push(Group { rows: plan.rows_left, columns: chunks }, &Merge { layout, options, workers })?;
            next = fetched;
        }
        put(ready)
    }

    /// About how large the file would be if it were finished now.
    pub fn size_estimate(&self) -> u64 {
        self.output.size() + (self.tail.size() + self.open_size()) as u64
    }

    /// Ends the file with `footer` as its keys and values. The sink is not flushed.
    pub fn finish(mut self, footer: Vec<(String, String)>) -> Result<(W, Written)> {
        self.close_group()?;
        let Self { layout, options, workers, tail, mut output, .. } = self;
        for group in tail.finish(&Merge { layout: &layout, options: &options, workers: &workers })? {
            output.put(group, &layout, options.codec)?;
        }
        output.finish(&layout, footer)
    }

    fn open_size(&self) -> usize {
        self.open.iter().flatten().map(ChunkWriter::size_estimate).sum()
    }

    /// How many rows to encode before the row group's size is looked at again.
    fn rows_that_fit(&self) -> usize {
        const FIRST_ROWS: usize = 256;
        let WriteOptions { row_group_rows, row_group_bytes, page_rows, .. } = self.options;
        let by_bytes = match self.open_size() {
            _ if self.open_rows == 0 => FIRST_ROWS,
            size => row_group_bytes.saturating_sub(size) * self.open_rows / size.max(1) + 1,
        };
        // A slice that ends with a page lets the next whole page be encoded straight from the batch.
        by_bytes.min(row_group_rows - self.open_rows).min(page_rows - self.open_rows % page_rows)
    }

    /// `arrays` has nothing for the constant columns.
    fn append(&mut self, arrays: impl Iterator<Item = Option<ArrayRef>>, rows: usize) -> Result<()> {
        let columns = &self.layout.columns;
        if self.open_rows == 0 {
            let writers = |column: &Column| {
                column.encoded_leaves().iter().map(|leaf| ChunkWriter::new(leaf, &self.options)).collect()
            };
            self.open = columns.iter().map(writers).collect();
        }
        self.open_rows += rows;
        let work = self.open.iter_mut().zip(columns).zip(arrays).filter_map(|(column, array)| Some((column, array?)));
        let push = |((writers, column), array): ((&mut Vec<ChunkWriter>, &Column), ArrayRef)| {
            let leaves = shred(&array, &column.field, &column.leaves)?;
            writers.iter_mut().zip(&leaves).try_for_each(|(writer, cells)| writer.push(cells))
        };
        self.workers.map(work.collect(), rows * columns.len(), push).map(drop)
    }

    fn close_group(&mut self) -> Result<()> {
        let (rows, open) = (std::mem::take(&mut self.open_rows), std::mem::take(&mut self.open));
        if rows == 0 {
            return Ok(());
        }
        let Self { layout, options, workers, tail, output, .. } = self;
        let finish = |writers: Vec<ChunkWriter>| writers.into_iter().map(ChunkWriter::finish).collect();
        let columns = workers.map(open, rows * layout.columns.len(), finish)?;
        tail.mark_origin();
        let ready = tail.push(Group { rows, columns }, &Merge { layout, options, workers })?;
        ready.into_iter().try_for_each(|group| output.put(group, layout, options.codec))
    }
}
