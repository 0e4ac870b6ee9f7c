//! A page's body into cells.

use parquet::basic::Encoding;

use super::{Form, Header, Page};
use crate::column::{Cells, INDEX_WIDTH, Kind, Leaf, Values, count, indices};
use crate::encoding::{Input, bit_width, delta, hybrid, plain, prefix};
use crate::error::ensure;
use crate::{Error, Result};

/// A data page that has been decompressed.
pub struct Decoded {
    header: Header,
    body: bytes::Bytes,
}

impl Page {
    /// Whether this crate can decode the page, and every reader that its files are for can too.
    pub fn is_common(&self, leaf: &Leaf) -> bool {
        let levels = match self.header.form {
            Form::V1 { rep_encoding, def_encoding } => {
                let levels = [(rep_encoding, leaf.max_rep), (def_encoding, leaf.max_def)];
                levels.into_iter().all(|(encoding, max)| encoding == Encoding::RLE || max == 0)
            }
            _ => true,
        };
        let values = match self.header.encoding {
            Encoding::PLAIN => true,
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => leaf.kind != Kind::Boolean,
            Encoding::RLE => leaf.kind == Kind::Boolean,
            _ if leaf.without_deltas => false,
            Encoding::DELTA_BINARY_PACKED => matches!(leaf.kind, Kind::Int32 | Kind::Int64),
            Encoding::DELTA_BYTE_ARRAY => {
                matches!(leaf.kind, Kind::Text | Kind::Binary | Kind::Fixed(_) | Kind::Decimal(_))
            }
            _ => false,
        };
        levels && values
    }

    pub fn decompress(&self) -> Result<Decoded> {
        Ok(Decoded { header: self.header, body: self.body()? })
    }
}

/// The entries of a dictionary page. A chunk without one has none.
pub fn decode_entries(page: Option<&Page>, kind: Kind) -> Result<Values<'static>> {
    let mut entries = Values::empty(kind.width());
    if let Some(page) = page {
        entries = plain::decode(&mut Input(&page.body()?), kind, page.header.values)?.into_owned();
    }
    Ok(entries)
}

impl Decoded {
    /// The values are indices, all below `entries`, if the header says so.
    pub fn cells(&self, leaf: &Leaf, entries: usize) -> Result<Cells<'_>> {
        let (mut input, slots) = (Input(&self.body), self.header.values);
        let (reps, defs) = match self.header.form {
            Form::V1 { .. } => {
                let mut levels = |max| if max > 0 { input.sized() } else { Ok(&[][..]) };
                (levels(leaf.max_rep)?, levels(leaf.max_def)?)
            }
            Form::V2 { rep_bytes, def_bytes, .. } => (input.take(rep_bytes)?, input.take(def_bytes)?),
            Form::Dictionary => return Err(Error::damaged("a column chunk has a dictionary among its pages")),
        };
        let reps = if leaf.max_rep > 0 { levels(reps, leaf.max_rep, slots)? } else { Vec::new() };
        let defs = if leaf.max_def > 0 { levels(defs, leaf.max_def, slots)? } else { vec![0; slots] };
        let values = self.values(&mut input, leaf.kind, count(&defs, leaf.max_def), entries)?;
        Ok(Cells { max_def: leaf.max_def, defs: defs.into(), reps: reps.into(), values })
    }

    fn values<'a>(&self, input: &mut Input<'a>, kind: Kind, count: usize, entries: usize) -> Result<Values<'a>> {
        if count == 0 {
            return Ok(Values::empty(if self.header.has_indices() { Some(INDEX_WIDTH) } else { kind.width() }));
        }
        Ok(match (self.header.encoding, kind.width()) {
            (Encoding::PLAIN, _) => plain::decode(input, kind, count)?,
            (Encoding::RLE, _) => Values::fixed(1, levels(input.sized()?, 1, count)?),
            (Encoding::DELTA_BINARY_PACKED, Some(4)) => {
                Values::fixed(4, delta::decode(input, count, |number| (number as i32).to_le_bytes())?.into_flattened())
            }
            (Encoding::DELTA_BINARY_PACKED, _) => {
                Values::fixed(8, delta::decode(input, count, i64::to_le_bytes)?.into_flattened())
            }
            (Encoding::DELTA_BYTE_ARRAY, None) => prefix::decode(input, count)?,
            (Encoding::DELTA_BYTE_ARRAY, Some(width)) => {
                let values = prefix::decode(input, count)?;
                ensure(values.iter().all(|value| value.len() == width), "a value is not of its column's size")?;
                Values::fixed(width, values.bytes().to_vec())
            }
            _ => {
                let width = input.byte()?.into();
                let decoded = hybrid::decode::<[u8; INDEX_WIDTH]>(input.0, width, count)?;
                let values = Values::fixed(INDEX_WIDTH, decoded.into_flattened());
                let beyond = indices(&values).fold(false, |beyond, index| beyond | (index as u32 >= entries as u32));
                ensure(!beyond, "a page refers to an entry that its dictionary lacks")?;
                values
            }
        })
    }
}

fn levels(bytes: &[u8], max: u8, count: usize) -> Result<Vec<u8>> {
    let levels = hybrid::decode::<u8>(bytes, bit_width(max.into()), count)?;
    ensure(levels.iter().copied().fold(0, u8::max) <= max, "a level is out of range").map(|()| levels)
}
