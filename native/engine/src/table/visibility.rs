use std::collections::BTreeSet;

use parka_format::instant::InstantTime;
use serde::{Deserialize, Serialize};

/// Which instants a snapshot counts as committed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Visibility {
    pub(super) completed: BTreeSet<InstantTime>,
    /// The start of the active timeline. Whatever bears an earlier instant counts as committed, unless it is `excluded`.
    pub(super) start: Option<InstantTime>,
    /// Writes that were pending, abandoned, or completed but not chosen.
    pub(super) excluded: BTreeSet<InstantTime>,
}

impl Visibility {
    pub fn contains(&self, instant: impl AsRef<str>) -> bool {
        let instant = instant.as_ref();
        self.completed.contains(instant) || (self.is_archived(instant) && !self.excluded.contains(instant))
    }

    /// The newest commit.
    pub fn latest(&self) -> Option<&InstantTime> {
        self.completed.last()
    }

    /// The commits that were on the active timeline.
    pub fn active(&self) -> impl DoubleEndedIterator<Item = &InstantTime> {
        self.completed.iter()
    }

    pub(crate) fn is_active(&self, instant: &InstantTime) -> bool {
        self.completed.contains(instant)
    }

    pub(crate) fn excluded(&self) -> impl Iterator<Item = &InstantTime> {
        self.excluded.iter()
    }

    pub(super) fn is_archived(&self, instant: &str) -> bool {
        self.start.as_ref().is_some_and(|start| instant < start.as_str())
    }
}
