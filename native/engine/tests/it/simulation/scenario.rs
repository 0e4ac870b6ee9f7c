//! What a seed asks of the engine, and what a plain map says must come of it.

use std::collections::BTreeMap;

use fastrand::Rng;
use parka_engine::options::Options;

pub const BASE: &str = "/lake/t";
const KEYS: u8 = 6;
const PARTITIONS: [&str; 2] = ["a", "b"];

/// `v` is the number of the write that made the row.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Row {
    pub id: String,
    pub p: String,
    pub v: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Upsert,
    Delete,
    InsertOverwrite,
    InsertOverwriteTable,
    DeletePartition,
    /// `mode("overwrite")`.
    Overwrite,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub is_merge_on_read: bool,
    pub is_partitioned: bool,
}

#[derive(Clone, Debug)]
pub struct Write {
    pub number: i64,
    pub kind: Kind,
    pub rows: Vec<Row>,
    /// Of the table that it makes, if it makes one.
    pub shape: Shape,
}

#[derive(Clone, Debug, Default)]
pub struct Scenario {
    pub shape: Shape,
    /// Each writer's writes, in order.
    pub writers: Vec<Vec<Write>>,
    /// Whether a reader and an incremental consumer run beside the writers.
    pub has_readers: bool,
    /// Whether the first writer is a stream, which repeats a batch until it has been acknowledged.
    pub has_stream: bool,
    /// Whether an overwrite may change the table's type and partitioning.
    pub changes_shape: bool,
    /// The procedures that a maintenance job calls, in order.
    pub procedures: Vec<&'static str>,
    is_global: bool,
    options: Vec<(&'static str, String)>,
}

impl Scenario {
    pub fn random(rng: &mut Rng) -> Self {
        let index = ["SIMPLE", "SIMPLE", "GLOBAL_SIMPLE", "BUCKET"][rng.usize(..4)];
        let mut scenario = Self {
            shape: Shape { is_merge_on_read: rng.bool(), is_partitioned: rng.u8(0..4) > 0 },
            has_readers: true,
            has_stream: rng.u8(0..4) == 0,
            changes_shape: rng.u8(0..8) == 0,
            is_global: index == "GLOBAL_SIMPLE",
            ..Self::default()
        };
        let mut set = |key, value: &dyn ToString| scenario.options.push((key, value.to_string()));
        set("hoodie.index.type", &index);
        set("hoodie.bucket.index.num.buckets", &2);
        set("hoodie.write.table.version", &[6, 6, 8, 9][rng.usize(..4)]);
        set("hoodie.parquet.small.file.limit", &[0, 1 << 20][rng.usize(..2)]);
        set("hoodie.clean.policy", &["KEEP_LATEST_COMMITS", "KEEP_LATEST_FILE_VERSIONS"][rng.usize(..2)]);
        set("hoodie.clean.commits.retained", &1);
        set("hoodie.clean.fileversions.retained", &rng.u8(1..3));
        set("hoodie.clean.automatic", &(rng.u8(0..4) > 0));
        set("hoodie.keep.min.commits", &2);
        set("hoodie.keep.max.commits", &[3, 3, 30][rng.usize(..3)]);
        set("hoodie.commits.archival.batch", &1);
        set(["hoodie.compact.inline", "hoodie.compact.schedule.inline"][rng.usize(..2)], &(rng.u8(0..4) > 0));
        set("hoodie.compact.inline.max.delta.commits", &rng.u8(1..4));
        set("hoodie.clustering.inline", &(index != "BUCKET" && rng.u8(0..4) == 0));
        set("hoodie.clustering.inline.max.commits", &2);

        let mut number = 0;
        for _ in 0..rng.usize(2..4) {
            let writes = (0..rng.usize(1..4)).map(|_| {
                number += 1;
                scenario.random_write(rng, number)
            });
            let writes = writes.collect();
            scenario.writers.push(writes);
        }
        let procedures =
            ["run_compaction", "run_compaction", "run_clean", "run_clustering", "archive_commits", "restore"];
        scenario.procedures = (0..rng.usize(0..3)).map(|_| procedures[rng.usize(..procedures.len())]).collect();
        scenario
    }

