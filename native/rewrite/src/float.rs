//! Floats as Java spells them up to release 18, and so under Spark 3: `0.1`, `12.0`, `1.0E10`, `-Infinity`.

use std::fmt::{LowerExp, Write};
use std::str::FromStr;

pub trait Float: Copy + PartialEq + LowerExp + FromStr + Into<f64> {
    const MANTISSA_BITS: u32;
}

impl Float for f32 {
    const MANTISSA_BITS: u32 = Self::MANTISSA_DIGITS;
}

impl Float for f64 {
    const MANTISSA_BITS: u32 = Self::MANTISSA_DIGITS;
}

pub fn float_text(value: impl Float) -> String {
    let mut text = String::new();
    write_float(&mut text, value);
    text
}

/// Appends the text, and allocates nothing besides.
pub fn write_float(out: &mut String, value: impl Float) {
    let wide: f64 = value.into();
    if wide.is_nan() {
        return out.push_str("NaN");
    }
    out.push_str(if wide.is_sign_negative() { "-" } else { "" });
    if wide.is_infinite() {
        return out.push_str("Infinity");
    }
    let (digits, exponent) = decimal(value, out);
    let start = out.len();
    let is_plain = (-3..7).contains(&exponent);
    let (leading_zeros, point) = if is_plain { (-exponent.min(0), exponent.max(0) + 1) } else { (0, 1) };
    (0..leading_zeros).for_each(|_| out.push('0'));
    _ = write!(out, "{digits}");
    out.truncate(out.trim_end_matches('0').len().max(start));
    (out.len()..=start + point as usize).for_each(|_| out.push('0'));
    out.insert(start + point as usize, '.');
    if !is_plain {
        _ = write!(out, "E{exponent}");
    }
}

/// The digits, and the power of ten of the first. `scratch` is left as it was.
fn decimal<F: Float>(value: F, scratch: &mut String) -> (u64, i32) {
    let size = value.into().abs();
    // A whole number that fits a long gets more digits than it takes to identify it.
    if size.fract() == 0.0 && (1.0..i64::MAX as f64).contains(&size) {
        let whole = size as u64;
        let dropped = (1u64 << whole.ilog2().saturating_sub(F::MANTISSA_BITS + 1)).ilog10();
        let digits = (whole + 10u64.pow(dropped) / 2) / 10u64.pow(dropped);
        return (digits, (digits.ilog10() + dropped) as i32);
    }
    let start = scratch.len();
    _ = write!(scratch, "{value:e}");
    let mut found = split(&scratch[start..]);
    // Of two shortest spellings that are equally near, Rust takes the larger and Java the even one.
    if found.0 % 2 == 1 {
        scratch.truncate(start);
        _ = write!(scratch, "{value:.*e}", found.0.ilog10() as usize);
        if scratch[start..].parse().ok() == Some(value) {
            found = split(&scratch[start..]);
        }
    }
    scratch.truncate(start);
    found
}

fn split(scientific: &str) -> (u64, i32) {
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let digits = mantissa.chars().filter_map(|digit| digit.to_digit(10));
    (digits.fold(0, |number, digit| number * 10 + u64::from(digit)), exponent.parse().unwrap_or_default())
}
