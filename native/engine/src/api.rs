//! The calls that the JVM makes, as JSON: `{"name_of_the_call": argument}`.

use arrow_array::RecordBatch;
use serde::Deserialize;

use crate::cluster::Cluster;
use crate::services::procedure;
use crate::write::{self, WriteRequest};
use crate::{Env, Error, Result, sql};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Read(Box<crate::read::Call>),
    Sync(Box<crate::sync::Call>),
    Write(Box<WriteRequest>),
    BindProcedure(procedure::Statement),
    CallProcedure(procedure::Request),
    Sql(sql::Request),
}

/// Answers a request. `cluster` is there when the caller lets the engine run Spark jobs.
pub fn call(env: &Env, cluster: Option<&dyn Cluster>, request: &[u8]) -> Result<Vec<u8>> {
    match serde_json::from_slice::<Request>(request)? {
        Request::BindProcedure(statement) => Ok(serde_json::to_vec(&procedure::bind(&statement)?)?),
        Request::CallProcedure(call) => Ok(serde_json::to_vec(&procedure::call(env, needed(cluster)?, &call)?)?),
        Request::Read(call) => Ok(serde_json::to_vec(&call.answer(env)?)?),
        Request::Sync(call) => Ok(serde_json::to_vec(&call.answer(env)?)?),
        Request::Sql(request) => request.answer(env),
        Request::Write(request) => Ok(serde_json::to_vec(&write::write(env, needed(cluster)?, &request)?)?),
    }
}

fn needed(cluster: Option<&dyn Cluster>) -> Result<&dyn Cluster> {
    cluster.ok_or_else(|| Error::internal("this call runs Spark jobs, so it needs a cluster"))
}

pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scan {
    Split(crate::read::SplitRead),
}

/// Starts a read on an executor.
pub fn scan(env: &Env, request: &[u8]) -> Result<Batches> {
    match serde_json::from_slice::<Scan>(request)? {
        Scan::Split(split) => split.run(env),
    }
}
