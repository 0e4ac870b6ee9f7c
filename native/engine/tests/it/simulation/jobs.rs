//! The calls that Spark would make: the production engine's own entry points.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use bytes::Bytes;
use parka_engine::cluster::{Cluster, Stage, StageId};
use parka_engine::commit::Checkpoint;
use parka_engine::local::LocalCluster;
use parka_engine::options::Options;
use parka_engine::read::{self, Query, SplitRead};
use parka_engine::schema::spark;
use parka_engine::write::{Receipt, SaveMode, WriteRequest};
use parka_engine::{Env, ErrorKind, Result};
use parka_format::instant::InstantTime;

use super::scenario::{BASE, Kind, Row, Write};

/// The option, and so the key in a commit's extra metadata, that says which write made the commit.
pub const WRITE_NUMBER: &str = "_write";

/// Runs a job again after a storage failure, as Spark does a task. A speculative one runs it twice anyway.
struct Retrying {
    cluster: LocalCluster,
    is_speculative: bool,
}

impl Cluster for Retrying {
    fn slots(&self) -> usize {
        self.cluster.slots()
    }

    fn source_partitions(&self) -> Result<usize> {
        self.cluster.source_partitions()
    }

    fn define(&self, stage: Stage) -> Result<StageId> {
        self.cluster.define(stage)
    }

    fn collect(&self, stage: StageId, name: &str) -> Result<Vec<Vec<Bytes>>> {
        match self.cluster.collect(stage, name) {
            Err(error) if error.kind() == ErrorKind::Storage => self.cluster.collect(stage, name),
            Ok(first) if self.is_speculative => self.cluster.collect(stage, name).or(Ok(first)),
            result => result,
        }
    }
}

fn batch(rows: &[Row]) -> RecordBatch {
    let text = |get: fn(&Row) -> &str| Arc::new(StringArray::from_iter_values(rows.iter().map(get))) as ArrayRef;
    let values = Arc::new(Int64Array::from_iter_values(rows.iter().map(|row| row.v)));
    let columns = [("id", text(|row| &row.id), true), ("p", text(|row| &row.p), true), ("v", values, true)];
    RecordBatch::try_from_iter_with_nullable(columns).unwrap()
}

pub fn write(env: &Env, write: &Write, options: Options, stream: Option<Checkpoint>) -> Result<Receipt> {
    let operation = match write.kind {
        Kind::Upsert | Kind::Overwrite => "upsert",
        Kind::Delete => "delete",
        Kind::InsertOverwrite => "insert_overwrite",
        Kind::InsertOverwriteTable => "insert_overwrite_table",
        Kind::DeletePartition => "delete_partition",
    };
    let batch = batch(&write.rows);
    let mut request = WriteRequest {
        path: BASE.into(),
        mode: if write.kind == Kind::Overwrite { SaveMode::Overwrite } else { SaveMode::Append },
        options: options
            .or([("hoodie.datasource.write.operation", operation), (WRITE_NUMBER, &write.number.to_string())]),
        schema: spark::from_arrow(&batch.schema()),
        stream,
        ..Default::default()
    };
    let chance = env.host.random() % 4;
    if chance < 2 {
        // Small writes would otherwise run in the driver, where no task is tried twice.
        request.limits.driver_file_bytes = 0;
        request.limits.held_bytes = 0;
    }
    let cluster = Retrying { cluster: LocalCluster::new(env.clone(), vec![vec![batch]]), is_speculative: chance == 0 };
    parka_engine::write::write(env, &cluster, &request)
}

/// The rows of a query, in order.
pub fn read(env: &Env, options: Options) -> Result<Vec<Row>> {
    let scan = read::open(env, &Query { paths: vec![BASE.into()], options, expected: None })?.scan;
    let schema = spark::from_arrow(&batch(&[]).schema()).to_string();
    let (mut rows, mut unlisted) = (Vec::new(), vec![String::new()]);
    while !unlisted.is_empty() {
        let listing = scan.list(env, &std::mem::take(&mut unlisted))?;
        for directory in listing.directories.into_values() {
            unlisted.extend(directory.children);
            for split in directory.splits {
                let reader = listing.readers[split.reader].clone();
                for batch in
                    (SplitRead { reader, work: split.work, schema: schema.clone(), filters: Vec::new() }).run(env)?
                {
                    let batch = batch?;
                    let text = |column, row| batch.column(column).as_string::<i32>().value(row).to_owned();
                    let values = batch.column(2).as_primitive::<Int64Type>();
                    rows.extend((0..batch.num_rows()).map(|row| Row {
                        id: text(0, row),
                        p: text(1, row),
                        v: values.value(row),
                    }));
                }
            }
        }
    }
    rows.sort();
    Ok(rows)
}

/// The next batch of a streaming source, and its end.
pub fn read_changes(env: &Env, after: &InstantTime) -> Result<(Vec<Row>, InstantTime)> {
    let end = read::stream::advance(env, BASE, &Options::default(), after, None, false)?;
    let options = Options::new([
        ("hoodie.datasource.query.type", "incremental"),
        ("hoodie.datasource.read.begin.instanttime", after.as_str()),
        ("hoodie.datasource.read.end.instanttime", end.as_str()),
    ]);
    Ok((if end == *after { Vec::new() } else { read(env, options)? }, end))
}

/// Calls a procedure. `restore` makes a savepoint of the latest commit, waits, and goes back to it.
pub fn call(env: &Env, procedure: &str, options: &Options) -> Result<()> {
    let cluster = LocalCluster::new(env.clone(), Vec::new());
    let call = |name: &str, arguments: serde_json::Value| {
        let request = serde_json::json!({"call_procedure": {"name": name, "arguments": arguments, "path": BASE, "options": options}});
        parka_engine::api::call(env, Some(&cluster), request.to_string().as_bytes()).map(drop)
    };
    match procedure {
        "run_compaction" => call(procedure, serde_json::json!({"op": "run"})),
        "restore" => {
            let table = parka_engine::table::Table::require(env, BASE)?;
            let time = table.snapshot().instant().cloned();
            call("create_savepoint", serde_json::json!({"commit_time": time}))?;
            env.host.sleep(std::time::Duration::from_millis(300));
            call("rollback_to_savepoint", serde_json::json!({"instant_time": time}))?;
            call("delete_savepoint", serde_json::json!({"instant_time": time}))
        }
        _ => call(procedure, serde_json::json!({})),
    }
}
