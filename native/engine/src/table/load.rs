//! Reading a table's properties, timeline and commits while other processes change them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::tz::TimeZone;
use parka_format::config::{META_DIR, TableConfig};
use parka_format::instant::{Action, Instant, State};
use parka_format::plans::{CompactionPlan, RequestedReplace, RestorePlan};

use super::cache::StoredCommit;
use super::control::Control;
use super::{PendingPlan, Table, Timeline};
use crate::error::Context;
use crate::storage::join;
use crate::{Env, Error, ErrorKind, Result};

pub(crate) const PROPERTIES_FILE: &str = ".hoodie/hoodie.properties";
/// Hudi keeps the old properties here while it rewrites them.
const PROPERTIES_BACKUP: &str = ".hoodie/hoodie.properties.backup";

/// The property that a first write sets until it commits.
pub(crate) const PROVISIONAL: &str = "hoodie.parka.provisional";
/// The property that holds the instant of the overwrite that began the present table.
pub(crate) const GENERATION: &str = "hoodie.parka.generation";
/// The key under which a first write or an overwrite records the table's properties in its commit.
pub(crate) const CARRIED_PROPERTIES: &str = "parka.table.properties";

/// How often reading starts again because a file went away between the listing and the read.
const TRIES: usize = 8;

impl Table {
    /// Finds a provisional table too. Commits that `earlier` has read are not read again.
    pub(crate) fn load(env: &Env, base: &str, earlier: Option<&Self>) -> Result<Option<Self>> {
        for _ in 1..TRIES {
            match Self::load_once(env, base, earlier) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => return result,
            }
        }
        Self::load_once(env, base, earlier)
    }

    fn load_once(env: &Env, base: &str, earlier: Option<&Self>) -> Result<Option<Self>> {
        let Some(config) = read_config(env, base)? else { return Ok(None) };
        config.check_supported().context(|| format!("the table at {base}"))?;
        let mut table = Self::blank(env, base, config);
        let entries = env.storage.list(&table.path(&table.config.timeline_dir()))?;
        // An instant is marked as abandoned before it leaves the timeline, so this order shows it in one or the other.
        let control = Control::list(env, base)?;
        table.timeline = Arc::new(Timeline::new(entries, &table.zone(), |time| control.is_abandoned(time)));
        table.control = Arc::new(control);
        table.commits = Arc::new(table.read_commits(earlier)?);
        table.plans = Arc::new(table.read_plans()?);
        table.take_carried_config()?;
        if let Some(cache) = env.host.commit_cache() {
            cache.store(&table);
        }
        Ok(Some(table))
    }

    fn read_commits(&self, earlier: Option<&Self>) -> Result<Vec<(Instant, Arc<StoredCommit>)>> {
        let cached = self.env.host.commit_cache().and_then(|cache| cache.commits_of(&self.base));
        let known = earlier.map(|table| &table.commits).into_iter().chain(&cached).flat_map(|commits| commits.iter());
        let known: BTreeMap<_, _> = known.map(|(_, commit)| (commit.file.name.as_str(), commit)).collect();
        let undone = self.restore_targets()?;

        let mut commits = Vec::new();
        for instant in self.timeline.commits().filter(|instant| !undone.contains(instant.time.as_str())) {
            let Some((_, file)) = self.timeline.files_of(instant).last() else { continue };
            let commit = match known.get(file.name.as_str()) {
                Some(&commit) if commit.file == *file => commit.clone(),
                _ => Arc::new(StoredCommit::read(self, instant, file)?),
            };
            commits.push((instant.clone(), commit));
        }
        Ok(commits)
    }

    /// A restore takes effect for readers once it is planned.
    fn restore_targets(&self) -> Result<BTreeSet<String>> {
        let mut targets = BTreeSet::new();
        for restore in
            self.timeline.pending().filter(|instant| instant.action == Action::Restore && self.has_plan(instant))
        {
            let plan: RestorePlan = self.read_record(restore, State::Requested)?;
            targets.extend(plan.targets.into_iter().map(|target| target.time));
        }
        Ok(targets)
    }

    pub(crate) fn has_plan(&self, instant: &Instant) -> bool {
        self.timeline.files_of(instant).any(|(file, entry)| file.state == State::Requested && entry.size > 0)
    }

    fn read_plans(&self) -> Result<Vec<PendingPlan>> {
        let mut plans = Vec::new();
        for instant in self.timeline.pending() {
            if !self.has_plan(instant) || self.control.is_abandoned(&instant.time) {
                continue;
            }
            let taken: Vec<_> = match instant.action {
                Action::Compaction => {
                    let plan: CompactionPlan = self.read_record(instant, State::Requested)?;
                    plan.operations.into_iter().map(|operation| (operation.partition, operation.file_id)).collect()
                }
                Action::Replace | Action::Clustering => {
                    let request: RequestedReplace = self.read_record(instant, State::Requested)?;
                    let Some(plan) = request.clustering else { continue };
                    plan.slices().map(|slice| (slice.partition.clone(), slice.file_id.clone())).collect()
                }
                _ => continue,
            };
            let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
            for (partition, file_id) in taken {
                groups.entry(partition).or_default().insert(file_id);
            }
            plans.push(PendingPlan { instant: instant.clone(), groups });
        }
        Ok(plans)
    }

    /// The commit decides, and the properties file follows it; a crash can come between the two.
    fn take_carried_config(&mut self) -> Result<()> {
        let carrier =
            self.commits().rev().find_map(|(instant, commit)| Some((instant, commit.extra(CARRIED_PROPERTIES)?)));
        let Some((instant, text)) = carrier else { return Ok(()) };
        let carried = TableConfig::parse(text.as_bytes()).context(|| format!("{instant} of {}", self.base))?;
        if self.config.flag(PROVISIONAL) || carried.get(GENERATION) > self.config.get(GENERATION) {
            self.config = Arc::new(carried);
            self.has_stale_properties = true;
        }
        Ok(())
    }
}

pub(super) fn zone_of(env: &Env, config: &TableConfig) -> TimeZone {
    if config.has_utc_timeline() { TimeZone::UTC } else { env.zone.clone() }
}

fn read_config(env: &Env, base: &str) -> Result<Option<TableConfig>> {
    let read = |file| {
        let path = join(base, file);
        TableConfig::parse(&env.storage.read(&path)?).context(|| path)
    };
    let error = match read(PROPERTIES_FILE) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Corrupt) => error,
        result => return result.map(Some),
    };
    if error.kind() == ErrorKind::NotFound {
        let entries = env.storage.list(&join(base, META_DIR))?;
        let is_of_table =
            |name: &str| name == "timeline" || name.starts_with("hoodie.properties") || Instant::parse(name).is_some();
        if !entries.iter().any(|entry| is_of_table(&entry.name)) {
            return Ok(None);
        }
    }
    read(PROPERTIES_BACKUP).or_else(|_| read(PROPERTIES_FILE)).map(Some).map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::new(
            ErrorKind::NotFound,
            format!("{base} has a timeline but no {PROPERTIES_FILE}; put that file back, or delete the table"),
        ),
        _ => error,
    })
}
