//! Takes the DataFrame in: evaluates it once, and learns each row's key and partition.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::block::{Block, chain};
use super::shape::Shape;
use crate::Result;
use crate::cluster::Attempt;
use crate::flow::{Feed, Flow, Outbox, Sent, Step, Worker};
use crate::keys::bucket::Buckets;
use crate::task::Work;

/// One key in this many is reported, when rows are to be routed by key range.
const SAMPLE_STRIDE: usize = 1024;

/// What a batch has for one partition.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Load {
    pub rows: u64,
    /// In Arrow's form.
    pub bytes: u64,
    pub samples: Vec<String>,
    /// The rows of each bucket. A bucket that may hold a key under another release's hash is there too.
    pub buckets: BTreeMap<u32, u64>,
}

/// A batch that has been taken in.
pub(crate) struct Batch {
    pub blocks: Sent,
    /// Of each task's blocks.
    pub digests: Vec<u64>,
    pub partitions: BTreeMap<String, Load>,
}

impl Batch {
    pub fn rows(&self) -> u64 {
        self.partitions.values().map(|load| load.rows).sum()
    }

    pub fn bytes(&self) -> u64 {
        self.partitions.values().map(|load| load.bytes).sum()
    }

    /// Runs a step whose tasks each end with [`Tally::report`].
    pub(super) fn collect(flow: &Flow, name: &str, step: Step) -> Result<Self> {
        let (blocks, reports) = flow.run::<Report>(name, step)?;
        let mut batch = Self { blocks, digests: Vec::new(), partitions: BTreeMap::new() };
        for report in reports {
            batch.digests.push(report.digest);
            for (path, load) in report.partitions {
                let total = batch.partitions.entry(path).or_default();
                total.rows += load.rows;
                total.bytes += load.bytes;
                total.samples.extend(load.samples);
                load.buckets.into_iter().for_each(|(bucket, rows)| *total.buckets.entry(bucket).or_default() += rows);
            }
        }
        Ok(batch)
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Report {
    digest: u64,
    partitions: BTreeMap<String, Load>,
}

/// What the driver wants to know about a batch, beside its size.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Survey {
    pub samples_keys: bool,
    pub buckets: Option<Buckets>,
}

/// Keeps a task's blocks and counts them.
pub(super) struct Tally {
    survey: Survey,
    task: u32,
    blocks: u32,
    report: Report,
}

impl Tally {
    pub fn new(survey: Survey, attempt: Attempt) -> Self {
        Self { survey, task: attempt.index, blocks: 0, report: Report::default() }
    }

    pub fn keep(&mut self, block: &Block, out: &mut Outbox) -> Result<()> {
        let rows = block.rows.len() as u64;
        if rows == 0 {
            return Ok(());
        }
        let (body, digest) = block.encode((self.task, self.blocks))?;
        self.blocks += 1;
        self.report.digest = chain(self.report.digest, digest);
        let mut counts = vec![0; block.partitions.len()];
        block.partition_ids.iter().for_each(|id| counts[*id as usize] += 1);
        for (path, count) in block.partitions.iter().zip(counts).filter(|(_, count)| *count > 0) {
            let load = self.report.partitions.entry(path.clone()).or_default();
            load.rows += count;
            load.bytes += body.len() as u64 * count / rows;
        }
        if self.survey.samples_keys || self.survey.buckets.is_some() {
            self.survey_keys(block);
        }
        out.send(self.task as usize, body);
        Ok(())
    }

    fn survey_keys(&mut self, block: &Block) {
        let stride = if self.survey.buckets.is_some() { 1 } else { SAMPLE_STRIDE };
        for (row, key) in block.keys().iter().enumerate().step_by(stride) {
            let (Some(key), Some(load)) = (key, self.report.partitions.get_mut(block.partition_of(row))) else {
                continue;
            };
            match &self.survey.buckets {
                Some(buckets) => {
                    for (rank, bucket) in buckets.candidates(key).enumerate() {
                        *load.buckets.entry(bucket).or_default() += u64::from(rank == 0);
                    }
                }
                None => load.samples.push(key.to_owned()),
            }
        }
    }

    pub fn report(&self, out: &mut Outbox) -> Result<bool> {
        out.report(&self.report).map(|()| false)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Intake {
    shape: Shape,
    survey: Survey,
}

pub(super) fn take_in(flow: &Flow, shape: &Shape, survey: &Survey) -> Result<Batch> {
    let work = Work::Intake(Intake { shape: shape.clone(), survey: survey.clone() });
    Batch::collect(flow, "take rows in", Step::light(work, flow.cluster.source_partitions()?, vec![Feed::Source]))
}

impl Intake {
    pub fn start(self, attempt: Attempt) -> Box<dyn Worker> {
        Box::new(Taker { shape: self.shape, tally: Tally::new(self.survey, attempt) })
    }
}

struct Taker {
    shape: Shape,
    tally: Tally,
}

impl Worker for Taker {
    fn rows(&mut self, batch: RecordBatch, out: &mut Outbox) -> Result<()> {
        self.tally.keep(&self.shape.block(&batch)?, out)
    }

    fn finish(&mut self, out: &mut Outbox) -> Result<bool> {
        self.tally.report(out)
    }
}
