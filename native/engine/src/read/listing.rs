//! A scan's files, one level of directories at a time, so that the caller can prune them and list in parallel.

use std::collections::{BTreeMap, BTreeSet};

use parka_format::config::META_DIR;
use serde::{Deserialize, Serialize};

use super::selection::{Matcher, segments};
use super::split::Reader;
use super::{Output, Rows, Scan};
use crate::storage::join;
use crate::table::{FileSlice, Snapshot, partitions};
use crate::{Env, Result};

#[derive(Default, Serialize)]
pub struct Listing {
    /// The JSON of the readers that the splits refer to.
    pub readers: Vec<String>,
    /// Those of the directories asked for that are not empty.
    pub directories: BTreeMap<String, Directory>,
}

#[derive(Default, Serialize)]
pub struct Directory {
    /// From the table's root.
    pub children: Vec<String>,
    pub splits: Vec<Split>,
}

/// What one task reads: a file slice, or the changes that a commit made to one.
#[derive(Clone, Serialize, Deserialize)]
pub struct Split {
    /// The locations of its data files, logs first.
    pub files: Vec<String>,
    pub size: u64,
    /// Whether its rows are exactly those of its one Parquet file.
    pub is_plain: bool,
    pub reader: usize,
    /// The JSON that the reader takes.
    pub work: String,
}

impl Scan {
    /// Lists `directories`, which are given from the table's root. The first call is for the root itself.
    pub fn list(&self, env: &Env, directories: &[String]) -> Result<Listing> {
        let matcher = self.selection.matcher()?;
        match &self.output {
            Output::Nothing => Ok(Listing::default()),
            Output::Rows(rows) => rows.list(env, &self.snapshot, &matcher, directories),
            Output::Changes(plan) => {
                let is_selected = |file: &String| matcher.selects(&file[self.snapshot.base().len()..]);
                let splits = plan.splits.iter().filter(|split| split.files.iter().any(is_selected)).cloned().collect();
                let root = Directory { children: Vec::new(), splits };
                Ok(Listing { readers: plan.readers.clone(), directories: [(String::new(), root)].into() })
            }
        }
    }
}

impl Rows {
    fn list(&self, env: &Env, snapshot: &Snapshot, matcher: &Matcher, paths: &[String]) -> Result<Listing> {
        // Partitions that commits name are visited even if their directories are gone, so that the loss shows.
        let named = match &self.touched {
            Some(touched) => touched.keys().cloned().collect(),
            None => snapshot.named_partitions(env)?,
        };
        let (mut directories, mut found) = (BTreeMap::<_, Directory>::new(), Vec::new());
        for path in paths {
            env.check_cancelled()?;
            let (explores, is_named) = (self.touched.is_none(), named.contains(path));
            let entries =
                if explores || is_named { env.storage.list(&join(snapshot.base(), path))? } else { Vec::new() };
            if !path.is_empty() && partitions::is_table_root(&entries) {
                continue;
            }
            let listed = entries.iter().filter(|entry| explores && entry.is_dir && entry.name != META_DIR);
            let names: BTreeSet<_> = listed.map(|entry| entry.name.as_str()).chain(names_below(&named, path)).collect();
            let children = names.iter().map(|name| join(path, name)).filter(|child| matcher.enters(child));
            directories.entry(path.clone()).or_default().children = children.collect();
            if is_named || partitions::is_partition(&entries) {
                found.push((path.clone(), entries));
            }
        }
        for mut slice in if found.is_empty() { Vec::new() } else { snapshot.slices_in(env, &found)? } {
            if self.skips_logs {
                slice.logs.clear();
            }
            if self.may_hold_rows(&slice)
                && slice.files().any(|file| matcher.selects(&join(&slice.partition, &file.name)))
            {
                directories.entry(slice.partition.clone()).or_default().splits.push(Split {
                    files: slice.logs.iter().chain(&slice.base).map(|file| slice.path(snapshot.base(), file)).collect(),
                    size: slice.size(),
                    is_plain: slice.logs.is_empty() && self.reader.is_plain(),
                    reader: 0,
                    work: serde_json::to_string(&slice)?,
                });
            }
        }
        Ok(Listing { readers: vec![serde_json::to_string(&Reader::Rows(Box::new(self.reader.clone())))?], directories })
    }

    fn may_hold_rows(&self, slice: &FileSlice) -> bool {
        match (&self.touched, &self.reader.since) {
            (Some(touched), _) => touched.get(&slice.partition).is_some_and(|ids| ids.contains(&slice.file_id)),
            (None, Some(since)) => !slice.logs.is_empty() || since.contains(slice.base_instant.as_str()),
            (None, None) => true,
        }
    }
}

/// The name of the next directory on the way from `parent` to each of `partitions` that lies below it.
fn names_below<'a>(partitions: &'a BTreeSet<String>, parent: &str) -> impl Iterator<Item = &'a str> {
    let prefix = if parent.is_empty() { String::new() } else { format!("{parent}/") };
    let below = partitions.range(prefix.clone()..).map_while(move |partition| partition.strip_prefix(&prefix));
    below.filter_map(|rest| segments(rest).next())
}
