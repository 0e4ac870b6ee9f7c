//! A table as it stood when it was opened: its properties, its timeline, and snapshots of its files.

mod archive;
mod cache;
pub(crate) mod control;
mod load;
pub mod partitions;
mod retention;
mod slice;
mod slicing;
mod snapshot;
mod timeline;
mod visibility;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use archive::latest_manifest;
use arrow_schema::{DataType, Field, Fields, Schema};
use bytes::Bytes;
pub use cache::CommitCache;
use cache::StoredCommit;
use control::Control;
use jiff::tz::TimeZone;
pub(crate) use load::{CARRIED_PROPERTIES, GENERATION, PROPERTIES_FILE, PROVISIONAL};
use parka_format::commit::{self, CommitMetadata};
use parka_format::config::{self, Layout, TableConfig};
use parka_format::instant::{Instant, InstantTime, State};
use parka_format::schema::TableSchema;
pub use slice::{DataFile, FileGroup, FileSlice, StoredSlice};
pub use snapshot::Snapshot;
pub use timeline::Timeline;
pub use visibility::Visibility;

use crate::error::Context;
use crate::schema::find_field;
use crate::storage::join;
use crate::{Env, Error, ErrorKind, Result};

/// A compaction or a clustering that is scheduled and has not completed.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct PendingPlan {
    pub instant: Instant,
    /// The ids of the file groups that it takes, by partition.
    pub groups: BTreeMap<String, BTreeSet<String>>,
}

impl PendingPlan {
    pub fn takes(&self, partition: &str, file_id: &str) -> bool {
        self.groups.get(partition).is_some_and(|ids| ids.contains(file_id))
    }

    pub fn is_compaction(&self) -> bool {
        self.instant.action == parka_format::instant::Action::Compaction
    }
}

/// Cheap to clone. It never changes; [`Table::reopen`] gives a later one.
#[derive(Clone)]
pub struct Table {
    env: Env,
    base: String,
    config: Arc<TableConfig>,
    /// Whether `config` comes from a commit because the properties file has not caught up with it.
    has_stale_properties: bool,
    timeline: Arc<Timeline>,
    control: Arc<Control>,
    /// The completed writes, oldest first, without those that a pending restore is undoing.
    commits: Arc<Vec<(Instant, Arc<StoredCommit>)>>,
    plans: Arc<Vec<PendingPlan>>,
}

impl Table {
    /// `None` if there is no table, or only what is left of a first write that never committed.
    pub fn open(env: &Env, base: &str) -> Result<Option<Self>> {
        Ok(Self::load(env, base, None)?.filter(|table| !table.is_provisional()))
    }

    /// Like [`Table::open`], where there has to be a table.
    pub fn require(env: &Env, base: &str) -> Result<Self> {
        Self::open(env, base)?.ok_or_else(|| no_table(base))
    }

    /// The table as it is now. Only new commits are read.
    pub fn reopen(&self) -> Result<Self> {
        Self::load(&self.env, &self.base, Some(self))?.ok_or_else(|| no_table(&self.base))
    }

    pub fn env(&self) -> &Env {
        &self.env
    }

    /// The table's location, without a slash at the end.
    pub fn base(&self) -> &str {
        &self.base
    }

    /// The location of a file or directory given from the table's root.
    pub fn path(&self, relative: &str) -> String {
        join(&self.base, relative)
    }

    pub fn config(&self) -> &TableConfig {
        &self.config
    }

    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    /// The zone in which the table's instants are spelled.
    pub fn zone(&self) -> TimeZone {
        load::zone_of(&self.env, &self.config)
    }

    /// The completed writes on the active timeline, oldest first, with what each recorded.
    pub fn commits(&self) -> impl DoubleEndedIterator<Item = (&Instant, &CommitMetadata)> {
        self.commits.iter().map(|(instant, commit)| (instant, &commit.metadata))
    }

    /// What the completed write at `time` recorded, if it is on the active timeline.
    pub fn commit(&self, time: &InstantTime) -> Option<&CommitMetadata> {
        let index = self.commits.binary_search_by(|(instant, _)| instant.time.cmp(time)).ok()?;
        Some(&self.commits[index].1.metadata)
    }

    /// The compactions and clusterings that are scheduled, oldest first.
    pub fn pending_plans(&self) -> &[PendingPlan] {
        &self.plans
    }

    /// Whether `instant` is a scheduled compaction or clustering, and not a write of new rows.
    pub fn is_pending_plan(&self, instant: &Instant) -> bool {
        self.plans.iter().any(|plan| plan.instant.time == instant.time)
    }

    /// Where the file of `instant` is, from the table's root.
    pub fn instant_path(&self, instant: &Instant) -> String {
        join(&self.config.timeline_dir(), &instant.file_name(self.config.layout()))
    }

    /// The content of the file that `instant` has in `state`: its plan, say, or its result.
    pub fn read_instant(&self, instant: &Instant, state: State) -> Result<Bytes> {
        let file = self.timeline.files_of(instant).map(|(file, _)| file).find(|file| file.state == state);
        let missing = || Error::new(ErrorKind::NotFound, format!("{instant} of {} has no {state:?} file", self.base));
        self.env.storage.read(&self.path(&self.instant_path(file.ok_or_else(missing)?)))
    }

