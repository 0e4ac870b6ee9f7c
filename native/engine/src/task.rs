//! The entry point on executors: turns a stage's bytes into a running task.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::cluster::{Attempt, Task};
use crate::flow::Running;
use crate::services::check;
use crate::{Env, Result, index, write};

/// Every kind of task.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Work {
    Intake(write::Intake),
    Spread(write::Spread),
    Combine(write::Combine),
    SendKeys(index::SendKeys),
    ScanKeys(index::ScanKeys),
    Lookup(index::Lookup),
    Route(write::Route),
    Move(write::Move),
    WriteGroups(Arc<write::Output>),
    BulkInsert(write::BulkInsert),
    Reorganize(write::Reorganize),
    FindDuplicates(check::FindDuplicates),
}

impl Work {
    /// Whether the task has messages for another stage, beside its report.
    pub fn sends_on(&self) -> bool {
        !matches!(self, Self::WriteGroups(_) | Self::BulkInsert(_) | Self::Reorganize(_) | Self::FindDuplicates(_))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Spec {
    pub work: Work,
    /// The feed that each of the stage's inputs is part of.
    pub feeds: Vec<usize>,
    /// Up to this many bytes of messages go to the driver. `None` if the driver does not collect this stage.
    pub hold_bytes: Option<usize>,
}

impl Spec {
    pub fn open(self, env: Env, attempt: Attempt) -> Running {
        let worker = match self.work {
            Work::Intake(work) => work.start(attempt),
            Work::Spread(work) => work.start(attempt),
            Work::Combine(work) => work.start(attempt),
            Work::SendKeys(work) => work.start(attempt),
            Work::ScanKeys(work) => work.start(env.clone()),
            Work::Lookup(work) => work.start(env.clone()),
            Work::Route(work) => work.start(attempt),
            Work::Move(work) => work.start(env.clone()),
            Work::WriteGroups(output) => write::write_groups(output, env.clone(), attempt),
            Work::BulkInsert(work) => work.start(env.clone(), attempt),
            Work::FindDuplicates(work) => work.start(env.clone()),
            Work::Reorganize(work) => work.start(env.clone(), attempt),
        };
        Running::new(env, worker, self.feeds, self.hold_bytes)
    }
}

/// Starts one task of the stage whose [`Stage::spec`](crate::cluster::Stage::spec) is `spec`.
pub fn open(env: Env, spec: &[u8], attempt: Attempt) -> Result<Box<dyn Task>> {
    Ok(Box::new(serde_json::from_slice::<Spec>(spec)?.open(env, attempt)))
}
