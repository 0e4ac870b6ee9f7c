//! The commit protocol's answer in each case that needs a particular history, or Hudi. The simulation covers the rest.

use parka_engine::cluster::Attempt;
use parka_engine::commit::{Begin, Checkpoint, Checks, Outcome, Scope, TableLock, Transaction, WriteKind, retry};
use parka_engine::options::Options;
use parka_engine::services::{restore, savepoint};
use parka_engine::table::Table;
use parka_engine::{Error, ErrorKind, Result};
use parka_format::commit::{self, CommitMetadata, operation};
use parka_format::config::TableType::{CopyOnWrite, MergeOnRead};
use parka_format::config::{METADATA_PARTITIONS, TableConfig};
use parka_format::instant::{Action, State};
use parka_format::log;
use parka_format::plans::{ClusteringGroup, ClusteringPlan, ClusteringSlice, RequestedReplace, RollbackMetadata};
use parka_format::schema::TableSchema;

use crate::table_files::{BASE, Files};

const FILE_LOCK: (&str, &str) =
    ("hoodie.write.lock.provider", "org.apache.hudi.client.transaction.lock.FileSystemBasedLockProvider");
const EAGER: (&str, &str) = ("hoodie.cleaner.policy.failed.writes", "eager");

fn started(version: u32) -> Files {
    let files = Files::empty(CopyOnWrite, version);
    files.commit(files.begin(), &["p/a", "p/b"]).unwrap();
    files
}

fn assert_fails<T>(result: Result<T>, kind: ErrorKind, part: &str) {
    let error = result.err().expect("an error");
    assert!(error.kind() == kind && error.to_string().contains(part), "{:?}: {error}", error.kind());
}

fn schema(columns: &str) -> String {
    let field = |name| serde_json::json!({"name": name, "type": ["null", "int"], "default": null});
    serde_json::json!({"type": "record", "name": "r", "fields": columns.split(' ').map(field).collect::<Vec<_>>()})
        .to_string()
}

fn commit_schema(files: &Files, write: Transaction, group: &str, columns: &str) -> Result<Outcome> {
    let mut metadata = files.write(&write, &[group]);
    metadata.extra_metadata.insert(commit::SCHEMA.into(), schema(columns));
    write.commit(metadata, Checks::default())
}

#[test]
fn the_loser_of_a_file_group_leaves_nothing_and_writers_of_other_groups_commit() {
    for version in [6, 9] {
        let files = started(version);
        let (first, second, third) = (files.begin(), files.begin(), files.begin());
        let lost = first.instant().to_string();
        files.commit(third, &["p/a"]).unwrap();
        assert_fails(files.commit(first, &["p/a", "q/c"]), ErrorKind::Conflict, "file group a of partition `p`");
        files.commit(second, &["p/b"]).unwrap();
        assert_eq!(files.paths(&lost), [""; 0]);
        assert_eq!(files.paths(".parka").len() + files.paths(".temp").len() + files.paths(".heartbeat").len(), 0);
    }
}

#[test]
fn a_write_conflicts_with_changes_to_what_it_read_or_overwrote() {
    type Case = (&'static str, fn() -> Checks<'static>, bool);
    let cases: [Case; 7] = [
        (operation::UPSERT, Checks::default, false),
        (
            operation::UPSERT,
            || Checks { read_groups: vec![("q".into(), "00000001-x".into())], ..Default::default() },
            true,
        ),
        (operation::UPSERT, || Checks { read: Scope::Partitions(["p".into()].into()), ..Default::default() }, false),
        (operation::UPSERT, || Checks { read: Scope::Table, ..Default::default() }, true),
        (operation::UPSERT, || Checks { has_buckets: true, ..Default::default() }, true),
        (operation::INSERT_OVERWRITE, Checks::default, true),
        (operation::INSERT_OVERWRITE_TABLE, Checks::default, true),
    ];
    for (index, (operation, checks, conflicts)) in cases.into_iter().enumerate() {
        let files = started(6);
        let write = files.begin();
        files.commit(files.begin(), &["q/00000001-x"]).unwrap();
        let group = if operation == operation::INSERT_OVERWRITE_TABLE { "p/c" } else { "q/00000001-y" };
        let metadata = CommitMetadata { operation_type: operation.into(), ..files.write(&write, &[group]) };
        let kind = write.commit(metadata, checks()).err().map(|error| error.kind());
        assert_eq!(kind, conflicts.then_some(ErrorKind::Conflict), "case {index}");
    }
}

