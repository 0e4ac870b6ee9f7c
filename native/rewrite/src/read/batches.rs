//! A stored file's rows as Arrow batches.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Schema, SchemaRef};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowSelection};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::Type;

use super::file::PageLocation;
use super::pages::{GroupPages, Pages, dictionary_range};
use super::{Fetched, check_rows};
use crate::column::Kind;
use crate::conform::positions;
use crate::error::{ensure, guarded};
use crate::page::decode_entries;
use crate::{ParquetFile, Result, conform};

/// A batch ends at this many rows, or at about this many bytes.
const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: usize = 16 << 20;
/// Single pages are fetched if there are this many rows to each run of chosen ones. With more runs the `parquet`
/// crate decodes the rows between them too.
const SPARSE: usize = 128;

impl ParquetFile {
    /// The rows as `schema`, by the rules of [`conform`]: all of them, or those of `rows`, which ascend. One row
    /// group's compressed bytes are in memory at a time.
    pub fn read(&self, schema: &SchemaRef, rows: Option<&[u64]>) -> Result<Batches> {
        check_rows(rows.unwrap_or_default(), self.num_rows())?;
        let (mut groups, mut first, mut later) = (Vec::new(), 0, rows);
        for group in self.groups() {
            let end = first + self.group_rows(group) as u64;
            let chosen = later.as_mut().and_then(|rows| rows.split_off(..rows.partition_point(|row| *row < end)));
            if chosen.map_or(end > first, |rows| !rows.is_empty()) {
                groups.push((group, chosen.map(|rows| rows.iter().map(|row| (row - first) as usize).collect())));
            }
            first = end;
        }
        let mut indexes = self.tail().clone();
        if rows.is_some() {
            let leaves = self.leaves_for(schema);
            let chunks = groups.iter().flat_map(|(group, _)| leaves.iter().map(|leaf| self.chunk(*group, *leaf)));
            indexes = indexes.and(chunks.filter_map(|chunk| chunk.offset_index_range()))?;
        }
        Ok(Batches { file: self.clone(), schema: schema.clone(), indexes, groups: groups.into_iter(), current: None })
    }

    /// The stored leaves that the columns of `schema` are made from.
    pub(crate) fn leaves_for(&self, schema: &Schema) -> Vec<usize> {
        let columns = positions(self.schema().fields(), schema.fields()).into_iter().flatten();
        columns.flat_map(|column| self.leaves(column)).collect()
    }
}

/// The batches of [`ParquetFile::read`]. An error is the last item.
pub struct Batches {
    file: ParquetFile,
    schema: SchemaRef,
    indexes: Fetched,
    /// The row groups that are still to be read, each with its chosen rows.
    groups: std::vec::IntoIter<(usize, Option<Vec<usize>>)>,
    current: Option<GroupReader>,
}

impl Batches {
    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some(batch) = self.current.as_mut().map_or(Ok(None), GroupReader::next_batch)? {
                return Ok(Some(batch));
            }
            self.current = None;
            let Some((group, rows)) = self.groups.next() else { return Ok(None) };
            self.current = Some(GroupReader::new(&self.file, &self.indexes, group, &self.schema, rows.as_deref())?);
        }
    }
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().inspect_err(|_| (self.groups, self.current) = Default::default()).transpose()
    }
}

/// Reads one row group.
pub struct GroupReader {
    file: ParquetFile,
    schema: SchemaRef,
    /// Absent if the file has none of the columns.
    reader: Option<ParquetRecordBatchReader>,
    rows_left: usize,
}

