//! What the engine asks of Spark: run tasks, and carry their messages. Spark never looks inside either.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::Result;

/// The address of messages that [`Cluster::collect`] returns.
pub const DRIVER: i32 = -1;

/// Bytes from a task, for the task of a later stage with the index `to`, or for the [`DRIVER`].
#[derive(Clone, Debug)]
pub struct Message {
    pub to: i32,
    pub body: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StageId(pub u32);

/// Where a stage's tasks get their input. Messages for the driver are never input.
#[derive(Clone, Debug)]
pub enum Input {
    /// The rows of the DataFrame: task `i` gets its partition `i`.
    Source,
    /// Task `i` gets the bodies at index `i`.
    Given(Vec<Vec<Bytes>>),
    /// Task `i` gets the messages that task `i` of an earlier stage sent, in their order, whatever their address.
    Kept(StageId),
    /// Task `i` gets the messages of an earlier stage that are addressed to `i`, in any order.
    Shuffled(StageId),
}

#[derive(Clone, Debug)]
pub struct Stage {
    /// What every task is to do: the argument of `task::open`.
    pub spec: Bytes,
    pub tasks: usize,
    /// Each task takes all of one input before any of the next.
    pub inputs: Vec<Input>,
    /// Whether the messages are stored, in memory or on disk, until the write ends.
    pub keep: bool,
}

/// Spark, or the calling process alone.
pub trait Cluster {
    /// How many tasks can run at once.
    fn slots(&self) -> usize;

    /// How many partitions the DataFrame has. This may run the queries that feed it.
    fn source_partitions(&self) -> Result<usize>;

    /// Describes a stage without running it.
    fn define(&self, stage: Stage) -> Result<StageId>;

    /// Runs a stage, and those that it needs, as one job called `name`. Returns each task's messages to the driver.
    fn collect(&self, stage: StageId, name: &str) -> Result<Vec<Vec<Bytes>>>;
}

/// Which task this is, and which try at it.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub index: u32,
    pub stage: u32,
    /// Unique among all attempts of all tasks in the application.
    pub id: u64,
    /// How many cores the task may use: its own, and its share of those that would idle.
    pub threads: usize,
}

/// One task of a stage. Every call may return messages, which leave in that order.
pub trait Task: Send {
    /// Takes rows of [`Input::Source`], in the batch's own Arrow schema.
    fn rows(&mut self, batch: arrow_array::RecordBatch) -> Result<Vec<Message>>;

    /// Takes a message from the stage's input number `input`.
    fn message(&mut self, input: usize, body: Bytes) -> Result<Vec<Message>>;

    /// Called after all the input, and again until it returns no message.
    fn finish(&mut self) -> Result<Vec<Message>>;
}
