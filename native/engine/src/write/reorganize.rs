//! The data movement of compaction and clustering. Rows keep their commit times.

use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::Bytes;
use parka_format::commit::WriteStat;
use serde::{Deserialize, Serialize};

use super::base_file::BaseWriter;
use super::block::Rows;
use super::order::Order;
use super::output::{Files, Output, Produced};
use crate::cluster::{Attempt, Cluster};
use crate::commit::FileNamer;
use crate::flow::{Feed, Flow, Limits, Outbox, Step, Worker, pack};
use crate::merge::ROWS_PER_BATCH;
use crate::options::Options;
use crate::slice::{Depth, SliceReader, SliceState, Tracked};
use crate::table::{FileSlice, Table};
use crate::task::Work;
use crate::{Env, Error, Result};

/// Slices of one partition, and how many files they become.
type Group = (Vec<FileSlice>, usize);

/// Writes each slice's next base file, with its logs merged in.
pub fn compact(
    env: &Env,
    cluster: &dyn Cluster,
    table: &Table,
    namer: &FileNamer,
    options: &Options,
    slices: Vec<FileSlice>,
) -> Result<Vec<WriteStat>> {
    let groups = slices.into_iter().map(|slice| (vec![slice], 1)).collect();
    run(env, cluster, output(env, table, namer, options)?, Service::Compact, groups)
}

/// Writes the rows of each group to new file groups. With no order, stored row groups are copied as they are.
pub fn cluster(
    env: &Env,
    cluster: &dyn Cluster,
    table: &Table,
    namer: &FileNamer,
    options: &Options,
    groups: Vec<Group>,
    order: Option<Order>,
) -> Result<Vec<WriteStat>> {
    run(env, cluster, output(env, table, namer, options)?, Service::Cluster(order), groups)
}

fn output(env: &Env, table: &Table, namer: &FileNamer, options: &Options) -> Result<Output> {
    let schema = table.schema()?.ok_or_else(|| Error::corrupt("the table has files but no schema"))?;
    let reader = SliceReader::new(table, &table.snapshot(), &schema, options)?;
    Output::new(env, table.config(), reader, namer.clone(), options)
}

fn run(
    env: &Env,
    cluster: &dyn Cluster,
    output: Output,
    service: Service,
    groups: Vec<Group>,
) -> Result<Vec<WriteStat>> {
    let cost = |group: &Group| group.0.iter().map(pack::cost).sum::<u64>();
    let file_bytes: u64 = groups.iter().map(cost).sum();
    let shares = pack::in_order(groups, pack::tasks_for(file_bytes, cluster.slots()), cost);
    let given = shares.iter().map(|share| Ok(vec![serde_json::to_vec(share)?.into()])).collect::<Result<Vec<_>>>()?;
    let name = if matches!(service, Service::Compact) { "compact" } else { "cluster" };
    let flow = Flow { env, cluster, limits: Limits::default(), label: output.instant().to_string() };
    let work = Work::Reorganize(Reorganize { output: Arc::new(output), service });
    let step = Step { work, tasks: given.len(), feeds: vec![Feed::Given(given)], file_bytes };
    Ok(Produced::sum(flow.run(name, step)?.1).stats)
}

#[derive(Clone, Serialize, Deserialize)]
enum Service {
    Compact,
    Cluster(Option<Order>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Reorganize {
    output: Arc<Output>,
    service: Service,
}

impl Reorganize {
    pub fn start(self, env: Env, attempt: Attempt) -> Box<dyn Worker> {
        Box::new(Reorganizer { files: Files::new(self.output, env, attempt), service: self.service })
    }
}

struct Reorganizer {
    files: Files,
    service: Service,
}

impl Worker for Reorganizer {
    fn message(&mut self, _feed: usize, body: Bytes, _out: &mut Outbox) -> Result<()> {
        for (slices, count) in serde_json::from_slice::<Vec<Group>>(&body)? {
            match &self.service {
                Service::Compact => slices.iter().try_for_each(|slice| compact_slice(&mut self.files, slice))?,
                Service::Cluster(None) => concatenate(&mut self.files, slices, count)?,
                Service::Cluster(Some(order)) => sort(&mut self.files, &slices, count, order)?,
            }
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Outbox) -> Result<bool> {
        out.report(&self.files.produced).map(|()| false)
    }
}

fn merged(files: &Files, slice: &FileSlice) -> Result<SliceState> {
    let output = &files.output;
    SliceState::load(&output.reader, &files.env, slice, Tracked::logged(), output.row_columns(), Depth::Winners)
}

fn compact_slice(files: &mut Files, slice: &FileSlice) -> Result<()> {
    let state = merged(files, slice)?;
    let mut file = BaseWriter::next(files, slice)?;
    let stat = &mut file.stat;
    for copy in state.copies().filter(|copy| !copy.is_as_in_base()) {
        match (&copy.base, &copy.current) {
            (Some(_), Some(_)) => stat.num_update_writes += 1,
            (Some(_), None) => stat.num_deletes += 1,
            (None, _) => stat.num_inserts += 1,
        }
    }
    stat.total_log_records = state.log_records;
    stat.total_updated_records_compacted = state.keys().len() as u64;
    stat.total_log_files_compacted = slice.logs.len() as u64;
    stat.total_log_size_compacted = slice.logs.iter().map(|log| log.size).sum();
    file.copy(files, &state, true)?;
    file.finish(files)
}

fn concatenate(files: &mut Files, slices: Vec<FileSlice>, count: usize) -> Result<()> {
    for share in pack::in_order(slices, count, FileSlice::size) {
        let mut file = BaseWriter::first(files, &share[0].partition, None, false)?;
        share.iter().try_for_each(|slice| file.copy(files, &merged(files, slice)?, share.len() == 1))?;
        finish_clustered(files, file)?;
    }
    Ok(())
}

fn sort(files: &mut Files, slices: &[FileSlice], count: usize, order: &Order) -> Result<()> {
    let mut batches: Vec<RecordBatch> = Vec::new();
    for slice in slices {
        for rows in merged(files, slice)?.rows(&files.output.row_columns())? {
            batches.push(rows?);
        }
    }
    let (sorted, sources) = (order.sort(&batches)?, batches.iter().collect::<Vec<_>>());
    for share in sorted.chunks(sorted.len().div_ceil(count.max(1)).max(1)) {
        let mut file = BaseWriter::first(files, &slices[0].partition, None, false)?;
        share.chunks(ROWS_PER_BATCH).try_for_each(|picks| file.write(files, &Rows::gather(&sources, picks)?.0))?;
        finish_clustered(files, file)?;
    }
    Ok(())
}

/// Hudi counts every row of a clustered file as an insert.
fn finish_clustered(files: &mut Files, file: BaseWriter) -> Result<()> {
    file.finish(files)?;
    files.produced.stats.last_mut().into_iter().for_each(|stat| stat.num_inserts = stat.num_writes);
    Ok(())
}
