//! The one line that says what a write did.

use std::fmt::{self, Display};

use parka_format::commit::{CommitMetadata, NO_COMMIT};
use serde::Serialize;

use super::output::Produced;
use crate::Env;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Receipt {
    pub table: String,
    pub operation: String,
    /// `None` if nothing was committed.
    pub instant: Option<String>,
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
    /// Rows that were dropped because the stored ones are newer.
    pub late: u64,
    pub files_rewritten: u64,
    pub files_added: u64,
    pub log_files: u64,
    pub file_groups_replaced: u64,
    pub bytes_copied: u64,
    pub bytes_encoded: u64,
    /// How often the write lost to another and began again.
    pub retries: usize,
    /// Milliseconds, in the order of the steps.
    pub steps: Vec<(&'static str, i64)>,
    /// What each table service did, or why it did nothing.
    pub services: Vec<String>,
}

impl Receipt {
    pub(super) fn count(&mut self, produced: &Produced, commit: &CommitMetadata) {
        for stat in commit.stats() {
            self.inserted += stat.num_inserts;
            self.updated += stat.num_update_writes;
            self.deleted += stat.num_deletes;
            match stat.log_version {
                Some(_) => self.log_files += 1,
                None if stat.prev_commit == NO_COMMIT => self.files_added += 1,
                None => self.files_rewritten += 1,
            }
        }
        self.file_groups_replaced = commit.replaced().count() as u64;
        (self.late, self.bytes_copied, self.bytes_encoded) =
            (produced.late, produced.bytes_copied, produced.bytes_encoded);
    }
}

impl Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            table, operation, inserted, updated, deleted, late, files_rewritten, files_added, log_files, ..
        } = self;
        let Some(instant) = &self.instant else { return write!(f, "Parka committed nothing to {table}") };
        write!(f, "Parka committed {operation} {instant} to {table}: ")?;
        write!(f, "rows {inserted} inserted, {updated} updated, {deleted} deleted, {late} dropped as late; ")?;
        write!(
            f,
            "files {files_rewritten} rewritten, {files_added} added, {log_files} logs, {} replaced; ",
            self.file_groups_replaced
        )?;
        write!(f, "bytes {} copied, {} encoded; ", self.bytes_copied, self.bytes_encoded)?;
        let steps: Vec<_> = self.steps.iter().map(|(step, ms)| format!("{step} {ms} ms")).collect();
        write!(f, "{}", steps.join(", "))?;
        if self.retries > 0 {
            write!(f, "; {} retries", self.retries)?;
        }
        self.services.iter().try_for_each(|service| write!(f, "; {service}"))
    }
}

/// Times the steps of a write. A step that runs again adds to its time.
pub(super) struct Stopwatch {
    env: Env,
    pub steps: Vec<(&'static str, i64)>,
}

impl Stopwatch {
    pub fn new(env: &Env) -> Self {
        Self { env: env.clone(), steps: Vec::new() }
    }

    pub fn time<T>(&mut self, step: &'static str, run: impl FnOnce() -> T) -> T {
        let start = self.env.host.now_ms();
        let result = run();
        let elapsed = self.env.host.now_ms() - start;
        match self.steps.iter_mut().find(|(name, _)| *name == step) {
            Some((_, total)) => *total += elapsed,
            None => self.steps.push((step, elapsed)),
        }
        result
    }
}
