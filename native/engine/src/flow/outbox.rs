//! The sending side of a task, and the driver's reading of what a task handed to it.

use std::mem::take;

use arrow_array::RecordBatch;
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Sent;
use crate::cluster::{DRIVER, Message, StageId, Task};
use crate::{Env, Error, Result};

/// The rule that one kind of task follows.
pub(crate) trait Worker: Send {
    fn rows(&mut self, _batch: RecordBatch, _out: &mut Outbox) -> Result<()> {
        Err(Error::internal("this task takes no rows of the DataFrame"))
    }

    /// Takes a message from the step's feed number `feed`.
    fn message(&mut self, _feed: usize, _body: Bytes, _out: &mut Outbox) -> Result<()> {
        Err(Error::internal("this task takes no messages"))
    }

    /// Called after all the input, and again for as long as it returns `true`, so that output can leave in parts.
    fn finish(&mut self, out: &mut Outbox) -> Result<bool>;
}

#[derive(Default)]
pub(crate) struct Outbox {
    messages: Vec<Message>,
    bytes: usize,
}

impl Outbox {
    pub fn send(&mut self, to: usize, body: Bytes) {
        self.bytes += body.len();
        self.messages.push(Message { to: to as i32, body });
    }

    pub fn report(&mut self, report: &impl Serialize) -> Result<()> {
        self.messages.push(Message { to: DRIVER, body: serde_json::to_vec(report)?.into() });
        Ok(())
    }
}

/// A collected task's last message to the driver.
#[derive(Serialize, Deserialize)]
struct Manifest {
    /// Where each earlier message was meant to go. Empty if only reports came to the driver.
    addresses: Vec<i32>,
    /// Whether the task left messages in its stage.
    left_some: bool,
}

/// Makes a [`Task`] of a [`Worker`].
pub(crate) struct Running {
    env: Env,
    worker: Box<dyn Worker>,
    /// The feed that each of the stage's inputs is part of.
    feeds: Vec<usize>,
    out: Outbox,
    /// Up to this many bytes, messages wait and then all go to the driver. `None` if the stage is not collected.
    hold_bytes: Option<usize>,
    finished: bool,
}

impl Running {
    pub fn new(env: Env, worker: Box<dyn Worker>, feeds: Vec<usize>, hold_bytes: Option<usize>) -> Self {
        Self { env, worker, feeds, out: Outbox::default(), hold_bytes, finished: false }
    }

    fn is_holding(&self) -> bool {
        self.hold_bytes.is_some_and(|limit| self.out.bytes <= limit)
    }

    fn release(&mut self) -> Result<Vec<Message>> {
        self.env.check_cancelled()?;
        Ok(if self.is_holding() { Vec::new() } else { take(&mut self.out.messages) })
    }

    fn close(&mut self) -> Result<Vec<Message>> {
        self.finished = true;
        if self.hold_bytes.is_some() {
            let left_some = !self.is_holding();
            let held = self.out.messages.iter_mut().filter(|_| !left_some);
            let addresses = held.map(|message| std::mem::replace(&mut message.to, DRIVER)).collect();
            self.out.report(&Manifest { addresses, left_some })?;
        }
        Ok(take(&mut self.out.messages))
    }
}

impl Task for Running {
    fn rows(&mut self, batch: RecordBatch) -> Result<Vec<Message>> {
        self.worker.rows(batch, &mut self.out)?;
        self.release()
    }

    fn message(&mut self, input: usize, body: Bytes) -> Result<Vec<Message>> {
        self.worker.message(self.feeds[input], body, &mut self.out)?;
        self.release()
    }

    fn finish(&mut self) -> Result<Vec<Message>> {
        while !self.finished {
            if !self.worker.finish(&mut self.out)? {
                return self.close();
            }
            let messages = self.release()?;
            if !messages.is_empty() {
                return Ok(messages);
            }
        }
        Ok(Vec::new())
    }
}

/// Gives the messages that came to the driver their addresses back.
pub(super) fn unpack(collected: Vec<Vec<Bytes>>, stage: StageId) -> Result<Sent> {
    let mut sent = Sent { held: Vec::new(), stage: None };
    for mut bodies in collected {
        let last = bodies.pop().ok_or_else(|| Error::internal("a task ended without its last message"))?;
        let Manifest { addresses, left_some } = serde_json::from_slice(&last)?;
        if left_some {
            sent.stage = Some(stage);
        }
        let addresses = addresses.into_iter().chain(std::iter::repeat(DRIVER));
        sent.held.push(bodies.into_iter().zip(addresses).map(|(body, to)| Message { to, body }).collect());
    }
    Ok(sent)
}
