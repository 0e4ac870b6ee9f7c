//! The least and greatest value of a page or a chunk, as Parquet's statistics give them.

use std::ops::Range;

use super::{Kind, Values, bytes_at};

/// Longer text and binary bounds are cut to about this many bytes.
const MAX_BOUND: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bounds {
    /// There are only nulls.
    Empty,
    /// There is a NaN. Spark sorts it above all numbers and other readers leave it out, so no bounds suit them all.
    Unknown,
    Known {
        min: Vec<u8>,
        max: Vec<u8>,
    },
}

impl Bounds {
    /// `common` is a number of leading bytes that all of the values are known to share.
    pub fn of(values: &Values, kind: Kind, common: usize) -> Self {
        if values.len() == 0 {
            return Self::Empty;
        }
        let bytes = values.bytes();
        match kind {
            Kind::Boolean => numbers(bytes, u8::from_le_bytes, u8::to_le_bytes),
            Kind::Int32 => numbers(bytes, i32::from_le_bytes, i32::to_le_bytes),
            Kind::Int64 => numbers(bytes, i64::from_le_bytes, i64::to_le_bytes),
            Kind::Float => {
                floats(bytes, |bytes| f32::from_le_bytes(bytes).into(), |bound| (bound as f32).to_le_bytes())
            }
            Kind::Double => floats(bytes, f64::from_le_bytes, f64::to_le_bytes),
            Kind::Decimal(_) | Kind::Fixed(_) => {
                let (min, max) = extremes(values, 0, matches!(kind, Kind::Decimal(_)));
                Self::Known { min: min.to_vec(), max: max.to_vec() }
            }
            Kind::Text | Kind::Binary => {
                let (min, max) = extremes(values, common, false);
                Self::Known { min: cut(min, kind).to_vec(), max: cut_upwards(max, kind) }
            }
        }
    }

    /// The bounds of several pages together.
    pub fn union<'a>(parts: impl Iterator<Item = &'a Self>, kind: Kind) -> Self {
        let (mut offsets, mut data) = (vec![0], Vec::new());
        for part in parts {
            match part {
                Self::Empty => {}
                Self::Unknown => return Self::Unknown,
                Self::Known { min, max } => {
                    offsets.extend([data.len() + min.len(), data.len() + min.len() + max.len()].map(|end| end as i32));
                    data.extend(min.iter().chain(max));
                }
            }
        }
        match kind.width() {
            Some(width) => Self::of(&Values::fixed(width, data), kind, 0),
            None => Self::of(&Values::variable(offsets, data), kind, 0),
        }
    }
}

fn numbers<T: Copy + Ord, const N: usize>(
    bytes: &[u8],
    read: impl Fn([u8; N]) -> T,
    write: impl Fn(T) -> [u8; N],
) -> Bounds {
    let all = bytes.as_chunks().0;
    let first = read(all[0]);
    let widen = |(min, max): (T, T), number| (min.min(number), max.max(number));
    let (min, max) = all.iter().map(|bytes| read(*bytes)).fold((first, first), widen);
    Bounds::Known { min: write(min).to_vec(), max: write(max).to_vec() }
}

fn floats<const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> f64, write: impl Fn(f64) -> [u8; N]) -> Bounds {
    let (mut min, mut max, mut nan) = (f64::INFINITY, f64::NEG_INFINITY, false);
    for number in bytes.as_chunks().0.iter().map(|bytes| read(*bytes)) {
        min = if number < min { number } else { min };
        max = if number > max { number } else { max };
        nan |= number.is_nan();
    }
    // Readers disagree on whether the two zeros are equal, so a bound at zero takes in both.
    let (min, max) = (if min == 0.0 { -0.0 } else { min }, if max == 0.0 { 0.0 } else { max });
    if nan { Bounds::Unknown } else { Bounds::Known { min: write(min).to_vec(), max: write(max).to_vec() } }
}

/// The least and the greatest by their bytes, the first of which may be `signed`. Eight bytes from `skip` on are
/// compared as one number, and the rest only on a tie.
fn extremes<'a>(values: &'a Values, skip: usize, signed: bool) -> (&'a [u8], &'a [u8]) {
    let (offsets, data) = values.parts();
    let head = |span: Range<usize>| {
        let outside = u64::MAX.unbounded_shr(8 * (span.end - span.start - skip).min(8) as u32);
        (u64::from_be_bytes(bytes_at(data, span.start + skip)) & !outside) ^ (u64::from(signed) << 63)
    };
    match values.width() {
        Some(width) => by_heads(values, (0..values.len()).map(|index| head(index * width..index * width + width))),
        None => by_heads(values, offsets.windows(2).map(|ends| head(ends[0] as usize..ends[1] as usize))),
    }
}

fn by_heads<'a>(values: &'a Values, mut heads: impl Iterator<Item = u64>) -> (&'a [u8], &'a [u8]) {
    let first = heads.next().unwrap_or(0);
    let (mut min, mut max) = ((first, 0), (first, 0));
    for (index, head) in (1..).zip(heads) {
        if head <= min.0 && (head < min.0 || values.get(index) < values.get(min.1)) {
            min = (head, index);
        }
        if head >= max.0 && (head > max.0 || values.get(index) > values.get(max.1)) {
            max = (head, index);
        }
    }
    (values.get(min.1), values.get(max.1))
}

/// The beginning of a long value. Text is cut between characters.
fn cut(value: &[u8], kind: Kind) -> &[u8] {
    let inside_character = |at: &usize| kind == Kind::Text && value[*at] & 0xc0 == 0x80;
    if value.len() <= MAX_BOUND {
        return value;
    }
    &value[..(0..=MAX_BOUND).rfind(|at| !inside_character(at)).unwrap_or(0)]
}

/// A value that is not less than `value`, and short if possible: its beginning, with the last character raised.
fn cut_upwards(value: &[u8], kind: Kind) -> Vec<u8> {
    let beginning = cut(value, kind);
    let raised = match std::str::from_utf8(beginning) {
        _ if beginning.len() == value.len() => None,
        Ok(text) if kind == Kind::Text => text.char_indices().rev().find_map(|(at, character)| {
            char::from_u32(u32::from(character) + 1).map(|next| format!("{}{next}", &text[..at]).into_bytes())
        }),
        _ => beginning.iter().rposition(|byte| *byte < 0xff).map(|at| [&value[..at], &[value[at] + 1]].concat()),
    };
    raised.unwrap_or_else(|| value.to_vec())
}
