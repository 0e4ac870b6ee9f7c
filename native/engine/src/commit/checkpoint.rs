//! How far each streaming query has written, so that a batch that Spark replays is not written twice.

use std::collections::BTreeMap;

use parka_format::commit::CommitMetadata;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::table::Table;

/// Hudi's key: `{writer: batch}`, in that batch's own commit.
const HUDI_KEY: &str = "_hudi_streaming_sink_checkpoint";
/// Parka's key: the last batch of each query, latest last. Every commit repeats it, so that archiving loses nothing.
const PARKA_KEY: &str = "parka.streams";
const QUERIES_KEPT: usize = 64;

/// One batch of a streaming query.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The job's name for the writer, which is all that Hudi goes by.
    pub writer: String,
    /// Spark's id of the query. One with a new checkpoint folder has a new id, and counts its batches from 0 again.
    pub query: String,
    pub batch: i64,
}

impl Checkpoint {
    /// Whether the table has this batch already.
    pub fn is_committed(&self, table: &Table) -> bool {
        let batch_in = |commit: &CommitMetadata| -> Option<i64> {
            let batches: BTreeMap<String, String> = serde_json::from_str(commit.extra(HUDI_KEY)?).ok()?;
            batches.get(&self.writer)?.parse().ok()
        };
        let newest = table.commits().rev().find_map(|(_, commit)| Some((batch_in(commit)?, commit)));
        // Hudi does not record the query. Spark replays only its last batch, so any other number is another query's.
        let hudi_wrote_it =
            newest.is_some_and(|(batch, commit)| batch == self.batch && commit.extra(PARKA_KEY).is_none());
        hudi_wrote_it || known(table).iter().any(|last| last.is_of(self) && last.batch >= self.batch)
    }

    fn is_of(&self, other: &Self) -> bool {
        self.writer == other.writer && self.query == other.query
    }
}

/// Commits do not complete in the order of their instants, so each query's highest batch in any of them counts.
fn known(table: &Table) -> Vec<Checkpoint> {
    let lists = table
        .commits()
        .filter_map(|(_, commit)| serde_json::from_str::<Vec<Checkpoint>>(commit.extra(PARKA_KEY)?).ok());
    let mut known = Vec::new();
    lists.flatten().for_each(|checkpoint| advance(&mut known, checkpoint));
    known
}

fn advance(known: &mut Vec<Checkpoint>, checkpoint: Checkpoint) {
    if !known.iter().any(|last| last.is_of(&checkpoint) && last.batch >= checkpoint.batch) {
        known.retain(|last| !last.is_of(&checkpoint));
        known.push(checkpoint);
    }
}

/// Records the table's checkpoints in `metadata`, and `own` as the one that this commit reaches.
pub(super) fn record(table: &Table, own: Option<&Checkpoint>, metadata: &mut CommitMetadata) -> Result<()> {
    let mut known = known(table);
    if let Some(own) = own {
        advance(&mut known, own.clone());
        let batches = BTreeMap::from([(&own.writer, own.batch.to_string())]);
        metadata.extra_metadata.insert(HUDI_KEY.into(), serde_json::to_string(&batches)?);
    }
    if !known.is_empty() {
        let kept = &known[known.len().saturating_sub(QUERIES_KEPT)..];
        metadata.extra_metadata.insert(PARKA_KEY.into(), serde_json::to_string(kept)?);
    }
    Ok(())
}
