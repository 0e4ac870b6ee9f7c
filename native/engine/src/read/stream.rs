//! Structured Streaming: where a source's batches end, and what a sink adds to its writes.

use std::collections::BTreeMap;

use parka_format::instant::InstantTime;
use serde::Serialize;

use super::window::Clock;
use super::{moment, selection};
use crate::options::{Options, read, services};
use crate::table::Table;
use crate::{Env, Error, Result};

#[derive(Debug, Serialize)]
pub struct Start {
    /// The begin bound of a new stream's first batch.
    pub offset: InstantTime,
    pub commits_per_batch: Option<usize>,
}

pub fn start(env: &Env, path: &str, options: &Options) -> Result<Start> {
    let (table, _) = selection::locate(env, &[path.to_owned()])?;
    let text = options.get(&read::START_OFFSET)?;
    let offset = if text.eq_ignore_ascii_case("latest") {
        end_of_batch(&table, options, &moment::earliest(), None, None)?
    } else {
        moment::bound(read::START_OFFSET.key(), &text, &table.zone())?
    };
    Ok(Start { offset, commits_per_batch: commits_per_batch(options)? })
}

/// The end bound of the batch that begins `after`, which is returned if nothing is new.
pub fn advance(
    env: &Env,
    path: &str,
    options: &Options,
    after: &InstantTime,
    until: Option<&InstantTime>,
    is_limited: bool,
) -> Result<InstantTime> {
    let (table, _) = selection::locate(env, &[path.to_owned()])?;
    end_of_batch(&table, options, after, until, commits_per_batch(options)?.filter(|_| is_limited))
}

fn commits_per_batch(options: &Options) -> Result<Option<usize>> {
    match options.given(&read::COMMITS_PER_BATCH)? {
        Some(0) => Err(Error::invalid(format!("`{}` must be at least 1", read::COMMITS_PER_BATCH.key()))),
        count => Ok(count.map(|count| count.min(i32::MAX as usize))),
    }
}

fn end_of_batch(
    table: &Table,
    options: &Options,
    after: &InstantTime,
    until: Option<&InstantTime>,
    limit: Option<usize>,
) -> Result<InstantTime> {
    let clock = Clock::choose(table, options, &[after])?;
    let barrier = clock.barrier(table, after);
    let due = || {
        table
            .commits()
            .filter(|(instant, _)| clock.of(instant) > after && until.is_none_or(|until| clock.of(instant) <= until))
            .filter(|(instant, _)| barrier.is_none_or(|barrier| instant.time < barrier.time))
    };
    let mut ready: Vec<_> =
        due().filter(|(_, commit)| !commit.is_table_service()).map(|(instant, _)| instant).collect();
    ready.sort_by_key(|instant| clock.of(instant));
    let limited = match limit.filter(|limit| *limit < ready.len()) {
        // The table can no longer be read as of a cleaned commit, so a stream that lags so far takes a larger batch.
        Some(limit) => {
            let earliest = table.earliest_readable()?;
            ready[limit - 1..].iter().find(|instant| Some(&instant.time) >= earliest.as_ref())
        }
        None => None,
    };
    // A service after the last write changes no row, but cleaning may have taken the files from before it.
    let last = due().map(|(instant, _)| clock.of(instant)).max().filter(|_| !ready.is_empty());
    Ok(limited.map(|instant| clock.of(instant)).or(last).unwrap_or(after).clone())
}

#[derive(Debug, Serialize)]
pub struct Sink {
    /// The name under which batch ids are recorded.
    pub writer: String,
    /// Options that outrank the job's.
    pub options: BTreeMap<&'static str, String>,
}

/// Hudi's sink compacts in the background unless told not to, and clusters there if told to. Parka's does both
/// between batches.
pub fn sink(options: &Options) -> Result<Sink> {
    let compacts = options.given(&services::COMPACT_INLINE)? == Some(true)
        || (options.get(&read::STREAM_COMPACTS)?
            && !options.get(&read::STREAM_SKIPS_COMPACTION)?
            && !options.get(&services::COMPACT_SCHEDULE_INLINE)?);
    let mut own = BTreeMap::from([(services::COMPACT_INLINE.key(), compacts.to_string())]);
    let has_own_plan = options.get(&services::CLUSTER_INLINE)? || options.get(&services::CLUSTER_SCHEDULE_INLINE)?;
    if options.get(&services::STREAM_CLUSTERS)? && !has_own_plan {
        own.insert(services::CLUSTER_INLINE.key(), true.to_string());
        own.insert(services::CLUSTER_COMMITS.key(), options.get(&services::STREAM_CLUSTER_COMMITS)?.to_string());
    }
    Ok(Sink { writer: options.get(&read::STREAM_WRITER)?, options: own })
}