#[test]
fn a_concurrent_commit_never_takes_a_column_away() {
    let files = Files::empty(CopyOnWrite, 6);
    commit_schema(&files, files.begin(), "p/a", "x").unwrap();
    let [overtaken, widens, keeps, clashes] = [(); 4].map(|()| files.begin());
    commit_schema(&files, widens, "p/b", "x y").unwrap();
    commit_schema(&files, keeps, "p/c", "x").unwrap();
    assert_fails(commit_schema(&files, clashes, "p/d", "x z"), ErrorKind::Conflict, "changes the schema");
    assert_fails(commit_schema(&files, overtaken, "p/e", "x w"), ErrorKind::Conflict, "changes the schema");

    let (earlier, later) = (files.begin(), files.begin());
    commit_schema(&files, later, "p/f", "x y").unwrap();
    assert_fails(commit_schema(&files, earlier, "p/g", "x y z"), ErrorKind::Conflict, "changes the schema");
    assert_eq!(files.table().schema().unwrap(), Some(TableSchema::parse(&schema("x y")).unwrap()));
}

#[test]
fn a_group_under_a_clustering_plan_that_nobody_runs_is_refused_with_advice() {
    let files = started(6);
    let unaware = files.begin();
    let slices = vec![ClusteringSlice { partition: "p".into(), file_id: "a".into(), ..Default::default() }];
    let plan = ClusteringPlan { groups: vec![ClusteringGroup { slices, ..Default::default() }], ..Default::default() };
    let request =
        parka_format::avro::write(&RequestedReplace { clustering: Some(plan), ..Default::default() }).unwrap();
    TableLock::acquire(&files.table(), &Options::default()).unwrap().schedule(Action::Replace, request).unwrap();
    assert_fails(files.commit(unaware, &["p/a"]), ErrorKind::Conflict, "taken by the pending replacecommit");
    assert_fails(files.commit(files.begin(), &["p/a"]), ErrorKind::InvalidInput, "run_clustering");
    files.commit(files.begin(), &["p/b"]).unwrap();
}

#[test]
fn a_losing_attempts_file_is_deleted_by_the_commit() {
    let files = started(6);
    let write = files.begin();
    let loser = write.files().base_file(&files.env, "q", "c", &Attempt { id: 1, ..Default::default() }, true).unwrap();
    files.put(&format!("q/{loser}"), "PAR1");
    files.commit(write, &["q/c"]).unwrap();
    assert_eq!(files.paths(&format!("q/{loser}")).iter().filter(|path| path.starts_with("q/")).count(), 0);
}

#[test]
fn a_silent_writer_is_rolled_back_and_what_it_writes_later_never_shows() {
    let files = started(6);
    let stalled = files.begin();
    let time = stalled.instant().clone();
    files.write(&stalled, &["p/a"]);
    files.wait(6);
    files.commit(files.begin(), &["p/b"]).unwrap();
    let table = files.table();
    let rollback = table.timeline().of(Action::Rollback).next().unwrap();
    let record: RollbackMetadata = table.read_record(rollback, State::Completed).unwrap();
    assert_eq!((record.target_times, record.files_deleted), (vec![time.to_string()], 1));

    let late = files.write(&stalled, &["p/late"]);
    table
        .timeline()
        .files_of(table.timeline().commits().next().unwrap())
        .for_each(|(file, _)| files.delete(&table.instant_path(file)));
    assert!(files.table().timeline().is_archived(&time));
    assert_eq!(files.slices().len(), 2);
    assert_fails(stalled.commit(late, Checks::default()), ErrorKind::Conflict, "rolled it back");
    assert_eq!(files.paths("p/late_").iter().filter(|path| path.starts_with("p/")).count(), 0);
}

