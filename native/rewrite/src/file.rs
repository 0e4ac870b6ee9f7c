//! A stored Parquet file.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder, RowSelection,
};

use crate::conform::positions;
use crate::{KeySet, Result, Source, conform};

#[derive(Clone)]
pub struct ParquetFile {
    bytes: Bytes,
    metadata: ArrowReaderMetadata,
}

impl ParquetFile {
    pub fn open(source: Arc<dyn Source>) -> Result<Self> {
        let bytes = source.read(0..source.size())?;
        let metadata = ArrowReaderMetadata::load(&bytes, ArrowReaderOptions::new().with_skip_arrow_metadata(true))?;
        Ok(Self { bytes, metadata })
    }

    pub fn num_rows(&self) -> u64 {
        self.metadata.metadata().file_metadata().num_rows() as u64
    }

    pub fn footer(&self, key: &str) -> Option<&str> {
        let pairs = self.metadata.metadata().file_metadata().key_value_metadata()?;
        pairs.iter().find(|pair| pair.key == key)?.value.as_deref()
    }

    pub fn schema(&self) -> &SchemaRef {
        self.metadata.schema()
    }

    /// The rows as `schema`: all of them, or those of `rows`, which ascend.
    pub fn read(&self, schema: &SchemaRef, rows: Option<&[u64]>) -> Result<Batches> {
        let roots = positions(self.schema().fields(), schema.fields()).into_iter().flatten();
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.bytes.clone(), self.metadata.clone())
            .with_batch_size(8192)
            .with_projection(ProjectionMask::roots(self.metadata.parquet_schema(), roots));
        if let Some(rows) = rows {
            let ranges = rows.iter().map(|&row| row as usize..row as usize + 1);
            builder =
                builder.with_row_selection(RowSelection::from_consecutive_ranges(ranges, self.num_rows() as usize));
        }
        Ok(Batches { reader: builder.build()?, schema: schema.clone() })
    }

    /// Every row whose text in `column` is one of `keys`, ascending, with the key's position.
    pub fn find(&self, column: &str, keys: &KeySet) -> Result<Vec<(u64, u32)>> {
        let schema = Arc::new(Schema::new(vec![Field::new(column, DataType::Utf8, true)]));
        let (mut found, mut row) = (Vec::new(), 0);
        for batch in self.read(&schema, None)? {
            for key in batch?.column(0).as_string::<i32>() {
                found.extend(key.and_then(|key| keys.position(key.as_bytes())).map(|index| (row, index)));
                row += 1;
            }
        }
        Ok(found)
    }
}

pub struct Batches {
    reader: ParquetRecordBatchReader,
    schema: SchemaRef,
}

impl Iterator for Batches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.reader.next()?.map_err(Into::into).and_then(|batch| conform(&batch, &self.schema)))
    }
}
