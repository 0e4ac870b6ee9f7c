//! Applies a write's rows to the file groups of one task.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, ScalarBuffer};
use bytes::Bytes;

use super::base_file::{Appender, BaseWriter};
use super::block::Rows;
use super::cdc::Captured;
use super::changes::{self, ByKey};
use super::layout::Target;
use super::log_file;
use super::output::{Files, Output};
use super::route::{Parcel, Passage};
use crate::cluster::Attempt;
use crate::flow::{Outbox, Worker};
use crate::index::Position;
use crate::merge::{Merger, Outcome, ROWS_PER_BATCH, Version};
use crate::slice::{Depth, Logged, SliceState, Tracked};
use crate::table::FileSlice;
use crate::{Env, Error, Result};

/// A task's targets, which come as feed 0, and the parcels for them, which come in the other feeds.
#[derive(Default)]
pub(super) struct Deliveries {
    targets: BTreeMap<u32, Target>,
    parcels: BTreeMap<u32, Vec<Parcel>>,
}

impl Deliveries {
    pub fn receive(&mut self, feed: usize, body: &Bytes) -> Result<()> {
        if feed == 0 {
            self.targets = serde_json::from_slice(body)?;
        } else {
            let parcel = Parcel::decode(body)?;
            self.parcels.entry(parcel.address.target).or_default().push(parcel);
        }
        Ok(())
    }

    /// The next target that has rows, with its parcels in the DataFrame's order.
    pub fn next(&mut self) -> Result<Option<(Target, Vec<Parcel>)>> {
        let Some((number, mut parcels)) = self.parcels.pop_first() else { return Ok(None) };
        parcels.sort_by_key(|parcel| (parcel.origin, parcel.address));
        let target = self.targets.remove(&number).ok_or_else(|| Error::internal("rows reached the wrong task"))?;
        Ok(Some((target, parcels)))
    }
}

pub(crate) fn write_groups(output: Arc<Output>, env: Env, attempt: Attempt) -> Box<dyn Worker> {
    Box::new(GroupWriter { files: Files::new(output, env, attempt), deliveries: Deliveries::default() })
}

struct GroupWriter {
    files: Files,
    deliveries: Deliveries,
}

impl Worker for GroupWriter {
    fn message(&mut self, feed: usize, body: Bytes, _out: &mut Outbox) -> Result<()> {
        self.deliveries.receive(feed, &body)
    }

    fn finish(&mut self, out: &mut Outbox) -> Result<bool> {
        while let Some((target, parcels)) = self.deliveries.next()? {
            match target {
                Target::New { partition, bucket } => {
                    let new = settle(&self.files.output, parcels.into_iter().map(|parcel| parcel.rows).collect())?;
                    append(&mut self.files, Appender::new(&partition, bucket), new)?;
                }
                Target::Existing(slice) => change(&mut self.files, &slice, parcels)?,
            }
        }
        out.report(&self.files.produced).map(|()| false)
    }
}

/// Incoming rows that are merged with a slice.
#[derive(Default)]
pub(super) struct Incoming {
    rows: Vec<Rows>,
    positions: Vec<ScalarBuffer<u64>>,
}

impl Incoming {
    /// Adds the rows of `parcel` that are `chosen`.
    pub fn push(&mut self, parcel: &Parcel, chosen: &BooleanBuffer) -> Result<()> {
        self.rows.push(parcel.rows.filter(chosen.clone())?);
        self.positions.push(chosen.set_indices().map(|row| parcel.positions[row]).collect());
        Ok(())
    }

    /// Loads what the slice holds for the rows' keys, and returns it with each key's change.
    pub fn meet(
        &self,
        env: &Env,
        output: &Output,
        slice: &FileSlice,
        logged: Logged,
        depth: Depth,
    ) -> Result<(SliceState, Vec<Version>)> {
        let groups = changes::by_key(&self.rows);
        let tracked = Tracked { keys: groups.keys().clone(), positions: self.known_positions(&groups), logged };
        let mut state = SliceState::load(&output.reader, env, slice, tracked, output.row_columns(), depth)?;
        let changes = changes::combine(&mut state.merger, &self.rows, &groups, output.merging.forced)?;
        Ok((state, changes))
    }

    fn known_positions(&self, groups: &ByKey) -> Option<Vec<(u64, u32)>> {
        let mut known = Vec::new();
        for (key, members) in (0..).zip(groups.iter()) {
            let (batch, row) = members[0];
            match Position::from_bits(self.positions[batch as usize][row as usize]) {
                Position::At(row) => known.push((row, key)),
                Position::Unknown => return None,
                Position::Logged | Position::New => {}
            }
        }
        Some(known)
    }

    fn stamped(mut self, files: &mut Files) -> Result<Self> {
        if files.output.merging.only_deletes {
            return Ok(self);
        }
        for rows in &mut self.rows {
            let numbered = files.number(rows)?;
            *rows = files.date(&numbered)?;
        }
        Ok(self)
    }
}