#[test]
fn hudis_pending_write_is_spared_for_hours_without_a_heartbeat_and_for_minutes_with_one() {
    for (has_heartbeat, spared_s, dead_s) in [(false, 21_000, 1_000), (true, 100, 100)] {
        let files = started(6);
        files.put_instant("20300101000000500.inflight", "");
        files.put(".hoodie/.temp/20300101000000500/MARKERS.type", "TIMELINE_SERVER_BASED");
        files.put(".hoodie/.temp/20300101000000500/MARKERS0", "p/h_0-1-2_20300101000000500.parquet.marker.CREATE\n");
        files.put_data(&["p/h_0-1-2_20300101000000500.parquet"]);
        if has_heartbeat {
            files.put(".hoodie/.heartbeat/20300101000000500", "");
        }
        for _ in 0..2 {
            files.wait(spared_s / 2);
            files.commit(files.begin(), &["p/a"]).unwrap();
            assert_eq!((files.paths("p/h_").len(), files.paths(".heartbeat/20300101000000500").len()), (1, 1));
        }
        files.wait(dead_s);
        files.commit(files.begin(), &["p/a"]).unwrap();
        assert_eq!((files.paths("p/h_").len(), files.table().timeline().pending().count()), (0, 0));
    }
}

#[test]
fn hudis_crashed_log_is_deleted_unless_it_was_appended_to_a_committed_one() {
    let files = Files::new(MergeOnRead, 6);
    let table_schema = TableSchema::parse(&schema("x")).unwrap();
    let block = |instant| log::parquet_block(instant, &table_schema, b"PAR1").unwrap();
    files.put_commit("10.deltacommit", &["p/a_0_10.parquet", "p/b_0_10.parquet", "p/.a_10.log.1_0-0-0"]);
    files.put("p/.a_10.log.1_0-0-0", [block("10"), block("20")].concat());
    files.put("p/.b_10.log.1_0-0-0", block("20"));
    files.put_instant("20.deltacommit.inflight", "");
    for log in [".a_10.log.1_0-0-0", ".b_10.log.1_0-0-0"] {
        files.put(&format!(".hoodie/.temp/20/p/{log}.marker.APPEND"), "");
    }
    files.begin_with(&[EAGER]).unwrap();
    let logs: Vec<_> = files.paths(".log.").into_iter().filter(|path| path.starts_with("p/")).collect();
    assert_eq!(logs, ["p/.a_10.log.1_0-0-0", "p/.a_10.log.2_0-0-0"]);
    let command = log::blocks(files.env.storage.read("/t/p/.a_10.log.2_0-0-0").unwrap()).next().unwrap().unwrap();
    assert_eq!(command.rollback_target(), Some("20"));
}

#[test]
fn a_write_that_hudi_has_rolled_back_cannot_commit() {
    let files = started(6);
    let write = files.begin();
    files.delete(&format!(".hoodie/{}.inflight", write.instant()));
    assert_fails(files.commit(write, &["p/a"]), ErrorKind::Conflict, "rolled it back");
}

#[test]
fn a_failed_first_write_binds_nobody() {
    let mut files = Files::empty(CopyOnWrite, 6);
    let crashed = files.begin();
    files.write(&crashed, &["x/y/a"]);
    std::mem::forget(crashed);
    assert!(Table::open(&files.env, BASE).unwrap().is_none());
    files.config = TableConfig::new("other", MergeOnRead, 9);
    files.commit(files.begin(), &["x/b"]).unwrap();
    assert_eq!(files.table().config(), &files.config);
    assert_eq!(files.paths("x/y/").iter().filter(|path| path.starts_with("x/")).count(), 0);
}

