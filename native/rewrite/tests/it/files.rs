//! Short ways to make and read files.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow_schema::SchemaRef;
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use parka_rewrite::{Edits, FileWriter, ParquetFile, Source, WriteOptions, Written};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::metadata::{PageIndexPolicy, ParquetMetaData, ParquetMetaDataReader};
use parquet::file::properties::WriterPropertiesBuilder;

pub fn longs(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

pub fn texts<S: AsRef<str>>(values: impl IntoIterator<Item = S>) -> ArrayRef {
    Arc::new(values.into_iter().map(Some).collect::<StringArray>())
}

/// Every column is nullable.
pub fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, array)| (name, array, true))).unwrap()
}

/// Pages of 100 rows in row groups of 1,000.
pub fn small_pages() -> WriteOptions {
    WriteOptions { page_rows: 100, row_group_rows: 1000, ..WriteOptions::default() }
}

pub fn write(batch: &RecordBatch, options: &WriteOptions) -> Bytes {
    let mut writer = FileWriter::new(Vec::new(), batch.schema(), options.clone()).unwrap();
    writer.write(batch).unwrap();
    writer.finish(Vec::new()).unwrap().0.into()
}

pub fn write_foreign(batch: &RecordBatch, properties: WriterPropertiesBuilder) -> Bytes {
    let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap().into()
}

/// A splice, and then `inserted` rows.
pub fn upsert(
    file: &Bytes,
    schema: &SchemaRef,
    edits: &Edits,
    inserted: Option<&RecordBatch>,
    options: &WriteOptions,
) -> (Bytes, Written) {
    let mut writer = FileWriter::new(Vec::new(), schema.clone(), options.clone()).unwrap();
    writer.splice(&open(file), edits).unwrap();
    inserted.into_iter().for_each(|batch| writer.write(batch).unwrap());
    let (bytes, written) = writer.finish(Vec::new()).unwrap();
    assert_eq!(written.bytes, bytes.len() as u64);
    (bytes.into(), written)
}

pub fn open(file: &Bytes) -> ParquetFile {
    ParquetFile::open(Arc::new(file.clone())).unwrap()
}

pub fn read(file: &ParquetFile, schema: &SchemaRef, rows: Option<&[u64]>) -> RecordBatch {
    let batches: Vec<_> = file.read(schema, rows).unwrap().map(Result::unwrap).collect();
    concat_batches(schema, &batches).unwrap()
}

pub fn metadata(file: &Bytes) -> ParquetMetaData {
    ParquetMetaDataReader::new().with_page_index_policy(PageIndexPolicy::Optional).parse_and_finish(file).unwrap()
}

pub fn group_rows(file: &Bytes) -> Vec<i64> {
    metadata(file).row_groups().iter().map(|group| group.num_rows()).collect()
}

/// A source that notes its requests, and insists on the thread that made it.
pub struct Watched {
    file: Bytes,
    thread: ThreadId,
    requests: Mutex<Vec<Range<u64>>>,
}

impl Watched {
    pub fn new(file: &Bytes) -> Arc<Self> {
        Arc::new(Self { file: file.clone(), thread: std::thread::current().id(), requests: Mutex::default() })
    }

    /// The number of requests since the last call, and their bytes.
    pub fn take(&self) -> (usize, u64) {
        let requests = std::mem::take(&mut *self.requests.lock().unwrap());
        (requests.len(), requests.iter().map(|range| range.end - range.start).sum())
    }
}

impl Source for Watched {
    fn size(&self) -> u64 {
        self.file.size()
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        assert_eq!(std::thread::current().id(), self.thread);
        self.requests.lock().unwrap().push(range.clone());
        self.file.read(range)
    }
}
