//! `DELTA_BYTE_ARRAY`: the length that each value shares with the one before, the lengths of the rests, the rests.
//!
//! It also serves values that share nothing, with every shared length zero. The bytes then lie together as they do
//! in Arrow, and compress faster than with `PLAIN`'s lengths between them. `DELTA_LENGTH_BYTE_ARRAY` is meant for
//! that, but Spark 3.3 cannot read it.

use std::ops::Range;

use super::{Input, delta};
use crate::Result;
use crate::column::{Values, bytes_at};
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
    let span = |ends: &[i32]| ends[0] as usize..ends[1] as usize;
    let sample = offsets.windows(3).step_by(count / SAMPLES + 1);
    let sampled: usize = sample.map(|ends| shared(data, span(ends), span(&ends[1..]))).sum();
    let bytes = &data[offsets[0] as usize..offsets[count] as usize];
    if sampled <= 2 * SAMPLES.min(count) {
        delta::encode_zeros(count, out);
        delta::encode(
            &offsets[1..].iter().zip(offsets).map(|(end, start)| end - start).collect::<Vec<_>>(),
            |it| it,
            out,
        );
        out.extend_from_slice(bytes);
        return 0;
    }
    let (mut prefixes, mut lengths, mut before) = (vec![0; count], vec![0; count], 0..0);
    let (mut rests, mut at) = (vec![0; bytes.len() + WIDE], 0);
    for (value, (prefix, length)) in offsets.windows(2).map(span).zip(prefixes.iter_mut().zip(&mut lengths)) {
        let same = shared(data, std::mem::replace(&mut before, value.clone()), value.clone());
        let rest = value.start + same..value.end;
        (*prefix, *length) = (same as i32, (rest.end - rest.start) as i32);
        at += copy(data, rest, &mut rests[at..]);
    }
    delta::encode(&prefixes, |it| it, out);
    delta::encode(&lengths, |it| it, out);
    out.extend_from_slice(&rests[..at]);
    prefixes[1..].iter().copied().min().unwrap_or(0) as usize
}

/// How many leading bytes two values have in common.
#[inline(always)]
fn shared(data: &[u8], one: Range<usize>, other: Range<usize>) -> usize {
    let limit = (one.end - one.start).min(other.end - other.start).min(MAX_SHARED);
    let differ = |at| {
        u128::from_le_bytes(bytes_at(data, one.start + at)) ^ u128::from_le_bytes(bytes_at(data, other.start + at))
    };
    let (mut same, mut bits) = (0, differ(0));
    while bits == 0 && same + WIDE < limit {
        same += WIDE;
        bits = differ(same);
    }
    limit.min(same + bits.trailing_zeros() as usize / 8)
}

/// Copies a part of `data`, and returns its length. Up to [`WIDE`] bytes of `to` change.
#[inline(always)]
fn copy(data: &[u8], part: Range<usize>, to: &mut [u8]) -> usize {
    let length = part.end - part.start;
    match to.first_chunk_mut::<WIDE>() {
        Some(to) if length <= WIDE => *to = bytes_at(data, part.start),
        _ => to[..length].copy_from_slice(&data[part]),
    }
    length
}

pub fn decode<'a>(input: &mut Input<'a>, count: usize) -> Result<Values<'a>> {
    let prefixes = delta::decode(input, count, |length| length as u32)?;
    let lengths = delta::decode(input, count, |length| length as u32)?;
    let total = |lengths: &[u32]| lengths.iter().map(|length| *length as usize).sum::<usize>();
    let (rests, shared) = (input.take(total(&lengths))?, total(&prefixes));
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
    let (mut data, mut before, mut at, mut rest) = (vec![0; size + WIDE], 0, 0, 0);
    for (prefix, length) in prefixes.iter().zip(&lengths).map(|(prefix, length)| (*prefix as usize, *length as usize)) {
        ensure(prefix <= at - before, "a value shares more bytes than the one before it has")?;
        for done in (0..prefix).step_by(WIDE) {
            data.copy_within(before + done..before + done + WIDE, at + done);
        }
        copy(rests, rest..rest + length, &mut data[at + prefix..]);
        (rest, before, at) = (rest + length, at, at + prefix + length);
    }
    Ok(Values::variable(offsets, data))
}
