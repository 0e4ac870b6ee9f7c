//! The hybrid of run lengths and bit packing, for levels and dictionary indices.

use super::bits::{self, GROUP};
use super::{Input, put_varint};
use crate::Result;
use crate::error::ensure;

/// Readers unpack a whole run of packed values at once, so a run should fit their cache.
const MAX_PACKED_RUN: usize = 128 * GROUP;

/// A level, or a dictionary index in the little-endian form that values have.
pub trait Small: Copy + PartialEq {
    fn widen(self) -> u64;
    fn narrow(value: u64) -> Self;
}

impl Small for u8 {
    fn widen(self) -> u64 {
        self.into()
    }

    fn narrow(value: u64) -> Self {
        value as u8
    }
}

impl Small for [u8; 4] {
    fn widen(self) -> u64 {
        u32::from_le_bytes(self).into()
    }

    fn narrow(value: u64) -> Self {
        (value as u32).to_le_bytes()
    }
}

/// Looks for runs only at every 32nd value: shorter ones save little, and slow readers down.
pub fn encode<T: Small>(values: &[T], width: usize, out: &mut Vec<u8>) {
    let (mut packed_from, mut at) = (0, 0);
    while at < values.len() {
        let rest = &values[at..];
        let run = if rest[0] == rest[rest.len().min(GROUP) - 1] { run_length(rest) } else { 0 };
        if run < rest.len().min(GROUP) {
            at += rest.len().min(GROUP);
            continue;
        }
        put_packed(&values[packed_from..at], width, out);
        put_run(rest[0].widen(), run, width, out);
        at += run;
        packed_from = at;
    }
    put_packed(&values[packed_from..], width, out);
}

fn run_length<T: Small>(values: &[T]) -> usize {
    let same = [values[0]; GROUP];
    let whole = values.as_chunks::<GROUP>().0.iter().take_while(|group| **group == same).count() * GROUP;
    whole + values[whole..].iter().take_while(|value| **value == same[0]).count()
}

pub fn put_run(value: u64, count: usize, width: usize, out: &mut Vec<u8>) {
    put_varint(out, (count as u64) << 1);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8)]);
}

fn put_packed<T: Small>(values: &[T], width: usize, out: &mut Vec<u8>) {
    for run in values.chunks(MAX_PACKED_RUN) {
        let eights = run.len().div_ceil(8);
        put_varint(out, (eights as u64) << 1 | 1);
        let end = out.len() + eights * width;
        let (groups, last) = run.as_chunks::<GROUP>();
        for group in groups {
            bits::pack(&std::array::from_fn(|index| group[index].widen()), width, out);
        }
        bits::pack(&std::array::from_fn(|index| last.get(index).map_or(0, |value| value.widen())), width, out);
        out.truncate(end);
    }
}

pub fn decode<T: Small>(bytes: &[u8], width: usize, count: usize) -> Result<Vec<T>> {
    ensure(width <= 8 * size_of::<T>(), "a bit width is out of range")?;
    let (mut input, mut values, mut group) = (Input(bytes), Vec::with_capacity(count + GROUP), [0; GROUP]);
    while values.len() < count {
        let (head, wanted) = (input.varint()? as usize, count - values.len());
        if head & 1 == 0 {
            let value = input.take(width.div_ceil(8))?.iter().rfold(0, |value, byte| value << 8 | u64::from(*byte));
            values.resize(values.len() + (head >> 1).min(wanted), T::narrow(value));
            continue;
        }
        let (packed, run) = (input.0, (head >> 1).saturating_mul(8).min(wanted));
        input.take((run * width).div_ceil(8))?;
        let end = values.len() + run;
        for index in 0..run.div_ceil(GROUP) {
            bits::unpack(&packed[index * 4 * width..], width, &mut group);
            values.extend(group.iter().map(|value| T::narrow(*value)));
        }
        values.truncate(end);
    }
    Ok(values)
}
