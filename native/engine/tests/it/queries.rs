//! Incremental and CDC queries, and the batches of a stream, against the rows that each commit left.

use std::collections::BTreeMap;

use arrow_array::cast::AsArray;
use parka_engine::options::Options;
use parka_engine::read::{self, Query, SplitRead, stream};
use parka_engine::schema::spark;
use parka_engine::{ErrorKind, Result};
use parka_format::instant::{Action, Instant, InstantTime, State};
use serde_json::Value;

use crate::harness::{OPERATION, Row, TABLE_TYPE, TestTable, row};

const VERSION: &str = "hoodie.write.table.version";
const BEGIN: &str = "hoodie.datasource.read.begin.instanttime";
const END: &str = "hoodie.datasource.read.end.instanttime";
const INCREMENTAL: (&str, &str) = ("hoodie.datasource.query.type", "incremental");
const CDC: (&str, &str) = ("hoodie.datasource.query.incremental.format", "cdc");
const LIMIT: (&str, &str) = ("maxCommitsPerTrigger", "1");
pub const SHORT_HISTORY: [(&str, &str); 3] =
    [("hoodie.cleaner.commits.retained", "1"), ("hoodie.keep.min.commits", "2"), ("hoodie.keep.max.commits", "3")];

/// The given text columns of a query's rows, sorted. Null is empty.
fn query(table: &TestTable, options: &[(&str, &str)], columns: &[&str]) -> Result<Vec<Vec<String>>> {
    let query =
        Query { paths: vec![table.path.clone()], options: Options::new(options.iter().copied()), expected: None };
    let opened = read::open(&table.env, &query)?;
    let schema = opened.schema.unwrap();
    let wanted = schema.project(&columns.iter().map(|name| schema.index_of(name).unwrap()).collect::<Vec<_>>())?;
    let (mut level, mut rows) = (vec![String::new()], Vec::new());
    while !level.is_empty() {
        let listing = opened.scan.list(&table.env, &level)?;
        level = listing.directories.values().flat_map(|directory| directory.children.clone()).collect();
        for split in listing.directories.into_values().flat_map(|directory| directory.splits) {
            let (reader, schema) = (listing.readers[split.reader].clone(), spark::from_arrow(&wanted).to_string());
            for batch in (SplitRead { reader, work: split.work, schema, filters: Vec::new() }).run(&table.env)? {
                let batch = batch?;
                let texts = |row| batch.columns().iter().map(move |one| one.as_string::<i32>().value(row).to_owned());
                rows.extend((0..batch.num_rows()).map(|row| texts(row).collect::<Vec<_>>()));
            }
        }
    }
    rows.sort();
    Ok(rows)
}

fn changed(table: &TestTable, bounds: &[(&str, &str)]) -> Result<Vec<String>> {
    Ok(query(table, &[&[INCREMENTAL], bounds].concat(), &["v"])?.concat())
}

/// Commits one row whose key and value are `name`.
pub fn commit(table: &TestTable, name: &str) -> Instant {
    table.write(&[row(name, name, 1, name)], &[]).unwrap();
    table.open().commits().next_back().unwrap().0.clone()
}

fn completion(instant: &Instant) -> &str {
    instant.completion.as_ref().unwrap().as_str()
}

/// Makes `commit` pending again, and gives the way to complete it after all others.
pub fn suspend(table: &TestTable, commit: &Instant) -> impl FnOnce() + use<> {
    let (table, opened, commit) = (table.clone(), table.open(), commit.clone());
    let (storage, path) = (table.env.storage.clone(), opened.path(&opened.instant_path(&commit)));
    let content = storage.read(&path).unwrap();
    storage.delete(&path).unwrap();
    move || {
        let latest = table.open().commits().filter_map(|(one, _)| one.completion.clone()).max();
        let completed = Instant { completion: Some(latest.unwrap().next().unwrap()), ..commit };
        storage.put(&opened.path(&opened.instant_path(&completed)), &content).unwrap();
    }
}

fn advance(table: &TestTable, after: &str, options: &[(&str, &str)]) -> String {
    let (options, after) = (Options::new(options.iter().copied()), InstantTime::parse(after).unwrap());
    stream::advance(&table.env, &table.path, &options, &after, None, true).unwrap().to_string()
}

#[test]
fn a_cursor_from_commit_times_misses_no_late_finisher() {
    for version in ["6", "8", "9"] {
        let table = TestTable::new(&[(VERSION, version)]);
        let [first, slow, last] = ["a", "b", "c"].map(|name| commit(&table, name));
        let finish = suspend(&table, &slow);
        assert_eq!(changed(&table, &[(BEGIN, "000")]).unwrap(), ["a"]);
        assert_eq!(changed(&table, &[(BEGIN, first.time.as_str())]).unwrap(), [""; 0]);
        assert_eq!(advance(&table, first.time.as_str(), &[]), first.time.as_str());

        table.env.host.sleep(std::time::Duration::from_millis(20));
        let promised = [(BEGIN, first.time.as_str()), (END, last.time.as_str())];
        assert!(changed(&table, &promised).unwrap_err().to_string().contains(slow.time.as_str()));
        finish();
        assert_eq!(changed(&table, &promised).unwrap(), ["b", "c"]);
    }
}

#[test]
fn completion_times_give_a_late_finisher_after_those_that_overtook_it() {
    let table = TestTable::new(&[(VERSION, "9")]);
    let [first, slow, last] = ["a", "b", "c"].map(|name| commit(&table, name));
    let finish = suspend(&table, &slow);
    assert_eq!(changed(&table, &[(BEGIN, completion(&first))]).unwrap(), ["c"]);
    finish();
    assert_eq!(changed(&table, &[(BEGIN, completion(&first)), (END, completion(&last))]).unwrap(), ["c"]);
    assert_eq!(changed(&table, &[(BEGIN, completion(&last))]).unwrap(), ["b"]);
}

