//! Numbers and byte strings as Java streams and Avro encode them. Reads give `None` where the input ends or is invalid.

pub(crate) struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    #[inline]
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    pub fn java_int(&mut self) -> Option<i32> {
        self.array().map(i32::from_be_bytes)
    }

    pub fn java_long(&mut self) -> Option<i64> {
        self.array().map(i64::from_be_bytes)
    }

    /// Bytes after their length as a Java `int`.
    pub fn java_bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.java_int()?.try_into().ok()?;
        self.take(length)
    }

    #[inline]
    pub fn varint(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    #[inline]
    pub fn long(&mut self) -> Option<i64> {
        self.varint().map(unzigzag)
    }

    #[inline]
    pub fn int(&mut self) -> Option<i32> {
        self.long()?.try_into().ok()
    }

    /// A length, or a position in a union or an enum.
    #[inline]
    pub fn index(&mut self) -> Option<usize> {
        self.long()?.try_into().ok()
    }

    #[inline]
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = self.index()?;
        self.take(length)
    }

    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    /// Visits the items of an array or a map. Each must consume input, so that a false count ends with the input.
    #[inline]
    pub fn items(&mut self, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        loop {
            let count = self.long()?;
            if count == 0 {
                return Some(());
            }
            if count < 0 {
                let _bytes_in_run = self.long()?;
            }
            (0..count.unsigned_abs()).try_for_each(|_| item(self))?;
        }
    }
}

#[inline]
pub(crate) fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

pub(crate) fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

/// A big-endian two's complement number, as decimals are stored.
#[inline]
pub(crate) fn signed(bytes: &[u8]) -> Option<i128> {
    let sign = if *bytes.first()? < 0x80 { 0 } else { 0xff };
    let (excess, digits) = bytes.split_at(bytes.len().saturating_sub(16));
    let mut wide = [sign; 16];
    wide[16 - digits.len()..].copy_from_slice(digits);
    excess.iter().all(|byte| *byte == sign).then(|| i128::from_be_bytes(wide))
}

/// The fewest bytes in which [`signed`] finds the number again.
pub(crate) fn signed_length(value: i128) -> usize {
    (128 - (value ^ (value >> 127)).leading_zeros() as usize) / 8 + 1
}

pub(crate) fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub(crate) fn put_long(out: &mut Vec<u8>, value: impl Into<i64>) {
    put_varint(out, zigzag(value.into()));
}

pub(crate) fn put_index(out: &mut Vec<u8>, value: usize) {
    put_long(out, value as i64);
}

pub(crate) fn put_bytes(out: &mut Vec<u8>, bytes: impl AsRef<[u8]>) {
    put_index(out, bytes.as_ref().len());
    out.extend_from_slice(bytes.as_ref());
}

pub(crate) fn put_decimal(out: &mut Vec<u8>, unscaled: i128) {
    put_bytes(out, &unscaled.to_be_bytes()[16 - signed_length(unscaled)..]);
}

/// A log block in which a length could overflow is refused when it is framed.
pub(crate) fn put_java_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend((bytes.len() as i32).to_be_bytes());
    out.extend_from_slice(bytes);
}
