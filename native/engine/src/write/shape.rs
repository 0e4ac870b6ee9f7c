//! Turns the DataFrame's batches into blocks: the table's types, and each row's key and partition.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, RecordBatchOptions, StringArray};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{FieldRef, Schema, SchemaRef};
use parka_format::schema::{RECORD_KEY, TableSchema};
use parka_rewrite::{conform, conform_array};
use serde::{Deserialize, Serialize};

use super::block::{Block, DELETE_COLUMN, Rows};
use crate::Result;
use crate::keys::KeyGenerator;
use crate::merge::MergeRule;
use crate::schema::find_field;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Shape {
    pub schema: TableSchema,
    pub keys: KeyGenerator,
    pub rule: MergeRule,
    /// False if the rows only name keys or partitions to delete.
    pub puts_rows: bool,
    /// False if only the rows' partitions matter.
    pub needs_keys: bool,
    /// False if only the rows' keys matter.
    pub needs_partitions: bool,
    /// On a table whose keys are generated, whether rows read from it keep theirs.
    pub keeps_generated_keys: bool,
    /// Whether the batch is a SQL statement's, whose deletes are marked and need no values.
    pub is_statement: bool,
}

impl Shape {
    pub fn block(&self, batch: &RecordBatch) -> Result<Block> {
        let count = batch.num_rows();
        let values = if self.puts_rows { conform(batch, &self.value_columns())? } else { self.naming_columns(batch)? };
        let keys = match self.needs_keys.then(|| self.keys.keys(&values)).transpose()?.flatten() {
            Some(keys) => keys,
            None => {
                let stored = batch.column_by_name(RECORD_KEY).filter(|_| self.keeps_generated_keys);
                stored.and_then(|keys| keys.as_string_opt().cloned()).unwrap_or_else(|| StringArray::new_null(count))
            }
        };
        let (partitions, ids) =
            if self.needs_partitions { self.keys.partitions(&values)? } else { (vec![String::new()], vec![0; count]) };
        let rows = if self.puts_rows {
            Rows::new(keys, self.deletes(batch, &values)?, &values)?
        } else {
            Rows::new(keys, BooleanBuffer::new_set(count), &values.project(&[])?)?
        };
        Ok(Block { rows, partitions, partition_ids: ids.into() })
    }

    fn value_columns(&self) -> SchemaRef {
        let schema = self.schema.arrow();
        if !self.is_statement {
            return schema;
        }
        Schema::new(schema.fields().iter().map(|field| field.as_ref().clone().with_nullable(true)).collect::<Vec<_>>())
            .into()
    }

    /// The key and partition columns that the batch has, in the table's types wherever their values fit those.
    fn naming_columns(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let names: Vec<_> = self.keys.key_columns().into_iter().chain(self.keys.partition_columns()).collect();
        let (mut fields, mut columns): (Vec<FieldRef>, Vec<_>) = (Vec::new(), Vec::new());
        let table = self.schema.arrow();
        for (own, column) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            let stored = find_field(table.fields(), own.name())
                .filter(|_| names.iter().any(|name| name.eq_ignore_ascii_case(own.name())));
            let conformed = stored.and_then(|(_, field)| Some((field.clone(), conform_array(column, field).ok()?)));
            let (field, column) = conformed.unwrap_or_else(|| (own.clone(), column.clone()));
            fields.push(field);
            columns.push(column);
        }
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(Schema::new(fields).into(), columns, &options)?)
    }

    fn deletes(&self, batch: &RecordBatch, values: &RecordBatch) -> Result<BooleanBuffer> {
        let marked =
            batch.column_by_name(DELETE_COLUMN).filter(|_| self.is_statement).and_then(|marks| marks.as_boolean_opt());
        let marked = marked
            .map(|marks| marks.nulls().map_or_else(|| marks.values().clone(), |nulls| marks.values() & nulls.inner()));
        let all = marked.into_iter().chain(self.rule.deletes(values)?);
        Ok(all.reduce(|a, b| &a | &b).unwrap_or_else(|| BooleanBuffer::new_unset(batch.num_rows())))
    }
}
