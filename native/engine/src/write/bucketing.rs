//! Whether a job's index fits the files. No property records the bucket index or the number of buckets, and a write
//! that gets them wrong puts keys where the next one will not look.

use std::collections::BTreeSet;

use super::intake::Batch;
use crate::keys::bucket::{self, Buckets};
use crate::slice::{BaseFile, SliceReader};
use crate::table::FileSlice;
use crate::{Env, Error, Result};

/// Random file ids start with a number below this twice in a million.
const MOST_BUCKETS: u32 = 10_000;
/// The files whose smallest and largest keys are hashed before a partition gets another bucket.
const FILES_CHECKED: usize = 3;

/// Whether `slice` is a bucket that some key of the batch may be in.
pub(super) fn is_wanted(slice: &FileSlice, batch: &Batch) -> bool {
    let bucket = bucket::of_file_id(&slice.file_id);
    batch.partitions.get(&slice.partition).zip(bucket).is_some_and(|(load, of)| load.buckets.contains_key(&of))
}

pub(super) fn check(
    env: &Env,
    reader: &SliceReader,
    batch: &Batch,
    slices: &[FileSlice],
    buckets: &Buckets,
) -> Result<()> {
    let misfit = |slice: &FileSlice| {
        Err(Error::invalid(format!(
            "file group {} of partition `{}` does not fit a bucket index of {} buckets; \
             check `hoodie.index.type`, `hoodie.bucket.index.num.buckets` and `hoodie.bucket.index.hash.field`",
            slice.file_id,
            slice.partition,
            buckets.count()
        )))
    };
    let mut seen = BTreeSet::new();
    for slice in slices {
        let bucket = bucket::of_file_id(&slice.file_id).filter(|bucket| *bucket < buckets.count());
        if !bucket.is_some_and(|bucket| seen.insert((slice.partition.as_str(), bucket))) {
            return misfit(slice);
        }
    }
    // Too many buckets show only in the keys. They make a write want a bucket that is not there.
    let grows = |slice: &&FileSlice| {
        let mut wanted = batch.partitions.get(&slice.partition).into_iter().flat_map(|load| load.buckets.keys());
        wanted.any(|bucket| !seen.contains(&(slice.partition.as_str(), *bucket)))
    };
    for slice in slices.iter().filter(grows).take(FILES_CHECKED) {
        let base = BaseFile::open(reader, env, slice)?;
        let belongs = |key| buckets.candidates(key).any(|bucket| Some(bucket) == bucket::of_file_id(&slice.file_id));
        if base.as_ref().and_then(BaseFile::key_range).is_some_and(|(min, max)| !belongs(min) || !belongs(max)) {
            return misfit(slice);
        }
    }
    Ok(())
}

/// For a write that adds keys and names no index.
pub(super) fn check_none(slices: &[FileSlice]) -> Result<()> {
    let is_bucket = |slice: &FileSlice| bucket::of_file_id(&slice.file_id).is_some_and(|bucket| bucket < MOST_BUCKETS);
    if !slices.is_empty() && slices.iter().all(is_bucket) {
        return Err(Error::invalid(
            "its files are those of a bucket index, which no property records; to add keys, set `hoodie.index.type` \
             and `hoodie.bucket.index.num.buckets` as its other writers do",
        ));
    }
    Ok(())
}
