//! Reads many ranges of a file in few requests.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use crate::error::ensure;
use crate::{Result, Source};

/// Ranges closer than this are read as one: an object store delivers it in less time than it takes to answer.
const MAX_GAP: u64 = 512 << 10;
/// A request is not extended past this size. Its latency no longer matters, and the allocator can reuse its buffer.
const MAX_REQUEST: u64 = 8 << 20;

/// A file, with some of its ranges in memory.
#[derive(Clone)]
pub struct Fetched {
    source: Arc<dyn Source>,
    /// By offset. The later of two never ends before the earlier.
    parts: Vec<(u64, Bytes)>,
}

impl Fetched {
    pub fn new(source: Arc<dyn Source>) -> Self {
        Self { source, parts: Vec::new() }
    }

    /// What `self` has in memory, and `ranges`.
    pub fn and(&self, ranges: impl IntoIterator<Item = Range<u64>>) -> Result<Self> {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| self.held(range).is_none()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, request| {
            let joins = next.start <= request.end.saturating_add(MAX_GAP)
                && next.end <= request.start.saturating_add(MAX_REQUEST);
            request.end = if joins { request.end.max(next.end) } else { request.end };
            joins
        });
        let mut parts = self.parts.clone();
        for range in ranges {
            parts.push((range.start, self.get(range)?));
        }
        let end = |(start, bytes): &(u64, Bytes)| start + bytes.len() as u64;
        parts.sort_by_key(|part| (part.0, std::cmp::Reverse(end(part))));
        parts.dedup_by(|next, earlier| end(next) <= end(earlier));
        Ok(Self { source: self.source.clone(), parts })
    }

    /// The bytes of `range`, from memory if they are there.
    pub fn get(&self, range: Range<u64>) -> Result<Bytes> {
        ensure(range.start <= range.end && range.end <= self.source.size(), "its footer points outside it")?;
        if let Some(bytes) = self.held(&range) {
            return Ok(bytes);
        }
        let bytes = self.source.read(range.clone())?;
        ensure(bytes.len() as u64 == range.end - range.start, "it is shorter than it should be").map(|()| bytes)
    }

    fn held(&self, range: &Range<u64>) -> Option<Bytes> {
        let (start, bytes) = self.parts[..self.parts.partition_point(|(start, _)| *start <= range.start)].last()?;
        let inside = (range.start - start) as usize..range.end.checked_sub(*start)? as usize;
        bytes.get(inside.clone()).map(|_| bytes.slice(inside))
    }
}
