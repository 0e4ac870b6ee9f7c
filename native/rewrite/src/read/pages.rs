//! Hands a row group's pages to the `parquet` crate's decoders. Its own page reader has a slower gzip, and asks the
//! source for each page by itself.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use parquet::arrow::arrow_reader::RowGroups;
use parquet::column::page::{self, PageIterator, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

use super::Fetched;
use super::file::PageLocation;
use crate::page::{Form, Header, Page};
use crate::{Codec, ParquetFile, Result};

/// The pages of one chunk that are still to be read.
#[derive(Clone)]
pub struct Pages {
    from: Arc<Fetched>,
    codec: Codec,
    ahead: VecDeque<(Range<u64>, PageMetadata)>,
}

impl Pages {
    /// Finds the pages through `locations`, or else through their headers, for which the whole chunk is read.
    pub fn new(
        from: Arc<Fetched>,
        chunk: Range<u64>,
        codec: Codec,
        locations: Option<&[PageLocation]>,
    ) -> Result<Self> {
        let mut ahead = VecDeque::new();
        if let Some(locations) = locations {
            let dictionary = PageMetadata { num_rows: None, num_levels: None, is_dict: true };
            ahead.extend(dictionary_range(&chunk, locations).map(|range| (range, dictionary)));
            ahead.extend(locations.iter().map(|page| {
                (page.bytes.clone(), PageMetadata { num_rows: Some(page.rows.len()), num_levels: None, is_dict: false })
            }));
        } else {
            let mut start = chunk.start;
            for Page { header, bytes, .. } in Page::parse_all(from.get(chunk)?, codec)? {
                let num_rows = if let Form::V2 { rows, .. } = header.form { Some(rows) } else { None };
                let is_dict = header.form == Form::Dictionary;
                let metadata = PageMetadata { num_rows, num_levels: (!is_dict).then_some(header.values), is_dict };
                ahead.push_back((start..start + bytes.len() as u64, metadata));
                start += bytes.len() as u64;
            }
        }
        Ok(Self { from, codec, ahead })
    }

    pub fn dictionary(&self) -> Result<Option<Page>> {
        let first = self.ahead.front().filter(|(_, metadata)| metadata.is_dict);
        first.map(|(range, _)| self.page(range.clone())).transpose()
    }

    fn page(&self, range: Range<u64>) -> Result<Page> {
        Page::parse(&mut self.from.get(range)?, self.codec)
    }

    fn decompressed(&self, range: Range<u64>) -> Result<page::Page> {
        let page = self.page(range)?;
        let (buf, Header { form, encoding, values, .. }) = (page.body()?, page.header);
        let num_values = values as u32;
        Ok(match form {
            Form::Dictionary => page::Page::DictionaryPage { buf, num_values, encoding, is_sorted: false },
            Form::V1 { rep_encoding: rep_level_encoding, def_encoding: def_level_encoding } => page::Page::DataPage {
                buf,
                num_values,
                encoding,
                def_level_encoding,
                rep_level_encoding,
                statistics: None,
            },
            Form::V2 { rows, nulls, rep_bytes, def_bytes, is_compressed } => page::Page::DataPageV2 {
                buf,
                num_values,
                encoding,
                num_nulls: nulls as u32,
                num_rows: rows as u32,
                def_levels_byte_len: def_bytes as u32,
                rep_levels_byte_len: rep_bytes as u32,
                is_compressed,
                statistics: None,
            },
        })
    }
}

/// What lies in front of a chunk's first data page.
pub fn dictionary_range(chunk: &Range<u64>, locations: &[PageLocation]) -> Option<Range<u64>> {
    locations.first().map(|first| chunk.start..first.bytes.start).filter(|range| !range.is_empty())
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> ParquetResult<Option<page::Page>> {
        let page = self.ahead.pop_front().map(|(range, _)| self.decompressed(range)).transpose();
        page.map_err(|error| ParquetError::External(error.into()))
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        Ok(self.ahead.front().map(|(_, metadata)| metadata.clone()))
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.ahead.pop_front();
        Ok(())
    }
}

impl Iterator for Pages {
    type Item = ParquetResult<page::Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

/// Some leaves of one row group.
pub struct GroupPages<'a> {
    pub file: &'a ParquetFile,
    pub group: usize,
    pub leaves: HashMap<usize, Pages>,
}

impl RowGroups for GroupPages<'_> {
    fn num_rows(&self) -> usize {
        self.file.group_rows(self.group)
    }

    fn column_chunks(&self, leaf: usize) -> ParquetResult<Box<dyn PageIterator>> {
        Ok(Box::new(OneChunk(self.leaves.get(&leaf).cloned())))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.metadata().row_group(self.group)))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.file.metadata()
    }
}

struct OneChunk(Option<Pages>);

impl Iterator for OneChunk {
    type Item = ParquetResult<Box<dyn PageReader>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(|pages| Ok(Box::new(pages) as _))
    }
}

impl PageIterator for OneChunk {}
