//! What the footer of a base file says about its record keys: a bloom filter and their range.

mod murmur;

use std::cmp::Ordering;
use std::f64::consts::LN_2;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Buf;

use self::murmur::Lanes;
use crate::{Error, Result};

pub const FILTER_KEY: &str = "org.apache.hudi.bloomfilter";
pub const TYPE_CODE_KEY: &str = "hoodie_bloom_filter_type_code";
pub const MIN_RECORD_KEY: &str = "hoodie_min_record_key";
pub const MAX_RECORD_KEY: &str = "hoodie_max_record_key";
/// The type code of every filter that Parka writes.
pub const SIMPLE: &str = "SIMPLE";
const DYNAMIC: &str = "DYNAMIC_V0";

const VERSION: i32 = -1;
const MURMUR: u8 = 1;

/// Gives Hudi's default rate of false positives, one in a billion.
const IDEAL_BITS_PER_KEY: u64 = 44;
/// Every reader of the file parses the footer, so the filter stays under 64 KiB.
const MAX_BITS: u64 = 8 << 16;
/// With fewer, one probe in seven passes, and a filter rules out no file for a batch of any size.
const MIN_BITS_PER_KEY: u64 = 4;
/// A false positive rate of 1e-300 needs fewer.
const MAX_HASHES: u32 = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BloomFilter {
    shape: Shape,
    /// One row, or for a dynamic filter several, of which any may hold a key.
    rows: Vec<Vec<u8>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Shape {
    hashes: u32,
    bits: u32,
}

impl BloomFilter {
    /// A filter to which `count` keys will be added. For more than 131,072 it is saturated from the start.
    pub fn for_keys(count: u64) -> Self {
        let count = count.max(1);
        if !Self::is_of_use(count) {
            return Self { shape: Shape { hashes: 1, bits: 8 }, rows: vec![vec![0xff]] };
        }
        let bits = (count * IDEAL_BITS_PER_KEY).min(MAX_BITS);
        let shape = Shape { hashes: (LN_2 * bits as f64 / count as f64).round() as u32, bits: bits as u32 };
        Self { shape, rows: vec![vec![0; shape.bytes()]] }
    }

    /// Whether a filter for this many keys can rule any key out.
    pub fn is_of_use(count: u64) -> bool {
        count <= MAX_BITS / MIN_BITS_PER_KEY
    }

    /// From the footer's values for [`FILTER_KEY`] and [`TYPE_CODE_KEY`].
    pub fn parse(base64: &str, type_code: Option<&str>) -> Result<Self> {
        let bytes = STANDARD.decode(base64).map_err(malformed)?;
        let mut input = bytes.as_slice();
        let (shape, row_count) = match type_code.unwrap_or(SIMPLE) {
            SIMPLE => (Shape::read(&mut { input })?, 1),
            DYNAMIC => {
                let shape = Shape::read(&mut input)?;
                let _keys_per_row_and_in_last = input.try_get_u64().map_err(malformed)?;
                (shape, input.try_get_u32().map_err(malformed)?)
            }
            other => return Err(Error::Unsupported(format!("the bloom filter type `{other}`"))),
        };
        let row = |_| {
            let is_alike = Shape::read(&mut input)? == shape;
            let bits = input.split_off(..shape.bytes()).filter(|_| is_alike);
            bits.map(<[u8]>::to_vec).ok_or_else(|| malformed("a row has the wrong size"))
        };
        Ok(Self { shape, rows: (0..row_count.max(1)).map(row).collect::<Result<_>>()? })
    }

    /// In the form of [`SIMPLE`]. The rows of a dynamic filter are merged into one.
    pub fn to_base64(&self) -> String {
        let Shape { hashes, bits } = self.shape;
        let mut bytes = [&VERSION.to_be_bytes()[..], &hashes.to_be_bytes(), &[MURMUR], &bits.to_be_bytes()].concat();
        bytes.extend((0..self.shape.bytes()).map(|at| self.rows.iter().fold(0, |byte, row| byte | row[at])));
        STANDARD.encode(bytes)
    }

    /// Whether every key passes, so that there is no point in adding or probing.
    pub fn is_saturated(&self) -> bool {
        self.rows.iter().any(|row| row.iter().all(|byte| *byte == 0xff))
    }

    pub fn add_all(&mut self, keys: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        if self.is_saturated() {
            return;
        }
        let (mut keys, mut lanes, locate) = (keys.into_iter().fuse(), Lanes::default(), self.shape.locator());
        let row = &mut self.rows[0];
        while let loaded @ 1.. = lanes.load(&mut keys) {
            for _ in 0..self.shape.hashes {
                for (byte, mask) in lanes.advance().into_iter().take(loaded).map(&locate) {
                    row[byte] |= mask;
                }
            }
        }
    }

    /// For each key, whether the file may hold it.
    pub fn probe(&self, keys: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<bool> {
        let (mut keys, mut lanes, locate) = (keys.into_iter().fuse(), Lanes::default(), self.shape.locator());
        // For each row, a bit for each lane whose key has missed no position yet.
        let mut passing = vec![0u32; self.rows.len()];
        let mut answers = Vec::new();
        while let loaded @ 1.. = lanes.load(&mut keys) {
            let mut in_any_row = (1 << loaded) - 1;
            passing.fill(in_any_row);
            for _ in 0..self.shape.hashes {
                let places = lanes.advance().map(&locate);
                for (row, passing) in self.rows.iter().zip(&mut passing).filter(|(_, passing)| **passing != 0) {
                    *passing &=
                        places.iter().rev().fold(0, |hits, (byte, mask)| hits << 1 | u32::from(row[*byte] & mask != 0));
                }
                in_any_row = passing.iter().fold(0, |any, row| any | row);
                if in_any_row == 0 {
                    break;
                }
            }
            answers.extend((0..loaded).map(|lane| in_any_row >> lane & 1 == 1));
        }
        answers
    }
}

impl Shape {
    fn read(input: &mut &[u8]) -> Result<Self> {
        let mut fields = || Ok((input.try_get_i32()?, input.try_get_u32()?, input.try_get_u8()?, input.try_get_u32()?));
        match fields().map_err(|error: bytes::TryGetError| malformed(error))? {
            (VERSION, hashes @ 1..=MAX_HASHES, MURMUR, bits @ 1..) => Ok(Self { hashes, bits }),
            _ => Err(malformed("its header is not that of a Murmur filter")),
        }
    }

    fn bytes(self) -> usize {
        self.bits.div_ceil(8) as usize
    }

    /// From a hash to its byte and bit. Two multiplications stand for the remainder (Lemire's method).
    fn locator(self) -> impl Fn(u32) -> (usize, u8) {
        let reciprocal = (u64::MAX / u64::from(self.bits)).wrapping_add(1);
        move |hash| {
            let fraction = reciprocal.wrapping_mul((hash as i32).unsigned_abs().into());
            let position = ((u128::from(fraction) * u128::from(self.bits)) >> 64) as usize;
            (position / 8, 1 << (position % 8))
        }
    }
}

fn malformed(detail: impl ToString) -> Error {
    Error::malformed("bloom filter", detail)
}

/// The order of Java's strings, which the footer's key range follows.
///
/// It is the order of the UTF-8 bytes, except that U+E000 to U+FFFF come after all that needs surrogates.
pub fn cmp_utf16(a: &str, b: &str) -> Ordering {
    let rank = |byte: u8| if matches!(byte, 0xee | 0xef) { byte + 0x10 } else { byte };
    match a.bytes().zip(b.bytes()).find(|(a, b)| a != b) {
        Some((a, b)) => rank(a).cmp(&rank(b)),
        None => a.len().cmp(&b.len()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: [&str; 7] = ["a", "ab", "abc", "abcd", "é", "Zoë 東京 🙂", "key-000000001"];

    fn numbered(prefix: &str, count: u64) -> impl Iterator<Item = String> {
        (0..count).map(move |number| format!("{prefix}{number}"))
    }

    #[test]
    fn filter_has_the_bits_that_hudi_sets() {
        // Hudi 0.15.0: `BloomFilterFactory.createBloomFilter(7, 0.001, 100, "SIMPLE")` with KEYS added.
        let hudi = "/////wAAAAsBAAAAZb4873qqbFTfISbBsRA=";
        let mut filter = BloomFilter::parse(hudi, None).unwrap();
        filter.rows[0].fill(0);
        filter.add_all(KEYS);
        assert_eq!(filter.to_base64(), hudi);
    }

    #[test]
    fn dynamic_filter_finds_keys_in_any_row() {
        // As above, with 3 keys to a row and "DYNAMIC_V0".
        let hudi = "/////wAAAAsBAAAALAAAAAMAAAABAAAAA/////8AAAALAQAAACzXkbi+xg7/////AAAACwEAAAAsVyoyrOQN\
                    /////wAAAAsBAAAALJAAIBEaAQ==";
        let filter = BloomFilter::parse(hudi, Some(DYNAMIC)).unwrap();
        assert_eq!(filter.probe(KEYS), [true; 7]);
        assert_eq!(filter.probe(["b", "abcde"]), [false; 2]);
        (0..hudi.len()).for_each(|length| assert!(BloomFilter::parse(&hudi[..length], Some(DYNAMIC)).is_err()));
    }

    #[test]
    fn filters_stay_small_and_never_miss_a_key() {
        for (count, max_bytes, max_false) in [(1, 30, 0), (1000, 7400, 0), (131_072, 87_500, 170), (131_073, 20, 1000)]
        {
            let mut filter = BloomFilter::for_keys(count);
            filter.add_all(numbered("key", count));
            let text = filter.to_base64();
            let filter = BloomFilter::parse(&text, Some(SIMPLE)).unwrap();
            assert!(text.len() <= max_bytes, "{count} keys take {} bytes", text.len());
            assert_eq!(filter.probe(numbered("key", count)), vec![true; count as usize]);
            assert!(filter.probe(numbered("absent", 1000)).into_iter().filter(|passed| *passed).count() <= max_false);
            assert_eq!(filter.is_saturated(), count > 131_072);
        }
    }

    #[test]
    fn keys_compare_as_in_java() {
        let keys = ["", "a", "ab", "é", "\u{d7ff}", "\u{e000}", "\u{ffff}", "🙂", "\u{10ffff}", "a🙂", "a\u{fffd}"];
        for (a, b) in keys.iter().flat_map(|a| keys.map(|b| (a, b))) {
            assert_eq!(cmp_utf16(a, b), a.encode_utf16().cmp(b.encode_utf16()), "{a} {b}");
        }
    }
}
