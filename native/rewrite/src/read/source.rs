//! Where a stored file's bytes come from.

use std::io;
use std::ops::Range;

use bytes::Bytes;

/// A file that can be read in ranges. It is called on the thread that called into this crate, never on another.
pub trait Source: Send + Sync {
    fn size(&self) -> u64;

    /// Exactly the bytes of `range`.
    fn read(&self, range: Range<u64>) -> io::Result<Bytes>;
}

impl Source for Bytes {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.start > range.end || range.end > self.size() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok(self.slice(range.start as usize..range.end as usize))
    }
}
