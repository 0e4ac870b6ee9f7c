//! What a write did to the rows of one file group, and the change file that tells Hudi's CDC queries.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, StructArray, new_null_array};
use arrow_schema::{DataType, SchemaRef};
use parka_format::commit::WriteStat;
use parka_format::log::{CdcMode, cdc_block, cdc_schema};
use parka_format::schema::RECORD_KEY;
use parka_rewrite::conform;

use super::block::Rows;
use super::output::{Files, keys_of};
use crate::Result;
use crate::merge::{Merger, Outcome, Version};
use crate::slice::select;
use crate::storage::join;
use crate::table::FileSlice;

#[derive(Default)]
pub(super) struct Captured {
    inserted: Vec<Version>,
    /// Before and after.
    updated: Vec<(Version, Version)>,
    deleted: Vec<Version>,
}

impl Captured {
    pub fn record(&mut self, before: Option<&Version>, outcome: &Outcome) {
        match (before, outcome) {
            (None, Outcome::Put(after)) => self.inserted.push(after.clone()),
            (Some(before), Outcome::Put(after)) => self.updated.push((before.clone(), after.clone())),
            (Some(before), Outcome::Delete) => self.deleted.push(before.clone()),
            _ => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.inserted.is_empty() && self.updated.is_empty() && self.deleted.is_empty()
    }

    pub fn count_in(&self, stat: &mut WriteStat) {
        stat.num_inserts += self.inserted.len() as u64;
        stat.num_update_writes += self.updated.len() as u64;
        stat.num_deletes += self.deleted.len() as u64;
    }

    /// Writes the change file of a rewrite that also adds the rows `new`, and names it in `stat`.
    pub fn write(
        &self,
        files: &Files,
        mode: CdcMode,
        slice: &FileSlice,
        merger: &Merger,
        new: &[Rows],
        stat: &mut WriteStat,
    ) -> Result<()> {
        let output = &files.output;
        let image = select(&output.user_columns(), |name| output.stores(name));
        let schema = cdc_schema(mode, &output.reader.schema().reshaped(&image)?);
        let columns = select(&output.row_columns(), |name| name == RECORD_KEY || image.fields().find(name).is_some());
        let take = |versions: Vec<&Version>| merger.take_batches(&versions, &columns).collect::<Result<Vec<_>>>();

        let mut blocks = Vec::new();
        let mut add = |op: &str, before: Option<&RecordBatch>, after: Option<&RecordBatch>| -> Result<()> {
            let Some(either) = after.or(before) else { return Ok(()) };
            let text = |text: &str| Arc::new(StringArray::new_repeated(text, either.num_rows())) as ArrayRef;
            let column = |name: &str| match name {
                "op" => Ok(text(op)),
                "ts_ms" => Ok(text(output.instant())),
                "record_key" => Ok(Arc::new(keys_of(either)?.clone()) as ArrayRef),
                _ => image_of(if name == "before" { before } else { after }, &image, either.num_rows()),
            };
            let columns = schema.arrow().fields().iter().map(|field| column(field.name())).collect::<Result<_>>()?;
            blocks.push(cdc_block(output.instant(), &schema, &RecordBatch::try_new(schema.arrow(), columns)?)?);
            Ok(())
        };
        let (before, after) = self.updated.iter().map(|(before, after)| (before, after)).unzip();
        take(before)?.iter().zip(&take(after)?).try_for_each(|(before, after)| add("u", Some(before), Some(after)))?;
        take(self.deleted.iter().collect())?.iter().try_for_each(|rows| add("d", Some(rows), None))?;
        let inserted = take(self.inserted.iter().collect())?;
        inserted.iter().chain(new.iter().map(|rows| &rows.0)).try_for_each(|rows| add("i", None, Some(rows)))?;

        let name = output.namer.cdc_file(&files.env, &slice.partition, &slice.file_id, &files.attempt)?;
        let size = files.write_blocks(&files.path(&slice.partition, &name), &blocks)?;
        stat.cdc_stats = Some([(join(&slice.partition, &name), size)].into());
        Ok(())
    }
}

fn image_of(rows: Option<&RecordBatch>, image: &SchemaRef, count: usize) -> Result<ArrayRef> {
    Ok(match rows {
        Some(rows) => Arc::new(StructArray::from(conform(rows, image)?)),
        None => new_null_array(&DataType::Struct(image.fields().clone()), count),
    })
}
