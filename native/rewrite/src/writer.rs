//! Writes one Parquet file from new rows and from edited stored files.

use std::io::Write;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::{DataType, SchemaRef};
use arrow_select::interleave::interleave;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, Type as Physical};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};
use serde::{Deserialize, Serialize};

use crate::conform::position;
use crate::{Codec, Edits, ParquetFile, Result, WriteOptions, conform, conform_array};

/// What a finished file holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Written {
    pub rows: u64,
    /// The size of the file.
    pub bytes: u64,
    /// Compressed page bytes that were taken from stored files as they were.
    pub bytes_copied: u64,
    /// Compressed page bytes that were made anew.
    pub bytes_encoded: u64,
}

pub struct FileWriter<W: Write> {
    sink: W,
    writer: ArrowWriter<Vec<u8>>,
    schema: SchemaRef,
    options: WriteOptions,
    rows: u64,
}

impl<W: Write> FileWriter<W> {
    /// `schema` is the whole file's, constant columns included.
    pub fn new(sink: W, schema: SchemaRef, options: WriteOptions) -> Result<Self> {
        let compression = match options.codec {
            Codec::Uncompressed => Compression::UNCOMPRESSED,
            Codec::Snappy => Compression::SNAPPY,
            Codec::Gzip => Compression::GZIP(Default::default()),
            Codec::Lz4 => Compression::LZ4,
            Codec::Lz4Raw => Compression::LZ4_RAW,
            Codec::Zstd => Compression::ZSTD(Default::default()),
        };
        let root = fixed_decimals(&ArrowSchemaConverter::new().convert(&schema)?.root_schema_ptr())?;
        let arrow_options = ArrowWriterOptions::new()
            .with_properties(WriterProperties::builder().set_compression(compression).build())
            .with_parquet_schema(SchemaDescriptor::new(root))
            .with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(Vec::new(), schema.clone(), arrow_options)?;
        Ok(Self { sink, writer, schema, options, rows: 0 })
    }

    /// Adds rows. Columns are matched by name, as in [`conform`]; constant columns need not be there.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.options.check_cancelled()?;
        let mut columns = conform(batch, &self.schema)?.columns().to_vec();
        for (column, field) in columns.iter_mut().zip(self.schema.fields()) {
            if let (Some(text), DataType::Utf8) = (self.options.constant(field.name()), field.data_type()) {
                *column = Arc::new(StringArray::new_repeated(text, batch.num_rows()));
            }
        }
        self.rows += batch.num_rows() as u64;
        Ok(self.writer.write(&RecordBatch::try_new(self.schema.clone(), columns)?)?)
    }

    /// Adds the rows of `file`, as `edits` change them.
    pub fn splice(&mut self, file: &ParquetFile, edits: &Edits) -> Result<()> {
        let mut first = 0;
        for batch in file.read(&self.schema, None)? {
            let batch = batch?;
            let kept = (0..batch.num_rows()).filter(|row| edits.deleted.binary_search(&(first + *row as u64)).is_err());
            let stored: Vec<_> = kept.map(|row| (0, row)).collect();
            let pick = |&(_, row): &(usize, usize)| {
                edits.updated.binary_search(&(first + row as u64)).map_or((0, row), |at| (1, at))
            };
            let edited: Vec<_> = stored.iter().map(pick).collect();
            let mut columns: Vec<ArrayRef> = Vec::new();
            for (column, field) in batch.columns().iter().zip(self.schema.fields()) {
                columns.push(match position(edits.values.schema_ref().fields(), field.name()) {
                    Some(at) => interleave(&[column, &conform_array(edits.values.column(at), field)?], &edited)?,
                    None => interleave(&[column], &stored)?,
                });
            }
            first += batch.num_rows() as u64;
            self.write(&RecordBatch::try_new(self.schema.clone(), columns)?)?;
        }
        Ok(())
    }

    /// About how large the file would be if it were finished now.
    pub fn size_estimate(&self) -> u64 {
        (self.writer.bytes_written() + self.writer.in_progress_size()) as u64
    }

    pub fn finish(mut self, footer: Vec<(String, String)>) -> Result<(W, Written)> {
        self.writer.append_key_value_metadata(KeyValue::new("org.apache.spark.version".into(), "3.3.0".to_owned()));
        for (key, value) in footer {
            self.writer.append_key_value_metadata(KeyValue::new(key, value));
        }
        let file = self.writer.into_inner()?;
        self.sink.write_all(&file)?;
        let bytes = file.len() as u64;
        Ok((self.sink, Written { rows: self.rows, bytes, bytes_copied: 0, bytes_encoded: bytes }))
    }
}

fn fixed_decimals(node: &TypePtr) -> Result<TypePtr> {
    let info = node.get_basic_info();
    Ok(Arc::new(match node.as_ref() {
        Type::GroupType { fields, .. } => Type::GroupType {
            basic_info: info.clone(),
            fields: fields.iter().map(fixed_decimals).collect::<Result<_>>()?,
        },
        &Type::PrimitiveType { precision, scale, .. } if precision > 0 => Type::PrimitiveType {
            basic_info: info.clone(),
            physical_type: Physical::FIXED_LEN_BYTE_ARRAY,
            type_length: ((f64::from(precision) * 10f64.log2() + 1.0) / 8.0).ceil() as i32,
            scale,
            precision,
        },
        other => other.clone(),
    }))
}
