//! A fixed set of commits, and the files that make it up.

use std::collections::BTreeSet;
use std::sync::Arc;

use parka_format::config::{self, Layout};
use parka_format::instant::{Instant, InstantTime};
use serde::{Deserialize, Serialize};

use super::archive::CompletionTimes;
use super::cache::Changes;
use super::control::Sign;
use super::partitions::{self, Listing};
use super::retention::{self, Cleaned};
use super::slicing::Inventory;
use super::{DataFile, FileGroup, FileSlice, PendingPlan, Table, Visibility};
use crate::{Env, Error, ErrorKind, Result};

/// It gives the same slices whenever it is asked, or an error once their files are gone. Cheap to clone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub(super) base: String,
    pub(super) layout: Layout,
    /// Whether every log file is named after its commit and is deleted if that fails. Upgraded tables have older ones.
    pub(super) only_commits_leave_logs: bool,
    pub(super) timeline_dir: String,
    pub(super) archive_dir: String,
    pub(super) visibility: Visibility,
    /// What each of its active commits changed, oldest first.
    pub(super) commits: Arc<Vec<Arc<Changes>>>,
    pub(super) plans: Arc<Vec<PendingPlan>>,
    /// A clean up to this time knew of no commit that the snapshot lacks, so it took none of the snapshot's files.
    pub(super) horizon: Option<InstantTime>,
}

impl Snapshot {
    pub(super) fn new(table: &Table, keep: impl Fn(&Instant) -> bool) -> Self {
        let (config, timeline) = (table.config(), table.timeline());
        let (kept, dropped): (Vec<_>, Vec<_>) = table.commits.iter().partition(|(instant, _)| keep(instant));
        let completed: BTreeSet<_> = kept.iter().map(|(instant, _)| instant.time.clone()).collect();
        let writes = timeline.instants().iter().filter(|instant| instant.action.is_write());
        let others = writes.map(|instant| instant.time.clone()).filter(|time| !completed.contains(time));
        let excluded = others.chain(table.control.instants(Sign::Abandoned)).collect();
        Self {
            base: table.base.clone(),
            layout: config.layout(),
            only_commits_leave_logs: config.layout() == Layout::V2
                && config.get(config::INITIAL_VERSION).and_then(|version| version.parse().ok()) >= Some(8u32),
            timeline_dir: config.timeline_dir(),
            archive_dir: config.archive_dir(),
            visibility: Visibility { completed, start: timeline.start().cloned(), excluded },
            commits: Arc::new(kept.iter().map(|(_, commit)| commit.changes.clone()).collect()),
            plans: table.plans.clone(),
            horizon: dropped.first().map(|(instant, _)| &instant.time).or(timeline.latest_time()).cloned(),
        }
    }

    /// The table's location.
    pub fn base(&self) -> &str {
        &self.base
    }

    pub fn visibility(&self) -> Visibility {
        self.visibility.clone()
    }

    /// Its newest commit.
    pub fn instant(&self) -> Option<&InstantTime> {
        self.visibility.latest()
    }

    /// The paths of all partitions, in order. Some may hold no rows. An unpartitioned table has one, which is empty.
    pub fn partitions(&self, env: &Env) -> Result<Vec<String>> {
        Ok(self.listings(env)?.into_iter().map(|(partition, _)| partition).collect())
    }

    /// The slices of one partition, by file id. A committed file that is missing or short is an error.
    pub fn slices(&self, env: &Env, partition: &str) -> Result<Vec<FileSlice>> {
        self.slices_of(env, [partition])
    }

