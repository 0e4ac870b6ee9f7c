//! The write path: every operation, on both table types, from a DataFrame to a commit.

mod base_file;
mod block;
mod bucketing;
mod bulk;
mod cdc;
mod changes;
mod combine;
mod footer;
mod group;
mod intake;
mod layout;
mod log_file;
mod method;
mod moves;
mod nesting;
mod order;
mod output;
mod plan;
mod receipt;
mod reorganize;
mod replaced;
mod request;
mod route;
mod shape;
mod sorter;
mod steps;
mod table_config;

pub(crate) use block::Blocks;
pub use block::DELETE_COLUMN;
pub(crate) use bulk::BulkInsert;
pub(crate) use combine::{Combine, Spread};
pub(crate) use group::write_groups;
pub(crate) use intake::{Batch, Intake};
pub(crate) use moves::Move;
pub use order::Order;
pub(crate) use output::Output;
pub(crate) use plan::resolve_keys;
pub use receipt::Receipt;
pub(crate) use reorganize::Reorganize;
pub use reorganize::{cluster, compact};
pub use request::{DuplicatePolicy, Operation, SaveMode, SortMode, Statement, TimelineZone, WriteRequest};
pub(crate) use route::Route;

use self::plan::Plan;
use self::receipt::Stopwatch;
use self::steps::{Taken, Write};
use crate::cluster::Cluster;
use crate::{Env, Error, ErrorKind, Result, commit, services};

/// How often a write starts over because Spark computed its DataFrame anew.
const RESTARTS: u32 = 3;

/// Writes the DataFrame that `cluster` holds, runs the table services that are due, and logs a receipt.
pub fn write(env: &Env, cluster: &dyn Cluster, request: &WriteRequest) -> Result<Receipt> {
    let mut watch = Stopwatch::new(env);
    let committed = commit_with_retries(env, cluster, request, &mut watch);
    let mut receipt = committed.map_err(|error| error.context(format_args!("cannot write to `{}`", request.path)))?;
    if receipt.instant.is_some() {
        let reports = watch.time("services", || services::after_commit(env, cluster, &request.path, &request.options));
        receipt.services = reports.iter().map(ToString::to_string).collect();
    }
    (receipt.table, receipt.steps) = (request.path.clone(), watch.steps);
    log::info!("{receipt}");
    Ok(receipt)
}

fn commit_with_retries(
    env: &Env,
    cluster: &dyn Cluster,
    request: &WriteRequest,
    watch: &mut Stopwatch,
) -> Result<Receipt> {
    request.options.check_write()?;
    services::validate(&request.options)?;
    let (mut taken, mut restarts) = (None, 0);
    commit::retry(env, &request.path, &request.options, |retries| {
        match attempt(env, cluster, request, retries, &mut taken, watch) {
            Err(error) if error.kind() == ErrorKind::InputChanged && restarts < RESTARTS => {
                (taken, restarts) = (None, restarts + 1);
                Err(Error::conflict(error.to_string()))
            }
            // Only running the statement again can mend its batch.
            Err(error) if error.kind() == ErrorKind::Conflict && request.depends_on_rows() => Ok(Err(error)),
            other => other.map(Ok),
        }
    })?
}

/// One try at the write. `taken` keeps the batch for the next.
fn attempt(
    env: &Env,
    cluster: &dyn Cluster,
    request: &WriteRequest,
    retries: usize,
    taken: &mut Option<Taken>,
    watch: &mut Stopwatch,
) -> Result<Receipt> {
    let Some(plan) = watch.time("plan", || Plan::new(env, request))? else { return Ok(Receipt::default()) };
    let batch = watch.time("take in", || steps::take_in(env, cluster, request, &plan, taken))?;
    if plan.only_defines(request)? && batch.is_some_and(|batch| batch.rows() == 0) {
        return commit::create_table(env, &request.path, &request.options, &plan.config).map(|()| Receipt::default());
    }
    let transaction = watch.time("begin", || steps::begin(env, request, &plan))?;
    let written = Write::new(cluster, request, &plan, batch, &transaction, retries > 0).and_then(|write| {
        let stored = watch.time("locate", || write.locate())?;
        let routed = watch.time("route", || write.route(&stored))?;
        let mut produced = watch.time("write", || write.rewrite(routed))?;
        let metadata = write.describe(&mut produced)?;
        Ok((stored, produced, metadata))
    });
    let receipt = match written {
        Ok(written) => watch.time("commit", || steps::commit(cluster, request, &plan, batch, transaction, written))?,
        Err(error) => return Err(transaction.fail(error)),
    };
    Ok(Receipt { retries, ..receipt })
}
