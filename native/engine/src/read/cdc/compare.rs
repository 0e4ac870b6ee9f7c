//! The changes between two slices of a file group.
//!
//! A row is the same in both if its key and commit time are. So a late update that lost is no change, and an insert
//! beside an older row with the same key is an insert.

use ahash::{AHashMap, AHashSet};
use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StructArray};
use parka_format::schema::{COMMIT_TIME, RECORD_KEY};

use super::image::image;
use super::{Change, ChangeReader, change};
use crate::api::Batches;
use crate::slice::SliceReader;
use crate::table::FileSlice;
use crate::{Env, Result};

/// Gives the deletes while it reads the older slice, and then the inserts and updates while it reads the newer.
pub(super) struct Comparison {
    instant: String,
    before: Batches,
    after: Batches,
    /// How many rows of the newer slice have each key and earlier commit time.
    kept: AHashMap<String, usize>,
    /// The keys of the rows that the commit wrote.
    written: AHashSet<String>,
    /// The images of the rows that those took the place of.
    replaced: AHashMap<String, Vec<String>>,
}

impl Comparison {
    pub fn new(env: &Env, reader: &ChangeReader, [before, after]: [Option<FileSlice>; 2]) -> Result<Self> {
        let read = |slices: &SliceReader, slice: &Option<FileSlice>, data: &[String]| -> Result<Batches> {
            let columns = [&[RECORD_KEY.into(), COMMIT_TIME.into()], data].concat();
            Ok(match slice {
                Some(slice) => slices.read(env, slice, &columns)?,
                None => Box::new(std::iter::empty()),
            })
        };
        let mut comparison = Self {
            instant: reader.instant.to_string(),
            before: read(&reader.before, &before, &reader.columns)?,
            after: read(&reader.after, &after, &reader.columns)?,
            kept: AHashMap::new(),
            written: AHashSet::new(),
            replaced: AHashMap::new(),
        };
        for batch in read(&reader.after, &after.filter(|_| before.is_some()), &[])? {
            for (key, time) in identities(&batch?) {
                if time == comparison.instant {
                    comparison.written.insert(key.to_owned());
                } else {
                    *comparison.kept.entry([time, key].join(" ")).or_default() += 1;
                }
            }
        }
        Ok(comparison)
    }

    fn removed(&mut self, batch: &RecordBatch) -> Result<Vec<Change>> {
        let (rows, mut changes) = (data(batch)?, Vec::new());
        for (row, (key, time)) in identities(batch).enumerate() {
            match self.kept.get_mut(&[time, key].join(" ")) {
                Some(count) if *count > 0 => *count -= 1,
                _ if self.written.contains(key) => {
                    self.replaced.entry(key.to_owned()).or_default().extend(image(&rows, row)?)
                }
                _ => changes.push(change(image(&rows, row)?, None)),
            }
        }
        Ok(changes)
    }

    fn added(&mut self, batch: &RecordBatch) -> Result<Vec<Change>> {
        let rows = data(batch)?;
        let written = identities(batch).enumerate().filter(|(_, (_, time))| *time == self.instant);
        written
            .map(|(row, (key, _))| Ok(change(self.replaced.get_mut(key).and_then(Vec::pop), image(&rows, row)?)))
            .collect()
    }
}

impl Iterator for Comparison {
    type Item = Result<Vec<Change>>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(batch) = self.before.next() {
            return Some(batch.and_then(|batch| self.removed(&batch)));
        }
        self.before = Box::new(std::iter::empty());
        if let Some(batch) = self.after.next() {
            return Some(batch.and_then(|batch| self.added(&batch)));
        }
        self.after = Box::new(std::iter::empty());
        // Copies of a key for which fewer rows were written.
        let rest: Vec<_> =
            self.replaced.drain().flat_map(|(_, images)| images).map(|old| change(Some(old), None)).collect();
        (!rest.is_empty()).then_some(Ok(rest))
    }
}

/// Each row's key and commit time.
fn identities(batch: &RecordBatch) -> impl Iterator<Item = (&str, &str)> {
    let texts = |index: usize| batch.column(index).as_string::<i32>().iter().map(Option::unwrap_or_default);
    texts(0).zip(texts(1))
}

fn data(batch: &RecordBatch) -> Result<StructArray> {
    Ok(batch.project(&(2..batch.num_columns()).collect::<Vec<_>>())?.into())
}
