//! Hudi's markers: for each data file that a write may make, an empty file below `.hoodie/.temp/<instant>`.

use std::collections::BTreeSet;

use parka_format::commit::CommitMetadata;
use parka_format::instant::InstantTime;
use parka_format::names::DataFileName;

use crate::Result;
use crate::storage::join;
use crate::table::Table;

const DIR: &str = ".hoodie/.temp";
const INFIX: &str = ".marker.";
/// Hudi's timeline server gathers markers as lines in files of this name and a number.
const BATCH: &str = "MARKERS";

/// A new file group, or any log file in layout 2.
pub(super) const CREATE: &str = "CREATE";
/// A new version of a base file.
pub(super) const MERGE: &str = "MERGE";
/// A log file in layout 1.
pub(super) const APPEND: &str = "APPEND";

pub(super) struct Marker {
    pub partition: String,
    pub file: DataFileName,
    pub is_append: bool,
}

/// Where the markers of a write are, from the table's root.
pub(super) fn dir(time: &InstantTime) -> String {
    format!("{DIR}/{time}")
}

pub(super) fn path(time: &InstantTime, partition: &str, file: &str, kind: &str) -> String {
    format!("{}/{file}{INFIX}{kind}", join(&dir(time), partition))
}

/// The instants that have a directory of markers.
pub(super) fn instants(table: &Table) -> Result<BTreeSet<InstantTime>> {
    let entries = table.env().storage.list(&table.path(DIR))?;
    Ok(entries.iter().filter_map(|entry| InstantTime::parse(&entry.name)).collect())
}

/// The markers of a write, in either of Hudi's forms.
pub(super) fn list(table: &Table, time: &InstantTime) -> Result<Vec<Marker>> {
    let (storage, root) = (&table.env().storage, table.path(&dir(time)));
    let mut markers = Vec::new();
    let mut unvisited = vec![String::new()];
    while let Some(partition) = unvisited.pop() {
        for entry in storage.list(&join(&root, &partition))? {
            let path = join(&partition, &entry.name);
            if entry.is_dir {
                unvisited.push(path);
            } else if path.strip_prefix(BATCH).is_some_and(|number| number.parse::<u32>().is_ok()) {
                markers.extend(String::from_utf8_lossy(&storage.read(&join(&root, &path))?).lines().filter_map(parse));
            } else {
                markers.extend(parse(&path));
            }
        }
    }
    Ok(markers)
}

/// Whether Hudi's timeline server has kept markers for `time`. Hudi then looks for no others.
pub(super) fn are_batched(table: &Table, time: &InstantTime) -> Result<bool> {
    Ok(table.env().storage.stat(&table.path(&format!("{}/{BATCH}.type", dir(time))))?.is_some())
}

pub(super) fn delete(table: &Table, time: &InstantTime) -> Result<()> {
    table.env().storage.delete_dir(&table.path(&dir(time)))
}

/// The markers of the task attempts whose files `commit` does not name.
pub(super) fn of_losers(table: &Table, time: &InstantTime, commit: &CommitMetadata) -> Result<Vec<Marker>> {
    // In version 5 the marker of a log has another name than the log, but the same id and token.
    let attempt = |name: &DataFileName| (name.file_id().to_owned(), name.token().to_owned());
    let named = commit.stats().flat_map(|stat| stat.file_names()).filter_map(DataFileName::parse);
    let winners: BTreeSet<_> = named.map(|name| attempt(&name)).collect();
    let mut markers = list(table, time)?;
    markers.retain(|marker| !winners.contains(&attempt(&marker.file)));
    Ok(markers)
}

pub(super) fn partitions(markers: &[Marker]) -> BTreeSet<&str> {
    markers.iter().map(|marker| marker.partition.as_str()).collect()
}

fn parse(path: &str) -> Option<Marker> {
    let (file, kind) = path.rsplit_once(INFIX)?;
    let (partition, name) = file.rsplit_once('/').unwrap_or(("", file));
    let is_inside = partition.split('/').all(|part| part != "..");
    let file = DataFileName::parse(name).filter(|_| is_inside)?;
    Some(Marker { partition: partition.to_owned(), file, is_append: kind == APPEND })
}
