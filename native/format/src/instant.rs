//! Instants: their times, and the names of their files on the timeline.

use std::fmt::{self, Display};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::config::Layout;
use crate::{Error, Result};

/// Digits, `yyyyMMddHHmmssSSS` as a rule, that compare as text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct InstantTime(String);

impl InstantTime {
    /// Any run of digits: old tables have 14, and a query's bound may have fewer.
    pub fn parse(text: &str) -> Option<Self> {
        (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())).then(|| Self(text.to_owned()))
    }

    pub fn from_millis(epoch_ms: i64, zone: &TimeZone) -> Self {
        let limit = if epoch_ms < 0 { Timestamp::UNIX_EPOCH } else { Timestamp::MAX };
        Self::from_civil(zone.to_datetime(Timestamp::from_millisecond(epoch_ms.max(0)).unwrap_or(limit)))
    }

    /// `None` if the digits are no date.
    pub fn to_millis(&self, zone: &TimeZone) -> Option<i64> {
        Some(zone.to_timestamp(self.to_civil()?).ok()?.as_millisecond())
    }

    /// The time one millisecond later.
    pub fn next(&self) -> Result<Self> {
        let next = self.to_civil().and_then(|time| time.checked_add(SignedDuration::from_millis(1)).ok());
        next.map(Self::from_civil).ok_or_else(|| Error::malformed("instant time", format!("{self} is not a date")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn from_civil(time: DateTime) -> Self {
        Self(format!("{}{:03}", time.strftime("%Y%m%d%H%M%S"), time.millisecond()))
    }

    fn to_civil(&self) -> Option<DateTime> {
        let part = |start: usize| self.0.get(start..start + 2)?.parse::<i8>().ok();
        let millis: i32 = self.0.get(14..17).map_or(Ok(0), str::parse).ok()?;
        let year = self.0.get(..4)?.parse().ok()?;
        DateTime::new(year, part(4)?, part(6)?, part(8)?, part(10)?, part(12)?, millis * 1_000_000).ok()
    }
}

impl Display for InstantTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl AsRef<str> for InstantTime {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl std::borrow::Borrow<str> for InstantTime {
    fn borrow(&self) -> &str {
        &self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Action {
    Commit,
    DeltaCommit,
    Replace,
    Clustering,
    Compaction,
    LogCompaction,
    Clean,
    Rollback,
    Restore,
    Savepoint,
    Indexing,
    SchemaCommit,
}

impl Action {
    const NAMES: [(Self, &str); 12] = [
        (Self::Commit, "commit"),
        (Self::DeltaCommit, "deltacommit"),
        (Self::Replace, "replacecommit"),
        (Self::Clustering, "clustering"),
        (Self::Compaction, "compaction"),
        (Self::LogCompaction, "logcompaction"),
        (Self::Clean, "clean"),
        (Self::Rollback, "rollback"),
        (Self::Restore, "restore"),
        (Self::Savepoint, "savepoint"),
        (Self::Indexing, "indexing"),
        (Self::SchemaCommit, "schemacommit"),
    ];

    pub fn parse(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, known)| *known == name).map(|(action, _)| *action)
    }

    pub fn as_str(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    /// The action under which a clustering plan waits.
    pub fn clustering(layout: Layout) -> Self {
        match layout {
            Layout::V1 => Self::Replace,
            Layout::V2 => Self::Clustering,
        }
    }

    /// The action that names the completed file.
    pub fn when_completed(self) -> Self {
        match self {
            Self::Compaction => Self::Commit,
            Self::LogCompaction => Self::DeltaCommit,
            Self::Clustering => Self::Replace,
            other => other,
        }
    }

    /// Whether it writes data files, and completes with commit metadata.
    pub fn is_write(self) -> bool {
        matches!(self.when_completed(), Self::Commit | Self::DeltaCommit | Self::Replace)
    }
}

impl Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum State {
    Requested,
    Inflight,
    Completed,
}

impl State {
    /// As plans, archives and procedures spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Requested => "REQUESTED",
            Self::Inflight => "INFLIGHT",
            Self::Completed => "COMPLETED",
        }
    }
}

/// One state of an action, which is one file on the timeline.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Instant {
    /// When it was requested. Data files and `_hoodie_commit_time` carry this time.
    pub time: InstantTime,
    pub action: Action,
    pub state: State,
    /// When it completed. The name of the file says so in layout 2; its modification time does in layout 1.
    pub completion: Option<InstantTime>,
}

impl Instant {
    pub fn new(time: InstantTime, action: Action, state: State) -> Self {
        Self { time, action, state, completion: None }
    }

    /// `None` for any other file.
    pub fn parse(file_name: &str) -> Option<Self> {
        let (times, suffix) = file_name.split_once('.')?;
        let (time, completion) = match times.split_once('_') {
            Some((time, completion)) => (time, Some(InstantTime::parse(completion)?)),
            None => (times, None),
        };
        let (action, state) = match suffix.split_once('.') {
            Some((action, "requested")) => (action, State::Requested),
            Some((action, "inflight")) => (action, State::Inflight),
            Some(_) => return None,
            None if suffix == "inflight" => ("commit", State::Inflight),
            None => (suffix, State::Completed),
        };
        Some(Self { time: InstantTime::parse(time)?, action: Action::parse(action)?, state, completion })
    }

    pub fn file_name(&self, layout: Layout) -> String {
        let Self { time, action, .. } = self;
        match (self.state, &self.completion) {
            (State::Requested, _) => format!("{time}.{action}.requested"),
            (State::Inflight, _) if *action == Action::Commit => format!("{time}.inflight"),
            (State::Inflight, _) => format!("{time}.{action}.inflight"),
            (State::Completed, Some(completion)) if layout == Layout::V2 => format!("{time}_{completion}.{action}"),
            (State::Completed, _) => format!("{time}.{action}"),
        }
    }

    pub fn is_completed(&self) -> bool {
        self.state == State::Completed
    }
}

impl Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.action, self.time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_file_name_round_trips() {
        let names = ["1.inflight", "1.commit.requested", "1.clustering.inflight", "1.clean", "1_2.replacecommit"];
        for name in names {
            assert_eq!(Instant::parse(name).unwrap().file_name(Layout::V2), name);
        }
        assert_eq!(Instant::parse("1_2.commit").unwrap().file_name(Layout::V1), "1.commit");
        for (action, name) in Action::NAMES {
            assert_eq!(action.as_str(), name);
        }
    }

    #[test]
    fn other_files_are_not_instants() {
        for name in ["hoodie.properties", "lock", "1.commit.tmp", ".1.commit.crc", "1_.commit", "1.unknown", "."] {
            assert_eq!(Instant::parse(name), None, "{name}");
        }
    }

    #[test]
    fn the_next_time_carries_over_and_sorts_after_times_of_any_length() {
        let next = |text| InstantTime::parse(text).unwrap().next().map(|time| time.0);
        assert_eq!(next("20241231235959999").unwrap(), "20250101000000000");
        assert_eq!(next("20240102030405").unwrap(), "20240102030405001");
        assert_eq!(next("20240102030405006001").unwrap(), "20240102030405007");
        assert!(next("99999999999999999").is_err());
    }

    #[test]
    fn times_are_spelled_in_the_zone() {
        let zone = TimeZone::fixed(jiff::tz::offset(9));
        let time = InstantTime::from_millis(1_704_164_645_123, &zone);
        assert_eq!(time.as_str(), "20240102120405123");
        assert_eq!(time.to_millis(&zone), Some(1_704_164_645_123));
    }
}
