//! `DELTA_BINARY_PACKED`: integers as bit-packed differences.

use std::ops::{BitOr, BitXor, Sub};

use super::bits::{self, GROUP, bit_width};
use super::{Input, put_signed, put_varint};
use crate::Result;
use crate::error::ensure;

const MINIBLOCKS: usize = 4;
const BLOCK: usize = MINIBLOCKS * GROUP;

/// The type that differences are taken in. The narrower one fits twice as many into a vector.
pub trait Integer:
    Copy + Default + Ord + Sub<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Into<i64>
{
}

impl Integer for i32 {}
impl Integer for i64 {}

/// The values must span less than half of `N`'s range, so that no difference overflows.
pub fn encode<T: Copy, N: Integer>(values: &[T], number: impl Fn(T) -> N, out: &mut Vec<u8>) {
    put_header(values.len(), values.first().map_or(0, |first| number(*first).into()), out);
    let (zero, mut deltas) = (N::default(), [N::default(); BLOCK]);
    for (block, before) in values.get(1..).unwrap_or_default().chunks(BLOCK).zip(values.chunks(BLOCK)) {
        for (delta, (value, before)) in deltas.iter_mut().zip(block.iter().zip(before)) {
            *delta = number(*value) - number(*before);
        }
        // Sequences and lengths that never vary are common, and need no packing.
        let (first, used) = (deltas[0], &deltas[..block.len()]);
        let steady = used.iter().fold(zero, |differ, delta| differ | (*delta ^ first)) == zero;
        let least = if steady { first } else { used.iter().copied().fold(first, N::min) };
        put_signed(out, least.into());
        let widths_at = out.len();
        out.extend_from_slice(&[0; MINIBLOCKS]);
        if steady {
            continue;
        }
        deltas[block.len()..].fill(least);
        for (index, miniblock) in deltas.as_chunks::<GROUP>().0.iter().enumerate() {
            let mut group = [0; GROUP];
            group.iter_mut().zip(miniblock).for_each(|(above, delta)| *above = ((*delta).into() - least.into()) as u64);
            let width = bit_width(group.iter().fold(0, |all, value| all | value));
            out[widths_at + index] = width as u8;
            bits::pack(&group, width, out);
        }
    }
}

pub fn encode_zeros(count: usize, out: &mut Vec<u8>) {
    put_header(count, 0, out);
    out.resize(out.len() + count.saturating_sub(1).div_ceil(BLOCK) * (1 + MINIBLOCKS), 0);
}

fn put_header(count: usize, first: i64, out: &mut Vec<u8>) {
    for size in [BLOCK, MINIBLOCKS, count] {
        put_varint(out, size as u64);
    }
    put_signed(out, first);
}

/// Reads exactly `count` integers, and leaves `input` behind them.
pub fn decode<T: Copy>(input: &mut Input, count: usize, narrow: impl Fn(i64) -> T) -> Result<Vec<T>> {
    let (block, miniblocks) = (input.varint()? as u32 as usize, input.varint()? as usize);
    let per_miniblock = block.checked_div(miniblocks).unwrap_or(0);
    let sound = input.varint()? == count as u64 && per_miniblock > 0 && per_miniblock % 8 == 0;
    ensure(sound, "a page of differences has a wrong header")?;
    let (mut last, mut values, mut group) = (input.signed()?, Vec::with_capacity(count), [0; GROUP]);
    values.extend((count > 0).then(|| narrow(last)));
    while values.len() < count {
        let least = input.signed()?;
        for width in input.take(miniblocks)?.iter().map(|width| usize::from(*width)) {
            let wanted = per_miniblock.min(count - values.len());
            if wanted == 0 {
                break;
            }
            ensure(width <= 64, "a bit width is out of range")?;
            if width == 0 && least == 0 {
                values.resize(values.len() + wanted, narrow(last));
                continue;
            }
            let packed = input.0;
            input.take(per_miniblock * width / 8)?;
            for done in (0..wanted).step_by(GROUP) {
                bits::unpack(&packed[done / 8 * width..], width, &mut group);
                let mut sum = last;
                values.extend(group[..GROUP.min(wanted - done)].iter().map(|delta| {
                    sum = sum.wrapping_add(least.wrapping_add(*delta as i64));
                    narrow(sum)
                }));
                last = sum;
            }
        }
    }
    Ok(values)
}
