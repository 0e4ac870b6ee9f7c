//! The archive of table versions 5 and 6: log files with one record for each file that left the timeline.

use crate::avro::{self, Avro, record};
use crate::commit::{CommitMetadata, PlainCommit};
use crate::config::Layout;
use crate::instant::{Action, Instant, State};
use crate::plans::{CleanMetadata, CleanPlan, CompactionPlan, RequestedReplace, RollbackMetadata};
use crate::{Result, log};

const PREFIX: &str = ".commits_.archive.";

/// Files are numbered from 1.
pub fn file_name(number: u64) -> String {
    format!("{PREFIX}{number}_1-0-1")
}

pub fn file_number(name: &str) -> Option<u64> {
    name.strip_prefix(PREFIX)?.split('_').next()?.parse().ok()
}

record! {
    /// One state of an instant.
    pub struct Entry as "HoodieArchivedMetaEntry" {
        commit: Option<PlainCommit> = "hoodieCommitMetadata",
        clean: Option<CleanMetadata> = "hoodieCleanMetadata",
        rollback: Option<RollbackMetadata> = "hoodieRollbackMetadata",
        time: String = "commitTime",
        action: String = "actionType",
        compaction_plan: Option<CompactionPlan> = "hoodieCompactionPlan",
        clean_plan: Option<CleanPlan> = "hoodieCleanerPlan",
        state: String = "actionState",
        replace: Option<CommitMetadata> = "hoodieReplaceCommitMetadata",
        requested_replace: Option<RequestedReplace> = "hoodieRequestedReplaceMetadata",
        transition_time: Option<String> = "stateTransitionTime",
    }
}

impl Entry {
    /// `content` is that of the instant's file.
    pub fn new(instant: &Instant, content: &[u8]) -> Result<Self> {
        let mut entry = Self {
            time: instant.time.to_string(),
            action: instant.action.to_string(),
            state: instant.state.as_str().to_owned(),
            transition_time: instant.completion.as_ref().map(ToString::to_string),
            ..Self::default()
        };
        let commit = || CommitMetadata::parse(content, Layout::V1);
        match (instant.action, instant.state) {
            (Action::Commit | Action::DeltaCommit, _) => entry.commit = Some(commit()?.into()),
            (Action::Replace, State::Completed) => entry.replace = Some(commit()?),
            (Action::Replace, State::Requested) => entry.requested_replace = unless_empty(content)?,
            (Action::Compaction | Action::LogCompaction, State::Requested) => {
                entry.compaction_plan = unless_empty(content)?;
            }
            (Action::Clean, State::Completed) => entry.clean = unless_empty(content)?,
            (Action::Clean, _) => entry.clean_plan = unless_empty(content)?,
            (Action::Rollback, State::Completed) => entry.rollback = unless_empty(content)?,
            _ => {}
        }
        Ok(entry)
    }
}

fn unless_empty<T: Avro>(content: &[u8]) -> Result<Option<T>> {
    (!content.is_empty()).then(|| avro::read(content)).transpose()
}

/// An archive file. Hudi's upgrade expects the states of one instant to follow each other.
pub fn write(entries: &[Entry]) -> Result<Vec<u8>> {
    let (schema, records) = avro::encode(entries)?;
    log::raw_avro_block(&schema, &records)
}
