//! The change data capture query: each change that a commit made, with its before and after image.
//!
//! A `.cdc` file that holds both images is read as it is. All other changes are found by comparing the file group's
//! slices before and after the commit, which the shorter forms of that file would need to read as well.

mod compare;
mod image;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use parka_format::commit::WriteStat;
use parka_format::config::CDC_ENABLED;
use parka_format::instant::{Instant, InstantTime};
use parka_format::log::{self, Block, BlockKind, CdcMode};
use parka_format::schema::TableSchema;
use serde::{Deserialize, Serialize};

use super::Split;
use super::split::Reader;
use super::window::{Clock, Window};
use crate::api::Batches;
use crate::error::Context;
use crate::options::table::CDC_MODE;
use crate::options::{Options, Value};
use crate::slice::SliceReader;
use crate::storage::join;
use crate::table::{FileSlice, Snapshot, Table, partitions};
use crate::{Env, Error, ErrorKind, Result};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Plan {
    /// One for each commit.
    pub readers: Vec<String>,
    pub splits: Vec<Split>,
}

/// Reads the changes of one commit.
#[derive(Serialize, Deserialize)]
pub(super) struct ChangeReader {
    instant: InstantTime,
    /// The columns of an image.
    columns: Vec<String>,
    before: SliceReader,
    after: SliceReader,
}

/// Where one file group's changes are.
#[derive(Serialize, Deserialize)]
pub(super) enum Source {
    /// The locations of `.cdc` files.
    Logged(Vec<String>),
    /// The slices before and after the commit.
    Slices(Box<[Option<FileSlice>; 2]>),
}

pub(super) fn schema() -> SchemaRef {
    Arc::new(Schema::new(
        ["op", "ts_ms", "before", "after"].map(|name| Field::new(name, DataType::Utf8, true)).to_vec(),
    ))
}

pub(super) fn plan(table: &Table, window: &Window, schema: &TableSchema, options: &Options) -> Result<Plan> {
    if !table.config().flag(CDC_ENABLED) {
        let base = table.base();
        return Err(Error::invalid(format!(
            "the table {base} was not created with `{CDC_ENABLED}`, so it has no CDC query"
        )));
    }
    if window.reaches_archive(table)? {
        return Err(expired(table, "some of the commits have been archived"));
    }
    let commits: Vec<_> = window.commits(table).filter(|(_, commit)| !commit.is_table_service()).collect();
    let touched: BTreeSet<_> = commits.iter().flat_map(|(_, commit)| commit.touched()).map(|(path, _)| path).collect();
    let listings = partitions::list(table.env(), table.base(), touched)?;
    let files = listings.iter().flat_map(|(path, entries)| entries.iter().map(move |entry| (path, entry)));
    let sizes = files.map(|(path, entry)| (join(path, &entry.name), entry.size)).collect();
    let columns: Vec<_> = schema.arrow().fields().iter().map(|field| field.name().clone()).collect();
    let mode = table.config().get(CDC_MODE.key()).and_then(CdcMode::parse);

    let mut plan = Plan::default();
    for (instant, commit) in commits {
        let mut groups: BTreeSet<_> = commit.touched().collect();
        let is_logged = |stat: &&WriteStat| stat.cdc_stats.as_ref().is_some_and(|files| !files.is_empty());
        for stat in
            commit.stats().filter(is_logged).filter(|_| mode.is_none_or(|mode| mode == CdcMode::DataBeforeAfter))
        {
            groups.remove(&(&stat.partition_path, &stat.file_id));
            let (files, size) = logged_files(table, stat, &sizes)?;
            plan.add(files.clone(), size, &Source::Logged(files))?;
        }
        let [before, after] = snapshots_around(table, window.clock, instant);
        let (mut older, mut newer) =
            (slices(table, &before, &groups, &listings)?, slices(table, &after, &groups, &listings)?);
        for group in groups.into_iter().map(|(path, id)| (path.to_owned(), id.to_owned())) {
            let (before, after) = (older.remove(&group), newer.remove(&group));
            let both = || after.iter().chain(&before);
            let files = both().flat_map(|slice| slice.files().map(|file| slice.path(table.base(), file))).collect();
            let size = both().map(FileSlice::size).sum();
            plan.add(files, size, &Source::Slices(Box::new([before, after])))?;
        }
        let reader = |snapshot| SliceReader::new(table, snapshot, schema, options);
        let (before, after) = (reader(&before)?, reader(&after)?);
        let reader = ChangeReader { instant: instant.time.clone(), columns: columns.clone(), before, after };
        plan.readers.push(serde_json::to_string(&Reader::Changes(Box::new(reader)))?);
    }
    Ok(plan)
}

