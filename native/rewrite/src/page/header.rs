//! Parquet's `PageHeader`.

use parquet::basic::{Encoding, PageType};

use crate::thrift::{Reader, write_struct};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub form: Form,
    pub encoding: Encoding,
    /// The slots of a data page, or the entries of a dictionary.
    pub values: usize,
    pub uncompressed: usize,
    pub compressed: usize,
    pub crc: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Dictionary,
    V1 { rep_encoding: Encoding, def_encoding: Encoding },
    V2 { rows: usize, nulls: usize, rep_bytes: usize, def_bytes: usize, is_compressed: bool },
}

impl Form {
    /// What this crate writes, since every reader knows it.
    pub const DATA: Self = Self::V1 { rep_encoding: Encoding::RLE, def_encoding: Encoding::RLE };

    pub fn page_type(self) -> PageType {
        match self {
            Self::Dictionary => PageType::DICTIONARY_PAGE,
            Self::V1 { .. } => PageType::DATA_PAGE,
            Self::V2 { .. } => PageType::DATA_PAGE_V2,
        }
    }
}

impl Header {
    /// The header that `bytes` begins with, and its size.
    pub fn parse(bytes: &[u8]) -> Result<(Self, usize)> {
        let mut reader = Reader::new(bytes);
        let (mut uncompressed, mut compressed, mut crc, mut particular) = (0, 0, None, None);
        reader.fields(|reader, id| {
            match id {
                2 => uncompressed = reader.size()?,
                3 => compressed = reader.size()?,
                4 => crc = Some(reader.int()? as u32),
                5 | 7 | 8 => particular = Some(parse_particular(reader, id)?),
                _ => reader.skip()?,
            }
            Ok(())
        })?;
        let (form, encoding, values) = particular.ok_or_else(|| Error::damaged("a page is of no known type"))?;
        Ok((Self { form, encoding, values, uncompressed, compressed, crc }, bytes.len() - reader.rest().len()))
    }

    /// Whether the page holds dictionary indices.
    pub fn has_indices(&self) -> bool {
        self.form != Form::Dictionary && matches!(self.encoding, Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY)
    }

    /// Writes the header of a dictionary, or of a page of [`Form::DATA`].
    pub fn write(&self, out: &mut Vec<u8>) {
        write_struct(out, |header| {
            header.i32(1, self.form.page_type() as i32);
            header.i32(2, self.uncompressed as i32);
            header.i32(3, self.compressed as i32);
            self.crc.into_iter().for_each(|crc| header.i32(4, crc as i32));
            header.nested(if self.form == Form::Dictionary { 7 } else { 5 }, |particular| {
                particular.i32(1, self.values as i32);
                particular.i32(2, self.encoding as i32);
                if let Form::V1 { rep_encoding, def_encoding } = self.form {
                    particular.i32(3, def_encoding as i32);
                    particular.i32(4, rep_encoding as i32);
                }
            });
        });
    }
}

/// Reads the struct that field `id` of a header holds for one type of page.
fn parse_particular(reader: &mut Reader, id: i64) -> Result<(Form, Encoding, usize)> {
    let (mut numbers, mut is_compressed) = ([0; 7], true);
    reader.fields(|reader, field| {
        match (id, field) {
            (5, 1..=4) | (7, 1..=2) | (8, 1..=6) => numbers[field as usize] = reader.size()?,
            (8, 7) => is_compressed = reader.bool()?,
            _ => reader.skip()?,
        }
        Ok(())
    })?;
    let encoding = |field: usize| {
        let known = Encoding::VARIANTS.iter().find(|encoding| **encoding as usize == numbers[field]);
        known.copied().ok_or_else(|| Error::damaged("a page has an unknown encoding"))
    };
    let [_, values, nulls, rows, _, def_bytes, rep_bytes] = numbers;
    Ok(match id {
        5 => (Form::V1 { def_encoding: encoding(3)?, rep_encoding: encoding(4)? }, encoding(2)?, values),
        7 => (Form::Dictionary, encoding(2)?, values),
        _ => (Form::V2 { rows, nulls, rep_bytes, def_bytes, is_compressed }, encoding(4)?, values),
    })
}
