//! The calls that the JVM makes, as JSON: `{"name_of_the_call": argument}`.

use arrow_array::RecordBatch;
use serde::Deserialize;

use crate::cluster::{Attempt, Cluster, Task};
use crate::{Env, Error, Result};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {}

/// Answers a request. `cluster` is there when the caller lets the engine run Spark jobs.
pub fn call(_env: &Env, _cluster: Option<&dyn Cluster>, request: &[u8]) -> Result<Vec<u8>> {
    match serde_json::from_slice::<Request>(request)? {}
}

pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scan {}

/// Starts a read on an executor.
pub fn scan(_env: &Env, request: &[u8]) -> Result<Batches> {
    match serde_json::from_slice::<Scan>(request)? {}
}

pub fn open_task(_env: Env, _spec: &[u8], _attempt: Attempt) -> Result<Box<dyn Task>> {
    Err(Error::internal("the engine has no tasks yet"))
}
