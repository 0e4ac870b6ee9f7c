//! Spreads columns over cores.

use std::sync::OnceLock;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Result;

/// Below this many values, waking other threads costs more than it saves.
const MIN_VALUES: usize = 1 << 15;

/// A pool of the writer's own, started when it is first needed. The global one would take every core of an executor.
pub struct Workers {
    threads: usize,
    /// Holds nothing if the threads could not be started. The caller's then does the work.
    pool: OnceLock<Option<ThreadPool>>,
}

impl Workers {
    pub fn new(threads: usize) -> Self {
        Self { threads, pool: OnceLock::new() }
    }

    /// Does `work` on each item. `values` is about how many values that takes in all.
    pub fn map<T: Send, U: Send>(
        &self,
        items: Vec<T>,
        values: usize,
        work: impl Fn(T) -> Result<U> + Send + Sync,
    ) -> Result<Vec<U>> {
        self.map_beside(items, values, work, || Ok(())).map(|(results, ())| results)
    }

    /// As [`Self::map`], while the caller's thread does `input_output`.
    pub fn map_beside<T: Send, U: Send, V>(
        &self,
        items: Vec<T>,
        values: usize,
        work: impl Fn(T) -> Result<U> + Send + Sync,
        input_output: impl FnOnce() -> Result<V>,
    ) -> Result<(Vec<U>, V)> {
        let start =
            || ThreadPoolBuilder::new().num_threads(self.threads).thread_name(|_| "parka-rewrite".into()).build();
        let pool = (self.threads > 1 && values >= MIN_VALUES).then(|| self.pool.get_or_init(|| start().ok()));
        let Some(Some(pool)) = pool else {
            return Ok((items.into_iter().map(work).collect::<Result<_>>()?, input_output()?));
        };
        let mut results = Ok(Vec::new());
        let beside = pool.in_place_scope(|scope| {
            scope.spawn(|_| results = items.into_par_iter().with_max_len(1).map(work).collect());
            input_output()
        });
        Ok((results?, beside?))
    }
}
