//! Table services. `docs/table-services.md` says what each does.
//!
//! Each plans from a table opened without the lock, so that having nothing to do costs next to nothing, and checks
//! under the lock that the plan still holds.

pub mod archive;
pub mod check;
pub mod clean;
pub mod clustering;
pub mod compaction;
mod history;
pub mod procedure;
mod restore;
pub mod savepoint;

use std::fmt::{self, Display};

pub use restore::{finish_restore, restore, roll_back};
use serde::{Deserialize, Serialize};

use crate::cluster::Cluster;
use crate::commit::TableLock;
use crate::options::{Opt, Options, Value, services as option};
use crate::table::Table;
use crate::{Env, Error, ErrorKind, Result};

/// What came of one service after a write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServiceReport {
    pub service: String,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Outcome {
    /// What it did.
    Done(String),
    /// Why it did nothing.
    Idle(String),
    /// The write stands, and a later one tries the service again.
    Failed(String),
}

impl Display for ServiceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Outcome::Done(what) => write!(f, "{} {what}", self.service),
            Outcome::Idle(why) => write!(f, "no {} ({why})", self.service),
            Outcome::Failed(error) => write!(f, "{} failed ({error})", self.service),
        }
    }
}

/// What a service did, or why it had nothing to do.
pub type Effect<T> = Result<T, String>;

/// Runs a service if the options and the timeline call for it. `None` if it does not apply to the table or the job.
type Inline = fn(&Table, &dyn Cluster, &Options) -> Result<Option<Effect<String>>>;

/// In this order each sees what the one before has made obsolete.
const INLINE: [(&str, Inline); 4] = [
    ("compaction", compaction::inline),
    ("clustering", clustering::inline),
    ("cleaning", |table, _, options| clean::inline(table, options).map(Some)),
    ("archiving", |table, _, options| archive::inline(table, options).map(Some)),
];

/// Fails if an option of a service is wrong, so that a write can be refused before it starts.
pub fn validate(options: &Options) -> Result<()> {
    options.get(&option::ENABLED)?;
    archive::Settings::new(options)?;
    compaction::Settings::new(options)?;
    clustering::Settings::new(options).map(drop)
}

/// Runs the services that are due after a write. A failure is reported and logged, since the write has committed.
pub fn after_commit(env: &Env, cluster: &dyn Cluster, base: &str, options: &Options) -> Vec<ServiceReport> {
    if options.get(&option::ENABLED).is_ok_and(|enabled| !enabled) {
        return vec![ServiceReport { service: "services".into(), outcome: Outcome::Idle(is_off(&option::ENABLED)) }];
    }
    let mut current: Option<Table> = None;
    let mut reports = Vec::new();
    for (service, run) in INLINE {
        let table = current.take().map_or_else(|| Table::require(env, base), Ok);
        let outcome = match table.and_then(|table| Ok((run(&table, cluster, options)?, table))) {
            Ok((Some(Ok(what)), _)) => Some(Outcome::Done(what)),
            Ok((idle, unchanged)) => {
                current = Some(unchanged);
                idle.and_then(Result::err).map(Outcome::Idle)
            }
            Err(error) if error.kind() == ErrorKind::Conflict => Some(Outcome::Idle(error.to_string())),
            Err(error) => {
                log::warn!(
                    "The write to {base} has committed, but {service} failed, and a later write tries again: {error}"
                );
                Some(Outcome::Failed(error.to_string()))
            }
        };
        reports.extend(outcome.map(|outcome| ServiceReport { service: service.into(), outcome }));
    }
    reports
}

/// Rolls back the writes that have died, which would hold cleaning and archiving back. A write has just done so itself.
fn without_dead_writes(table: &Table, options: &Options) -> Result<Table> {
    if table.timeline().pending().all(|instant| !instant.action.is_write() || table.is_pending_plan(instant)) {
        return Ok(table.clone());
    }
    let mut locked = TableLock::acquire(table, options)?;
    locked.recover()?;
    Ok(locked.table().clone())
}

fn is_off(option: &Opt<bool>) -> String {
    format!("`{}` is false", option.key())
}

fn at_least_one<T: Value + Default>(options: &Options, option: &Opt<T>) -> Result<T> {
    let value = options.get(option)?;
    if value == T::default() {
        return Err(Error::invalid(format!("`{}` is 0, but must be at least 1", option.key())));
    }
    Ok(value)
}

/// What writes do about compaction or clustering.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Off,
    Schedule,
    Run,
}

impl Mode {
    fn new(options: &Options, run: &Opt<bool>, schedule: &Opt<bool>, default: Self) -> Result<Self> {
        match (options.given(run)?, options.get(schedule)?) {
            (Some(true), true) => {
                Err(Error::invalid(format!("`{}` and `{}` are both true; set only one", run.key(), schedule.key())))
            }
            (Some(true), false) => Ok(Self::Run),
            (_, true) => Ok(Self::Schedule),
            (Some(false), false) => Ok(Self::Off),
            (None, false) => Ok(default),
        }
    }
}

/// `3 files`, or `1 file`.
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
