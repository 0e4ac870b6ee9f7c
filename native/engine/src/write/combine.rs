//! Leaves one row of each key, across partitions. A global index needs that before it can place a key.

use bytes::Bytes;
use parka_format::schema::TableSchema;
use serde::{Deserialize, Serialize};

use super::block::{Block, Blocks, Origin, Rows};
use super::changes;
use super::intake::{Batch, Survey, Tally};
use super::method::Method;
use super::shape::Shape;
use super::sorter::Sorter;
use crate::Result;
use crate::cluster::Attempt;
use crate::flow::{Feed, Flow, Outbox, Step, Worker, pack};
use crate::merge::{MergeRule, Merger, ROWS_PER_BATCH, Version};
use crate::task::Work;

pub(super) fn across_partitions(flow: &Flow, batch: &Batch, shape: &Shape, method: &Method) -> Result<Batch> {
    let senders = batch.blocks.senders();
    let tasks = senders.min(flow.cluster.slots()).max(batch.bytes().div_ceil(flow.limits.task_bytes) as usize);
    let spread = Spread { tasks, digests: batch.digests.clone(), buffer_bytes: flow.limits.buffer_bytes };
    let spread = flow.defer(Step::light(Work::Spread(spread), senders, vec![Feed::Kept(&batch.blocks)]))?;
    let work = Work::Combine(Combine {
        rule: shape.rule.clone(),
        schema: shape.schema.clone(),
        forced: method.merging.forced,
        survey: method.survey.clone(),
    });
    Batch::collect(flow, "combine duplicates", Step::light(work, tasks, vec![Feed::Shuffled(&spread)]))
}

/// Sends each row to the task of its key's hash.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Spread {
    tasks: usize,
    digests: Vec<u64>,
    buffer_bytes: usize,
}

impl Spread {
    pub fn start(self, attempt: Attempt) -> Box<dyn Worker> {
        let blocks = Blocks::expecting(&self.digests, attempt);
        Box::new(Spreader { spec: self, blocks, sorter: Sorter::new(), origin: (attempt.index, 0) })
    }
}

struct Spreader {
    spec: Spread,
    blocks: Blocks,
    sorter: Sorter<usize, ()>,
    origin: Origin,
}

impl Spreader {
    fn flush(&mut self, out: &mut Outbox) -> Result<()> {
        self.origin.1 += 1;
        self.sorter.drain(|task, rows, _, paths| {
            out.send(task, Block::of(rows, paths).encode(self.origin)?.0);
            Ok(())
        })
    }
}

impl Worker for Spreader {
    fn message(&mut self, _feed: usize, body: Bytes, out: &mut Outbox) -> Result<()> {
        let (_, block) = self.blocks.decode(&body)?;
        for (row, key) in block.keys().iter().enumerate() {
            self.sorter.pick(
                pack::place_of(key.unwrap_or_default().as_bytes(), self.spec.tasks as u64) as usize,
                row,
                (),
            );
        }
        self.sorter.add(block);
        if self.sorter.is_full(self.spec.buffer_bytes) { self.flush(out) } else { Ok(()) }
    }

    fn finish(&mut self, out: &mut Outbox) -> Result<bool> {
        self.blocks.verify()?;
        self.flush(out).map(|()| false)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Combine {
    rule: MergeRule,
    schema: TableSchema,
    forced: bool,
    survey: Survey,
}

impl Combine {
    pub fn start(self, attempt: Attempt) -> Box<dyn Worker> {
        let tally = Tally::new(self.survey, attempt);
        Box::new(Combiner { rule: self.rule, schema: self.schema, forced: self.forced, tally, blocks: Vec::new() })
    }
}

struct Combiner {
    rule: MergeRule,
    schema: TableSchema,
    forced: bool,
    tally: Tally,
    blocks: Vec<(Origin, Block)>,
}

impl Worker for Combiner {
    fn message(&mut self, _feed: usize, body: Bytes, _out: &mut Outbox) -> Result<()> {
        let (origin, _, block) = Block::decode(&body)?;
        self.blocks.push((origin, block));
        Ok(())
    }

    fn finish(&mut self, out: &mut Outbox) -> Result<bool> {
        self.blocks.sort_by_key(|(origin, _)| *origin);
        let rows: Vec<Rows> = self.blocks.iter().map(|(_, block)| block.rows.clone()).collect();
        if let Some(schema) = rows.first().map(|first| first.0.schema()) {
            let mut merger = Merger::new(&self.rule, &self.schema, schema.clone())?;
            let winners = changes::combine(&mut merger, &rows, &changes::by_key(&rows), self.forced)?;
            for winners in winners.chunks(ROWS_PER_BATCH) {
                let taken = merger.take(&winners.iter().collect::<Vec<_>>(), &schema)?;
                let paths =
                    winners.iter().map(Version::origin).map(|(block, row)| self.blocks[block].1.partition_of(row));
                self.tally.keep(&Block::of(Rows(taken), paths), out)?;
            }
        }
        self.tally.report(out)
    }
}