impl Plan {
    /// Adds a split for the reader that comes next.
    fn add(&mut self, files: Vec<String>, size: u64, source: &Source) -> Result<()> {
        if !files.is_empty() {
            let work = serde_json::to_string(source)?;
            self.splits.push(Split { files, size, is_plain: false, reader: self.readers.len(), work });
        }
        Ok(())
    }
}

fn snapshots_around(table: &Table, clock: Clock, commit: &Instant) -> [Snapshot; 2] {
    let is_earlier = |other: &Instant| (clock.of(other), &other.time) < (clock.of(commit), &commit.time);
    [table.snapshot_where(is_earlier), table.snapshot_where(|other| is_earlier(other) || other.time == commit.time)]
}

/// The locations of a write's `.cdc` files, and their size. `sizes` has those of the listed files.
fn logged_files(table: &Table, stat: &WriteStat, sizes: &BTreeMap<String, u64>) -> Result<(Vec<String>, u64)> {
    let committed = || stat.cdc_stats.iter().flatten();
    if let Some((path, _)) = committed().find(|(path, size)| sizes.get(*path) < Some(size)) {
        return Err(expired(table, &format!("{} has been cleaned, lost or cut short", table.path(path))));
    }
    Ok((committed().map(|(path, _)| table.path(path)).collect(), committed().map(|(_, size)| size).sum()))
}

/// The slices in the partitions of `groups`, by partition and file id.
fn slices(
    table: &Table,
    snapshot: &Snapshot,
    groups: &BTreeSet<(&str, &str)>,
    listings: &[partitions::Listing],
) -> Result<BTreeMap<(String, String), FileSlice>> {
    let paths: BTreeSet<_> = groups.iter().map(|(path, _)| *path).collect();
    let needed: Vec<_> = listings.iter().filter(|(path, _)| paths.contains(path.as_str())).cloned().collect();
    let slices = if needed.is_empty() { Vec::new() } else { snapshot.slices_in(table.env(), &needed)? };
    Ok(slices.into_iter().map(|slice| ((slice.partition.clone(), slice.file_id.clone()), slice)).collect())
}

fn expired(table: &Table, reason: &str) -> Error {
    let advice = match table.earliest_readable() {
        Ok(Some(earliest)) => format!("; the earliest begin that can be read is {earliest}"),
        _ => String::new(),
    };
    Error::new(ErrorKind::NotFound, format!("these changes of {} cannot be read: {reason}{advice}", table.base()))
}

/// An operation (`i`, `u` or `d`), and the row before and after it.
type Change = (&'static str, Option<String>, Option<String>);

impl ChangeReader {
    pub fn read(self, env: &Env, source: Source) -> Result<Batches> {
        let changes: Box<dyn Iterator<Item = Result<Vec<Change>>> + Send> = match source {
            Source::Logged(paths) => {
                let mut blocks = Vec::new();
                for path in paths {
                    let file = log::blocks(env.storage.read(&path)?);
                    blocks.push(file.map(move |block| block.map_err(Error::from).and_then(logged).context(|| &path)));
                }
                Box::new(blocks.into_iter().flatten())
            }
            Source::Slices(slices) => Box::new(compare::Comparison::new(env, &self, *slices)?),
        };
        Ok(Box::new(changes.map(move |changes| batch(&self.instant, &changes?))))
    }
}

fn logged(block: Block) -> Result<Vec<Change>> {
    let damaged = || Error::corrupt(format!("the committed changes at byte {} are damaged", block.offset));
    if block.kind != BlockKind::Cdc {
        return Err(damaged());
    }
    let records = log::avro_records(&block, |name| matches!(name, "before" | "after"))?;
    let images = |name| records.column_by_name(name).and_then(|column| column.as_struct_opt()).ok_or_else(damaged);
    let (before, after) = (images("before")?, images("after")?);
    (0..records.num_rows()).map(|row| Ok(change(image::image(before, row)?, image::image(after, row)?))).collect()
}

fn change(before: Option<String>, after: Option<String>) -> Change {
    let operation = match (&before, &after) {
        (None, _) => "i",
        (_, None) => "d",
        _ => "u",
    };
    (operation, before, after)
}

fn batch(instant: &InstantTime, changes: &[Change]) -> Result<RecordBatch> {
    let column = |value: &dyn Fn(&Change) -> Option<&str>| {
        Arc::new(changes.iter().map(value).collect::<StringArray>()) as ArrayRef
    };
    let times = Arc::new(StringArray::new_repeated(instant.as_str(), changes.len()));
    let columns =
        vec![column(&|one| Some(one.0)), times, column(&|one| one.1.as_deref()), column(&|one| one.2.as_deref())];
    Ok(RecordBatch::try_new(schema(), columns)?)
}
