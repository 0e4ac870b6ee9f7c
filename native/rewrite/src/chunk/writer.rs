//! Makes a chunk from rows: cuts them into pages, and decides whether a dictionary pays.

use super::Chunk;
use crate::column::{Cells, Cursor, Dictionary, INDEX_WIDTH, Kind, Leaf, Values};
use crate::page::{DataPage, Page, PageEncoder};
use crate::{Result, WriteOptions};

/// A dictionary is given up when it passes either size. Larger ones fall out of the cache, and every splice of the
/// chunk has to read them.
const MAX_ENTRIES: usize = 1 << 16;
pub const MAX_DICTIONARY_BYTES: usize = 1 << 20;
/// After this many values it is plain whether nearly all are distinct.
const PROBE: usize = 1 << 10;

pub struct ChunkWriter {
    leaf: Leaf,
    options: PageOptions,
    pending: Cells<'static>,
    pending_rows: usize,
    /// While it is in use. Once given up it is never resumed: Spark misreads indices that follow plain values.
    dictionary: Option<Dictionary>,
    dictionary_page: Option<Page>,
    pages: Vec<DataPage>,
    /// The bytes that have gone into `pages`, and their size there.
    bytes_in: usize,
    bytes_out: usize,
}

struct PageOptions {
    codec: crate::Codec,
    rows: usize,
    bytes: usize,
}

impl ChunkWriter {
    pub fn new(leaf: &Leaf, options: &WriteOptions) -> Self {
        let may_repeat = !leaf.unique && leaf.kind != Kind::Boolean;
        Self {
            leaf: leaf.clone(),
            options: PageOptions { codec: options.codec, rows: options.page_rows, bytes: options.page_bytes },
            pending: Cells::empty(leaf),
            pending_rows: 0,
            dictionary: may_repeat.then(|| Dictionary::new(Values::empty(leaf.kind.width()))),
            dictionary_page: None,
            pages: Vec::new(),
            bytes_in: 0,
            bytes_out: 0,
        }
    }

    pub fn push(&mut self, cells: &Cells) -> Result<()> {
        let mut at = Cursor::default();
        while at.slot < cells.slots() {
            let (rows, bytes) = (self.options.rows - self.pending_rows, self.options.bytes - self.pending.bytes());
            let end = cells.cut(at, rows, bytes);
            let part = cells.slice(std::mem::replace(&mut at, end)..end);
            let part_rows = part.rows();
            let fills_page = end.slot < cells.slots() || part_rows >= rows || part.bytes() >= bytes;
            if fills_page && self.pending_rows == 0 {
                self.add_page(&part, false)?;
                continue;
            }
            self.pending.append(&part)?;
            self.pending_rows += part_rows;
            if fills_page {
                self.flush(false)?;
            }
        }
        Ok(())
    }

    /// About how large the chunk would be if it were finished now.
    pub fn size_estimate(&self) -> usize {
        let ratio = if self.bytes_in == 0 { 0.4 } else { self.bytes_out as f64 / self.bytes_in as f64 };
        let entries = self.dictionary.as_ref().map_or(0, |dictionary| dictionary.entries().bytes().len());
        self.bytes_out + entries / 2 + (self.pending.bytes() as f64 * ratio) as usize
    }

    /// At least one row must have been pushed.
    pub fn finish(mut self) -> Result<Chunk> {
        if self.pending_rows > 0 {
            self.flush(true)?;
        }
        self.close_dictionary(self.dictionary.as_ref().map_or(0, Dictionary::len))?;
        Ok(Chunk { dictionary: self.dictionary_page, pages: self.pages })
    }

    fn flush(&mut self, is_last: bool) -> Result<()> {
        let mut pending = std::mem::replace(&mut self.pending, Cells::empty(&self.leaf));
        self.add_page(&pending, is_last)?;
        pending.clear();
        (self.pending, self.pending_rows) = (pending, 0);
        Ok(())
    }

    fn add_page(&mut self, cells: &Cells, is_last: bool) -> Result<()> {
        let indices = self.intern(&cells.values, is_last)?;
        let page = match indices.zip(self.dictionary.as_ref()) {
            Some((indices, dictionary)) => self.encoder().indices(&cells.with_values(indices), dictionary)?,
            None => self.encoder().values(cells)?,
        };
        self.bytes_in += cells.bytes();
        self.bytes_out += page.page.bytes.len();
        self.pages.push(page);
        Ok(())
    }

    /// The indices of a page's values, or nothing if the dictionary is given up.
    fn intern(&mut self, values: &Values, is_last: bool) -> Result<Option<Values<'static>>> {
        let Some(dictionary) = &mut self.dictionary else { return Ok(None) };
        let (known, count) = (dictionary.len(), values.len());
        // The first page with values must show that their number is well inside the limits, and inside the chunk's.
        let entry_bytes = values.bytes().len() / count.max(1) + 1;
        let affordable =
            (MAX_DICTIONARY_BYTES / entry_bytes).min(MAX_ENTRIES).min(if is_last { count } else { usize::MAX });
        let (mut indices, mut done) = (Vec::with_capacity(count * INDEX_WIDTH), 0);
        for end in [count.min(PROBE), count] {
            dictionary.intern(&values.slice(done..end), &mut indices)?;
            done = end;
            let too_varied = known == 0 && dictionary.len() as f64 > expected_distinct(end, affordable / 2 + 1);
            if too_varied || dictionary.len() > MAX_ENTRIES || dictionary.entries().bytes().len() > MAX_DICTIONARY_BYTES
            {
                return self.close_dictionary(known).map(|()| None);
            }
        }
        Ok(Some(Values::fixed(INDEX_WIDTH, indices)))
    }

    /// Keeps the first `used` entries. Any later ones belong to rows that will not refer to them, and would outlive
    /// those rows.
    fn close_dictionary(&mut self, used: usize) -> Result<()> {
        if let Some(dictionary) = self.dictionary.take().filter(|_| !self.pages.is_empty()) {
            let page = self.encoder().dictionary(&dictionary.into_entries(used))?;
            self.bytes_out += page.bytes.len();
            self.dictionary_page = Some(page);
        }
        Ok(())
    }

    fn encoder(&self) -> PageEncoder<'_> {
        PageEncoder::new(&self.leaf, self.options.codec)
    }
}

/// How many distinct values `draws` draws give, out of `choices` that are equally likely.
fn expected_distinct(draws: usize, choices: usize) -> f64 {
    choices as f64 * -(-(draws as f64) / choices as f64).exp_m1()
}
