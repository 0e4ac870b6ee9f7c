//! `DELTA_BINARY_PACKED`: integers as bit-packed differences.

use super::bits::{self, GROUP, bit_width};
use super::{Input, put_signed, put_varint};
use crate::Result;
use crate::error::ensure;

const MINIBLOCKS: usize = 4;
const BLOCK: usize = MINIBLOCKS * GROUP;

/// No difference between neighbours may overflow the column's type.
pub fn encode<T: Copy>(values: &[T], number: impl Fn(T) -> i64, out: &mut Vec<u8>) {
    for header in [BLOCK, MINIBLOCKS, values.len()] {
        put_varint(out, header as u64);
    }
    put_signed(out, values.first().map_or(0, |first| number(*first)));
    let mut deltas = [0; BLOCK];
    for (block, before) in values.get(1..).unwrap_or_default().chunks(BLOCK).zip(values.chunks(BLOCK)) {
        for (delta, (value, before)) in deltas.iter_mut().zip(block.iter().zip(before)) {
            *delta = number(*value).wrapping_sub(number(*before));
        }
        // Sequences and lengths that never vary are common, and need no packing.
        let first = deltas[0];
        let steady = deltas[..block.len()].iter().fold(0, |differ, delta| differ | (delta ^ first)) == 0;
        let least = if steady { first } else { deltas[..block.len()].iter().copied().fold(first, i64::min) };
        put_signed(out, least);
        let widths_at = out.len();
        out.extend_from_slice(&[0; MINIBLOCKS]);
        if steady {
            continue;
        }
        deltas[block.len()..].fill(least);
        for (index, miniblock) in deltas.as_chunks::<GROUP>().0.iter().enumerate() {
            let group = std::array::from_fn(|at| miniblock[at].wrapping_sub(least) as u64);
            let width = bit_width(group.iter().fold(0, |all, value| all | value));
            out[widths_at + index] = width as u8;
            bits::pack(&group, width, out);
        }
    }
}

/// Reads exactly `count` integers, and leaves `input` behind them.
pub fn decode<T>(input: &mut Input, count: usize, narrow: impl Fn(i64) -> T) -> Result<Vec<T>> {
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
