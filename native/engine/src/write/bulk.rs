//! `bulk_insert`: each task writes its own rows, with no lookup and no shuffle.

use std::sync::Arc;

use arrow_array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::base_file::Appender;
use super::block::Rows;
use super::output::{Files, Output, Produced};
use super::shape::Shape;
use super::sorter::Sorter;
use crate::cluster::Attempt;
use crate::flow::{Feed, Flow, Outbox, Step, Worker};
use crate::task::Work;
use crate::{Env, Result};

/// The most files that a task keeps open. Each holds a row group in memory.
const OPEN_FILES: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct BulkInsert {
    shape: Shape,
    output: Arc<Output>,
    buffer_bytes: usize,
}

pub(super) fn insert(flow: &Flow, shape: &Shape, output: Arc<Output>) -> Result<Produced> {
    let work = Work::BulkInsert(BulkInsert { shape: shape.clone(), output, buffer_bytes: flow.limits.buffer_bytes });
    let step = Step::light(work, flow.cluster.source_partitions()?, vec![Feed::Source]);
    Ok(Produced::sum(flow.run("write files", step)?.1))
}

impl BulkInsert {
    pub fn start(self, env: Env, attempt: Attempt) -> Box<dyn Worker> {
        let open = OpenFiles { files: Files::new(self.output, env, attempt), appenders: Vec::new() };
        Box::new(Loader { shape: self.shape, buffer_bytes: self.buffer_bytes, sorter: Sorter::new(), open })
    }
}

struct OpenFiles {
    files: Files,
    /// The one used last comes last.
    appenders: Vec<(String, Appender)>,
}

impl OpenFiles {
    fn add(&mut self, partition: &str, rows: &Rows, is_last: bool) -> Result<()> {
        let (partition, mut appender) = match self.appenders.iter().rposition(|(path, _)| path == partition) {
            Some(index) => self.appenders.remove(index),
            None => (partition.to_owned(), Appender::new(partition, None)),
        };
        appender.add(&mut self.files, rows)?;
        if is_last {
            return appender.finish(&mut self.files);
        }
        self.appenders.push((partition, appender));
        if self.appenders.len() > OPEN_FILES { self.appenders.remove(0).1.finish(&mut self.files) } else { Ok(()) }
    }
}

struct Loader {
    shape: Shape,
    buffer_bytes: usize,
    sorter: Sorter<Arc<str>, ()>,
    open: OpenFiles,
}

impl Loader {
    fn flush(&mut self, is_last: bool) -> Result<()> {
        self.sorter.drain(|partition, rows, _, _| self.open.add(&partition, &rows.without_deletes()?, is_last))
    }
}

impl Worker for Loader {
    fn rows(&mut self, batch: RecordBatch, _out: &mut Outbox) -> Result<()> {
        let block = self.shape.block(&batch)?;
        if let [partition] = &block.partitions[..] {
            return self.open.add(partition, &block.rows.without_deletes()?, false);
        }
        let mut rows = vec![Vec::new(); block.partitions.len()];
        block.partition_ids.iter().enumerate().for_each(|(row, id)| rows[*id as usize].push(row));
        for (partition, rows) in block.partitions.iter().zip(rows) {
            self.sorter.pick_all(partition.as_str().into(), rows);
        }
        self.sorter.add(block);
        if self.sorter.is_full(self.buffer_bytes) { self.flush(false) } else { Ok(()) }
    }

    fn finish(&mut self, out: &mut Outbox) -> Result<bool> {
        self.flush(true)?;
        let OpenFiles { files, appenders } = &mut self.open;
        appenders.drain(..).try_for_each(|(_, appender)| appender.finish(files))?;
        out.report(&files.produced).map(|()| false)
    }
}
