//! The values of a leaf that are not null.

use std::borrow::Cow;
use std::ops::Range;

use crate::{Error, Result};

/// Values as bytes: numbers least significant byte first, and a boolean as 0 or 1. They borrow from an Arrow array
/// or a decompressed page where they can.
#[derive(Clone, Debug)]
pub struct Values<'a> {
    width: Option<usize>,
    len: usize,
    /// Without a width, value `i` is `data[offsets[i]..offsets[i + 1]]`.
    offsets: Cow<'a, [i32]>,
    data: Cow<'a, [u8]>,
}

impl<'a> Values<'a> {
    pub fn empty(width: Option<usize>) -> Self {
        Self { width, len: 0, offsets: Cow::Borrowed(&[0]), data: Cow::Borrowed(&[]) }
    }

    pub fn fixed(width: usize, data: impl Into<Cow<'a, [u8]>>) -> Self {
        let data = data.into();
        Self { len: data.len() / width, data, ..Self::empty(Some(width)) }
    }

    pub fn variable(offsets: impl Into<Cow<'a, [i32]>>, data: impl Into<Cow<'a, [u8]>>) -> Self {
        let offsets = offsets.into();
        Self { width: None, len: offsets.len() - 1, offsets, data: data.into() }
    }

    pub fn width(&self) -> Option<usize> {
        self.width
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The offsets of values without a width, and the bytes that they point into.
    pub fn parts(&self) -> (&[i32], &[u8]) {
        (&self.offsets, &self.data)
    }

    /// Where the values of `range` lie in the data.
    #[inline]
    pub fn span(&self, range: Range<usize>) -> Range<usize> {
        match self.width {
            Some(width) => range.start * width..range.end * width,
            None => self.offsets[range.start] as usize..self.offsets[range.end] as usize,
        }
    }

    /// All the values, one after another.
    pub fn bytes(&self) -> &[u8] {
        &self.data[self.span(0..self.len())]
    }

    #[inline]
    pub fn get(&self, index: usize) -> &[u8] {
        &self.data[self.span(index..index + 1)]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn slice(&self, range: Range<usize>) -> Values<'_> {
        match self.width {
            Some(width) => Values::fixed(width, &self.data[self.span(range)]),
            None => Values::variable(&self.offsets[range.start..=range.end], &self.data[..]),
        }
    }

    pub fn into_owned(self) -> Values<'static> {
        let (offsets, data) = (self.offsets.into_owned().into(), self.data.into_owned().into());
        Values { width: self.width, len: self.len, offsets, data }
    }

    /// How many of the first values fit in `bytes`.
    pub fn count_within(&self, bytes: usize) -> usize {
        match self.width {
            Some(width) => self.len().min(bytes / width),
            None => self.offsets[1..].partition_point(|end| (end - self.offsets[0]) as usize <= bytes),
        }
    }

    /// Adds runs of other values. `self` must have begun as [`Self::empty`].
    #[inline]
    pub fn extend<'b>(&mut self, runs: impl IntoIterator<Item = (&'b Values<'b>, Range<usize>)>) -> Result<()> {
        let (offsets, data) = (self.offsets.to_mut(), self.data.to_mut());
        for (from, range) in runs {
            let span = from.span(range.clone());
            if self.width.is_none() {
                let shift = (data.len() as i32).wrapping_sub(span.start as i32);
                offsets.extend(from.offsets[range.start + 1..=range.end].iter().map(|end| end.wrapping_add(shift)));
            }
            data.extend_from_slice(&from.data[span]);
            self.len += range.len();
        }
        if data.len() > i32::MAX as usize {
            return Err(Error::Unsupported("more than 2 GB of one column's values in a page".into()));
        }
        Ok(())
    }

    pub fn reserve(&mut self, count: usize, bytes: usize) {
        self.offsets.to_mut().reserve(if self.width.is_none() { count } else { 0 });
        self.data.to_mut().reserve(bytes);
    }

    /// The values at `indices`.
    pub fn take(&self, indices: impl Iterator<Item = usize>) -> Result<Values<'static>> {
        let mut taken = Values::empty(self.width);
        taken.extend(indices.map(|index| (self, index..index + 1))).map(|()| taken)
    }

    pub fn truncate(&mut self, count: usize) {
        let end = self.span(0..count).end;
        self.data.to_mut().truncate(end);
        self.offsets.to_mut().truncate(count + 1);
        self.len = count;
    }
}

/// The `N` bytes from `at` on, as one load. Bytes past the end count as zero.
#[inline(always)]
pub fn bytes_at<const N: usize>(data: &[u8], at: usize) -> [u8; N] {
    #[cold]
    fn near_end<const N: usize>(data: &[u8], at: usize) -> [u8; N] {
        std::array::from_fn(|index| data.get(at + index).copied().unwrap_or(0))
    }
    data.get(at..at + N).and_then(|bytes| bytes.try_into().ok()).unwrap_or_else(|| near_end(data, at))
}
