//! The active timeline: which actions there are, and how far each has come.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use parka_format::instant::{Action, Instant, InstantTime, State};

use crate::storage::Entry;

#[derive(Clone, Debug, Default)]
pub struct Timeline {
    instants: Vec<Instant>,
    /// The files of each action, in the order of their states.
    files: BTreeMap<(InstantTime, Action), Vec<(Instant, Entry)>>,
    start: Option<InstantTime>,
}

fn key(instant: &Instant) -> (InstantTime, Action) {
    (instant.time.clone(), instant.action.when_completed())
}

impl Timeline {
    /// An abandoned write counts as pending even if it has a completed file, which only a stalled process can have put.
    pub(super) fn new(entries: Vec<Entry>, zone: &TimeZone, is_abandoned: impl Fn(&InstantTime) -> bool) -> Self {
        let mut timeline = Self::default();
        for entry in entries.into_iter().filter(|entry| !entry.is_dir) {
            let Some(mut instant) = Instant::parse(&entry.name) else { continue };
            if instant.is_completed() && instant.completion.is_none() {
                instant.completion = Some(InstantTime::from_millis(entry.modified_ms, zone).max(instant.time.clone()));
            }
            timeline.files.entry(key(&instant)).or_default().push((instant, entry));
        }
        for files in timeline.files.values_mut() {
            files.sort_by(|(a, _), (b, _)| (a.state, &a.completion).cmp(&(b.state, &b.completion)));
            timeline.instants.extend(files.last().map(|(latest, _)| match latest {
                _ if latest.is_completed() && latest.action.is_write() && is_abandoned(&latest.time) => {
                    Instant::new(latest.time.clone(), latest.action, State::Inflight)
                }
                _ => latest.clone(),
            }));
        }
        timeline.start = timeline.find_start();
        timeline
    }

    /// Hudi can be told to archive past savepoints, which leaves savepointed commits behind with gaps between them.
    fn find_start(&self) -> Option<InstantTime> {
        let unsaved = self.commits().find(|commit| self.get(&commit.time, Action::Savepoint).is_none());
        unsaved.or_else(|| self.commits().next_back()).map(|commit| commit.time.clone())
    }

    /// Each action in its latest state, by requested time.
    pub fn instants(&self) -> &[Instant] {
        &self.instants
    }

    /// The completed commits, delta commits and replace commits.
    pub fn commits(&self) -> impl DoubleEndedIterator<Item = &Instant> {
        self.instants.iter().filter(|instant| instant.is_completed() && instant.action.is_write())
    }

    /// The actions of any kind that have not completed.
    pub fn pending(&self) -> impl DoubleEndedIterator<Item = &Instant> {
        self.instants.iter().filter(|instant| !instant.is_completed())
    }

    /// The actions of one kind, in any state.
    pub fn of(&self, action: Action) -> impl DoubleEndedIterator<Item = &Instant> {
        self.instants.iter().filter(move |instant| instant.action == action)
    }

    fn at(&self, time: &InstantTime) -> impl Iterator<Item = &Instant> {
        let first = self.instants.partition_point(|instant| instant.time < *time);
        self.instants[first..].iter().take_while(move |instant| instant.time == *time)
    }

    /// The action at `time` that is `action`, or has completed as what `action` completes as.
    pub fn get(&self, time: &InstantTime, action: Action) -> Option<&Instant> {
        self.at(time).find(|instant| instant.action.when_completed() == action.when_completed())
    }

    /// The action at `time` that writes data files, in any state.
    pub fn write_at(&self, time: &InstantTime) -> Option<&Instant> {
        self.at(time).find(|instant| instant.action.is_write())
    }

    /// The files that an action has, requested first, each as an instant and as it was listed.
    pub fn files_of(&self, instant: &Instant) -> impl DoubleEndedIterator<Item = &(Instant, Entry)> + use<'_> {
        self.files.get(&key(instant)).into_iter().flatten()
    }

    /// The latest requested time of any action.
    pub fn latest_time(&self) -> Option<&InstantTime> {
        self.instants.last().map(|instant| &instant.time)
    }

    /// The commit from which on no commit is missing.
    pub fn start(&self) -> Option<&InstantTime> {
        self.start.as_ref()
    }

    /// Whether `time` lies before the start, where a commit may have been moved to the archive.
    pub fn is_archived(&self, time: &InstantTime) -> bool {
        self.start().is_some_and(|start| time < start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timeline(names: &str) -> Timeline {
        let entry = |name: &str| Entry { name: name.into(), is_dir: false, size: 0, modified_ms: 0 };
        Timeline::new(names.split(' ').map(entry).collect(), &TimeZone::UTC, |time| time.as_str() == "9")
    }

    #[test]
    fn the_files_of_an_action_become_one_instant_in_its_latest_state() {
        let timeline = timeline(
            "2.commit 2.compaction.requested 1.savepoint 1.deltacommit 3.inflight 3.commit.requested lock 9.commit",
        );
        let found: Vec<_> =
            timeline.instants().iter().map(|instant| format!("{instant} {:?}", instant.state)).collect();
        let expected = [
            "deltacommit 1 Completed",
            "savepoint 1 Completed",
            "commit 2 Completed",
            "commit 3 Inflight",
            "commit 9 Inflight",
        ];
        assert_eq!(found, expected);
    }

    #[test]
    fn the_start_is_the_first_commit_that_no_savepoint_kept() {
        let start = |names| timeline(names).start().map(ToString::to_string);
        assert_eq!(start("1.commit 1.savepoint 2.clean 3.inflight 5.commit 6.commit").as_deref(), Some("5"));
        assert_eq!(start("1.commit 1.savepoint").as_deref(), Some("1"));
        assert_eq!(start("1.inflight"), None);
    }
}
