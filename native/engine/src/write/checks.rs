//! Layouts that would hide or double rows.

use std::collections::BTreeSet;

use crate::keys::bucket::{self, Buckets};
use crate::table::FileSlice;
use crate::{Error, Result};

/// Hudi's listing does not look below a partition, so it would never see one that lies inside another.
pub(super) fn check_not_nested<'a>(partitions: impl Iterator<Item = &'a String>) -> Result<()> {
    let paths: BTreeSet<&str> = partitions.map(String::as_str).collect();
    for path in &paths {
        if let Some(outer) = path.match_indices('/').map(|(end, _)| &path[..end]).find(|outer| paths.contains(outer)) {
            return Err(Error::invalid(format!(
                "the partition `{path}` would lie inside the partition `{outer}`; \
                 set `hoodie.datasource.write.partitionpath.urlencode` on a new table to allow such values"
            )));
        }
    }
    Ok(())
}

/// No property records the index or the number of buckets, so the files are all there is to check them against.
pub(super) fn check_buckets(slices: &[FileSlice], buckets: &Buckets) -> Result<()> {
    let mut seen = BTreeSet::new();
    for FileSlice { partition, file_id, .. } in slices {
        let bucket = bucket::of_file_id(file_id).filter(|bucket| *bucket < buckets.count());
        if !bucket.is_some_and(|bucket| seen.insert((partition, bucket))) {
            return Err(Error::invalid(format!(
                "file group {file_id} of partition `{partition}` does not fit a bucket index of {} buckets; \
                 check `hoodie.index.type` and `hoodie.bucket.index.num.buckets`",
                buckets.count()
            )));
        }
    }
    Ok(())
}
