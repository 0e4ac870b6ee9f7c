//! What a splice changes in a stored file.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;

use crate::read::check_rows;
use crate::{Error, Result};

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

impl Edits {
    /// Fails unless the edits fit a file of `rows` rows.
    pub(crate) fn check(&self, rows: u64) -> Result<()> {
        check_rows(&self.updated, rows)?;
        check_rows(&self.deleted, rows)?;
        if let Some(row) = self.deleted.iter().find(|row| self.updated.binary_search(row).is_ok()) {
            return Err(Error::Rows(format!("row {row} is both updated and deleted")));
        }
        let (updated, values) = (self.updated.len(), self.values.num_rows());
        if updated != values && self.values.num_columns() > 0 {
            return Err(Error::Rows(format!("{updated} rows are updated, but there are values for {values}")));
        }
        Ok(())
    }
}
