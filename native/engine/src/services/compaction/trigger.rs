//! When a compaction is due.

use parka_format::commit::operation;
use parka_format::config::TableType;
use parka_format::instant::{Action, Instant};

use crate::Result;
use crate::options::Options;
use crate::options::services::{COMPACT_COMMITS, COMPACT_SECONDS, COMPACT_TRIGGER, Trigger};
use crate::services::history;
use crate::table::Table;

pub(in crate::services) struct Schedule {
    trigger: Trigger,
    commits: usize,
    seconds: u64,
}

impl Schedule {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            trigger: options.get(&COMPACT_TRIGGER)?,
            commits: options.get(&COMPACT_COMMITS)?,
            seconds: options.get(&COMPACT_SECONDS)?,
        })
    }

    /// The compaction from which the trigger counts.
    fn last<'a>(&self, table: &'a Table) -> Option<&'a Instant> {
        let requested = table.timeline().of(Action::Compaction).next_back();
        let requested = requested.filter(|_| self.trigger == Trigger::CommitsSinceRequest);
        history::last_commit_by(table, operation::COMPACT).into_iter().chain(requested).max_by_key(|last| &last.time)
    }

    fn delta_commits<'a>(&self, table: &'a Table) -> Vec<&'a Instant> {
        let commits = history::commits_after(table, self.last(table)).map(|(instant, _)| instant);
        commits.filter(|instant| instant.action == Action::DeltaCommit).collect()
    }

    /// Why no compaction is due, if none is.
    pub fn waiting(&self, table: &Table) -> Option<String> {
        let deltas = self.delta_commits(table);
        let Some(first) = deltas.first() else { return Some("no delta commit since the last one".to_owned()) };
        let since_ms = self.last(table).unwrap_or(first).time.to_millis(&table.zone()).unwrap_or(0);
        let seconds = u64::try_from((table.env().host.now_ms() - since_ms) / 1000).unwrap_or(0);

        let commits =
            (deltas.len() < self.commits).then(|| format!("{} of {} delta commits", deltas.len(), self.commits));
        let time = (seconds < self.seconds).then(|| format!("{seconds} of {} seconds", self.seconds));
        match self.trigger {
            Trigger::Commits | Trigger::CommitsSinceRequest => commits,
            Trigger::Time => time,
            Trigger::CommitsAndTime => commits.or(time),
            Trigger::CommitsOrTime => commits.zip(time).map(|(commits, time)| format!("{commits} and {time}")),
        }
    }

    /// The oldest commit that the trigger needs on the active timeline. Without it the count would start again.
    pub fn oldest_needed<'a>(&self, table: &'a Table) -> Option<&'a Instant> {
        if table.config().table_type() != TableType::MergeOnRead {
            return None;
        }
        let deltas = self.delta_commits(table);
        let first = deltas.first()?;
        match self.waiting(table) {
            Some(_) => self.last(table).or(Some(first)),
            None => deltas.iter().rev().nth(self.commits.saturating_sub(1)).copied(),
        }
    }
}
