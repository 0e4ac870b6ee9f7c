//! A column chunk: the pages of one leaf in one row group.

mod index;
mod splice;
mod writer;

use bytes::Bytes;
pub use index::{PageStatistics, parse_column_index, write_column_index, write_offset_index};
pub use writer::ChunkWriter;

use crate::column::{Bounds, Cells, Dictionary, Leaf, Values, indices};
use crate::error::ensure;
use crate::page::{DataPage, Form, Page, PageEncoder, decode_entries};
use crate::{Codec, Result};

/// Everything that the footer and the page index say of a chunk is derived from its pages, so nothing of a page that
/// is gone can outlive it there.
#[derive(Clone, Debug)]
pub struct Chunk {
    pub dictionary: Option<Page>,
    /// At least one, and all with one codec.
    pub pages: Vec<DataPage>,
}

/// A chunk as it was read from a file.
pub struct StoredChunk {
    pub bytes: Bytes,
    pub codec: Codec,
    pub rows: usize,
    pub slots: usize,
    /// The rows of each page, if there is an offset index.
    pub page_rows: Option<Vec<usize>>,
    /// If there is a column index that can be trusted.
    pub statistics: Option<Vec<PageStatistics>>,
}

impl Chunk {
    /// `rows` times `text`.
    pub fn constant(encoder: PageEncoder, text: &str, rows: usize) -> Result<Self> {
        let entries = Values::variable(vec![0, text.len() as i32], text.as_bytes());
        Ok(Self { dictionary: Some(encoder.dictionary(&entries)?), pages: vec![encoder.constant(&entries, rows)?] })
    }

    /// A stored chunk of `leaf`, unless its pages are unfit to be copied. They are decoded only if the page index
    /// does not describe them.
    pub fn load(stored: StoredChunk, leaf: &Leaf) -> Result<Option<Self>> {
        let mut pages = Page::parse_all(stored.bytes, stored.codec)?;
        if !pages.iter().all(|page| page.is_common(leaf)) {
            return Ok(None);
        }
        let has_dictionary = pages.first().is_some_and(|page| page.header.form == Form::Dictionary);
        let dictionary = has_dictionary.then(|| pages.remove(0));
        let slots: usize = pages.iter().map(|page| page.header.values).sum();
        ensure(slots == stored.slots, "a column chunk's pages do not hold the values that the footer counts")?;
        let pages = match stored.page_rows.zip(stored.statistics) {
            Some((rows, statistics)) if rows.len() == pages.len() && statistics.len() == pages.len() => {
                let described = pages.into_iter().zip(rows).zip(statistics);
                let describe =
                    |((page, rows), PageStatistics { nulls, bounds })| DataPage { page, rows, nulls, bounds };
                Some(described.map(describe).collect())
            }
            _ => survey(pages, dictionary.as_ref(), leaf)?,
        };
        let Some(mut pages) = pages else { return Ok(None) };
        pages.retain(|page| page.page.header.values > 0);
        let rows: usize = pages.iter().map(|page| page.rows).sum();
        let is_sound = |data: &DataPage| leaf.max_rep > 0 || data.rows == data.page.header.values;
        ensure(
            rows == stored.rows && pages.iter().all(is_sound),
            "a column chunk does not hold the rows that it should",
        )?;
        Ok(Some(Self { dictionary, pages }))
    }

    pub fn all_pages(&self) -> impl Iterator<Item = &Page> {
        self.dictionary.iter().chain(self.pages.iter().map(|data| &data.page))
    }

    pub fn codec(&self) -> Codec {
        self.pages[0].page.codec
    }

    pub fn size(&self) -> usize {
        self.all_pages().map(|page| page.bytes.len()).sum()
    }

    /// Calls `visit` with the rows of each page, as values.
    pub fn decode(&self, leaf: &Leaf, mut visit: impl FnMut(&Cells) -> Result<()>) -> Result<()> {
        let entries = decode_entries(self.dictionary.as_ref(), leaf.kind)?;
        for DataPage { page, rows, .. } in &self.pages {
            let decoded = page.decompress()?;
            let cells = decoded.cells(leaf, entries.len())?;
            check_rows(&cells, *rows)?;
            if !page.header.has_indices() {
                visit(&cells)?;
                continue;
            }
            // A small page of indices may stand for very many bytes.
            let longest = entries.iter().map(<[u8]>::len).max().unwrap_or(0);
            for part in cells.pages(*rows, EXPANDED_BYTES / longest.max(1) + 1) {
                visit(&part.with_values(entries.take(indices(&part.values))?))?;
            }
        }
        Ok(())
    }
}

/// About how many bytes of values are taken out of a dictionary at a time.
const EXPANDED_BYTES: usize = 16 << 20;

fn check_rows(cells: &Cells, rows: usize) -> Result<()> {
    ensure(cells.begins_a_row() && cells.rows() == rows, "a page does not hold the rows that the page index gives")
}

/// Decodes pages to describe them, unless a row runs from one into the next.
fn survey(pages: Vec<Page>, dictionary: Option<&Page>, leaf: &Leaf) -> Result<Option<Vec<DataPage>>> {
    let dictionary = Dictionary::new(decode_entries(dictionary, leaf.kind)?);
    let describe = |page: Page| {
        let decoded = page.decompress()?;
        let cells = decoded.cells(leaf, dictionary.len())?;
        let bounds = match page.header.has_indices() {
            true => dictionary.bounds(&cells.values, leaf.kind)?,
            false => Bounds::of(&cells.values, leaf.kind, 0),
        };
        Ok(cells.begins_a_row().then(|| DataPage { page, rows: cells.rows(), nulls: cells.nulls(), bounds }))
    };
    pages.into_iter().map(describe).collect()
}