#[test]
fn a_table_is_created_beside_foreign_files_but_not_over_hudis() {
    let files = Files::empty(CopyOnWrite, 6);
    files.put("p/part-00000.parquet", "foreign");
    files.put_data(&["p/a_0-0-0_10.parquet"]);
    assert_fails(files.begin_with(&[]), ErrorKind::InvalidInput, "p/a_0-0-0_10.parquet");
    assert_eq!(files.paths(".hoodie"), [""; 0]);
    files.delete("p/a_0-0-0_10.parquet");
    files.commit(files.begin(), &["p/a"]).unwrap();
    assert_eq!((files.slices().len(), files.paths("part-").len()), (1, 1));
}

#[test]
fn an_overwrite_leaves_the_old_table_whole_until_it_commits_and_then_nothing_of_it() {
    let files = started(6);
    files.put("p/notes.txt", "foreign");
    let (old, before) = (files.table(), files.slices());
    let overwrite = || {
        let new_config = Some(TableConfig::new("t", MergeOnRead, 9));
        Transaction::begin(
            &files.env,
            BASE,
            &Options::default(),
            Begin { action: WriteKind::Write, seen: Some(&old), new_config },
        )
        .unwrap()
    };
    let failed = overwrite();
    files.write(&failed, &["p/deeper/c"]);
    drop(failed);
    assert_eq!((files.slices(), files.table().config()), (before, old.config()));

    files.commit(overwrite(), &["p/deeper/c"]).unwrap();
    let table = files.table();
    assert_eq!(
        (table.config().table_type(), table.config().version(), table.timeline().instants().len()),
        (MergeOnRead, 6, 1)
    );
    let left: Vec<_> =
        files.paths("p/").into_iter().filter(|path| path.starts_with("p/") && !path.contains("/c_")).collect();
    assert_eq!(left, ["p/deeper/.hoodie_partition_metadata", "p/notes.txt"]);
    assert_fails(files.slices_in(&old.snapshot()), ErrorKind::NotFound, "overwritten");
}

#[test]
fn a_restore_cannot_go_back_past_an_overwrite_whose_old_history_is_still_there() {
    let (files, options) = (started(6), Options::default());
    let saved = files.table().snapshot().instant().unwrap().clone();
    savepoint::create(&files.table(), &options, &saved, "", "").unwrap();
    let _holds_the_history = files.begin();
    let begin = Begin { action: WriteKind::Write, seen: Some(&files.table()), new_config: Some(files.config.clone()) };
    let overwrite = Transaction::begin(&files.env, BASE, &options, begin).unwrap();
    let before = files.table();
    files.commit(overwrite, &["p/c"]).unwrap();
    assert!(files.table().commit(&saved).is_some());
    for table in [before, files.table()] {
        assert!(restore(&table, &options, &saved).unwrap_err().to_string().contains("overwritten"));
    }
    assert_eq!(files.slices().len(), 1);
}

#[test]
fn a_partition_inside_another_is_refused() {
    let files = started(6);
    files.commit(files.begin(), &["x/y/c"]).unwrap();
    for partition in ["p/q", "x"] {
        let named = files.begin().files().base_file(&files.env, partition, "d", &Attempt::default(), true);
        assert_fails(named, ErrorKind::InvalidInput, "would lie inside");
    }
}

