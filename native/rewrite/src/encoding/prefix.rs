//! `DELTA_BYTE_ARRAY`: the length that each value shares with the one before, the lengths of the rests, the rests.
//!
//! It also serves values that share nothing, with every shared length zero. The bytes then lie together as they do
//! in Arrow, and compress faster than with `PLAIN`'s lengths between them. `DELTA_LENGTH_BYTE_ARRAY` is meant for
//! that, but Spark 3.3 cannot read it.

use super::{Input, delta};
use crate::Result;
use crate::column::{Values, word_at};
use crate::error::ensure;

/// Longer repeats are left to the codec, so that a page's size tells a reader how much memory its values need.
const MAX_SHARED: usize = 128;
/// How many neighbours are compared to see whether values share enough.
const SAMPLES: usize = 32;
/// Short pieces are copied as this many bytes, which is one instruction, and the excess is overwritten.
const WIDE: usize = 16;

/// Returns the number of leading bytes that all of the values are known to have in common.
pub fn encode(offsets: &[i32], data: &[u8], out: &mut Vec<u8>) -> usize {
    let count = offsets.len() - 1;
    let shared_by = |three: &[i32]| shared(data, three[0] as usize, three[1] as usize, three[2] as usize);
    let sampled: usize = offsets.windows(3).step_by(count / SAMPLES + 1).map(shared_by).sum();
    let mut lengths: Vec<i32> = offsets.windows(2).map(|two| two[1] - two[0]).collect();
    let mut prefixes = vec![0u8; count];
    let bytes = &data[offsets[0] as usize..offsets[count] as usize];
    if sampled <= 2 * SAMPLES.min(count) {
        delta::encode(&prefixes, i64::from, out);
        delta::encode(&lengths, i64::from, out);
        out.extend_from_slice(bytes);
        return 0;
    }
    prefixes[1..].iter_mut().zip(offsets.windows(3)).for_each(|(prefix, three)| *prefix = shared_by(three) as u8);
    lengths.iter_mut().zip(&prefixes).for_each(|(length, prefix)| *length -= i32::from(*prefix));
    delta::encode(&prefixes, i64::from, out);
    delta::encode(&lengths, i64::from, out);
    let mut at = out.len();
    out.resize(at + lengths.iter().sum::<i32>() as usize + WIDE, 0);
    for (end, length) in offsets[1..].iter().zip(&lengths) {
        copy(&data[(end - length) as usize..], &mut out[at..], *length as usize);
        at += *length as usize;
    }
    out.truncate(at);
    prefixes[1..].iter().copied().min().map_or(0, usize::from)
}

/// How many leading bytes `data[first..second]` and `data[second..end]` have in common.
#[inline]
fn shared(data: &[u8], first: usize, second: usize, end: usize) -> usize {
    let limit = (second - first).min(end - second).min(MAX_SHARED);
    let mut same = 0;
    while same < limit {
        let differ = word_at(data, first + same) ^ word_at(data, second + same);
        if differ != 0 {
            return limit.min(same + differ.trailing_zeros() as usize / 8);
        }
        same += 8;
    }
    limit
}

/// Copies `length` bytes, and may change up to [`WIDE`] bytes of `to`.
#[inline]
fn copy(from: &[u8], to: &mut [u8], length: usize) {
    match (from.first_chunk::<WIDE>(), to.first_chunk_mut()) {
        (Some(from), Some(to)) if length <= WIDE => *to = *from,
        _ => to[..length].copy_from_slice(&from[..length]),
    }
}

pub fn decode<'a>(input: &mut Input<'a>, count: usize) -> Result<Values<'a>> {
    let prefixes = delta::decode(input, count, |length| length as u32)?;
    let lengths = delta::decode(input, count, |length| length as u32)?;
    let total = |lengths: &[u32]| lengths.iter().map(|length| *length as usize).sum::<usize>();
    let (mut rests, shared) = (input.take(total(&lengths))?, total(&prefixes));
    let size = rests.len() + shared;
    ensure(size <= i32::MAX as usize, "a page's values are too long")?;
    let (mut offsets, mut end) = (Vec::with_capacity(count + 1), 0);
    offsets.push(0);
    offsets.extend(prefixes.iter().zip(&lengths).map(|(prefix, length)| {
        end += (prefix + length) as i32;
        end
    }));
    if shared == 0 {
        return Ok(Values::variable(offsets, rests));
    }
    let (mut data, mut before, mut at) = (vec![0; size + WIDE], 0, 0);
    for (prefix, length) in prefixes.iter().zip(&lengths).map(|(prefix, length)| (*prefix as usize, *length as usize)) {
        ensure(prefix <= at - before, "a value shares more bytes than the one before it has")?;
        data.copy_within(before..before + prefix, at);
        copy(rests, &mut data[at + prefix..], length);
        (rests, before, at) = (&rests[length..], at, at + prefix + length);
    }
    Ok(Values::variable(offsets, data))
}