#[test]
fn a_scheduled_compaction_holds_no_query_back() {
    let table = TestTable::new(&[(TABLE_TYPE, "MERGE_ON_READ")]);
    let first = commit(&table, "a");
    let schedule = [("hoodie.compact.schedule.inline", "true"), ("hoodie.compact.inline.max.delta.commits", "1")];
    table.write(&[row("a", "a", 2, "a2")], &schedule).unwrap();
    assert_eq!(table.open().timeline().of(Action::Compaction).next().unwrap().state, State::Requested);
    commit(&table, "b");
    assert_eq!(changed(&table, &[(BEGIN, first.time.as_str())]).unwrap(), ["a2", "b"]);
}

#[test]
fn archived_bounds_keep_their_meaning_and_a_lagging_stream_catches_up() {
    for version in ["6", "9"] {
        let table = TestTable::new(&[&[(VERSION, version)], &SHORT_HISTORY[..]].concat());
        let [_, second] = ["a", "b"].map(|name| commit(&table, name));
        for ts in 0..8 {
            table.write(&[row("z", "z", ts, "z")], &[]).unwrap();
        }
        assert!(table.open().timeline().is_archived(&second.time));
        let mut cursors = vec![second.time.as_str()];
        cursors.extend((version == "9").then(|| completion(&second)));
        for begin in cursors {
            assert_eq!(changed(&table, &[(BEGIN, begin)]).unwrap(), ["z"]);
            assert_eq!(changed(&table, &[(BEGIN, begin), (END, &advance(&table, begin, &[LIMIT]))]).unwrap(), ["z"]);
            let refusal = changed(&table, &[(BEGIN, "0"), (END, begin)]).unwrap_err();
            assert!(refusal.to_string().contains(table.open().earliest_readable().unwrap().unwrap().as_str()));
        }
    }
}

#[test]
fn bounds_that_make_no_range_are_refused() {
    let table = TestTable::new(&[]);
    commit(&table, "a");
    for bounds in [
        &[][..],
        &[(BEGIN, "soon")],
        &[(BEGIN, "2024"), (END, "2023")],
        &[(BEGIN, "0"), ("as.of.instant", "2024-01-01")],
    ] {
        assert_eq!(changed(&table, bounds).unwrap_err().kind(), ErrorKind::InvalidInput, "{bounds:?}");
    }
}

/// Each row's value, by partition and key. No two writes use the same value.
type Values = BTreeMap<(String, String), String>;

fn random_write(table: &TestTable, random: &mut fastrand::Rng, step: usize) -> Values {
    let operation = *random.choice(&["upsert", "upsert", "upsert", "delete", "insert_overwrite"]).unwrap();
    let mut rows: Vec<Row> = (0..6)
        .map(|n| {
            row(
                &format!("k{}", random.u8(..6)),
                &format!("p{}", random.u8(..2)),
                random.i64(..4),
                &format!("{step}.{n}"),
            )
        })
        .collect();
    rows.sort();
    rows.dedup_by_key(|row| (row.id.clone(), row.p.clone()));
    table.write(&rows, &[(OPERATION, if step == 0 { "upsert" } else { operation })]).unwrap();
    table.rows().into_iter().map(|row| ((row.p, row.id), row.v.unwrap())).collect()
}

/// Applies captured changes, checking each before image. A row's delete comes before its insert elsewhere.
fn replay(values: &mut Values, changes: &[Vec<String>]) {
    let parse = |image: &str| {
        let row: Value = serde_json::from_str(image).ok()?;
        let text = |name: &str| row[name].as_str().unwrap().to_owned();
        Some(((text("p"), text("id")), text("v")))
    };
    for change in changes {
        let (before, after) = (parse(&change[1]), parse(&change[2]));
        assert_eq!((before.is_some(), after.is_some()), (change[0] != "i", change[0] != "d"));
        if let Some((key, value)) = before {
            assert_eq!(values.remove(&key), Some(value));
        }
        if let Some((key, value)) = after {
            assert_eq!(values.insert(key, value), None);
        }
    }
}

#[test]
fn each_batch_of_a_stream_holds_just_what_its_commit_changed() {
    for seed in 0..12 {
        let table = TestTable::new(&[
            (VERSION, ["6", "9"][seed % 2]),
            (TABLE_TYPE, ["COPY_ON_WRITE", "MERGE_ON_READ"][seed / 2 % 2]),
            (
                "hoodie.table.cdc.supplemental.logging.mode",
                ["DATA_BEFORE_AFTER", "DATA_BEFORE", "OP_KEY_ONLY"][seed / 4],
            ),
            ("hoodie.table.cdc.enabled", "true"),
            ("hoodie.compact.inline.max.delta.commits", "3"),
        ]);
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let history: Vec<_> = (0..8).map(|step| random_write(&table, &mut random, step)).collect();
        let (mut begin, mut values) = ("0".to_owned(), Values::new());
        for after in history {
            let end = advance(&table, &begin, &[LIMIT]);
            let bounds = [(BEGIN, begin.as_str()), (END, end.as_str())];
            let mut new: Vec<_> =
                after.iter().filter(|(key, v)| values.get(key) != Some(v)).map(|(_, v)| v.clone()).collect();
            new.sort();
            assert_eq!(changed(&table, &bounds).unwrap(), new, "seed {seed}");
            let options = [INCREMENTAL, CDC, bounds[0], bounds[1]];
            replay(&mut values, &query(&table, &options, &["op", "before", "after"]).unwrap());
            assert_eq!(values, after, "seed {seed}");
            begin = end;
        }
        assert_eq!(advance(&table, &begin, &[]), begin);
    }
}