impl GroupReader {
    /// Reads from the source only what `held` lacks.
    pub fn new(
        file: &ParquetFile,
        held: &Fetched,
        group: usize,
        schema: &SchemaRef,
        rows: Option<&[usize]>,
    ) -> Result<Self> {
        let (leaves, group_rows) = (file.leaves_for(schema), file.group_rows(group));
        let rows_left = rows.map_or(group_rows, <[_]>::len);
        if leaves.is_empty() {
            return Ok(Self::absent(file, schema, rows_left));
        }
        let is_sparse = |rows: &&[usize]| rows.chunk_by(|row, next| row + 1 == *next).count() * SPARSE < group_rows;
        let pages = fetch_pages(file, held, group, &leaves, rows.filter(is_sparse))?;
        let row_bytes: Result<usize> = pages.iter().map(|(leaf, pages)| row_bytes(file, group, *leaf, pages)).sum();
        let batch_rows = (BATCH_BYTES / row_bytes?.max(1)).clamp(1, BATCH_ROWS).min(rows_left);
        let selection =
            rows.map(|rows| RowSelection::from_consecutive_ranges(rows.iter().map(|row| *row..row + 1), group_rows));
        let reader = guarded(|| {
            let parquet = file.parquet_schema();
            let mask = ProjectionMask::leaves(parquet, leaves);
            let levels = parquet_to_arrow_field_levels(parquet, mask, Some(file.schema().fields()))?;
            let pages = GroupPages { file, group, leaves: pages };
            Ok(ParquetRecordBatchReader::try_new_with_row_groups(&levels, &pages, batch_rows, selection)?)
        })?;
        Ok(Self { file: file.clone(), schema: schema.clone(), reader: Some(reader), rows_left })
    }

    /// So many rows of columns that the file lacks.
    pub fn absent(file: &ParquetFile, schema: &SchemaRef, rows: usize) -> Self {
        Self { file: file.clone(), schema: schema.clone(), reader: None, rows_left: rows }
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let stored = match &mut self.reader {
            Some(reader) => guarded(|| Ok(reader.next().transpose()?))?,
            None if self.rows_left == 0 => None,
            None => {
                let options = RecordBatchOptions::new().with_row_count(Some(self.rows_left.min(BATCH_ROWS)));
                Some(RecordBatch::try_new_with_options(Arc::new(Schema::empty()), Vec::new(), &options)?)
            }
        };
        let sound = stored.as_ref().map_or(self.rows_left == 0, |batch| batch.num_rows() <= self.rows_left);
        ensure(sound, "a row group does not hold the rows that the footer counts")?;
        let Some(stored) = stored else { return Ok(None) };
        self.rows_left -= stored.num_rows();
        conform(&self.file.rebase().apply(stored)?, &self.schema).map(Some)
    }
}

/// Fetches the leaves' chunks, or only the pages that hold `rows` where there is a page index.
fn fetch_pages(
    file: &ParquetFile,
    held: &Fetched,
    group: usize,
    leaves: &[usize],
    rows: Option<&[usize]>,
) -> Result<HashMap<usize, Pages>> {
    let (mut wanted, mut located): (Vec<Range<u64>>, _) = (Vec::new(), Vec::new());
    for &leaf in leaves {
        let chunk = file.chunk_range(group, leaf);
        let locations = if rows.is_some() { file.page_locations(held, group, leaf)? } else { None };
        if let Some((locations, rows)) = locations.as_ref().zip(rows) {
            let is_wanted = |page: &&PageLocation| {
                rows.get(rows.partition_point(|row| *row < page.rows.start)).is_some_and(|row| *row < page.rows.end)
            };
            wanted.extend(dictionary_range(&chunk, locations));
            wanted.extend(locations.iter().filter(is_wanted).map(|page| page.bytes.clone()));
        } else {
            wanted.push(chunk.clone());
        }
        located.push((leaf, chunk, locations));
    }
    let fetched = Arc::new(held.and(wanted)?);
    let pages = located.into_iter().map(|(leaf, chunk, locations)| {
        let codec = file.chunk(group, leaf).compression_codec().try_into()?;
        Ok((leaf, Pages::new(fetched.clone(), chunk, codec, locations.as_deref())?))
    });
    pages.collect()
}

/// About how many bytes a row of the leaf takes in memory. With a dictionary, any slot may hold its longest entry.
fn row_bytes(file: &ParquetFile, group: usize, leaf: usize, pages: &Pages) -> Result<usize> {
    let (chunk, rows) = (file.chunk(group, leaf), file.group_rows(group));
    let slot_bytes = match chunk.column_type() {
        Type::BYTE_ARRAY => {
            let entries = decode_entries(pages.dictionary()?.as_ref(), Kind::Binary)?;
            entries.iter().map(<[u8]>::len).max().unwrap_or(0) + 4
        }
        _ => chunk.column_descr().type_length().max(8) as usize,
    };
    let bytes =
        slot_bytes.saturating_mul(chunk.num_values() as usize).saturating_add(chunk.uncompressed_size() as usize);
    Ok((bytes / rows.max(1)).min(BATCH_BYTES))
}
