//! Incoming rows as they travel between tasks.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch, StringArray, UInt32Array};
use arrow_buffer::{BooleanBuffer, ScalarBuffer};
use arrow_schema::{Field, Schema};
use bytes::Bytes;
use parka_format::schema::RECORD_KEY;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::cluster::Attempt;
use crate::flow::wire;
use crate::{Error, ErrorKind, Result};

/// The column that says which rows delete their key. SQL statements put it into their batch themselves.
pub const DELETE_COLUMN: &str = "_parka_delete";

/// The batch with one more column at its end.
pub(super) fn with_column(rows: &RecordBatch, name: &str, column: ArrayRef) -> Result<RecordBatch> {
    let field = Arc::new(Field::new(name, column.data_type().clone(), true));
    let fields: Vec<_> = rows.schema_ref().fields().iter().cloned().chain([field]).collect();
    let columns = rows.columns().iter().cloned().chain([column]).collect();
    Ok(RecordBatch::try_new(Schema::new(fields).into(), columns)?)
}

/// Splits off the column that [`with_column`] added.
pub(super) fn without_last(mut rows: RecordBatch) -> (RecordBatch, ArrayRef) {
    let last = rows.remove_column(rows.num_columns() - 1);
    (rows, last)
}

/// Incoming rows: the record key, the delete flag, and then the columns of the table that the write carries.
#[derive(Clone)]
pub(crate) struct Rows(pub RecordBatch);

impl Rows {
    pub fn new(keys: StringArray, deletes: BooleanBuffer, values: &RecordBatch) -> Result<Self> {
        let own: [(&str, ArrayRef); 2] =
            [(RECORD_KEY, Arc::new(keys)), (DELETE_COLUMN, Arc::new(BooleanArray::new(deletes, None)))];
        let fields = own.iter().map(|(name, column)| Arc::new(Field::new(*name, column.data_type().clone(), true)));
        let schema = Schema::new(fields.chain(values.schema_ref().fields().iter().cloned()).collect::<Vec<_>>());
        let columns = own.into_iter().map(|(_, column)| column).chain(values.columns().iter().cloned());
        Ok(Self(RecordBatch::try_new(schema.into(), columns.collect())?))
    }

    /// Null where the key is yet to be generated.
    pub fn keys(&self) -> &StringArray {
        self.0.column(0).as_string()
    }

    pub fn deletes(&self) -> &BooleanBuffer {
        self.0.column(1).as_boolean().values()
    }

    pub fn len(&self) -> usize {
        self.0.num_rows()
    }

    /// The same rows, with other values in the column `name`.
    pub fn replacing(&self, name: &str, values: ArrayRef) -> Result<Self> {
        let mut columns = self.0.columns().to_vec();
        columns[self.0.schema_ref().index_of(name)?] = values;
        Ok(Self(RecordBatch::try_new(self.0.schema(), columns)?))
    }

    pub fn filter(&self, keep: BooleanBuffer) -> Result<Self> {
        Ok(Self(arrow_select::filter::filter_record_batch(&self.0, &BooleanArray::new(keep, None))?))
    }

    pub fn without_deletes(self) -> Result<Self> {
        if self.deletes().count_set_bits() == 0 { Ok(self) } else { self.filter(!self.deletes()) }
    }

    /// The rows `picks` of `sources`, each given as a source's index and a row of it.
    pub fn gather(sources: &[&RecordBatch], picks: &[(usize, usize)]) -> Result<Self> {
        let ((source, first), last) = (picks[0], picks[picks.len() - 1]);
        if last == (source, first + picks.len() - 1) && picks.is_sorted_by(|a, b| a < b) {
            return Ok(Self(sources[source].slice(first, picks.len())));
        }
        Ok(Self(arrow_select::interleave::interleave_record_batch(sources, picks)?))
    }
}

/// Rows of any partitions.
pub(crate) struct Block {
    pub rows: Rows,
    pub partitions: Vec<String>,
    /// For each row, an index into `partitions`.
    pub partition_ids: ScalarBuffer<u32>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    partitions: Vec<String>,
    digest: u64,
    /// The block's place in the DataFrame's order, for the tasks that get blocks out of order.
    origin: Origin,
}

/// A task, and a count that grows within it.
pub(crate) type Origin = (u32, u32);

impl Block {
    pub fn keys(&self) -> &StringArray {
        self.rows.keys()
    }

    pub fn partition_of(&self, row: usize) -> &str {
        &self.partitions[self.partition_ids[row] as usize]
    }

    /// A block of `rows`, whose partition paths are `paths`.
    pub fn of<'a>(rows: Rows, paths: impl Iterator<Item = &'a str>) -> Self {
        let (mut ids, mut partitions) = (BTreeMap::new(), Vec::new());
        let mut id_of = |path: &'a str| {
            *ids.entry(path).or_insert_with(|| {
                partitions.push(path.to_owned());
                partitions.len() as u32 - 1
            })
        };
        let partition_ids = paths.map(&mut id_of).collect();
        Self { rows, partitions, partition_ids }
    }

    /// The block's bytes, and a digest of them.
    pub fn encode(&self, origin: Origin) -> Result<(Bytes, u64)> {
        let ids = Arc::new(UInt32Array::new(self.partition_ids.clone(), None));
        let mut digest = XxHash3_64::oneshot(self.partitions.join("\0").as_bytes());
        let body = wire::encode_with(&with_column(&self.rows.0, "", ids)?, |bytes| {
            digest = XxHash3_64::oneshot_with_seed(digest, bytes);
            Header { partitions: self.partitions.clone(), digest, origin }
        })?;
        Ok((body, digest))
    }

    pub fn decode(body: &Bytes) -> Result<(Origin, u64, Self)> {
        let (Header { partitions, digest, origin }, rows) = wire::decode(body)?;
        let (rows, ids) = without_last(rows);
        let partition_ids = ids.as_primitive::<UInt32Type>().values().clone();
        Ok((origin, digest, Self { rows: Rows(rows), partitions, partition_ids }))
    }
}

/// The digest of a task's blocks so far, after one more.
pub(super) fn chain(digest: u64, block: u64) -> u64 {
    XxHash3_64::oneshot_with_seed(digest, &block.to_le_bytes())
}

/// Reads the blocks that a task kept, and checks that they are the ones it reported.
///
/// Spark computes a lost partition again, perhaps with other rows. What was learnt about the old rows would then be
/// applied to the new ones.
pub(crate) struct Blocks {
    expected: u64,
    digest: u64,
    rows: u32,
}

impl Blocks {
    pub fn expecting(digests: &[u64], attempt: Attempt) -> Self {
        Self { expected: digests[attempt.index as usize], digest: 0, rows: 0 }
    }

    /// The block, and the number within the task of its first row.
    pub fn decode(&mut self, body: &Bytes) -> Result<(u32, Block)> {
        let (_, digest, block) = Block::decode(body)?;
        self.digest = chain(self.digest, digest);
        let first = self.rows;
        self.rows = first
            .checked_add(block.rows.len() as u32)
            .ok_or_else(|| Error::invalid("a partition of the DataFrame has over 4 billion rows; repartition it"))?;
        Ok((first, block))
    }

    pub fn verify(&self) -> Result<()> {
        if self.digest == self.expected { Ok(()) } else { Err(input_changed()) }
    }
}

pub(super) fn input_changed() -> Error {
    let message = "Spark computed a partition of the DataFrame again and got other rows; persist or checkpoint it";
    Error::new(ErrorKind::InputChanged, message)
}
