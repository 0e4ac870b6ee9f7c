//! Finding the partitions of a table.

use parka_format::config::META_DIR;
use parka_format::names::{DataFileName, PARTITION_METADATA};

use crate::storage::{Entry, join};
use crate::{Env, Result};

/// A partition's path, and what its directory holds.
pub type Listing = (String, Vec<Entry>);

pub(crate) fn is_partition_metadata(entry: &Entry) -> bool {
    !entry.is_dir && entry.name.starts_with(PARTITION_METADATA)
}

/// Whether a directory with these entries is a partition. Data files make it one even if its metadata file is lost.
pub fn is_partition(entries: &[Entry]) -> bool {
    entries.iter().any(is_partition_metadata) || entries.iter().any(|entry| DataFileName::parse(&entry.name).is_some())
}

/// Whether a directory with these entries is the root of a table. One below another table's root is no part of it.
pub fn is_table_root(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| entry.is_dir && entry.name == META_DIR)
}

/// Every partition at or below `start`, in order of their paths, with one listing of each directory.
pub fn walk(env: &Env, base: &str, start: &str) -> Result<Vec<Listing>> {
    let mut partitions = Vec::new();
    let mut unvisited = vec![start.to_owned()];
    while let Some(path) = unvisited.pop() {
        env.check_cancelled()?;
        let entries = env.storage.list(&join(base, &path))?;
        if !path.is_empty() && is_table_root(&entries) {
            continue;
        }
        let below = entries.iter().filter(|entry| entry.is_dir && entry.name != META_DIR);
        unvisited.extend(below.map(|entry| join(&path, &entry.name)));
        if is_partition(&entries) {
            partitions.push((path, entries));
        }
    }
    partitions.sort_by(|(a, _), (b, _)| a.cmp(b));
    Ok(partitions)
}

/// One listing of each of `partitions`. It goes on in a cancelled job, which still has its files to remove.
pub fn list(env: &Env, base: &str, partitions: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Vec<Listing>> {
    let list_one = |partition: &str| Ok((partition.to_owned(), env.storage.list(&join(base, partition))?));
    partitions.into_iter().map(|partition| list_one(partition.as_ref())).collect()
}
