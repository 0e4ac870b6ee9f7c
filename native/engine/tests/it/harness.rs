//! A table with the columns `id`, `p`, `ts`, `v`, `n` and `_hoodie_is_deleted`, and ways to write and read it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, StringArray};
use parka_engine::flow::Limits;
use parka_engine::local::LocalCluster;
use parka_engine::options::Options;
use parka_engine::schema::spark;
use parka_engine::slice::SliceReader;
use parka_engine::table::{FileSlice, Table};
use parka_engine::write::{Receipt, WriteRequest, write};
use parka_engine::{Env, Result};

pub const OPERATION: &str = "hoodie.datasource.write.operation";
pub const TABLE_TYPE: &str = "hoodie.datasource.write.table.type";
pub const PAYLOAD: &str = "hoodie.datasource.write.payload.class";
pub const SMALL_FILE_LIMIT: &str = "hoodie.parquet.small.file.limit";

/// Limits under which even a few rows take the ways of a large batch.
pub const TIGHT: Limits =
    Limits { held_bytes: 0, driver_file_bytes: 0, sent_keys: 2, buffer_bytes: 1, task_bytes: 4000 };

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub id: String,
    pub p: String,
    pub ts: Option<i64>,
    pub v: Option<String>,
    pub n: Option<i64>,
    pub deleted: bool,
}

pub fn row(id: &str, p: &str, ts: i64, v: &str) -> Row {
    Row { id: id.into(), p: p.into(), ts: Some(ts), v: Some(v.into()), n: None, deleted: false }
}

pub fn batch(rows: &[Row]) -> RecordBatch {
    let columns: [(&str, ArrayRef); 6] = [
        ("id", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row.id)))),
        ("p", Arc::new(StringArray::from_iter_values(rows.iter().map(|row| &row.p)))),
        ("ts", Arc::new(rows.iter().map(|row| row.ts).collect::<Int64Array>())),
        ("v", Arc::new(rows.iter().map(|row| row.v.clone()).collect::<StringArray>())),
        ("n", Arc::new(rows.iter().map(|row| row.n).collect::<Int64Array>())),
        ("_hoodie_is_deleted", Arc::new(rows.iter().map(|row| Some(row.deleted)).collect::<BooleanArray>())),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, column)| (name, column, true))).unwrap()
}

#[derive(Clone)]
pub struct TestTable {
    pub env: Env,
    pub path: String,
    pub options: Options,
    pub limits: Limits,
}

impl TestTable {
    /// Keyed by `id`, partitioned by `p` and ordered by `ts`, unless `options` says otherwise.
    pub fn new(options: &[(&str, &str)]) -> Self {
        let options = Options::new(options.iter().copied()).or([
            ("hoodie.table.name", "t"),
            ("hoodie.datasource.write.recordkey.field", "id"),
            ("hoodie.datasource.write.partitionpath.field", "p"),
            ("hoodie.datasource.write.precombine.field", "ts"),
        ]);
        Self { env: Env::in_memory(), path: "/lake/t".into(), options, limits: Limits::default() }
    }

    pub fn request(&self, options: &[(&str, &str)]) -> WriteRequest {
        let options = options.iter().fold(self.options.clone(), |all, (key, value)| all.with(key, value));
        let schema = spark::from_arrow(&batch(&[]).schema());
        WriteRequest { path: self.path.clone(), options, schema, limits: self.limits, ..WriteRequest::default() }
    }

    /// The rows as a DataFrame of up to three partitions, each of up to two batches.
    pub fn cluster(&self, rows: &[Row]) -> LocalCluster {
        let halves = |rows: &[Row]| rows.chunks(rows.len().div_ceil(2)).map(batch).collect();
        LocalCluster::new(self.env.clone(), rows.chunks(rows.len().div_ceil(3).max(1)).map(halves).collect())
    }

    pub fn write(&self, rows: &[Row], options: &[(&str, &str)]) -> Result<Receipt> {
        write(&self.env, &self.cluster(rows), &self.request(options))
    }

    pub fn open(&self) -> Table {
        Table::require(&self.env, &self.path).unwrap()
    }

    pub fn slices(&self) -> Vec<FileSlice> {
        self.open().snapshot().all_slices(&self.env).unwrap()
    }

    /// The given columns of each slice.
    pub fn read(&self, columns: &[&str]) -> Result<Vec<Vec<RecordBatch>>> {
        let table = Table::require(&self.env, &self.path)?;
        let (snapshot, schema) = (table.snapshot(), table.schema()?.unwrap());
        let reader = SliceReader::new(&table, &snapshot, &schema, &Options::default())?;
        let columns: Vec<_> = columns.iter().map(ToString::to_string).collect();
        snapshot.all_slices(&self.env)?.iter().map(|slice| reader.read(&self.env, slice, &columns)?.collect()).collect()
    }

    /// All rows, sorted.
    pub fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for batch in self.read(&["id", "p", "ts", "v", "n"]).unwrap().concat() {
            let texts =
                |column: usize| batch.column(column).as_string::<i32>().iter().map(|text| text.map(str::to_owned));
            let numbers = |column: usize| batch.column(column).as_primitive::<Int64Type>().iter();
            for ((((id, p), ts), v), n) in texts(0).zip(texts(1)).zip(numbers(2)).zip(texts(3)).zip(numbers(4)) {
                rows.push(Row { id: id.unwrap(), p: p.unwrap(), ts, v, n, deleted: false });
            }
        }
        rows.sort();
        rows
    }
}
