//! What a slice holds for some keys, and what changes have made of that.

use std::ops::Range;

use arrow_array::{BooleanArray, RecordBatch, RecordBatchOptions};
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::SchemaRef;
use arrow_select::filter::filter_record_batch;
use parka_rewrite::{Edits, KeySet};

use super::{BaseFile, Batches, SliceReader, logs, select};
use crate::index::Position;
use crate::merge::{Fill, Merger, Outcome, Role, Version};
use crate::table::FileSlice;
use crate::{Env, Result};

/// The keys whose rows a [`SliceState`] follows.
pub(crate) struct Tracked<'a> {
    pub keys: KeySet,
    /// Their rows in the base file, if those are known.
    pub positions: Option<Vec<(u64, u32)>>,
    pub logged: Logged<'a>,
}

/// Which of the other keys in the logs are followed too.
#[derive(Clone, Copy)]
pub(crate) enum Logged<'a> {
    None,
    All,
    /// Those in this set, which the base file is known to lack.
    Among(&'a KeySet),
}

impl Tracked<'_> {
    pub fn logged() -> Self {
        Self { keys: KeySet::default(), positions: None, logged: Logged::All }
    }
}

/// How much must be read about the tracked keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Enough to say which are deleted.
    Liveness,
    /// Enough to merge changes into them.
    Ranks,
    /// That, and the values of log rows.
    Winners,
    /// Every value of every version.
    Everything,
}

/// One stored copy of a key, or the place for a key that the base file lacks.
pub(crate) struct Copy {
    pub key: u32,
    /// The row of the base file, and its number.
    pub base: Option<(u64, Version)>,
    /// The row after the changes so far.
    pub current: Option<Version>,
}

impl Copy {
    pub fn position(&self) -> Position {
        self.base.as_ref().map_or(Position::Logged, |(row, _)| Position::At(*row))
    }

    pub fn is_as_in_base(&self) -> bool {
        self.current.as_ref() == self.base.as_ref().map(|(_, version)| version)
    }
}

pub(crate) struct SliceState {
    pub merger: Merger,
    keys: KeySet,
    /// Grouped by key; every key has one at least.
    copies: Vec<Copy>,
    starts: Vec<usize>,
    base: Option<BaseFile>,
    /// How many changes the logs hold.
    pub log_records: u64,
}

impl SliceState {
    /// Merges the logs into the tracked rows. Versions can later be taken as `columns`, as far as `depth` allows.
    pub fn load(
        reader: &SliceReader,
        env: &Env,
        slice: &FileSlice,
        tracked: Tracked,
        columns: SchemaRef,
        depth: Depth,
    ) -> Result<Self> {
        Self::over(BaseFile::open(reader, env, slice)?, reader, env, slice, tracked, columns, depth)
    }

    /// The same, with the base file open already.
    pub(super) fn over(
        base: Option<BaseFile>,
        reader: &SliceReader,
        env: &Env,
        slice: &FileSlice,
        tracked: Tracked,
        columns: SchemaRef,
        depth: Depth,
    ) -> Result<Self> {
        let Tracked { mut keys, mut positions, logged } = tracked;
        let mut merger = Merger::new(&reader.rule, &reader.schema, columns.clone())?;
        let ranking = select(&columns, |name| reader.rule.needs(name));
        let fills = reader.rule.fill != Fill::Nothing && depth != Depth::Liveness;
        let needs_log_values = fills || matches!(depth, Depth::Winners | Depth::Everything);
        let logs = logs::read(reader, env, slice, &mut merger, if needs_log_values { &columns } else { &ranking })?;
        let in_logs = logs.changes.iter().flat_map(|changes| changes.keys.iter().flatten());
        match logged {
            Logged::All if !logs.changes.is_empty() => {
                in_logs.for_each(|key| _ = keys.insert(key));
                positions = None;
            }
            Logged::Among(set) => {
                in_logs.filter(|key| set.position(key.as_bytes()).is_some()).for_each(|key| _ = keys.insert(key))
            }
            Logged::All | Logged::None => {}
        }

        let mut stored = Vec::new();
        if let Some(base) = base.as_ref().filter(|_| !keys.is_empty()) {
            let mut found = positions.map_or_else(|| base.find(&keys), Ok)?;
            found.sort_unstable();
            let is_ranked = if depth == Depth::Liveness { logs.has_deletes } else { reader.rule.by_event_time };
            let needs_values =
                fills || depth == Depth::Everything || (depth == Depth::Winners && logs.has_partial_rows);
            let needed = if needs_values { columns } else { select(&ranking, |_| is_ranked) };
            let mut found_rows = found.iter();
            for batch in read_rows(base, &needed, found.iter().map(|(row, _)| *row).collect())? {
                let batch = batch?;
                let source = merger.add(&batch, Role::default())?;
                stored.extend((0..batch.num_rows()).zip(&mut found_rows).map(|(index, &(row, key))| {
                    let version = Version::from(source.row(index));
                    Copy { key, base: Some((row, version.clone())), current: Some(version) }
                }));
            }
        }

        let mut state = Self::of(merger, keys, stored, base);
        for changes in &logs.changes {
            state.log_records += arrow_array::Array::len(&changes.keys) as u64;
            for (row, key) in changes.keys.iter().enumerate() {
                if let Some(key) = key.and_then(|key| state.keys.position(key.as_bytes())) {
                    state.apply(key, &changes.source.row(row).into(), |_, _, _| ());
                }
            }
        }
        Ok(state)
    }

