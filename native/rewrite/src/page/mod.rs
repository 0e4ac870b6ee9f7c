//! Pages as they lie in a file: a header and compressed bytes.

mod compress;
mod decode;
mod encode;
mod header;

use bytes::Bytes;
pub use compress::codec_id;
pub use decode::decode_entries;
pub use encode::PageEncoder;
pub use header::{Form, Header};

use crate::column::Bounds;
use crate::error::ensure;
use crate::{Codec, Result};

#[derive(Clone, Debug)]
pub struct Page {
    pub header: Header,
    /// The header's bytes and the compressed ones.
    pub bytes: Bytes,
    pub codec: Codec,
    /// It comes from a stored file.
    pub copied: bool,
}

/// A page of whole rows, with what the page index says of it.
#[derive(Clone, Debug)]
pub struct DataPage {
    pub page: Page,
    pub rows: usize,
    pub nulls: usize,
    pub bounds: Bounds,
}

impl Page {
    /// Takes the first page off `bytes`.
    pub fn parse(bytes: &mut Bytes, codec: Codec) -> Result<Self> {
        let (header, header_size) = Header::parse(bytes)?;
        let size = header_size + header.compressed;
        ensure(size <= bytes.len(), "a page is longer than its column chunk")?;
        Ok(Self { header, bytes: bytes.split_to(size), codec, copied: true })
    }

    /// The pages that `bytes` consists of.
    pub fn parse_all(mut bytes: Bytes, codec: Codec) -> Result<Vec<Self>> {
        std::iter::from_fn(|| (!bytes.is_empty()).then(|| Self::parse(&mut bytes, codec))).collect()
    }

    pub fn uncompressed_size(&self) -> usize {
        self.bytes.len() - self.header.compressed + self.header.uncompressed
    }

    /// The levels and values, checked and decompressed.
    pub fn body(&self) -> Result<Bytes> {
        let Header { compressed, uncompressed, crc, form, values, .. } = self.header;
        let stored = self.bytes.slice(self.bytes.len() - compressed..);
        ensure(crc.is_none_or(|crc| crc == crc32fast::hash(&stored)), "a page does not match its checksum")?;
        ensure(form != Form::Dictionary || values <= uncompressed, "a dictionary is too short for its entries")?;
        let (levels, is_compressed) = match form {
            Form::V2 { rep_bytes, def_bytes, is_compressed, .. } => (rep_bytes + def_bytes, is_compressed),
            _ => (0, true),
        };
        ensure(levels <= compressed.min(uncompressed), "a page is shorter than its levels")?;
        if self.codec == Codec::Uncompressed || !is_compressed {
            return Ok(stored);
        }
        let mut body = Vec::with_capacity(uncompressed);
        body.extend_from_slice(&stored[..levels]);
        if levels < uncompressed {
            compress::decompress(self.codec, &stored[levels..], uncompressed, &mut body)?;
        }
        ensure(body.len() == uncompressed, "a page is not of the size that its header gives")?;
        Ok(body.into())
    }
}
