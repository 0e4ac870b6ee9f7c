//! Cells into pages. Newly written rows and spliced ones both come through here.

use parquet::basic::Encoding;

use super::compress::{Effort, compress};
use super::{DataPage, Form, Header, Page};
use crate::column::{Bounds, Cells, Dictionary, INDEX_WIDTH, Kind, Leaf, Values};
use crate::encoding::{bit_width, delta, hybrid, plain, prefix};
use crate::{Codec, Error, Result};

/// Makes the pages of one column chunk.
#[derive(Clone, Copy)]
pub struct PageEncoder<'a> {
    pub leaf: &'a Leaf,
    pub codec: Codec,
    effort: Effort,
}

impl<'a> PageEncoder<'a> {
    pub fn new(leaf: &'a Leaf, codec: Codec) -> Self {
        let is_number = leaf.kind.width().is_some_and(|width| width <= 16);
        Self { leaf, codec, effort: if is_number { Effort::IfSampleShrinks } else { Effort::Full } }
    }

    /// An encoder that takes a third of the time over text, and may make its pages larger.
    pub fn hasty(self) -> Option<Self> {
        (self.codec == Codec::Zstd && self.effort == Effort::Full).then_some(Self { effort: Effort::NoSearch, ..self })
    }

    pub fn values(&self, cells: &Cells) -> Result<DataPage> {
        let (values, kind, mut body) = (&cells.values, self.leaf.kind, self.levels(cells));
        let (encoding, bounds) = if kind.width().is_none() && values.len() > 0 && !self.leaf.without_deltas {
            let (offsets, data) = values.parts();
            let common = prefix::encode(offsets, data, &mut body);
            (Encoding::DELTA_BYTE_ARRAY, Bounds::of(values, kind, common))
        } else {
            let bounds = Bounds::of(values, kind, 0);
            let as_deltas = match kind {
                _ if self.leaf.without_deltas => false,
                Kind::Int32 => put_deltas(values, &bounds, i32::from_le_bytes, &mut body),
                Kind::Int64 => put_deltas(values, &bounds, i64::from_le_bytes, &mut body),
                _ => false,
            };
            if !as_deltas {
                plain::encode(values, kind, &mut body);
            }
            (if as_deltas { Encoding::DELTA_BINARY_PACKED } else { Encoding::PLAIN }, bounds)
        };
        let page = self.seal(Form::DATA, encoding, cells.slots(), &body)?;
        Ok(DataPage { page, rows: cells.rows(), nulls: cells.nulls(), bounds })
    }

    /// A page of cells whose values are indices into `dictionary`.
    pub fn indices(&self, cells: &Cells, dictionary: &Dictionary) -> Result<DataPage> {
        let (mut body, width) = (self.levels(cells), bit_width(dictionary.len().saturating_sub(1) as u64));
        body.push(width as u8);
        hybrid::encode(cells.values.bytes().as_chunks::<INDEX_WIDTH>().0, width, &mut body);
        let page = self.seal(Form::DATA, Encoding::RLE_DICTIONARY, cells.slots(), &body)?;
        let bounds = dictionary.bounds(&cells.values, self.leaf.kind)?;
        Ok(DataPage { page, rows: cells.rows(), nulls: cells.nulls(), bounds })
    }

    /// A page of a flat column in which every row has the first of `entries`, the only one.
    pub fn constant(&self, entries: &Values, rows: usize) -> Result<DataPage> {
        let mut body = Vec::new();
        if self.leaf.max_def > 0 {
            put_sized(&mut body, |body| hybrid::put_run(1, rows, 1, body));
        }
        body.push(0);
        hybrid::put_run(0, rows, 0, &mut body);
        let page = self.seal(Form::DATA, Encoding::RLE_DICTIONARY, rows, &body)?;
        Ok(DataPage { page, rows, nulls: 0, bounds: Bounds::of(entries, self.leaf.kind, 0) })
    }

    pub fn dictionary(&self, entries: &Values) -> Result<Page> {
        let mut body = Vec::with_capacity(entries.bytes().len() + 4 * entries.len());
        plain::encode(entries, self.leaf.kind, &mut body);
        self.seal(Form::Dictionary, Encoding::PLAIN, entries.len(), &body)
    }

    /// The beginning of a page's body, with room for its values.
    fn levels(&self, cells: &Cells) -> Vec<u8> {
        let mut body = Vec::with_capacity(cells.values.bytes().len() + 3 * cells.slots() + 512);
        for (levels, max) in [(&cells.reps, self.leaf.max_rep), (&cells.defs, self.leaf.max_def)] {
            if max > 0 {
                put_sized(&mut body, |body| hybrid::encode(levels, bit_width(max.into()), body));
            }
        }
        body
    }

    fn seal(&self, form: Form, encoding: Encoding, values: usize, body: &[u8]) -> Result<Page> {
        let effort = if encoding == Encoding::RLE_DICTIONARY { Effort::IfSampleShrinks } else { self.effort };
        let stored = compress(self.codec, body, effort)?;
        let (uncompressed, compressed) = (body.len(), stored.len());
        let header = Header { form, encoding, values, uncompressed, compressed, crc: Some(crc32fast::hash(&stored)) };
        let mut bytes = Vec::with_capacity(compressed + 48);
        header.write(&mut bytes);
        if (bytes.len() + uncompressed.max(compressed)).max(values) > i32::MAX as usize {
            return Err(Error::column(&self.leaf.path.join("."), "one row holds more than the 2 GB of a Parquet page"));
        }
        bytes.extend_from_slice(&stored);
        Ok(Page { header, bytes: bytes.into(), codec: self.codec, copied: false })
    }
}

/// Writes what `put` writes behind its length.
fn put_sized(out: &mut Vec<u8>, put: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len() + 4;
    out.resize(start, 0);
    put(out);
    let length = (out.len() - start) as u32;
    out[start - 4..start].copy_from_slice(&length.to_le_bytes());
}

/// Writes integers as differences, and says so, unless these could be as wide as the integers themselves.
fn put_deltas<const N: usize, I: delta::Integer>(
    values: &Values,
    bounds: &Bounds,
    number: impl Fn([u8; N]) -> I,
    out: &mut Vec<u8>,
) -> bool {
    let Bounds::Known { min, max } = bounds else { return false };
    let range = number(max.as_chunks().0[0]).into().abs_diff(number(min.as_chunks().0[0]).into());
    let narrow = bit_width(range) < 8 * N - 2;
    if narrow {
        delta::encode(values.bytes().as_chunks().0, number, out);
    }
    narrow
}