/// Changes an existing file group: by a log file where the table has them and one will do, else by a rewrite.
fn change(files: &mut Files, slice: &FileSlice, mut parcels: Vec<Parcel>) -> Result<()> {
    let output = files.output.clone();
    for parcel in parcels
        .iter_mut()
        .filter(|parcel| parcel.address.passage == Passage::Stays && output.merging.pins_partition_values)
    {
        for (column, values) in
            output.reader.storing().partition_values(&output.user_columns(), &slice.partition, parcel.rows.len())?
        {
            parcel.rows = parcel.rows.replacing(&column, values)?;
        }
    }
    let is_new = |parcel: &Parcel| {
        parcel.positions.iter().map(|bits| *bits == Position::New.to_bits()).collect::<BooleanBuffer>()
    };
    let adds_rows = parcels.iter().any(|parcel| (&is_new(parcel) & &!parcel.rows.deletes()).count_set_bits() > 0);
    let keeps_duplicates = output.merging.keeps_duplicates;
    let logs_new_rows = output.merging.bucketed && !keeps_duplicates;
    if output.merge_on_read && (slice.pending_compaction.is_some() || !adds_rows || logs_new_rows) {
        let mut all = Incoming::default();
        for parcel in &parcels {
            // An insert's flagged rows are left out. In a log they would delete the stored rows of their keys.
            let is_inert = &is_new(parcel) & parcel.rows.deletes();
            all.push(
                parcel,
                &BooleanBuffer::collect_bool(is_inert.len(), |row| !(keeps_duplicates && is_inert.value(row))),
            )?;
        }
        let all = all.stamped(files)?;
        if log_file::append(files, slice, &all)? {
            return Ok(());
        }
    }
    let (mut matched, mut new) = (Incoming::default(), Vec::new());
    for parcel in parcels {
        let is_new = is_new(&parcel);
        matched.push(&parcel, &!&is_new)?;
        new.push(parcel.rows.filter(is_new)?);
    }
    let matched = matched.stamped(files)?;
    rewrite(files, slice, &matched, settle(&output, new)?)
}

/// Writes the group's next base file, with the logs, the changes and the new rows merged in.
fn rewrite(files: &mut Files, slice: &FileSlice, matched: &Incoming, new: Vec<Rows>) -> Result<()> {
    let output = files.output.clone();
    let depth = match output.cdc {
        Some(_) => Depth::Everything,
        None if output.merging.only_deletes && slice.logs.is_empty() => Depth::Liveness,
        None => Depth::Winners,
    };
    let (mut state, changes) = matched.meet(&files.env, &output, slice, Logged::All, depth)?;
    let mut captured = Captured::default();
    for (key, change) in (0..).zip(&changes) {
        state.apply(key, change, |_, copy, outcome| match outcome {
            Outcome::Late => files.produced.late += 1,
            _ => captured.record(copy.current.as_ref(), outcome),
        });
    }
    if captured.is_empty() && new.is_empty() {
        return Ok(());
    }
    let mut file = BaseWriter::next(files, slice)?;
    captured.count_in(&mut file.stat);
    if let Some(mode) = output.cdc {
        captured.write(files, mode, slice, &state.merger, &new, &mut file.stat)?;
    }
    file.copy(files, &state, new.is_empty())?;
    drop(state);
    append(files, Appender::continuing(file, !output.merging.bucketed && output.cdc.is_none()), new)
}

fn append(files: &mut Files, mut appender: Appender, new: Vec<Rows>) -> Result<()> {
    new.into_iter().try_for_each(|rows| appender.add(files, &rows))?;
    appender.finish(files)
}

/// The rows that new keys come to: combined and sorted if the write asks for that, and without deletes.
fn settle(output: &Output, mut rows: Vec<Rows>) -> Result<Vec<Rows>> {
    // Rows whose keys are yet to be generated all differ.
    let has_keys = rows.iter().all(|rows| rows.keys().null_count() == 0);
    let groups = (output.merging.combines_new && has_keys).then(|| changes::by_key(&rows));
    if let Some(groups) = groups.filter(ByKey::has_duplicates) {
        let schema = rows[0].0.schema();
        let mut merger = Merger::new(output.reader.rule(), output.reader.schema(), schema.clone())?;
        let winners = changes::combine(&mut merger, &rows, &groups, output.merging.forced)?;
        rows = merger
            .take_batches(&winners.iter().collect::<Vec<_>>(), &schema)
            .map(|rows| rows.map(Rows))
            .collect::<Result<_>>()?;
    }
    rows = rows.into_iter().map(Rows::without_deletes).collect::<Result<_>>()?;
    rows.retain(|rows| rows.len() > 0);
    if !(output.merging.sorts_new && has_keys) {
        return Ok(rows);
    }
    let mut order: Vec<_> =
        rows.iter().enumerate().flat_map(|(batch, rows)| (0..rows.len()).map(move |row| (batch, row))).collect();
    let keys: Vec<_> = rows.iter().map(Rows::keys).collect();
    order.sort_by_key(|&(batch, row)| keys[batch].value(row));
    let sources: Vec<_> = rows.iter().map(|rows| &rows.0).collect();
    order.chunks(ROWS_PER_BATCH).map(|picks| Rows::gather(&sources, picks)).collect()
}
