//! `check_table`: what is wrong with a table, and whether Parka can take it over. It changes nothing.

mod duplicates;

use std::collections::BTreeSet;

pub(crate) use duplicates::FindDuplicates;
use parka_format::config::Layout;
use parka_format::instant::{Action, Instant};
use parka_format::names::DataFileName;

use super::count;
use crate::cluster::Cluster;
use crate::merge::MergeRule;
use crate::options::Options;
use crate::storage::join;
use crate::table::partitions::{self, Listing};
use crate::table::{FileSlice, StoredSlice, Table};
use crate::{Env, Error, ErrorKind, Result, commit, write};

/// How many findings of one check are given singly.
const LISTED: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Ok,
    /// Reads and writes are right, but something wants attention.
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    /// The file, partition, key or instant.
    pub subject: Option<String>,
    pub detail: String,
}

/// A subject, and what is the matter with it.
type Fault = (String, String);

/// At least one finding for each check. If the table cannot even be opened, that is the only one.
pub fn check_table(env: &Env, cluster: &dyn Cluster, base: &str, options: &Options) -> Result<Vec<Finding>> {
    let table = match Table::require(env, base) {
        Ok(table) => table,
        Err(error) => return Ok(report("takeover", Status::Error, vec![fault(base, error)?], "")),
    };
    let takeover = takeover(&table, options).err().map(|error| fault(base, error)).transpose()?;
    let config = table.config();
    let writable =
        format!("Parka can write this {} table of version {}", config.table_type().as_str(), config.version());

    let listings = table.snapshot().listings(env)?;
    let (slices, missing) = readable_slices(&table, &listings)?;
    let (duplicates, unreadable) = match takeover {
        Some(_) => (Vec::new(), Vec::new()),
        None => duplicates::find(&table, cluster, options, slices)?,
    };
    let unique = if takeover.is_some() { "not checked" } else { "no key occurs twice in a partition" };
    Ok([
        report("takeover", Status::Error, Vec::from_iter(takeover), &writable),
        report("missing_files", Status::Error, [missing, unreadable].concat(), "all committed files are there"),
        report("orphaned_files", Status::Warning, orphans(&table, &listings)?, "every data file belongs to a commit"),
        report("stuck_instants", Status::Warning, stuck(&table, options)?, "no instant is stuck"),
        report("duplicate_keys", Status::Warning, duplicates, unique),
    ]
    .concat())
}

fn report(check: &'static str, status: Status, faults: Vec<Fault>, otherwise: &str) -> Vec<Finding> {
    if faults.is_empty() {
        return vec![Finding { check, status: Status::Ok, subject: None, detail: otherwise.to_owned() }];
    }
    let rest = (faults.len() > LISTED).then(|| (None, format!("and {} more", faults.len() - LISTED)));
    let listed = faults.into_iter().take(LISTED).map(|(subject, detail)| (Some(subject), detail));
    listed.chain(rest).map(|(subject, detail)| Finding { check, status, subject, detail }).collect()
}

/// An error that lies in the table becomes a finding. One of the storage or the job stays an error.
fn fault(subject: &str, error: Error) -> Result<Fault> {
    match error.kind() {
        ErrorKind::Corrupt | ErrorKind::Unsupported | ErrorKind::InvalidInput => {
            Ok((subject.to_owned(), error.to_string()))
        }
        _ => Err(error),
    }
}

/// Fails as a write with these options would.
fn takeover(table: &Table, options: &Options) -> Result<()> {
    commit::check_writable(table, options)?;
    let rule = MergeRule::for_writing(table.config(), options)?;
    let Some(schema) = table.schema()? else { return Ok(()) };
    let columns = schema.arrow();
    rule.bound_to(&columns)?;
    crate::schema::history::load(table)?;
    write::resolve_keys(table.env(), options, table.config(), &columns, Some((table, &schema))).map(drop)
}

/// The slices of the partitions that have all their files, and what the others lack.
fn readable_slices(table: &Table, listings: &[Listing]) -> Result<(Vec<FileSlice>, Vec<Fault>)> {
    let (env, snapshot) = (table.env(), table.snapshot());
    if let Ok(slices) = snapshot.slices_in(env, listings) {
        return Ok((slices, Vec::new()));
    }
    let (mut slices, mut missing) = (Vec::new(), Vec::new());
    for listing in listings {
        match snapshot.slices_in(env, std::slice::from_ref(listing)) {
            Ok(found) => slices.extend(found),
            Err(error) => missing.push(fault(&listing.0, error)?),
        }
    }
    Ok((slices, missing))
}

/// Data files that are part of no slice, old or new, and that no pending write has made.
fn orphans(table: &Table, listings: &[Listing]) -> Result<Vec<Fault>> {
    let groups = table.snapshot().file_groups_in(table.env(), listings)?;
    let in_slices =
        |slice: &'_ StoredSlice| slice.base.iter().chain(&slice.logs).map(|file| file.name.clone()).collect::<Vec<_>>();
    let known: BTreeSet<_> = groups.iter().flat_map(|group| &group.slices).flat_map(in_slices).collect();
    let (snapshot, timeline) = (table.snapshot().visibility(), table.timeline());

    let mut orphans = Vec::new();
    for (partition, entries) in listings {
        for entry in entries.iter().filter(|entry| !known.contains(&entry.name)) {
            let writer = match DataFileName::parse(&entry.name) {
                Some(DataFileName::Log(log)) if log.is_cdc && snapshot.contains(&log.instant) => continue,
                Some(DataFileName::Log(log)) if table.config().layout() == Layout::V1 => {
                    log.writer().unwrap_or(log.instant)
                }
                Some(name) => name.instant().clone(),
                None => continue,
            };
            let is_pending = timeline.write_at(&writer).is_some_and(|write| !write.is_completed());
            if !is_pending {
                orphans.push((
                    join(partition, &entry.name),
                    "no commit names this file, and Parka does not read it".into(),
                ));
            }
        }
        if !entries.is_empty() && !entries.iter().any(partitions::is_partition_metadata) {
            orphans.push((partition.clone(), "the partition has lost its metadata file, so Hudi skips it".into()));
        }
    }
    Ok(orphans)
}

/// The pending instants at which nobody is known to be working.
fn stuck(table: &Table, options: &Options) -> Result<Vec<Fault>> {
    let advice = |instant: &Instant| match instant.action {
        Action::Compaction => "`run_compaction` runs it",
        Action::Replace | Action::Clustering if table.is_pending_plan(instant) => {
            "`run_clustering` runs it, and `rollback_to_instant` cancels it"
        }
        Action::Clean => "the next clean finishes it",
        Action::Savepoint => "`delete_savepoint` removes it",
        Action::Restore | Action::Rollback => "the next write finishes it",
        action if action.is_write() => "a later write rolls it back, or `rollback_to_instant` does now",
        _ => "only Hudi can finish it",
    };
    let mut stuck = Vec::new();
    for instant in table.timeline().pending() {
        if !commit::has_heartbeat(table, options, &instant.time)? {
            let later = count(table.timeline().commits().filter(|commit| commit.time > instant.time).count(), "commit");
            let (action, state) = (instant.action, instant.state.as_str());
            let detail =
                format!("the {action} is {state}, has no live heartbeat, and is {later} behind; {}", advice(instant));
            stuck.push((instant.time.to_string(), detail));
        }
    }
    Ok(stuck)
}
