//! What a write does to files, beyond the rows that it leaves.

use std::cell::Cell;

use arrow_array::cast::AsArray;
use bytes::Bytes;
use parka_engine::cluster::{Cluster, Input, Stage, StageId};
use parka_engine::local::LocalCluster;
use parka_engine::write::{SaveMode, Statement, WriteRequest, write};
use parka_engine::{ErrorKind, Result};

use crate::harness::{OPERATION, PAYLOAD, Row, SMALL_FILE_LIMIT, TABLE_TYPE, TIGHT, TestTable, row};

const MOR: (&str, &str) = (TABLE_TYPE, "MERGE_ON_READ");

fn many(ids: std::ops::Range<u64>) -> Vec<Row> {
    let text = |id: u64| format!("{:x}", fastrand::Rng::with_seed(id).u128(..));
    ids.map(|id| row(&text(id), "a", 1, &text(!id))).collect()
}

#[test]
fn receipt_counts_each_outcome() {
    for table_type in ["COPY_ON_WRITE", "MERGE_ON_READ"] {
        let table = TestTable::new(&[(TABLE_TYPE, table_type), (SMALL_FILE_LIMIT, "0")]);
        table.write(&["a", "b", "c"].map(|id| row(id, "p", 5, "old")), &[]).unwrap();
        let gone = Row { deleted: true, ..row("c", "p", 5, "") };
        let receipt = table
            .write(&[row("a", "p", 6, "new"), row("b", "p", 4, "late"), gone, row("d", "p", 1, "new")], &[])
            .unwrap();
        assert_eq!((receipt.inserted, receipt.updated, receipt.deleted, receipt.late), (1, 1, 1, 1));
        assert_eq!((receipt.files_added, receipt.files_rewritten + receipt.log_files), (1, 1));
        assert_eq!(receipt.log_files == 1, table_type == "MERGE_ON_READ");
    }
}

#[test]
fn late_rows_alone_rewrite_nothing() {
    let table = TestTable::new(&[]);
    table.write(&[row("a", "p", 5, "kept")], &[]).unwrap();
    let before = table.slices();
    assert_eq!(table.write(&[row("a", "p", 4, "late")], &[]).unwrap().late, 1);
    assert_eq!(table.slices(), before);
}

#[test]
fn files_end_near_the_size_limit() {
    for operation in ["bulk_insert", "insert", "upsert"] {
        let table = TestTable::new(&[("hoodie.parquet.max.file.size", "100000"), (OPERATION, operation)]);
        table.write(&many(0..12_000), &[]).unwrap();
        let sizes: Vec<_> = table.slices().iter().map(|slice| slice.size()).collect();
        assert!(sizes.len() > 3 && sizes.iter().all(|size| *size < 140_000), "{operation}: {sizes:?}");
        assert_eq!(table.rows().len(), 12_000);
    }
}

#[test]
fn global_sort_gives_files_whose_key_ranges_do_not_overlap() {
    let table =
        TestTable::new(&[("hoodie.parquet.max.file.size", "100000"), ("hoodie.bulkinsert.sort.mode", "GLOBAL_SORT")]);
    table.write(&many(0..9000), &[(OPERATION, "bulk_insert")]).unwrap();
    let keys_of = |batches: Vec<arrow_array::RecordBatch>| -> Vec<String> {
        batches
            .iter()
            .flat_map(|batch| batch.column(0).as_string::<i32>().iter().flatten().map(str::to_owned))
            .collect()
    };
    let mut files: Vec<_> = table.read(&["id"]).unwrap().into_iter().map(keys_of).collect();
    files.sort();
    assert!(files.len() > 2 && files.concat().is_sorted() && files.concat().len() == 9000);
}

#[test]
fn key_that_comes_back_older_than_its_base_row_is_rewritten_not_logged() {
    let table = TestTable::new(&[MOR]);
    table.write(&[row("a", "p", 9, "old")], &[]).unwrap();
    assert_eq!(table.write(&[row("a", "p", 0, "")], &[(OPERATION, "delete")]).unwrap().log_files, 1);
    assert_eq!(table.write(&[row("a", "p", 1, "back")], &[]).unwrap().files_rewritten, 1);
    assert_eq!(table.rows(), [row("a", "p", 1, "back")]);
}

#[test]
fn uncommitted_base_file_that_would_hide_a_log_from_hudi_forces_a_rewrite() {
    for (version, rewrites) in [("6", 0), ("8", 1), ("9", 1)] {
        let table = TestTable::new(&[MOR, ("hoodie.write.table.version", version)]);
        table.write(&[row("a", "p", 1, "old")], &[]).unwrap();
        let slice = &table.slices()[0];
        let stray = format!("{}/p/{}_0-0-0_{}.parquet", table.path, slice.file_id, slice.base_instant.next().unwrap());
        table.env.storage.put(&stray, b"PAR1").unwrap();
        table.env.host.sleep(std::time::Duration::from_millis(2));
        assert_eq!(
            table.write(&[row("a", "p", 2, "new")], &[]).unwrap().files_rewritten,
            rewrites,
            "version {version}"
        );
        assert_eq!(table.rows(), [row("a", "p", 2, "new")]);
    }
}

