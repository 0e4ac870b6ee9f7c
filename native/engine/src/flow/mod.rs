//! Runs the stages of a write where they are cheapest.
//!
//! A task whose messages are few hands them to the driver, which holds them. A stage that only moves held messages
//! then runs in the driver's own process, and so does one that touches few stored bytes. So a small batch needs no
//! shuffle and a tiny one needs a single Spark job, while the steps of the write are written once for every size.

mod outbox;
pub(crate) mod pack;
pub(crate) mod wire;

use bytes::Bytes;
pub(crate) use outbox::{Outbox, Running, Worker};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::cluster::{Attempt, Cluster, DRIVER, Input, Message, Stage, StageId};
use crate::task::{Spec, Work};
use crate::{Env, Result, local};

/// The sizes at which a write changes its method. None of them changes its result.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    /// The most that the driver holds of one task's messages. Of a stage's, it holds twice that.
    pub held_bytes: usize,
    /// The most stored bytes that a stage may touch and still run in the driver.
    pub driver_file_bytes: u64,
    /// The most incoming keys that are sent to the files. Above it, stored and incoming keys meet in a shuffle.
    pub sent_keys: u64,
    /// The most rows, in Arrow bytes, that a task gathers before it passes them on.
    pub buffer_bytes: usize,
    /// The most new rows, in Arrow bytes, that are routed to one task.
    pub task_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            held_bytes: 32 << 20,
            driver_file_bytes: 4 << 20,
            sent_keys: 2 << 20,
            buffer_bytes: 32 << 20,
            task_bytes: 256 << 20,
        }
    }
}

/// The messages of a stage: those that the driver holds, by sender, and the stage that has the others.
#[derive(Default)]
pub(crate) struct Sent {
    held: Vec<Vec<Message>>,
    stage: Option<StageId>,
}

impl Sent {
    pub fn senders(&self) -> usize {
        self.held.len()
    }
}

/// One input of a stage. See [`Input`].
pub(crate) enum Feed<'a> {
    Source,
    Given(Vec<Vec<Bytes>>),
    Kept(&'a Sent),
    Shuffled(&'a Sent),
}

pub(crate) struct Step<'a> {
    pub work: Work,
    pub tasks: usize,
    pub feeds: Vec<Feed<'a>>,
    /// What the tasks will read and write of the table, in bytes or their equal in storage calls.
    pub file_bytes: u64,
}

impl<'a> Step<'a> {
    /// A step that touches no file.
    pub fn light(work: Work, tasks: usize, feeds: Vec<Feed<'a>>) -> Self {
        Self { work, tasks, feeds, file_bytes: 0 }
    }
}

pub(crate) struct Flow<'a> {
    pub env: &'a Env,
    pub cluster: &'a dyn Cluster,
    pub limits: Limits,
    /// Leads the name of every job.
    pub label: String,
}

impl Flow<'_> {
    /// Runs a step now, and returns what it sent on and each task's report.
    pub fn run<R: DeserializeOwned>(&self, name: &str, step: Step) -> Result<(Sent, Vec<R>)> {
        let mut sent = match self.place(step, true)? {
            Placed::Done(sent) => sent,
            Placed::Defined(stage) => {
                let collected = self.cluster.collect(stage, &format!("{}: {name}", self.label))?;
                outbox::unpack(collected, stage)?
            }
        };
        let mut reports = Vec::new();
        for messages in &mut sent.held {
            for report in messages.extract_if(.., |message| message.to == DRIVER) {
                reports.push(serde_json::from_slice(&report.body)?);
            }
        }
        Ok((sent, reports))
    }

    /// Leaves a step that reports nothing to run as part of the job that needs its messages.
    pub fn defer(&self, step: Step) -> Result<Sent> {
        let tasks = step.tasks;
        Ok(match self.place(step, false)? {
            Placed::Done(sent) => sent,
            Placed::Defined(stage) => Sent { held: vec![Vec::new(); tasks], stage: Some(stage) },
        })
    }

    fn place(&self, step: Step, collected: bool) -> Result<Placed> {
        let Step { work, tasks, feeds, file_bytes } = step;
        let numbered = feeds.into_iter().enumerate();
        let (feeds, inputs): (Vec<usize>, Vec<Input>) = numbered
            .flat_map(|(number, feed)| feed.inputs(tasks).into_iter().map(move |input| (number, input)))
            .unzip();
        let mut spec = Spec { work, feeds, hold_bytes: None };
        let all_held = inputs.iter().all(|input| matches!(input, Input::Given(_)));
        if tasks == 0 || (all_held && file_bytes <= self.limits.driver_file_bytes) {
            let held = (0..tasks).map(|index| self.run_here(&spec, index, &inputs)).collect::<Result<_>>()?;
            return Ok(Placed::Done(Sent { held, stage: None }));
        }
        let keep = collected && spec.work.sends_on();
        spec.hold_bytes = collected.then_some(self.limits.held_bytes * 2 / tasks.max(2));
        let spec = serde_json::to_vec(&spec)?.into();
        Ok(Placed::Defined(self.cluster.define(Stage { spec, tasks, inputs, keep })?))
    }

    fn run_here(&self, spec: &Spec, index: usize, inputs: &[Input]) -> Result<Vec<Message>> {
        let attempt = Attempt { index: index as u32, threads: 1, ..Attempt::default() };
        let mut task = spec.clone().open(self.env.clone(), attempt);
        let bodies = inputs.iter().map(|input| match input {
            Input::Given(bodies) => bodies[index].clone(),
            _ => Vec::new(),
        });
        local::drive(&mut task, &[], bodies)
    }
}

enum Placed {
    Done(Sent),
    Defined(StageId),
}

impl Feed<'_> {
    fn inputs(self, tasks: usize) -> Vec<Input> {
        let mut given = vec![Vec::new(); tasks];
        let rest = match self {
            Self::Source => return vec![Input::Source],
            Self::Given(bodies) => return vec![Input::Given(bodies)],
            Self::Kept(sent) => {
                for (bodies, messages) in given.iter_mut().zip(&sent.held) {
                    bodies.extend(messages.iter().map(|message| message.body.clone()));
                }
                sent.stage.map(Input::Kept)
            }
            Self::Shuffled(sent) => {
                for message in sent.held.iter().flatten() {
                    given[message.to as usize].push(message.body.clone());
                }
                sent.stage.map(Input::Shuffled)
            }
        };
        let any_held = given.iter().any(|bodies| !bodies.is_empty());
        any_held.then_some(Input::Given(given)).into_iter().chain(rest).collect()
    }
}
