//! Random histories of writes give the rows that the same history gives in a plain list.

use fastrand::Rng;

use crate::harness::{OPERATION, PAYLOAD, Row, SMALL_FILE_LIMIT, TABLE_TYPE, TIGHT, TestTable};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rule {
    EventTime,
    LastWrite,
    PartialUpdate,
    NonDefaults,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Index {
    Partitioned,
    Bucket,
    GlobalMoving,
    GlobalStaying,
}

struct Model {
    rule: Rule,
    index: Index,
    rows: Vec<Row>,
}

fn filled(row: &Row, from: &Row) -> Row {
    Row { ts: row.ts.or(from.ts), v: row.v.clone().or(from.v.clone()), n: row.n.or(from.n), ..row.clone() }
}

impl Model {
    fn same_key(&self, a: &Row, b: &Row) -> bool {
        a.id == b.id && (a.p == b.p || matches!(self.index, Index::GlobalMoving | Index::GlobalStaying))
    }

    /// The one row that stands for the batch's rows of `key`.
    fn combined(&self, batch: &[Row], key: &Row) -> Row {
        let mut rows: Vec<_> = batch.iter().filter(|row| self.same_key(row, key)).collect();
        rows.sort_by_key(|row| row.ts);
        let last = rows[rows.len() - 1].clone();
        let older = rows.into_iter().rev().take_while(|row| !row.deleted && self.rule == Rule::PartialUpdate);
        older.fold(last, |row, older| filled(&row, older))
    }

    fn merged(&self, stored: &Row, change: &Row) -> Option<Row> {
        let wins = change.ts >= stored.ts || matches!(self.rule, Rule::LastWrite | Rule::NonDefaults);
        let fills = matches!(self.rule, Rule::PartialUpdate | Rule::NonDefaults);
        let p = if self.index == Index::GlobalStaying { &stored.p } else { &change.p };
        match (wins, change.deleted) {
            (true, true) => None,
            (true, false) => Some(Row { p: p.clone(), ..if fills { filled(change, stored) } else { change.clone() } }),
            (false, false) if fills => Some(filled(stored, change)),
            (false, _) => Some(stored.clone()),
        }
    }

    fn upsert(&mut self, batch: &[Row]) {
        for (index, key) in batch.iter().enumerate() {
            if batch[..index].iter().any(|earlier| self.same_key(earlier, key)) {
                continue;
            }
            let change = self.combined(batch, key);
            let (stored, others): (Vec<_>, Vec<_>) = self.rows.iter().cloned().partition(|row| self.same_key(row, key));
            let mut rows: Vec<_> = stored.iter().filter_map(|stored| self.merged(stored, &change)).collect();
            rows.extend(Some(change).filter(|change| stored.is_empty() && !change.deleted));
            self.rows = [others, rows].concat();
        }
    }

    fn apply(&mut self, operation: &str, batch: &[Row]) {
        let kept = |row: &&Row| match operation {
            "delete" => !batch.iter().any(|key| self.same_key(row, key)),
            "insert_overwrite" | "delete_partition" => batch.iter().all(|other| other.p != row.p),
            other => other != "insert_overwrite_table",
        };
        self.rows = self.rows.iter().filter(kept).cloned().collect();
        match operation {
            "upsert" => self.upsert(batch),
            "delete" | "delete_partition" => {}
            _ => self.rows.extend(batch.iter().filter(|row| !row.deleted).cloned()),
        }
        self.rows.sort();
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn random_row(rng: &mut Rng) -> Row {
    Row {
        id: format!("k{}", rng.u8(..10)),
        p: pick(rng, &["a", "b", "c"]).into(),
        ts: (rng.u8(..12) > 0).then(|| rng.i64(..).rem_euclid(6)),
        v: rng.bool().then(|| rng.u16(..).to_string()),
        n: rng.bool().then(|| rng.i64(..)),
        deleted: rng.u8(..6) == 0,
    }
}

fn check_history(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    let (rule, payload) = pick(
        rng,
        &[
            (Rule::EventTime, "DefaultHoodieRecordPayload"),
            (Rule::LastWrite, "OverwriteWithLatestAvroPayload"),
            (Rule::PartialUpdate, "PartialUpdateAvroPayload"),
            (Rule::NonDefaults, "OverwriteNonDefaultsWithLatestAvroPayload"),
        ],
    );
    let (index, index_type) = pick(
        rng,
        &[
            (Index::Partitioned, "SIMPLE"),
            (Index::Bucket, "BUCKET"),
            (Index::GlobalMoving, "GLOBAL_BLOOM"),
            (Index::GlobalStaying, "GLOBAL_SIMPLE"),
        ],
    );
    let options = [
        (PAYLOAD, payload),
        ("hoodie.index.type", index_type),
        ("hoodie.simple.index.update.partition.path", "false"),
        ("hoodie.bucket.index.num.buckets", "2"),
        (TABLE_TYPE, pick(rng, &["COPY_ON_WRITE", "MERGE_ON_READ", "MERGE_ON_READ"])),
        ("hoodie.write.table.version", pick(rng, &["6", "8", "9"])),
        (SMALL_FILE_LIMIT, pick(rng, &["0", "1000000"])),
        ("hoodie.populate.meta.fields", pick(rng, &["true", "true", "true", "false"])),
        ("hoodie.datasource.write.drop.partition.columns", pick(rng, &["true", "false", "false"])),
        ("hoodie.table.cdc.enabled", pick(rng, &["true", "false", "false"])),
        ("hoodie.compact.inline", pick(rng, &["true", "false"])),
        ("hoodie.compact.inline.max.delta.commits", "3"),
    ];
    let (mut table, mut model) = (TestTable::new(&options), Model { rule, index, rows: Vec::new() });
    if rng.bool() {
        table.limits = TIGHT;
    }
    for step in 0..12 {
        let operation = match rng.u8(..20) {
            _ if step == 0 => "upsert",
            0..3 => "delete",
            3..6 => pick(rng, &["insert", "bulk_insert"]),
            6 => pick(rng, &["insert_overwrite", "insert_overwrite_table", "delete_partition"]),
            _ => "upsert",
        };
        let mut batch: Vec<_> = (0..rng.usize(..14)).map(|_| random_row(rng)).collect();
        if index == Index::GlobalMoving && operation.contains("insert") {
            // Copies of a key that move become one row; that has a test of its own.
            (0..).zip(&mut batch).for_each(|(number, row)| row.id = format!("new{step}-{number}"));
        }
        let context = format!("seed {seed}, step {step}: {operation} of {batch:?} with {options:?}");
        table.write(&batch, &[(OPERATION, operation)]).unwrap_or_else(|error| panic!("{context}: {error}"));
        model.apply(operation, &batch);
        assert_eq!(table.rows(), model.rows, "{context}");
    }
}

/// `PARKA_HISTORIES` sets how many histories are tried.
#[test]
fn random_writes_agree_with_a_plain_list() {
    (0..std::env::var("PARKA_HISTORIES").map_or(100, |seeds| seeds.parse().unwrap())).for_each(check_history);
}