    fn of(merger: Merger, keys: KeySet, mut stored: Vec<Copy>, base: Option<BaseFile>) -> Self {
        stored.sort_by_key(|copy| copy.key);
        let mut stored = stored.into_iter().peekable();
        let (mut copies, mut starts) = (Vec::with_capacity(keys.len()), vec![0]);
        for key in 0..keys.len() as u32 {
            let first = stored.next_if(|copy| copy.key == key);
            copies.push(first.unwrap_or(Copy { key, base: None, current: None }));
            copies.extend(std::iter::from_fn(|| stored.next_if(|copy| copy.key == key)));
            starts.push(copies.len());
        }
        Self { merger, keys, copies, starts, base, log_records: 0 }
    }

    /// Applies a change to every live copy of `key`, or brings one copy back if there is none.
    ///
    /// `observe` sees each copy as it was, and what becomes of it.
    pub fn apply(&mut self, key: u32, change: &Version, mut observe: impl FnMut(&Merger, &Copy, &Outcome)) {
        let range = self.range(key);
        let copies = &mut self.copies[range];
        let any_live = copies.iter().any(|copy| copy.current.is_some());
        for (index, copy) in copies.iter_mut().enumerate() {
            if copy.current.is_none() && (any_live || index > 0) {
                continue;
            }
            let outcome = self.merger.apply(copy.current.as_ref(), change);
            observe(&self.merger, copy, &outcome);
            match outcome {
                Outcome::Put(version) => copy.current = Some(version),
                Outcome::Delete => copy.current = None,
                Outcome::Late => {}
            }
        }
    }

    pub fn keys(&self) -> &KeySet {
        &self.keys
    }

    pub fn base(&self) -> Option<&BaseFile> {
        self.base.as_ref()
    }

    pub fn copies(&self) -> impl Iterator<Item = &Copy> {
        self.copies.iter()
    }

    pub fn has_several_copies(&self, key: u32) -> bool {
        self.range(key).len() > 1
    }

    fn range(&self, key: u32) -> Range<usize> {
        self.starts[key as usize]..self.starts[key as usize + 1]
    }

    /// The rows of the base file that have changed, ascending, and what they have become.
    fn replaced(&self) -> Vec<(u64, Option<&Version>)> {
        let changed = self.copies.iter().filter(|copy| !copy.is_as_in_base());
        let mut rows: Vec<_> =
            changed.filter_map(|copy| Some((copy.base.as_ref()?.0, copy.current.as_ref()))).collect();
        rows.sort_unstable_by_key(|(row, _)| *row);
        rows
    }

    /// What turns the base file into the present state of its rows. Updated rows get new values in `columns`.
    pub fn edits(&self, columns: &SchemaRef) -> Result<Edits> {
        let replaced = self.replaced();
        let (updated, versions): (Vec<_>, Vec<_>) =
            replaced.iter().filter_map(|(row, now)| Some((*row, (*now)?))).unzip();
        let deleted = replaced.iter().filter(|(_, now)| now.is_none()).map(|(row, _)| *row).collect();
        Ok(Edits { updated, values: self.merger.take(&versions, columns)?, deleted })
    }

    /// Whether the base file has `key` in a row that is now deleted.
    pub fn has_deleted(&self, key: &str) -> bool {
        let copies = self.keys.position(key.as_bytes()).map_or(&[][..], |key| &self.copies[self.range(key)]);
        copies.iter().any(|copy| copy.base.is_some() && copy.current.is_none())
    }

    /// The live rows that the base file has no place for.
    pub fn added(&self) -> Vec<&Version> {
        self.copies.iter().filter(|copy| copy.base.is_none()).filter_map(|copy| copy.current.as_ref()).collect()
    }

    /// The live rows that are not in the base file as they are now.
    pub fn changed_rows(&self, columns: &SchemaRef) -> Result<Vec<RecordBatch>> {
        let changed = self.copies.iter().filter(|copy| !copy.is_as_in_base());
        self.merger
            .take_batches(&changed.filter_map(|copy| copy.current.as_ref()).collect::<Vec<_>>(), columns)
            .collect()
    }

    /// The rows of the base file that no change has touched: all of them, or those among `rows`.
    pub fn unchanged_rows(&self, columns: &SchemaRef, rows: Option<Vec<u64>>) -> Result<Batches> {
        let Some(base) = &self.base else { return Ok(Box::new(std::iter::empty())) };
        let replaced: Vec<u64> = self.replaced().into_iter().map(|(row, _)| row).collect();
        if let Some(mut rows) = rows {
            rows.retain(|row| replaced.binary_search(row).is_err());
            return read_rows(base, columns, rows);
        }
        let (mut replaced, mut end) = (replaced.into_iter().peekable(), 0);
        Ok(Box::new(base.read(columns, None)?.map(move |batch| {
            let batch = batch?;
            let start = end;
            end += batch.num_rows() as u64;
            let mut keep = BooleanBufferBuilder::new(batch.num_rows());
            keep.append_n(batch.num_rows(), true);
            while let Some(row) = replaced.next_if(|row| *row < end) {
                keep.set_bit((row - start) as usize, false);
            }
            Ok(filter_record_batch(&batch, &BooleanArray::new(keep.finish(), None))?)
        })))
    }

    /// All live rows.
    pub fn rows(&self, columns: &SchemaRef) -> Result<Batches> {
        Ok(Box::new(self.unchanged_rows(columns, None)?.chain(self.changed_rows(columns)?.into_iter().map(Ok))))
    }
}

fn read_rows(base: &BaseFile, columns: &SchemaRef, rows: Vec<u64>) -> Result<Batches> {
    if rows.is_empty() {
        return Ok(Box::new(std::iter::empty()));
    }
    if columns.fields().is_empty() {
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        return Ok(Box::new(std::iter::once(Ok(RecordBatch::try_new_with_options(
            columns.clone(),
            vec![],
            &options,
        )?))));
    }
    base.read(columns, Some(&rows))
}
