//! Whether a write still holds, given the commits that its snapshot lacked.
//!
//! A write commits only if all that it read is unchanged, so the table is as if the writes had run in the order of their
//! completion.

use std::collections::BTreeSet;

use parka_format::commit::{self, CommitMetadata, NO_COMMIT, operation};
use parka_format::config::{self, TableConfig};
use parka_format::instant::{Action, Instant, InstantTime, State};
use parka_format::names::LogFileName;
use parka_format::plans::RollbackPlan;
use parka_format::schema::TableSchema;

use super::{Checkpoint, TableLock};
use crate::table::{FileSlice, PROVISIONAL, Table, Visibility};
use crate::{Error, Result};

/// A file id starts with the number of its bucket, in this many digits.
const BUCKET_DIGITS: usize = 8;

/// Whether any key that the write found in no file group is in these slices of this later table.
pub type NewKeys<'a> = &'a dyn Fn(&Table, &[FileSlice]) -> Result<bool>;

/// A part of the table in which no row may have changed.
#[derive(Clone, Debug, Default)]
pub enum Scope {
    #[default]
    Nothing,
    Partitions(BTreeSet<String>),
    Table,
}

/// What a write relied on. The file groups that it writes or replaces, and whatever it overwrites, are checked anyway.
#[derive(Default)]
pub struct Checks<'a> {
    /// The partition and id of each file group whose rows decided something, even if it was not written.
    pub read_groups: Vec<(String, String)>,
    pub read: Scope,
    /// The commits that the write's input was computed from, if that was before it began.
    pub since: Option<Visibility>,
    /// With the bucket index: file groups of one bucket clash even if their ids differ.
    pub has_buckets: bool,
    /// Called, outside the lock as a rule, with the slices to which other commits have added rows.
    pub new_keys: Option<NewKeys<'a>>,
    pub checkpoint: Option<Checkpoint>,
}

/// Whether two configurations describe the same table. What is left out changes no row.
pub(super) fn is_same_table(a: &TableConfig, b: &TableConfig) -> bool {
    const INCIDENTAL: [&str; 5] = [
        config::METADATA_PARTITIONS,
        config::METADATA_PARTITIONS_INFLIGHT,
        config::INDEX_DEFINITIONS_PATH,
        config::CREATE_SCHEMA,
        PROVISIONAL,
    ];
    let keys = a.properties().keys().chain(b.properties().keys());
    keys.filter(|key| !INCIDENTAL.contains(&key.as_str())).all(|key| a.get(key) == b.get(key))
}

pub(super) fn is_same_schema(a: Option<&str>, b: Option<&str>) -> bool {
    let columns = |json: Option<&str>| TableSchema::parse(json?).ok().map(|schema| schema.arrow());
    a == b || columns(a).is_some_and(|a| Some(a) == columns(b))
}

/// One look, under the lock, at a write that wants to commit.
pub(super) struct Review<'a> {
    pub locked: &'a TableLock,
    /// The table when the write began.
    pub before: &'a Table,
    pub seen: &'a Visibility,
    pub instant: &'a Instant,
    pub checks: &'a Checks<'a>,
}

