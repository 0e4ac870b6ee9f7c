//! Edits a stored chunk. Pages that do not change stay as they are.

use super::writer::MAX_DICTIONARY_BYTES;
use super::{Chunk, ChunkWriter, check_rows};
use crate::column::{Cells, Change, Cursor, Dictionary, INDEX_WIDTH, Leaf, RowEdits, Values, indices};
use crate::page::{DataPage, PageEncoder, decode_entries};
use crate::{Result, WriteOptions};

/// A chunk with another codec takes the wanted one when at least this share of it changes. From here on, to decode and
/// encode the rest costs less than to compress the changed pages with gzip.
const RECODE_SHARE: f64 = 0.25;

/// How much larger than the stored page one may be that is compressed in haste.
const HASTE_GROWTH: f64 = 1.15;

/// What becomes of one stored page.
enum Outcome<'a> {
    Kept(&'a DataPage),
    Encoded(Vec<DataPage>),
    /// Edited indices, which wait until the dictionary is settled.
    Indices(Cells<'static>),
}

impl Chunk {
    /// The chunk after `edits`, which must leave at least one row. `new` has a row for each updated one.
    pub fn splice(self, leaf: &Leaf, edits: RowEdits, new: &Cells, options: &WriteOptions) -> Result<Self> {
        if edits.is_empty() {
            return Ok(self);
        }
        let encoder = PageEncoder::new(leaf, self.codec());
        let splice =
            Splice { chunk: &self, encoder, hasty: encoder.hasty(), options, dictionary: None, doubtful: Vec::new() };
        match splice.run(edits, new)? {
            Some(chunk) => Ok(chunk),
            None => self.encode_anew(leaf, edits, new, options),
        }
    }

    fn encode_anew(&self, leaf: &Leaf, mut edits: RowEdits, new: &Cells, options: &WriteOptions) -> Result<Self> {
        let (mut writer, mut in_new) = (ChunkWriter::new(leaf, options), Cursor::default());
        self.decode(leaf, |stored| writer.push_edited(stored, edits.take(stored.rows()), new, &mut in_new))?;
        writer.finish()
    }
}

impl ChunkWriter {
    /// Adds `stored` as `edits` change it. The updated rows are the next ones of `new`, from `in_new` on.
    pub fn push_edited(&mut self, stored: &Cells, edits: RowEdits, new: &Cells, in_new: &mut Cursor) -> Result<()> {
        if edits.is_empty() {
            return self.push(stored);
        }
        let new = new.next_rows(in_new, edits.updated.len());
        self.push(&Change::new(stored, &new, &edits.steps(stored.rows())).apply()?)
    }
}

struct Splice<'a> {
    chunk: &'a Chunk,
    encoder: PageEncoder<'a>,
    /// Until it has done badly on a page.
    hasty: Option<PageEncoder<'a>>,
    options: &'a WriteOptions,
    /// Decoded when the first page of indices is. New values go at its end, so stored indices stay valid.
    dictionary: Option<Dictionary>,
    /// The entries that a dropped value referred to, and that no row may need any more.
    doubtful: Vec<bool>,
}

impl<'a> Splice<'a> {
    /// Nothing, if the whole chunk is better encoded anew.
    fn run(mut self, mut edits: RowEdits, new: &Cells) -> Result<Option<Chunk>> {
        let pages: Vec<_> = self.chunk.pages.iter().map(|page| (page, edits.take(page.rows))).collect();
        let touched_size =
            |(page, edits): &(&DataPage, RowEdits)| usize::from(!edits.is_empty()) * page.page.bytes.len();
        let mut may_change: usize = pages.iter().map(touched_size).sum();
        let other_codec = self.encoder.codec != self.options.codec;
        let recode_from = if other_codec { (self.chunk.size() as f64 * RECODE_SHARE) as usize } else { usize::MAX };
        let (mut outcomes, mut in_new) = (Vec::with_capacity(pages.len()), Cursor::default());
        for touched @ &(page, edits) in &pages {
            let edited = self.edit(page, edits, &new.next_rows(&mut in_new, edits.updated.len()))?;
            outcomes.push(match edited {
                None => {
                    may_change -= touched_size(touched);
                    Outcome::Kept(page)
                }
                Some(_) if may_change >= recode_from || self.dictionary_is_outgrown() => return Ok(None),
                Some(cells) if page.page.header.has_indices() => Outcome::Indices(cells),
                Some(cells) => Outcome::Encoded(self.encode(&cells, page)?),
            });
        }
        self.assemble(outcomes).map(Some)
    }

