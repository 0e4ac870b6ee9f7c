//! `PLAIN`: values one after another.

use super::Input;
use crate::Result;
use crate::column::{Kind, Values};

pub fn encode(values: &Values, kind: Kind, out: &mut Vec<u8>) {
    match kind {
        Kind::Boolean => {
            out.extend(values.bytes().chunks(8).map(|eight| eight.iter().rfold(0, |byte, bit| byte << 1 | bit)));
        }
        Kind::Text | Kind::Binary => {
            for value in values.iter() {
                out.extend_from_slice(&(value.len() as u32).to_le_bytes());
                out.extend_from_slice(value);
            }
        }
        _ => out.extend_from_slice(values.bytes()),
    }
}

pub fn decode<'a>(input: &mut Input<'a>, kind: Kind, count: usize) -> Result<Values<'a>> {
    Ok(match (kind, kind.width()) {
        (Kind::Boolean, _) => {
            let bits = input.take(count.div_ceil(8))?;
            Values::fixed(1, (0..count).map(|index| bits[index / 8] >> (index % 8) & 1).collect::<Vec<_>>())
        }
        (_, Some(width)) => Values::fixed(width, input.take(count * width)?),
        (_, None) => {
            let (mut offsets, mut data) = (Vec::with_capacity(count + 1), Vec::with_capacity(input.0.len()));
            offsets.push(0);
            for _ in 0..count {
                data.extend_from_slice(input.sized()?);
                offsets.push(data.len() as i32);
            }
            Values::variable(offsets, data)
        }
    })
}