#[test]
fn next_write_mends_partition_metadata_that_a_late_call_has_spoilt() {
    let root = "/lake/t/.hoodie_partition_metadata";
    for (fields, is_marked) in [("p", false), ("", true)] {
        let table = TestTable::new(&[("hoodie.datasource.write.partitionpath.field", fields)]);
        table.write(&[row("a", "p", 1, "old")], &[]).unwrap();
        if is_marked { table.env.storage.delete(root) } else { table.env.storage.put(root, b"") }.unwrap();
        table.write(&[row("a", "p", 2, "new")], &[]).unwrap();
        assert_eq!(table.env.storage.stat(root).unwrap().is_some(), is_marked, "partitioned by `{fields}`");
    }

    let (table, inner) = (TestTable::new(&[]), "/lake/t/p/.hoodie_partition_metadata");
    table.write(&[row("a", "p", 1, "old")], &[]).unwrap();
    let overwrite = WriteRequest { mode: SaveMode::Overwrite, ..table.request(&[]) };
    write(&table.env, &table.cluster(&[row("a", "p", 1, "new")]), &overwrite).unwrap();
    table.env.storage.touch("/lake/t/.hoodie/.parka/stalled.echo").unwrap();
    table.env.storage.delete(inner).unwrap();
    table.write(&[row("b", "q", 1, "new")], &[]).unwrap();
    assert!(table.env.storage.stat(inner).unwrap().is_some());
}

#[test]
fn copies_of_a_key_that_move_become_one_row() {
    let table = TestTable::new(&[("hoodie.index.type", "GLOBAL_SIMPLE")]);
    table.write(&[row("a", "p", 1, "x"), row("a", "q", 1, "y")], &[(OPERATION, "insert")]).unwrap();
    table.write(&[row("a", "r", 2, "z")], &[]).unwrap();
    assert_eq!(table.rows(), [row("a", "r", 2, "z")]);
}

#[test]
fn other_rule_than_the_readers_is_refused_on_merge_on_read() {
    let table = TestTable::new(&[MOR]);
    table.write(&[row("a", "p", 9, "kept")], &[]).unwrap();
    let error = table.write(&[row("a", "p", 1, "x")], &[(PAYLOAD, "OverwriteWithLatestAvroPayload")]).unwrap_err();
    assert!(error.to_string().contains("DefaultHoodieRecordPayload"), "{error}");
}

#[test]
fn index_that_does_not_fit_the_buckets_is_refused() {
    let table = TestTable::new(&[]);
    let buckets = |count| [("hoodie.index.type", "BUCKET"), ("hoodie.bucket.index.num.buckets", count)];
    table.write(&many(0..100), &buckets("4")).unwrap();
    for options in [&buckets("2")[..], &buckets("7"), &[]] {
        let error = table.write(&many(50..150), options).unwrap_err();
        assert!(error.to_string().contains("hoodie.bucket.index.num.buckets"), "{options:?}: {error}");
    }
    assert_eq!(table.write(&many(50..100), &[]).unwrap().updated, 50);
    assert_eq!(table.rows().len(), 100);
}

#[test]
fn statement_keeps_every_new_row_of_a_table_without_keys() {
    let table =
        TestTable::new(&[("hoodie.datasource.write.recordkey.field", ""), ("hoodie.index.type", "GLOBAL_SIMPLE")]);
    table.write(&many(0..2), &[]).unwrap();
    let mut request = table.request(&[]);
    request.statement = Some(Statement { read_at: None, ignore_ordering: false, global_lookup: true });
    write(&table.env, &table.cluster(&many(2..5)), &request).unwrap();
    assert_eq!(table.rows().len(), 5);
}

#[test]
fn statement_on_a_stale_snapshot_is_a_conflict() {
    let table = TestTable::new(&[]);
    table.write(&[row("a", "p", 1, "x")], &[]).unwrap();
    let mut request = table.request(&[]);
    request.statement =
        Some(Statement { read_at: Some(table.open().snapshot()), ignore_ordering: true, global_lookup: false });
    table.write(&[row("a", "p", 1, "")], &[(OPERATION, "delete")]).unwrap();
    let error = write(&table.env, &table.cluster(&[row("a", "p", 1, "y")]), &request).unwrap_err();
    assert_eq!((error.kind(), table.rows()), (ErrorKind::Conflict, vec![]));
}

/// Loses the DataFrame's blocks once, after the lookup; computed again, they hold other rows.
struct Forgetful {
    first: LocalCluster,
    again: LocalCluster,
    jobs: Cell<u32>,
}

impl Cluster for Forgetful {
    fn slots(&self) -> usize {
        self.first.slots()
    }

    fn source_partitions(&self) -> Result<usize> {
        self.first.source_partitions()
    }

    fn define(&self, stage: Stage) -> Result<StageId> {
        let is_source = matches!(stage.inputs[..], [Input::Source]);
        self.first.define(stage.clone())?;
        self.again.define(Stage { keep: stage.keep && !is_source, ..stage })
    }

    fn collect(&self, stage: StageId, name: &str) -> Result<Vec<Vec<Bytes>>> {
        self.jobs.set(self.jobs.get() + 1);
        if self.jobs.get() <= 2 { self.first.collect(stage, name) } else { self.again.collect(stage, name) }
    }
}

#[test]
fn input_that_changes_when_computed_again_starts_the_write_over() {
    let mut table = TestTable::new(&[]);
    table.limits = TIGHT;
    table.write(&[row("a", "p", 1, "old"), row("b", "p", 1, "old")], &[]).unwrap();
    let (first, again) = (
        [row("a", "p", 2, "first"), row("c", "p", 2, "first")],
        [row("c", "p", 2, "again"), row("b", "p", 2, "again")],
    );
    let cluster = Forgetful { first: table.cluster(&first), again: table.cluster(&again), jobs: Cell::new(0) };
    assert_eq!(write(&table.env, &cluster, &table.request(&[])).unwrap().retries, 1);
    assert_eq!(table.rows(), [row("a", "p", 1, "old"), row("b", "p", 2, "again"), row("c", "p", 2, "again")]);
}