impl Review<'_> {
    fn now(&self) -> &Table {
        self.locked.table()
    }

    fn conflict<T>(&self, reason: impl std::fmt::Display) -> Result<T> {
        Err(Error::conflict(format!("{} of {} cannot commit: {reason}", self.instant, self.now().base())))
    }

    fn unseen(&self) -> impl Iterator<Item = (&Instant, &CommitMetadata)> {
        self.now().commits().filter(|(instant, _)| !self.seen.is_active(&instant.time))
    }

    /// Checks that the write is still pending, on the table that it began on.
    pub fn check_standing(&self) -> Result<()> {
        let (now, time) = (self.now(), &self.instant.time);
        let is_inflight = now.timeline().write_at(time).is_some_and(|write| write.state == State::Inflight);
        if !is_inflight || now.control().is_abandoned(time) {
            return self.conflict("another process has rolled it back or completed it");
        }
        for pending in now.timeline().pending() {
            if pending.action == Action::Restore {
                return self.conflict(format!("{pending} is under way"));
            } else if pending.action == Action::Rollback
                && now.has_plan(pending)
                && now.read_record::<RollbackPlan>(pending, State::Requested)?.target.time == time.as_str()
            {
                return self.conflict("another process is rolling it back");
            }
        }
        if !is_same_table(self.before.config(), now.config()) {
            return self.conflict("the table's properties have changed");
        } else if self.before.is_provisional() && !now.is_provisional() {
            return self.conflict("another write has created the table");
        }
        let is_archived = |time: &&InstantTime| now.timeline().is_archived(time) && !now.control().is_abandoned(time);
        match self.seen.active().find(|time| now.commit(time).is_none() && !is_archived(time)) {
            Some(undone) => self.conflict(format!("commit {undone} has been rolled back")),
            None => Ok(()),
        }
    }

    /// Checks the write against the commits and plans that it has not seen.
    pub fn check_rows(&self, metadata: &CommitMetadata) -> Result<()> {
        let now = self.now();
        let is_gone = |time: &&InstantTime| {
            now.timeline().is_archived(time)
                && now.timeline().write_at(time).is_none()
                && ![now, self.before].iter().any(|table| table.control().is_abandoned(time))
        };
        if self.seen.excluded().chain(self.seen.latest()).any(|time| is_gone(&time)) {
            return self.conflict("commits that it has not seen may have been archived");
        }

        let identity = |(partition, id)| group_identity(partition, id, self.checks.has_buckets);
        let written: BTreeSet<_> = metadata.touched().map(identity).collect();
        let read: BTreeSet<_> =
            self.checks.read_groups.iter().map(|(partition, id)| identity((partition, id))).collect();
        for (other, theirs) in self.unseen() {
            // Logs written behind a compaction that was pending already belong to the slice that it makes.
            let was_planned = |plan: &crate::table::PendingPlan| plan.instant.time == other.time;
            if theirs.compacted
                && (self.before.pending_plans().iter().any(was_planned) || self.before.commit(&other.time).is_some())
            {
                continue;
            }
            for (partition, id) in theirs.touched() {
                let group = identity((partition, id));
                if written.contains(&group) || (read.contains(&group) && !theirs.compacted) {
                    return self.conflict(format!("{other} has changed file group {id} of partition `{partition}`"));
                } else if !theirs.is_table_service() && self.relies_on(metadata, partition) {
                    return self.conflict(format!("{other} has changed partition `{partition}`"));
                }
            }
        }
        self.check_plans(metadata)
    }

    fn relies_on(&self, metadata: &CommitMetadata, partition: &str) -> bool {
        let was_read = match &self.checks.read {
            Scope::Nothing => false,
            Scope::Partitions(partitions) => partitions.contains(partition),
            Scope::Table => true,
        };
        was_read
            || match metadata.operation_type.as_str() {
                operation::INSERT_OVERWRITE_TABLE => true,
                operation::INSERT_OVERWRITE | operation::DELETE_PARTITION => {
                    metadata.partition_to_replace_file_ids.contains_key(partition)
                        || metadata.partition_to_write_stats.contains_key(partition)
                }
                _ => false,
            }
    }

    fn check_plans(&self, metadata: &CommitMetadata) -> Result<()> {
        let starts_afresh = metadata.extra(crate::table::CARRIED_PROPERTIES).is_some();
        for plan in self.now().pending_plans().iter().filter(|plan| plan.instant.time != self.instant.time) {
            let Some((partition, id)) = metadata.touched().find(|(partition, id)| plan.takes(partition, id)) else {
                continue;
            };
            let was_seen = self.before.is_pending_plan(&plan.instant);
            let taken = format!("file group {id} of partition `{partition}` is taken by the pending {}", plan.instant);
            if starts_afresh || (was_seen && plan.is_compaction()) {
                continue;
            } else if !was_seen || self.locked.is_running(&plan.instant.time) {
                return self.conflict(taken);
            }
            let base = self.now().base();
            return Err(Error::invalid(format!(
                "in {base}, {taken}; run that clustering first with `CALL run_clustering`"
            )));
        }
        Ok(())
    }

    /// Checks the write's schema against the table's, and makes `metadata` record the one that is now in force.
    pub fn settle_schema(&self, metadata: &mut CommitMetadata) -> Result<()> {
        let (before, now) = (self.before.schema_json(None), self.now().schema_json(None));
        let own = metadata.extra(commit::SCHEMA).or(before);
        let column_ids = |table| Table::newest_extra(table, commit::LATEST_SCHEMA, None);
        if column_ids(self.before) != column_ids(self.now()) {
            return self.conflict("the table's columns have been altered");
        }
        if is_same_schema(own, before) && !(is_same_schema(before, now) && metadata.extra(commit::SCHEMA).is_some()) {
            metadata.extra_metadata.extend(now.map(|now| (commit::SCHEMA.to_owned(), now.to_owned())));
        } else if !is_same_schema(own, now) {
            // The newest instant's schema is the table's, so a change must not complete behind a later one.
            let is_overtaken = self.unseen().any(|(other, _)| other.time > self.instant.time);
            if is_overtaken || !is_same_schema(before, now) {
                return self.conflict("it changes the schema, and another commit came first");
            }
        }
        Ok(())
    }

    /// The partition and id of each file group to which a commit that is neither seen nor `checked` may have added keys.
    pub fn groups_with_new_keys(&self, checked: &mut BTreeSet<InstantTime>) -> BTreeSet<(String, String)> {
        let unchecked =
            self.unseen().filter(|(instant, commit)| !commit.compacted && checked.insert(instant.time.clone()));
        let stats = unchecked.flat_map(|(_, commit)| commit.stats()).filter(|stat| {
            // A log can bring back a deleted key, and count that as an update.
            stat.num_inserts > 0 || stat.prev_commit == NO_COMMIT || LogFileName::parse(stat.file_name()).is_some()
        });
        stats.map(|stat| (stat.partition_path.clone(), stat.file_id.clone())).collect()
    }
}

fn group_identity<'a>(partition: &'a str, id: &'a str, has_buckets: bool) -> (&'a str, &'a str) {
    (partition, id.get(..BUCKET_DIGITS).filter(|_| has_buckets).unwrap_or(id))
}