    /// Writers alone, which upsert into an unpartitioned copy-on-write table and give new keys new files.
    pub fn of_upserts(rng: &mut Rng, writers: i64, writes: i64) -> Self {
        let shape = Shape { is_merge_on_read: false, is_partitioned: false };
        let options = vec![("hoodie.parquet.small.file.limit", "0".into())];
        let mut scenario = Self { shape, options, ..Self::default() };
        let mut upsert = |number| Write { kind: Kind::Upsert, ..scenario.random_write(rng, number) };
        scenario.writers =
            (0..writers).map(|writer| (1..=writes).map(|n| upsert(writer * writes + n)).collect()).collect();
        scenario
    }

    pub fn random_write(&self, rng: &mut Rng, number: i64) -> Write {
        let has_partitions = self.shape.is_partitioned && !self.changes_shape && !self.is_global;
        let kind = match rng.u8(0..20) {
            0..3 => Kind::Delete,
            3 if has_partitions => Kind::InsertOverwrite,
            4 if has_partitions => Kind::DeletePartition,
            5 => Kind::InsertOverwriteTable,
            6 => Kind::Overwrite,
            7..12 if self.changes_shape => Kind::Overwrite,
            _ => Kind::Upsert,
        };
        let mut keys: Vec<_> = (0..KEYS).collect();
        rng.shuffle(&mut keys);
        keys.truncate(rng.usize(1..4));
        let row = |key| Row { id: format!("k{key}"), p: PARTITIONS[rng.usize(..2)].into(), v: number };
        let rows = keys.into_iter().map(row).collect();
        let other_shape = Shape { is_merge_on_read: rng.bool(), is_partitioned: rng.bool() };
        Write { number, kind, rows, shape: if self.changes_shape { other_shape } else { self.shape } }
    }

    /// The options of every job, and those that give a new table `shape`.
    pub fn options(&self, shape: Option<Shape>) -> Options {
        let always = [("hoodie.table.name", "t"), ("hoodie.datasource.write.recordkey.field", "id")];
        let of_shape = shape.into_iter().flat_map(|shape| {
            let table_type = if shape.is_merge_on_read { "MERGE_ON_READ" } else { "COPY_ON_WRITE" };
            let partition_field = if shape.is_partitioned { "p" } else { "" };
            [
                ("hoodie.datasource.write.table.type", table_type),
                ("hoodie.datasource.write.partitionpath.field", partition_field),
            ]
        });
        Options::new(always).or(of_shape).or(self.options.iter().map(|(key, value)| (key, value)))
    }

    /// The rows after `writes`, in order.
    pub fn rows_after<'a>(&self, writes: impl IntoIterator<Item = &'a Write>) -> Vec<Row> {
        let (mut table, mut shape) = (BTreeMap::<(String, String), Row>::new(), None);
        for write in writes {
            if write.kind == Kind::Overwrite {
                shape = None;
            }
            let is_keyed_by_partition = shape.get_or_insert(write.shape).is_partitioned && !self.is_global;
            let key = |row: &Row| (row.id.clone(), if is_keyed_by_partition { row.p.clone() } else { String::new() });
            match write.kind {
                Kind::Upsert => {}
                Kind::Delete => table.retain(|stored, _| !write.rows.iter().any(|row| key(row) == *stored)),
                Kind::InsertOverwrite | Kind::DeletePartition => {
                    table.retain(|_, stored| !write.rows.iter().any(|row| row.p == stored.p));
                }
                Kind::InsertOverwriteTable | Kind::Overwrite => table.clear(),
            }
            if !matches!(write.kind, Kind::Delete | Kind::DeletePartition) {
                table.extend(write.rows.iter().map(|row| (key(row), row.clone())));
            }
        }
        let mut rows: Vec<_> = table.into_values().collect();
        rows.sort();
        rows
    }
}
