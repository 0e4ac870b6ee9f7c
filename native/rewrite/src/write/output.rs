//! Puts row groups into the sink, and then the page index and the footer.
//!
//! The `parquet` crate's footer writer is not used, because it declares an order for floats that makes Spark ignore
//! their statistics.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufWriter, Write};
use std::ops::Range;

use parquet::basic::Encoding;
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use crate::chunk::{Chunk, write_column_index, write_offset_index};
use crate::column::{Bounds, Leaf};
use crate::page::{PageEncoder, codec_id};
use crate::read::SPARK_VERSION_KEY;
use crate::thrift::{Writer, write_struct};
use crate::{Codec, Error, Result};

const MAGIC: &[u8] = b"PAR1";
/// parquet-mr distrusts the statistics and `DELTA_BYTE_ARRAY` pages of a writer whose name is not of this form.
const CREATED_BY: &str = concat!("parka version ", env!("CARGO_PKG_VERSION"), " (build release)");
/// Without this key Spark refuses dates before 1582, not knowing their calendar. Any version from 3.1 says Gregorian.
const SPARK_VERSION: &str = "3.3.0";
/// Small pages reach the sink together, and large ones directly.
const BUFFER: usize = 64 << 10;

/// What a finished file holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    pub rows: u64,
    /// The size of the file.
    pub bytes: u64,
    /// Compressed page bytes that were taken from stored files as they were.
    pub bytes_copied: u64,
    /// Compressed page bytes that were made anew.
    pub bytes_encoded: u64,
}

/// A row group in memory.
pub struct Group {
    pub rows: usize,
    /// The chunks of each top-level column. A constant column has none yet.
    pub columns: Vec<Vec<Chunk>>,
}

impl Group {
    pub fn size(&self) -> usize {
        self.columns.iter().flatten().map(Chunk::size).sum()
    }
}

pub struct Output<W: Write> {
    sink: BufWriter<W>,
    written: Written,
    /// The rows and the chunks of each row group.
    groups: Vec<(usize, Vec<ChunkEntry>)>,
    column_indexes: Vec<u8>,
    offset_indexes: Vec<u8>,
}

/// What the footer will say of a chunk.
struct ChunkEntry {
    codec: Codec,
    start: u64,
    data_start: u64,
    compressed: u64,
    uncompressed: u64,
    slots: u64,
    nulls: u64,
    bounds: Bounds,
    /// How many pages there are of each type and encoding.
    pages: BTreeMap<(i32, i32), i32>,
    /// Within the column indexes, and within the offset indexes.
    column_index: Range<usize>,
    offset_index: Range<usize>,
}

impl<W: Write> Output<W> {
    pub fn new(sink: W) -> Result<Self> {
        let mut sink = BufWriter::with_capacity(BUFFER, sink);
        sink.write_all(MAGIC)?;
        let written = Written { bytes: MAGIC.len() as u64, ..Written::default() };
        Ok(Self { sink, written, groups: Vec::new(), column_indexes: Vec::new(), offset_indexes: Vec::new() })
    }

    pub fn size(&self) -> u64 {
        self.written.bytes + (self.column_indexes.len() + self.offset_indexes.len()) as u64
    }

    /// `codec` is for the constant columns.
    pub fn put(&mut self, group: Group, layout: &Layout, codec: Codec) -> Result<()> {
        let mut entries = Vec::new();
        for (mut chunks, column) in group.columns.into_iter().zip(&layout.columns) {
            if let Some(text) = &column.constant {
                chunks.push(Chunk::constant(PageEncoder::new(&column.leaves[0], codec), text, group.rows)?);
            }
            for (chunk, leaf) in chunks.iter().zip(&column.leaves) {
                entries.push(self.put_chunk(chunk, leaf)?);
            }
        }
        self.written.rows += group.rows as u64;
        self.groups.push((group.rows, entries));
        Ok(())
    }

    fn put_chunk(&mut self, chunk: &Chunk, leaf: &Leaf) -> Result<ChunkEntry> {
        let (start, mut pages) = (self.written.bytes, BTreeMap::new());
        for page in chunk.all_pages() {
            self.sink.write_all(&page.bytes)?;
            let Written { bytes, bytes_copied, bytes_encoded, .. } = &mut self.written;
            *bytes += page.bytes.len() as u64;
            *(if page.copied { bytes_copied } else { bytes_encoded }) += page.bytes.len() as u64;
            *pages.entry((page.header.form.page_type() as i32, page.header.encoding as i32)).or_default() += 1;
        }
        let data_start = start + chunk.dictionary.as_ref().map_or(0, |page| page.bytes.len() as u64);
        let (column_index, offset_index) = (self.column_indexes.len(), self.offset_indexes.len());
        write_column_index(chunk, &mut self.column_indexes);
        write_offset_index(chunk, data_start, &mut self.offset_indexes);
        Ok(ChunkEntry {
            codec: chunk.codec(),
            start,
            data_start,
            compressed: self.written.bytes - start,
            uncompressed: chunk.all_pages().map(|page| page.uncompressed_size() as u64).sum(),
            slots: chunk.pages.iter().map(|data| data.page.header.values as u64).sum(),
            nulls: chunk.pages.iter().map(|data| data.nulls as u64).sum(),
            bounds: Bounds::union(chunk.pages.iter().map(|data| &data.bounds), leaf.kind),
            pages,
            column_index: column_index..self.column_indexes.len(),
            offset_index: offset_index..self.offset_indexes.len(),
        })
    }

