//! The codecs.

use std::cell::RefCell;
use std::io::Cursor;

use libdeflater::CompressionLvl;
use parquet::basic::CompressionCodec;
use zstd::zstd_safe::{self, CCtx, CParameter, DCtx, ResetDirective};

use crate::encoding::Input;
use crate::{Codec, Error, Result};

/// Higher levels gain little on encoded pages, and take much longer.
const ZSTD_LEVEL: i32 = 1;
/// A page of numbers is compressed only if a sample of it, in so many pieces of this size, shrinks by a sixteenth.
const SAMPLE_PIECES: usize = 4;
const SAMPLE_PIECE: usize = 1 << 10;
/// Hadoop's LZ4 decompressor has a buffer of 256 KiB for both forms of a block.
const LZ4_BLOCK: usize = 128 << 10;

thread_local! {
    static ZSTD_COMPRESSOR: RefCell<CCtx<'static>> = RefCell::default();
    static ZSTD_DECOMPRESSOR: RefCell<DCtx<'static>> = RefCell::default();
}

pub fn codec_id(codec: Codec) -> CompressionCodec {
    match codec {
        Codec::Uncompressed => CompressionCodec::UNCOMPRESSED,
        Codec::Snappy => CompressionCodec::SNAPPY,
        Codec::Gzip => CompressionCodec::GZIP,
        Codec::Lz4 => CompressionCodec::LZ4,
        Codec::Lz4Raw => CompressionCodec::LZ4_RAW,
        Codec::Zstd => CompressionCodec::ZSTD,
    }
}

impl TryFrom<CompressionCodec> for Codec {
    type Error = Error;

    fn try_from(id: CompressionCodec) -> Result<Self> {
        let all = [Self::Uncompressed, Self::Snappy, Self::Gzip, Self::Lz4, Self::Lz4Raw, Self::Zstd];
        all.into_iter().find(|codec| codec_id(*codec) == id).ok_or_else(|| Error::Unsupported(format!("{id:?} pages")))
    }
}

/// How hard zstd tries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    Full,
    /// For numbers. A sample would not show that long values repeat.
    IfSampleShrinks,
    /// Huffman codes, and next to no search for repeats, which takes most of the time.
    NoSearch,
}

pub fn compress(codec: Codec, body: &[u8], effort: Effort) -> Result<Vec<u8>> {
    Ok(match codec {
        Codec::Uncompressed => body.to_vec(),
        Codec::Zstd if effort == Effort::IfSampleShrinks && !sample_shrinks(body)? => zstd_stored(body),
        // With the least table and the longest match, zstd finds nothing and skips ahead ever faster.
        Codec::Zstd if effort == Effort::NoSearch => zstd(body, &[CParameter::HashLog(6), CParameter::MinMatch(7)])?,
        Codec::Zstd => zstd(body, &[])?,
        Codec::Snappy => snap::raw::Encoder::new().compress_vec(body).map_err(std::io::Error::other)?,
        Codec::Gzip => {
            let mut compressor = libdeflater::Compressor::new(CompressionLvl::default());
            let mut out = vec![0; compressor.gzip_compress_bound(body.len())];
            let size = compressor.gzip_compress(body, &mut out).map_err(std::io::Error::other)?;
            out.truncate(size);
            out
        }
        Codec::Lz4Raw => lz4_flex::block::compress(body),
        Codec::Lz4 => {
            let mut out = Vec::new();
            for block in body.chunks(LZ4_BLOCK).chain(body.is_empty().then_some(body)) {
                let compressed = lz4_flex::block::compress(block);
                out.extend([block.len(), compressed.len()].iter().flat_map(|size| (*size as u32).to_be_bytes()));
                out.extend(compressed);
            }
            out
        }
    })
}

fn zstd(body: &[u8], parameters: &[CParameter]) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(zstd_safe::compress_bound(body.len()));
    let result = ZSTD_COMPRESSOR.with_borrow_mut(|context| {
        context.reset(ResetDirective::SessionAndParameters)?;
        for parameter in [CParameter::CompressionLevel(ZSTD_LEVEL)].iter().chain(parameters) {
            context.set_parameter(*parameter)?;
        }
        context.compress2(&mut out, body)
    });
    result.map_err(|code| std::io::Error::other(zstd_safe::get_error_name(code)))?;
    Ok(out)
}

fn sample_shrinks(body: &[u8]) -> Result<bool> {
    if body.len() < 2 * SAMPLE_PIECES * SAMPLE_PIECE {
        return Ok(true);
    }
    let pieces = body.chunks_exact(body.len() / SAMPLE_PIECES).map(|part| &part[part.len() - SAMPLE_PIECE..]);
    let sample = pieces.collect::<Vec<_>>().concat();
    Ok(zstd(&sample, &[])?.len() < sample.len() - sample.len() / 16)
}

/// A zstd frame of raw blocks. The codec belongs to the whole chunk, so this is how one page goes uncompressed.
fn zstd_stored(body: &[u8]) -> Vec<u8> {
    const BLOCK: usize = 128 << 10;
    // The magic number, then: one segment, whose size follows in four bytes.
    const FRAME: [u8; 5] = [0x28, 0xb5, 0x2f, 0xfd, 0xa0];
    let blocks = body.len().div_ceil(BLOCK);
    let mut out = Vec::with_capacity(FRAME.len() + 4 + 3 * blocks + body.len());
    out.extend(FRAME.into_iter().chain((body.len() as u32).to_le_bytes()));
    for (index, block) in body.chunks(BLOCK).enumerate() {
        out.extend_from_slice(&((block.len() as u32) << 3 | u32::from(index + 1 == blocks)).to_le_bytes()[..3]);
        out.extend_from_slice(block);
    }
    out
}

/// Appends to `out`, which has the capacity for `size` bytes in all.
pub fn decompress(codec: Codec, stored: &[u8], size: usize, out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    if codec == Codec::Zstd {
        let mut behind = Cursor::new(out);
        behind.set_position(start as u64);
        let result = ZSTD_DECOMPRESSOR.with_borrow_mut(|context| context.decompress(&mut behind, stored));
        return result.map(drop).map_err(|code| Error::damaged(zstd_safe::get_error_name(code)));
    }
    out.resize(size, 0);
    let room = &mut out[start..];
    let written = match codec {
        Codec::Gzip => libdeflater::Decompressor::new().gzip_decompress(stored, room).map_err(Error::damaged)?,
        Codec::Snappy => snap::raw::Decoder::new().decompress(stored, room).map_err(Error::damaged)?,
        Codec::Lz4 => hadoop_lz4(stored, room)?,
        _ => lz4_flex::block::decompress_into(stored, room).map_err(Error::damaged)?,
    };
    out.truncate(start + written);
    Ok(())
}

/// Each block is its plain size, and then compressed parts, each behind its size, until that many bytes are made.
fn hadoop_lz4(stored: &[u8], out: &mut [u8]) -> Result<usize> {
    let size = |input: &mut Input| {
        input.take(4).map(|bytes| bytes.iter().fold(0, |size, byte| size << 8 | usize::from(*byte)))
    };
    let (mut input, mut written) = (Input(stored), 0);
    while written < out.len() {
        let end = written + size(&mut input)?;
        while written < end {
            let part = size(&mut input).and_then(|size| input.take(size))?;
            written += lz4_flex::block::decompress_into(part, &mut out[written..]).map_err(Error::damaged)?;
        }
    }
    Ok(written)
}
