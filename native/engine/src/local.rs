//! A cluster of one process, for running the engine without Spark.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use arrow_array::RecordBatch;
use bytes::Bytes;

use crate::cluster::{Attempt, Cluster, DRIVER, Input, Message, Stage, StageId, Task};
use crate::{Env, Result, task};

/// Each task's messages.
type Output = Rc<Vec<Vec<Message>>>;

/// Runs every task in turn on the calling thread.
pub struct LocalCluster {
    env: Env,
    source: Vec<Vec<RecordBatch>>,
    stages: RefCell<Vec<(Stage, Option<Output>)>>,
    attempts: Cell<u64>,
}

impl LocalCluster {
    /// `source` stands for the DataFrame: the batches of each of its partitions.
    pub fn new(env: Env, source: Vec<Vec<RecordBatch>>) -> Self {
        Self { env, source, stages: RefCell::default(), attempts: Cell::new(0) }
    }

    fn output(&self, id: StageId) -> Result<Output> {
        let (stage, kept) = self.stages.borrow()[id.0 as usize].clone();
        if let Some(output) = kept {
            return Ok(output);
        }
        let inputs = stage.inputs.iter().map(|input| self.bodies(input, stage.tasks)).collect::<Result<Vec<_>>>()?;
        let takes_rows = stage.inputs.iter().any(|input| matches!(input, Input::Source));
        let run = |index: usize| {
            self.attempts.set(self.attempts.get() + 1);
            let attempt = Attempt { index: index as u32, stage: id.0, id: self.attempts.get(), threads: 1 };
            let mut task = task::open(self.env.clone(), &stage.spec, attempt)?;
            let rows = if takes_rows { &self.source[index][..] } else { &[] };
            drive(task.as_mut(), rows, inputs.iter().map(|input| input[index].clone()))
        };
        let output = Rc::new((0..stage.tasks).map(run).collect::<Result<Vec<_>>>()?);
        self.stages.borrow_mut()[id.0 as usize].1 = stage.keep.then(|| output.clone());
        Ok(output)
    }

    fn bodies(&self, input: &Input, tasks: usize) -> Result<Vec<Vec<Bytes>>> {
        let mut bodies = vec![Vec::new(); tasks];
        match input {
            Input::Source => {}
            Input::Given(given) => bodies.clone_from(given),
            Input::Kept(stage) | Input::Shuffled(stage) => {
                for (sender, messages) in self.output(*stage)?.iter().enumerate() {
                    for message in messages.iter().filter(|message| message.to != DRIVER) {
                        let to = if matches!(input, Input::Kept(_)) { sender } else { message.to as usize };
                        bodies[to].push(message.body.clone());
                    }
                }
            }
        }
        Ok(bodies)
    }
}

impl Cluster for LocalCluster {
    fn slots(&self) -> usize {
        2
    }

    fn source_partitions(&self) -> Result<usize> {
        Ok(self.source.len())
    }

    fn define(&self, stage: Stage) -> Result<StageId> {
        let mut stages = self.stages.borrow_mut();
        stages.push((stage, None));
        Ok(StageId(stages.len() as u32 - 1))
    }

    fn collect(&self, stage: StageId, _name: &str) -> Result<Vec<Vec<Bytes>>> {
        let to_driver = |messages: &Vec<Message>| {
            messages.iter().filter(|message| message.to == DRIVER).map(|message| message.body.clone()).collect()
        };
        Ok(self.output(stage)?.iter().map(to_driver).collect())
    }
}

/// Gives a task its rows and then each input's messages, and returns all that it sends.
pub(crate) fn drive(
    task: &mut dyn Task,
    rows: &[RecordBatch],
    inputs: impl Iterator<Item = Vec<Bytes>>,
) -> Result<Vec<Message>> {
    let mut sent = Vec::new();
    for batch in rows {
        sent.extend(task.rows(batch.clone())?);
    }
    for (input, bodies) in inputs.enumerate() {
        for body in bodies {
            sent.extend(task.message(input, body)?);
        }
    }
    loop {
        let last = task.finish()?;
        if last.is_empty() {
            return Ok(sent);
        }
        sent.extend(last);
    }
}
