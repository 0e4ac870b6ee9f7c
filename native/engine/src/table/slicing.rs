//! From the listing of a partition to its file groups.
//!
//! For commits on the active timeline, the files that they name decide: a straggler's copy beside them is left out, and
//! their absence is noticed. For archived commits only the names of the files are left to go by.

use std::collections::BTreeMap;
use std::ops::Range;

use parka_format::config::Layout;
use parka_format::instant::InstantTime;
use parka_format::names::{BaseFileName, DataFileName, LogFileName};

use super::archive::CompletionTimes;
use super::{DataFile, FileGroup, Snapshot, StoredSlice};
use crate::Result;
use crate::storage::Entry;

/// What is known about one name in a partition.
#[derive(Default)]
struct Known<'a> {
    listed: Option<&'a Entry>,
    /// What the snapshot's active commits wrote into it.
    named: Option<Vec<Range<u64>>>,
}

/// The files of a partition that exist, that commits name, or that a clean has taken.
pub(super) struct Inventory<'a> {
    snapshot: &'a Snapshot,
    partition: &'a str,
    files: BTreeMap<&'a str, Known<'a>>,
    replaced: BTreeMap<&'a str, &'a InstantTime>,
}

#[derive(Default)]
struct Candidates<'a> {
    bases: Vec<(BaseFileName, DataFile, &'a Known<'a>)>,
    logs: Vec<(LogFileName, DataFile, &'a Known<'a>)>,
}

impl<'a> Inventory<'a> {
    pub fn new(snapshot: &'a Snapshot, partition: &'a str, entries: &'a [Entry]) -> Self {
        let mut inventory = Self { snapshot, partition, files: BTreeMap::new(), replaced: BTreeMap::new() };
        for entry in entries.iter().filter(|entry| !entry.is_dir) {
            inventory.files.entry(&entry.name).or_default().listed = Some(entry);
        }
        for commit in snapshot.commits.iter() {
            let Some(changes) = commit.partitions.get(partition) else { continue };
            inventory.replaced.extend(changes.replaced.iter().map(|id| (id.as_str(), &commit.time)));
            // After a gap in the timeline, the commit that superseded or replaced a file may be unknown.
            let is_before_gap = snapshot.visibility.is_archived(commit.time.as_str());
            for (name, start, end) in &changes.written {
                if inventory.is_listed(name) || !(is_before_gap || start == end) {
                    inventory.files.entry(name).or_default().named.get_or_insert_default().push(*start..*end);
                }
            }
        }
        inventory
    }

    /// Adds files that cleaning has deleted, so that a slice that needs one shows it.
    pub fn add_cleaned(&mut self, names: impl IntoIterator<Item = &'a str>) {
        for name in names {
            self.files.entry(name).or_default();
        }
    }

    pub fn is_listed(&self, name: &str) -> bool {
        self.files.get(name).is_some_and(|known| known.listed.is_some())
    }

    /// How long the commits that wrote into a file say that it is, at least.
    pub fn committed_size(&self, name: &str) -> u64 {
        let ranges = self.files.get(name).and_then(|known| known.named.as_ref());
        ranges.into_iter().flatten().map(|range| range.end).max().unwrap_or(0)
    }

    /// By file id. Slices include the files that are known but not listed.
    pub fn groups(&self, completions: &mut CompletionTimes) -> Result<Vec<FileGroup>> {
        let mut by_id = BTreeMap::<String, Candidates>::new();
        for (name, known) in &self.files {
            let Some(parsed) = DataFileName::parse(name) else { continue };
            let file = DataFile::new(*name, known.listed.map_or(0, |entry| entry.size));
            let candidates = by_id.entry(parsed.file_id().to_owned()).or_default();
            match parsed {
                DataFileName::Base(name) => candidates.bases.push((name, file, known)),
                DataFileName::Log(name) => candidates.logs.push((name, file, known)),
            }
        }
        by_id.into_iter().map(|(file_id, candidates)| self.group(file_id, candidates, completions)).collect()
    }

