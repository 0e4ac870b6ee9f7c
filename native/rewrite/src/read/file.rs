//! A stored Parquet file: its footer, and where its chunks and pages lie.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use parquet::basic::ColumnOrder;
use parquet::file::FOOTER_SIZE;
use parquet::file::metadata::{ColumnChunkMetaData, FooterTail, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::page_index::index_reader::decode_offset_index;
use parquet::schema::types::SchemaDescriptor;

use super::Fetched;
use super::rebase::{Rebase, footer_value};
use super::schema::StoredSchema;
use crate::chunk::{PageStatistics, StoredChunk, parse_column_index};
use crate::column::Kind;
use crate::error::{ensure, guarded};
use crate::{Error, Result, Source};

/// The first request takes this much of the end of a file, which most often holds the footer and the page index.
const TAIL: u64 = 256 << 10;

/// Cheap to clone.
#[derive(Clone)]
pub struct ParquetFile(Arc<Footer>);

struct Footer {
    tail: Fetched,
    metadata: ParquetMetaData,
    schema: StoredSchema,
    rebase: Rebase,
}

/// Where a data page lies, and the rows of its row group that it holds.
pub struct PageLocation {
    pub bytes: Range<u64>,
    pub rows: Range<usize>,
}

impl ParquetFile {
    pub fn open(source: Arc<dyn Source>) -> Result<Self> {
        let size = source.size();
        let end = size.checked_sub(FOOTER_SIZE as u64).ok_or_else(|| Error::damaged("it is too short"))?;
        let tail = Fetched::new(source).and(Some(size.saturating_sub(TAIL)..size))?;
        let last = FooterTail::try_from(&tail.get(end..size)?[..])?;
        if last.is_encrypted_footer() {
            return Err(Error::Unsupported("encryption".into()));
        }
        let footer = tail.get(end.wrapping_sub(last.metadata_length() as u64)..end)?;
        let metadata = guarded(|| Ok(ParquetMetaDataReader::decode_metadata(&footer)?))?;
        check_counts(&metadata, size)?;
        let schema = guarded(|| StoredSchema::new(metadata.file_metadata().schema_descr()))?;
        Ok(Self(Arc::new(Footer { tail, schema, rebase: Rebase::of(metadata.file_metadata()), metadata })))
    }

    pub fn num_rows(&self) -> u64 {
        self.0.metadata.file_metadata().num_rows() as u64
    }

    /// The name of the program that wrote the file.
    pub fn writer(&self) -> Option<&str> {
        self.0.metadata.file_metadata().created_by()?.split(' ').next()
    }

    /// The most compressed bytes that a read of all columns holds at once.
    pub fn largest_row_group(&self) -> u64 {
        self.0.metadata.row_groups().iter().map(|group| group.compressed_size() as u64).max().unwrap_or(0)
    }

    /// The value of one of the footer's keys.
    pub fn footer(&self, key: &str) -> Option<&str> {
        footer_value(self.0.metadata.file_metadata(), key)
    }

    /// The columns as they are stored, under the names that the file's writer gave to list elements and map entries.
    pub fn schema(&self) -> &SchemaRef {
        &self.0.schema.arrow
    }

    pub(crate) fn metadata(&self) -> &ParquetMetaData {
        &self.0.metadata
    }

    pub(crate) fn tail(&self) -> &Fetched {
        &self.0.tail
    }

    pub(crate) fn rebase(&self) -> &Rebase {
        &self.0.rebase
    }

    pub(crate) fn leaves(&self, column: usize) -> Range<usize> {
        self.0.schema.leaves[column].clone()
    }

    pub(crate) fn parquet_schema(&self) -> &SchemaDescriptor {
        &self.0.schema.parquet
    }

    pub(crate) fn groups(&self) -> Range<usize> {
        0..self.0.metadata.num_row_groups()
    }

    pub(crate) fn group_rows(&self, group: usize) -> usize {
        self.0.metadata.row_group(group).num_rows() as usize
    }

    pub(crate) fn chunk(&self, group: usize, leaf: usize) -> &ColumnChunkMetaData {
        self.0.metadata.row_group(group).column(leaf)
    }

    pub(crate) fn chunk_range(&self, group: usize, leaf: usize) -> Range<u64> {
        let chunk = self.chunk(group, leaf);
        // Some writers put 0 where there is no dictionary.
        let start = chunk.dictionary_page_offset().filter(|offset| *offset > 0).unwrap_or(chunk.data_page_offset());
        start as u64..(start as u64).saturating_add(chunk.compressed_size() as u64)
    }

    /// The ranges of a chunk's page index.
    pub(crate) fn index_ranges(&self, group: usize, leaf: usize) -> impl Iterator<Item = Range<u64>> + use<> {
        let chunk = self.chunk(group, leaf);
        chunk.column_index_range().into_iter().chain(chunk.offset_index_range())
    }

    /// Whether the leaf's statistics are in the order that Parquet defines for its type.
    pub(crate) fn has_type_order(&self, leaf: usize) -> bool {
        let orders = self.0.metadata.file_metadata().column_orders();
        matches!(orders.and_then(|orders| orders.get(leaf)), Some(ColumnOrder::TYPE_DEFINED_ORDER(_)))
    }

    pub(crate) fn page_locations(
        &self,
        from: &Fetched,
        group: usize,
        leaf: usize,
    ) -> Result<Option<Vec<PageLocation>>> {
        let Some(range) = self.chunk(group, leaf).offset_index_range() else { return Ok(None) };
        let bytes = from.get(range)?;
        let index = guarded(|| Ok(decode_offset_index(&bytes)?))?;
        let (pages, chunk) = (index.page_locations(), self.chunk_range(group, leaf));
        let ends = pages.iter().skip(1).map(|page| page.first_row_index as usize).chain([self.group_rows(group)]);
        let locations: Vec<_> = (pages.iter().zip(ends))
            .map(|(page, end)| PageLocation {
                bytes: page.offset as u64..(page.offset as u64).saturating_add(page.compressed_page_size as u64),
                rows: page.first_row_index as usize..end,
            })
            .collect();
        let is_sound = |page: &PageLocation| {
            page.rows.start <= page.rows.end && chunk.start <= page.bytes.start && page.bytes.end <= chunk.end
        };
        let sound = locations.first().is_some_and(|page| page.rows.start == 0) && locations.iter().all(is_sound);
        ensure(sound, "a page index does not match its column chunk").map(|()| Some(locations))
    }

    pub(crate) fn page_statistics(
        &self,
        from: &Fetched,
        (group, leaf): (usize, usize),
        kind: Kind,
    ) -> Result<Option<Vec<PageStatistics>>> {
        let range = self.chunk(group, leaf).column_index_range().filter(|_| self.has_type_order(leaf));
        range.map_or(Ok(None), |range| parse_column_index(&from.get(range)?, kind))
    }

    pub(crate) fn stored_chunk(&self, from: &Fetched, group: usize, leaf: usize, kind: Kind) -> Result<StoredChunk> {
        let (chunk, locations) = (self.chunk(group, leaf), self.page_locations(from, group, leaf)?);
        Ok(StoredChunk {
            bytes: from.get(self.chunk_range(group, leaf))?,
            codec: chunk.compression_codec().try_into()?,
            rows: self.group_rows(group),
            slots: chunk.num_values() as usize,
            page_rows: locations.map(|pages| pages.iter().map(|page| page.rows.len()).collect()),
            statistics: self.page_statistics(from, (group, leaf), kind)?,
        })
    }
}

/// Fails unless `rows` ascend and are all in a file of `count` rows.
pub fn check_rows(rows: &[u64], count: u64) -> Result<()> {
    match rows.is_sorted_by(|row, next| row < next) && rows.last().is_none_or(|last| *last < count) {
        true => Ok(()),
        false => Err(Error::Rows(format!("row numbers must ascend, and be below the file's {count} rows"))),
    }
}

fn check_counts(metadata: &ParquetMetaData, size: u64) -> Result<()> {
    let mut rows = 0;
    for group in metadata.row_groups() {
        let is_sound = |chunk: &ColumnChunkMetaData| {
            chunk.num_values() >= group.num_rows() && chunk.compressed_size() as u64 <= size
        };
        ensure(group.num_rows() >= 0 && group.columns().iter().all(is_sound), "a row group's sizes are impossible")?;
        rows += i128::from(group.num_rows());
    }
    ensure(rows == metadata.file_metadata().num_rows().into(), "its row groups do not hold the rows that it counts")
}