#[test]
fn the_metadata_table_goes_with_a_commit_and_an_index_in_it_only_when_asked() {
    let mut files = Files::empty(CopyOnWrite, 6);
    files.config.set(METADATA_PARTITIONS, "files,record_index");
    files.put(".hoodie/hoodie.properties", files.config.to_bytes());
    files.put(".hoodie/metadata/files/f", "");
    assert_fails(files.begin_with(&[]), ErrorKind::Unsupported, "`record_index`");
    let allowed = [("hoodie.metadata.enable", "false")];
    drop(files.begin_with(&allowed).unwrap());
    assert_eq!(files.paths("/metadata/").len(), 1);
    files.commit(files.begin_with(&allowed).unwrap(), &["p/a"]).unwrap();
    assert_eq!((files.paths("/metadata/").len(), files.table().config().get(METADATA_PARTITIONS)), (0, None));
}

#[test]
fn hudis_file_lock_is_awaited_and_broken_only_if_expired_or_parkas_own() {
    let files = started(6);
    files.put(".hoodie/lock", "");
    assert_fails(files.begin_with(&[FILE_LOCK]), ErrorKind::Storage, "/t/.hoodie/lock is still held");
    files.begin_with(&[FILE_LOCK, ("hoodie.write.lock.filesystem.expire", "1")]).unwrap();

    std::mem::forget(TableLock::acquire(&files.table(), &Options::new([FILE_LOCK])).unwrap());
    assert_eq!(files.paths(".hoodie/lock").len(), 1);
    let killed_ms = files.env.host.now_ms();
    files.commit(files.begin_with(&[FILE_LOCK]).unwrap(), &["p/a"]).unwrap();
    assert!(files.env.host.now_ms() - killed_ms < 4_000);
    assert_eq!(files.paths(".hoodie/lock"), [""; 0]);
}

#[test]
fn lock_providers_that_parka_lacks_are_refused_by_name() {
    let files = started(6);
    let with = |provider| files.begin_with(&[("hoodie.write.lock.provider", provider)]);
    with("org.apache.hudi.client.transaction.lock.InProcessLockProvider").unwrap();
    for provider in ["org.apache.hudi.aws.transaction.lock.DynamoDBBasedLockProvider", "my.InProcessLockProvider"] {
        assert_fails(with(provider), ErrorKind::Unsupported, provider);
    }
}

#[test]
fn a_streaming_batch_commits_once_for_its_query_and_is_stored_where_hudi_looks() {
    let files = started(6);
    let commit = |write: Transaction, query: &str, group| {
        let checkpoint = Some(Checkpoint { writer: "w".into(), query: query.into(), batch: 7 });
        let metadata = files.write(&write, &[group]);
        matches!(write.commit(metadata, Checks { checkpoint, ..Default::default() }).unwrap(), Outcome::Committed(_))
    };
    let (first, replay) = (files.begin(), files.begin());
    assert!(commit(first, "q", "p/c") && !commit(replay, "q", "p/d"));
    let table = files.table();
    let (instant, stored) = table.commits().last().unwrap();
    assert_eq!(stored.extra("_hudi_streaming_sink_checkpoint"), Some(r#"{"w":"7"}"#));

    files.commit(files.begin(), &["p/a"]).unwrap();
    for (file, _) in table.timeline().commits().flat_map(|commit| table.timeline().files_of(commit)) {
        files.delete(&table.instant_path(file));
    }
    assert!(files.table().timeline().is_archived(&instant.time));
    assert!(!commit(files.begin(), "q", "p/e") && commit(files.begin(), "another", "p/f"));
}

#[test]
fn retries_are_bounded_and_only_for_conflicts() {
    let files = started(6);
    let attempts = |error: fn() -> Error| {
        let mut count = 0;
        let options = Options::new([("hoodie.parka.write.attempts", "5")]);
        let fail = |attempt| -> Result<()> {
            count = attempt + 1;
            Err(error())
        };
        retry(&files.env, BASE, &options, fail).unwrap_err();
        count
    };
    assert_eq!((attempts(|| Error::conflict("lost")), attempts(|| Error::invalid("bad"))), (5, 1));
    assert_eq!(files.paths(".turn"), [""; 0]);
}