    pub fn finish(mut self, layout: &Layout, mut pairs: Vec<(String, String)>) -> Result<(W, Written)> {
        pairs.push((SPARK_VERSION_KEY.into(), SPARK_VERSION.into()));
        let mut footer = Vec::new();
        write_struct(&mut footer, |file| self.write_footer(file, layout, &pairs));
        let length = i32::try_from(footer.len()).map_err(|_| Error::Unsupported("a footer of over 2 GB".into()))?;
        for part in [&self.column_indexes, &self.offset_indexes, &footer, &length.to_le_bytes()[..], MAGIC] {
            self.sink.write_all(part)?;
            self.written.bytes += part.len() as u64;
        }
        Ok((self.sink.into_inner().map_err(|error| error.into_error())?, self.written))
    }

    /// Parquet's `FileMetaData`.
    fn write_footer(&self, file: &mut Writer, layout: &Layout, pairs: &[(String, String)]) {
        let leaves: Vec<_> = layout.leaves().collect();
        file.i32(1, 1);
        layout.write(file, 2);
        file.i64(3, self.written.rows);
        file.structs(4, self.groups.iter(), |group, (rows, chunks)| {
            group.structs(1, chunks.iter().zip(&leaves), |fields, (chunk, leaf)| self.write_chunk(fields, chunk, leaf));
            group.i64(2, chunks.iter().map(|chunk| chunk.uncompressed).sum());
            group.i64(3, *rows as u64);
            chunks.first().into_iter().for_each(|first| group.i64(5, first.start));
            group.i64(6, chunks.iter().map(|chunk| chunk.compressed).sum());
        });
        file.structs(5, pairs.iter(), |pair, (key, value)| {
            pair.binary(1, key);
            pair.binary(2, value);
        });
        file.binary(6, CREATED_BY);
        const TYPE_ORDER: u8 = 1;
        file.structs(7, leaves.iter(), |order, _| order.nested(TYPE_ORDER, |_| {}));
    }

    /// Parquet's `ColumnChunk`.
    fn write_chunk(&self, fields: &mut Writer, chunk: &ChunkEntry, leaf: &Leaf) {
        fields.i64(2, chunk.start);
        fields.nested(3, |metadata| chunk.write_metadata(metadata, leaf));
        fields.i64(4, self.written.bytes + (self.column_indexes.len() + chunk.offset_index.start) as u64);
        fields.i32(5, chunk.offset_index.len() as i32);
        if !chunk.column_index.is_empty() {
            fields.i64(6, self.written.bytes + chunk.column_index.start as u64);
            fields.i32(7, chunk.column_index.len() as i32);
        }
    }
}

impl ChunkEntry {
    /// Parquet's `ColumnMetaData`.
    fn write_metadata(&self, metadata: &mut Writer, leaf: &Leaf) {
        let encodings = self.pages.keys().map(|(_, encoding)| *encoding).chain([Encoding::RLE as i32]);
        metadata.i32(1, leaf.kind.physical() as i32);
        metadata.i32s(2, encodings.collect::<BTreeSet<_>>().into_iter());
        metadata.binaries(3, leaf.path.iter());
        metadata.i32(4, codec_id(self.codec) as i32);
        metadata.i64(5, self.slots);
        metadata.i64(6, self.uncompressed);
        metadata.i64(7, self.compressed);
        metadata.i64(9, self.data_start);
        if self.start < self.data_start {
            metadata.i64(11, self.start);
        }
        metadata.nested(12, |statistics| {
            statistics.i64(3, self.nulls);
            if let Bounds::Known { min, max } = &self.bounds {
                statistics.binary(5, max);
                statistics.binary(6, min);
            }
        });
        metadata.structs(13, self.pages.iter(), |count, ((page_type, encoding), pages)| {
            count.i32(1, *page_type);
            count.i32(2, *encoding);
            count.i32(3, *pages);
        });
    }
}
