//! What a splice changes in a stored file.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;

/// Rows are numbered from 0 through the whole file. No row is both updated and deleted.
#[derive(Clone, Debug)]
pub struct Edits {
    /// Ascending.
    pub updated: Vec<u64>,
    /// One row for each of `updated`. A column that it lacks keeps its stored values, and is copied unread.
    pub values: RecordBatch,
    /// Ascending.
    pub deleted: Vec<u64>,
}

impl Default for Edits {
    fn default() -> Self {
        Self { updated: Vec::new(), values: RecordBatch::new_empty(Arc::new(Schema::empty())), deleted: Vec::new() }
    }
}