    /// The slices of several partitions, at the price of one listing each and one more in all.
    pub fn slices_of(
        &self,
        env: &Env,
        partitions: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<FileSlice>> {
        if self.is_empty() {
            return Ok(Vec::new());
        }
        self.slices_in(env, &partitions::list(env, &self.base, partitions)?)
    }

    /// The slices of all partitions.
    pub fn all_slices(&self, env: &Env) -> Result<Vec<FileSlice>> {
        let mut listings = self.listings(env)?;
        let cleaned = retention::cleaned_since(env, self)?;
        add_unlisted(&mut listings, cleaned.keys().map(String::as_str));
        self.latest_slices(env, &listings, &cleaned)
    }

    /// The slices of partitions that the caller has listed since the snapshot was taken.
    pub fn slices_in(&self, env: &Env, listings: &[Listing]) -> Result<Vec<FileSlice>> {
        self.latest_slices(env, listings, &retention::cleaned_since(env, self)?)
    }

    /// The partitions that its active commits wrote files into. Damage may have taken their directories.
    pub fn written_partitions(&self) -> BTreeSet<&str> {
        let partitions = self.commits.iter().flat_map(|commit| &commit.partitions);
        partitions.filter(|(_, changes)| !changes.written.is_empty()).map(|(partition, _)| partition.as_str()).collect()
    }

    /// Those, and the partitions from which cleans have since taken files, perhaps with the directory.
    pub fn named_partitions(&self, env: &Env) -> Result<BTreeSet<String>> {
        let written = self.written_partitions().into_iter().map(str::to_owned);
        Ok(written.chain(retention::cleaned_since(env, self)?.into_keys()).collect())
    }

    /// Every file group of a partition with all its slices, replaced groups too. Only files that exist are in them.
    pub fn file_groups(&self, env: &Env, partition: &str) -> Result<Vec<FileGroup>> {
        self.file_groups_in(env, &partitions::list(env, &self.base, [partition])?)
    }

    /// Like [`Snapshot::file_groups`], for partitions that the caller has listed.
    pub fn file_groups_in(&self, env: &Env, listings: &[Listing]) -> Result<Vec<FileGroup>> {
        let mut completions = CompletionTimes::new(env, self);
        let mut all = Vec::new();
        for (partition, entries) in listings {
            let inventory = Inventory::new(self, partition, entries);
            let exists = |file: &DataFile| inventory.is_listed(&file.name);
            for mut group in inventory.groups(&mut completions)? {
                for slice in &mut group.slices {
                    slice.base = slice.base.take().filter(exists);
                    slice.logs.retain(exists);
                    slice.others.retain(exists);
                }
                let pending = group.pending_compaction.clone();
                group.slices.retain(|slice| slice.files().next().is_some() || Some(&slice.instant) == pending.as_ref());
                all.extend((!group.slices.is_empty()).then_some(group));
            }
        }
        Ok(all)
    }

    /// Whether it has no commit at all.
    fn is_empty(&self) -> bool {
        self.visibility.start.is_none()
    }

    /// One listing of each partition, in order.
    pub(crate) fn listings(&self, env: &Env) -> Result<Vec<Listing>> {
        let mut listings = if self.is_empty() { Vec::new() } else { partitions::walk(env, &self.base, "")? };
        add_unlisted(&mut listings, self.written_partitions());
        Ok(listings)
    }

    fn latest_slices(&self, env: &Env, listings: &[Listing], cleaned: &Cleaned) -> Result<Vec<FileSlice>> {
        let mut completions = CompletionTimes::new(env, self);
        let mut slices = Vec::new();
        for (partition, entries) in listings {
            let mut inventory = Inventory::new(self, partition, entries);
            inventory.add_cleaned(cleaned.get(partition).into_iter().flatten().map(String::as_str));
            for slice in inventory.groups(&mut completions)?.into_iter().filter_map(FileGroup::into_latest) {
                for file in slice.files() {
                    let (path, committed) = (|| slice.path(&self.base, file), inventory.committed_size(&file.name));
                    if !inventory.is_listed(&file.name) {
                        return Err(self.missing(env, &slice, file));
                    } else if file.size < committed {
                        let sizes = format!("it has {} bytes, and {committed} were committed", file.size);
                        return Err(Error::corrupt(format!("the committed file {} is cut short: {sizes}", path())));
                    }
                }
                slices.push(slice);
            }
        }
        Ok(slices)
    }

    /// A file that the present table still needs is damage. Any other has been cleaned, or its commit undone.
    fn missing(&self, env: &Env, slice: &FileSlice, file: &DataFile) -> Error {
        let path = slice.path(&self.base, file);
        let explain = || -> Result<Error> {
            let table = Table::require(env, &self.base)?;
            let present = table.snapshot();
            let groups = Inventory::new(&present, &slice.partition, &env.storage.list(&table.path(&slice.partition))?)
                .groups(&mut CompletionTimes::new(env, &present))?;
            let mut needed = groups.into_iter().filter_map(FileGroup::into_latest);
            Ok(match needed.any(|slice| slice.files().any(|needed| needed.name == file.name)) {
                true => Error::corrupt(format!("the committed file {path} is missing")),
                false => retention::expired(&table, &format!("{path} has been cleaned")),
            })
        };
        explain().unwrap_or_else(|error| Error::new(ErrorKind::NotFound, format!("{path} is missing, and {error}")))
    }
}

/// Adds an empty listing for each of `partitions` that has none, and keeps the order.
fn add_unlisted<'a>(listings: &mut Vec<Listing>, partitions: impl IntoIterator<Item = &'a str>) {
    let is_listed = |partition: &str| listings.binary_search_by(|(path, _)| path.as_str().cmp(partition)).is_ok();
    let unlisted: Vec<_> = partitions.into_iter().filter(|partition| !is_listed(partition)).collect();
    listings.extend(unlisted.into_iter().map(|partition| (partition.to_owned(), Vec::new())));
    listings.sort_by(|(a, _), (b, _)| a.cmp(b));
}