    fn group(&self, file_id: String, mut found: Candidates, completions: &mut CompletionTimes) -> Result<FileGroup> {
        let plans = || self.snapshot.plans.iter().filter(|plan| plan.takes(self.partition, &file_id));
        let pending_compaction = plans().rfind(|plan| plan.is_compaction()).map(|plan| plan.instant.time.clone());
        let mut slices = Slices::default();
        if let Some(instant) = &pending_compaction {
            slices.at(instant);
        }

        // Of several attempts at an archived file, the one that won the race to commit was finished first.
        found.bases.sort_by_key(|(_, _, known)| {
            (known.named.is_none(), known.listed.map_or(i64::MAX, |entry| entry.modified_ms))
        });
        let mut strays = Vec::new();
        for (name, file, known) in found.bases {
            if known.named.is_none() && !self.is_archived_commit(&name.instant) {
                strays.push((name.instant, file));
                continue;
            }
            let slice = slices.at(&name.instant);
            match slice.base {
                None => slice.base = Some(file),
                Some(_) => slice.others.push(file),
            }
        }

        let newest = slices.0.keys().next_back();
        let hides_new_logs =
            self.snapshot.layout == Layout::V2 && strays.iter().any(|(instant, _)| Some(instant) > newest);

        found.logs.sort_by(|(a, ..), (b, ..)| a.cmp(b));
        let all_from_parka = found.logs.iter().all(|(name, ..)| name.writer().is_some());
        for (name, mut file, known) in found.logs {
            let is_archived = self.is_archived_commit(&name.writer().unwrap_or_else(|| name.instant.clone()));
            if name.is_cdc || (known.named.is_none() && !is_archived) {
                strays.push((name.instant, file));
                continue;
            }
            file.committed = known.named.clone().unwrap_or_default();
            // In layout 1, Hudi leaves the logs of failed writes in place, and may append to any log.
            if known.named.is_none() && (all_from_parka || self.snapshot.only_commits_leave_logs) {
                file.committed.push(0..file.size);
            }
            let start = match self.snapshot.layout {
                Layout::V1 => name.instant,
                Layout::V2 => slices.start_for(name.instant, completions)?,
            };
            slices.at(&start).logs.push(file);
        }

        for (instant, file) in strays {
            if let Some(slice) = slices.0.get_mut(&instant).filter(|_| self.snapshot.visibility.contains(&instant)) {
                slice.others.push(file);
            }
        }
        Ok(FileGroup {
            partition: self.partition.to_owned(),
            slices: slices.0.into_values().rev().collect(),
            replaced_at: self.replaced.get(file_id.as_str()).map(|&time| time.clone()),
            pending_clustering: plans().any(|plan| !plan.is_compaction()),
            pending_compaction,
            hides_new_logs,
            file_id,
        })
    }

    fn is_archived_commit(&self, instant: &InstantTime) -> bool {
        let visibility = &self.snapshot.visibility;
        visibility.contains(instant) && !visibility.is_active(instant)
    }
}

/// The slices of one group, by the instants at which they start.
#[derive(Default)]
struct Slices(BTreeMap<InstantTime, StoredSlice>);

impl Slices {
    fn at(&mut self, instant: &InstantTime) -> &mut StoredSlice {
        let empty = || StoredSlice { instant: instant.clone(), base: None, logs: Vec::new(), others: Vec::new() };
        self.0.entry(instant.clone()).or_insert_with(empty)
    }

    /// In layout 2, a log joins the latest slice that had started when its commit completed.
    fn start_for(&self, requested: InstantTime, completions: &mut CompletionTimes) -> Result<InstantTime> {
        let is_in_doubt = !self.0.contains_key(&requested) && self.0.keys().next_back() > Some(&requested);
        let completed = if is_in_doubt { completions.of(&requested)? } else { None };
        let latest = self.0.range::<InstantTime, _>(..=completed.as_ref().unwrap_or(&requested)).next_back();
        Ok(latest.map_or(requested, |(start, _)| start.clone()))
    }
}