    /// The plan or the result in the file that `instant` has in `state`.
    pub fn read_record<T: parka_format::avro::Avro>(&self, instant: &Instant, state: State) -> Result<T> {
        parka_format::avro::read(&self.read_instant(instant, state)?).context(|| format!("{instant} of {}", self.base))
    }

    /// The user's columns. `None` until a commit or `CREATE TABLE` has given some.
    pub fn schema(&self) -> Result<Option<TableSchema>> {
        self.parse_schema(self.schema_json(None))
    }

    /// The columns after the commits up to `time`.
    pub fn schema_as_of(&self, time: &InstantTime) -> Result<Option<TableSchema>> {
        self.parse_schema(self.schema_json(Some(time)).or_else(|| self.schema_json(None)))
    }

    pub(crate) fn schema_json(&self, until: Option<&InstantTime>) -> Option<&str> {
        self.newest_extra(commit::SCHEMA, until).or_else(|| self.config.get(config::CREATE_SCHEMA))
    }

    fn parse_schema(&self, json: Option<&str>) -> Result<Option<TableSchema>> {
        let parse = |json| self.with_dropped_columns(TableSchema::parse(json)?);
        json.map(parse).transpose().context(|| format!("the schema of {}", self.base))
    }

    /// Hudi's writes record the files' columns. Partition columns that those lack come last, as strings.
    fn with_dropped_columns(&self, recorded: TableSchema) -> parka_format::Result<TableSchema> {
        if !self.config.flag(config::DROP_PARTITION_COLUMNS) {
            return Ok(recorded);
        }
        let columns = recorded.arrow().fields().clone();
        let lacking = self.config.partition_fields().into_iter().filter(|name| find_field(&columns, name).is_none());
        let added = lacking.map(|name| Arc::new(Field::new(name, DataType::Utf8, true)));
        recorded.reshaped(&Schema::new(columns.iter().cloned().chain(added).collect::<Fields>()))
    }

    /// The newest value of `key` in the extra metadata of the commits, or of those up to `until`.
    ///
    /// A table service records what was current when it was planned, so its value counts only if no write has one.
    pub fn newest_extra(&self, key: &str, until: Option<&InstantTime>) -> Option<&str> {
        let generation = self.config.get(GENERATION);
        let values = self.commits().filter_map(|(instant, commit)| {
            let in_range =
                until.is_none_or(|until| instant.time <= *until) && generation <= Some(instant.time.as_str());
            // Hudi records Avro's null type as the schema of some deletes.
            let value = commit.extra(key).filter(|value| in_range && *value != "\"null\"")?;
            let completion = instant.completion.as_ref().filter(|_| self.config.layout() == Layout::V2);
            Some(((!commit.is_table_service(), completion, &instant.time), value))
        });
        values.max().map(|(_, value)| value)
    }

    /// The table after all its commits.
    pub fn snapshot(&self) -> Snapshot {
        self.snapshot_where(|_| true)
    }

    /// The table after the archived commits and those of the active ones that `keep` chooses.
    pub fn snapshot_where(&self, keep: impl Fn(&Instant) -> bool) -> Snapshot {
        Snapshot::new(self, keep)
    }

    /// The table after the commits that were requested up to `time`.
    pub fn snapshot_as_of(&self, time: &InstantTime) -> Result<Snapshot> {
        let mut snapshot = self.snapshot_where(|instant| instant.time <= *time);
        if self.timeline.is_archived(time) && self.commit(time).is_some() {
            // A savepoint has kept this commit and its files. Whatever was archived after it is no part of it.
            snapshot.visibility.start = Some(time.clone());
        } else if self.timeline.is_archived(time) && self.has_archive()? {
            return Err(retention::expired(self, &format!("the timeline at {time} has been archived")));
        }
        Ok(snapshot)
    }

    /// Whether any instant has ever been archived.
    pub fn has_archive(&self) -> Result<bool> {
        Ok(!self.env.storage.list(&self.path(&self.config.archive_dir()))?.is_empty())
    }

    /// The earliest instant as of which the table can surely be read, given what has been cleaned and archived.
    pub fn earliest_readable(&self) -> Result<Option<InstantTime>> {
        retention::earliest_readable(self)
    }

    pub(crate) fn control(&self) -> &Control {
        &self.control
    }

    pub(crate) fn has_stale_properties(&self) -> bool {
        self.has_stale_properties
    }

    /// Whether the properties are those of a first write that has not committed. They bind nobody.
    pub(crate) fn is_provisional(&self) -> bool {
        self.config.flag(PROVISIONAL) && self.commits.is_empty()
    }

    /// A table without history in this one's place, which is what a write that starts afresh works on.
    pub(crate) fn blank(env: &Env, base: &str, config: TableConfig) -> Self {
        Self {
            env: env.clone(),
            base: base.trim_end_matches('/').to_owned(),
            config: Arc::new(config),
            has_stale_properties: false,
            timeline: Arc::default(),
            control: Arc::default(),
            commits: Arc::default(),
            plans: Arc::default(),
        }
    }
}

impl std::fmt::Debug for Table {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Table").field("base", &self.base).field("timeline", &self.timeline).finish_non_exhaustive()
    }
}

pub(crate) fn no_table(base: &str) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no Hudi table at {base}"))
}
