//! Partitions that Hudi would not see.

use std::collections::BTreeSet;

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