    /// The page's rows after the edits, unless these change nothing.
    fn edit(&mut self, page: &DataPage, edits: RowEdits, new: &Cells) -> Result<Option<Cells<'static>>> {
        let (leaf, has_indices) = (self.encoder.leaf, page.page.header.has_indices());
        if edits.is_empty() {
            return Ok(None);
        }
        if edits.deleted.len() == page.rows && !has_indices {
            return Ok(Some(Cells::empty(leaf)));
        }
        let (decoded, steps) = (page.page.decompress()?, edits.steps(page.rows));
        let stored = decoded.cells(leaf, self.stored_entries())?;
        check_rows(&stored, page.rows)?;
        if !has_indices {
            let change = Change::new(&stored, new, &steps);
            return (!change.is_void()).then(|| change.apply()).transpose();
        }
        let dictionary = match &mut self.dictionary {
            Some(dictionary) => dictionary,
            none => none.insert(Dictionary::new(decode_entries(self.chunk.dictionary.as_ref(), leaf.kind)?)),
        };
        let mut new_indices = Vec::new();
        dictionary.intern(&new.values, &mut new_indices)?;
        let new = new.with_values(Values::fixed(INDEX_WIDTH, new_indices));
        let change = Change::new(&stored, &new, &steps);
        if change.is_void() {
            return Ok(None);
        }
        self.doubtful.resize(dictionary.len(), false);
        change.dropped().for_each(|dropped| indices(&dropped).for_each(|index| self.doubtful[index] = true));
        change.apply().map(Some)
    }

    /// A page that is edited once is likely to be edited again, so speed counts for more than in a new one.
    fn encode(&mut self, cells: &Cells, stored: &DataPage) -> Result<Vec<DataPage>> {
        let ratio = |data: &DataPage| data.page.header.compressed as f64 / data.page.header.uncompressed as f64;
        let encode = |part: Cells| {
            let page = self.hasty.map(|hasty| hasty.values(&part)).transpose()?;
            let page = page.filter(|page| ratio(page) <= ratio(stored) * HASTE_GROWTH);
            self.hasty = self.hasty.filter(|_| page.is_some());
            page.map_or_else(|| self.encoder.values(&part), Ok)
        };
        cut(cells, self.options).map(encode).collect()
    }

    fn stored_entries(&self) -> usize {
        self.chunk.dictionary.as_ref().map_or(0, |page| page.header.values)
    }

    /// Other writers fill a dictionary to the same limit as ours, so there is slack for it to grow beyond.
    fn dictionary_is_outgrown(&self) -> bool {
        self.dictionary.as_ref().is_some_and(|dictionary| dictionary.entries().bytes().len() > 2 * MAX_DICTIONARY_BYTES)
    }

    fn assemble(mut self, mut outcomes: Vec<Outcome<'a>>) -> Result<Chunk> {
        let mut dictionary = self.dictionary.take().unwrap_or_else(|| Dictionary::new(Values::empty(None)));
        let mut dictionary_changed = dictionary.len() > self.stored_entries();
        if self.has_unused_entries(&outcomes, dictionary.len())? {
            dictionary = self.erase_unused_entries(&dictionary, &mut outcomes)?;
            dictionary_changed = true;
        }
        let mut pages = Vec::with_capacity(outcomes.len());
        for outcome in outcomes {
            match outcome {
                Outcome::Kept(page) => pages.push(page.clone()),
                Outcome::Encoded(encoded) => pages.extend(encoded),
                Outcome::Indices(cells) => {
                    for part in cut(&cells, self.options) {
                        pages.push(self.encoder.indices(&part, &dictionary)?);
                    }
                }
            }
        }
        let dictionary = match pages.iter().any(|data| data.page.header.has_indices()) {
            true if dictionary_changed => Some(self.encoder.dictionary(dictionary.entries())?),
            true => self.chunk.dictionary.clone(),
            false => None,
        };
        Ok(Chunk { dictionary, pages })
    }

    /// Clears the doubt about each entry that some row still refers to. The edited pages are at hand and usually
    /// settle it, so the others are decoded only while doubt remains.
    fn has_unused_entries(&mut self, outcomes: &[Outcome], entries: usize) -> Result<bool> {
        self.doubtful.resize(entries, false);
        let (stored_entries, doubtful) = (self.stored_entries(), &mut self.doubtful);
        let edited = outcomes.iter().filter(|outcome| matches!(outcome, Outcome::Indices(_)));
        for outcome in edited.chain(outcomes.iter().filter(|outcome| matches!(outcome, Outcome::Kept(_)))) {
            match outcome {
                _ if !doubtful.contains(&true) => break,
                Outcome::Indices(cells) => indices(&cells.values).for_each(|index| doubtful[index] = false),
                Outcome::Kept(DataPage { page, .. }) if page.header.has_indices() => {
                    let decoded = page.decompress()?;
                    let cells = decoded.cells(self.encoder.leaf, stored_entries)?;
                    indices(&cells.values).for_each(|index| doubtful[index] = false);
                }
                _ => {}
            }
        }
        Ok(doubtful.contains(&true))
    }

    /// Users delete in order to erase, so a value that no row has must leave the dictionary. To blank it would leave
    /// equal entries, which some readers mishandle; so the later entries move up, and pages are renumbered.
    fn erase_unused_entries(&self, dictionary: &Dictionary, outcomes: &mut [Outcome]) -> Result<Dictionary> {
        let used = || (0..dictionary.len()).filter(|index| !self.doubtful[*index]);
        let mut moved = vec![[0; INDEX_WIDTH]; dictionary.len()];
        used().zip(0u32..).for_each(|(from, to)| moved[from] = to.to_le_bytes());
        let renumber = |cells: &Cells| {
            let values = indices(&cells.values).map(|index| moved[index]).collect::<Vec<_>>().into_flattened();
            (values != cells.values.bytes()).then(|| cells.with_values(Values::fixed(INDEX_WIDTH, values)).into_owned())
        };
        for outcome in outcomes {
            let renumbered = match outcome {
                Outcome::Indices(cells) => renumber(cells),
                Outcome::Kept(DataPage { page, .. }) if page.header.has_indices() => {
                    renumber(&page.decompress()?.cells(self.encoder.leaf, self.stored_entries())?)
                }
                _ => None,
            };
            if let Some(cells) = renumbered {
                *outcome = Outcome::Indices(cells);
            }
        }
        Ok(Dictionary::new(dictionary.entries().take(used())?))
    }
}

/// Edited rows as pages. One that has grown a little stays whole.
fn cut<'a>(cells: &'a Cells, options: &WriteOptions) -> impl Iterator<Item = Cells<'a>> + use<'a> {
    let (rows, bytes) = (options.page_rows, options.page_bytes);
    let slack = if cells.rows() <= 2 * rows && cells.bytes() <= 2 * bytes { 2 } else { 1 };
    cells.pages(slack * rows, slack * bytes)
}
