//! Bit packing, least significant bit first, 32 values at a time.

pub const GROUP: usize = 32;

pub type Group = [u64; GROUP];

/// The bits needed for values up to `max`.
pub fn bit_width(max: u64) -> usize {
    (u64::BITS - max.leading_zeros()) as usize
}

/// The instances of a kernel for each width up to 64. With the width known, every shift is a constant.
macro_rules! by_width {
    ($kernel:ident) => {
        by_width!($kernel: 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
            33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64)
    };
    ($kernel:ident: $($width:literal)*) => { [$($kernel::<$width>),*] };
}

/// Appends `4 * width` bytes. No value may have more than `width` bits.
#[inline]
pub fn pack(values: &Group, width: usize, out: &mut Vec<u8>) {
    const KERNELS: [fn(&Group, &mut Vec<u8>); 65] = by_width!(pack_as);
    KERNELS[width](values, out);
}

fn pack_as<const WIDTH: usize>(values: &Group, out: &mut Vec<u8>) {
    let mut bytes = [0; GROUP * 8 + 8];
    // Eight values fill whole bytes, and a loop of eight is unrolled.
    for (part, eight) in values.as_chunks::<8>().0.iter().enumerate() {
        let mut words = [0u64; 9];
        for (index, value) in eight.iter().enumerate() {
            let (word, shift) = (index * WIDTH / 64, index * WIDTH % 64);
            words[word] |= value << shift;
            if shift + WIDTH > 64 {
                words[word + 1] |= value >> (64 - shift);
            }
        }
        for (index, word) in words[..WIDTH.div_ceil(8)].iter().enumerate() {
            bytes[part * WIDTH + index * 8..][..8].copy_from_slice(&word.to_le_bytes());
        }
    }
    out.extend_from_slice(&bytes[..4 * WIDTH]);
}

/// Unpacks the first `4 * width` bytes of `bytes`. Bytes that are missing count as zero.
#[inline]
pub fn unpack(bytes: &[u8], width: usize, values: &mut Group) {
    const KERNELS: [fn(&Window, &mut Group); 65] = by_width!(unpack_as);
    match bytes.first_chunk() {
        Some(window) => KERNELS[width](window, values),
        None => {
            let mut padded: Window = [0; _];
            padded[..bytes.len()].copy_from_slice(bytes);
            KERNELS[width](&padded, values);
        }
    }
}

/// The widest group, and room for a load that starts in its last byte.
type Window = [u8; GROUP * 8 + 8];

fn unpack_as<const WIDTH: usize>(bytes: &Window, values: &mut Group) {
    let mask = u64::MAX.unbounded_shr(64 - WIDTH as u32);
    for (part, eight) in values.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        for (index, value) in eight.iter_mut().enumerate() {
            let (byte, shift) = (part * WIDTH + index * WIDTH / 8, index * WIDTH % 8);
            let mut word = [0; 8];
            word.copy_from_slice(&bytes[byte..byte + 8]);
            let spill = if shift + WIDTH > 64 { u64::from(bytes[byte + 8]) << (64 - shift) } else { 0 };
            *value = (u64::from_le_bytes(word) >> shift | spill) & mask;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_packs_least_significant_bit_first_and_unpacks() {
        for width in 0..=64 {
            let values: Group = std::array::from_fn(|index| {
                (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).unbounded_shr(64 - width as u32)
            });
            let (mut packed, mut unpacked) = (Vec::new(), [1; GROUP]);
            pack(&values, width, &mut packed);
            assert_eq!(packed.len(), 4 * width);
            for bit in 0..GROUP * width {
                assert_eq!(u64::from(packed[bit / 8] >> (bit % 8) & 1), values[bit / width] >> (bit % width) & 1);
            }
            unpack(&packed, width, &mut unpacked);
            assert_eq!(unpacked, values);
        }
    }
}
