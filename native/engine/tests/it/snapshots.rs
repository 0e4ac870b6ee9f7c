//! Which files make up a snapshot, and when it refuses to be read.

use parka_engine::ErrorKind;
use parka_format::archive::lsm::{self, ArchiveFile, ArchivedInstant, Manifest};
use parka_format::avro;
use parka_format::config::TableType::{CopyOnWrite, MergeOnRead};
use parka_format::instant::InstantTime;
use parka_format::plans::{ActionInstant, CleanFile, CleanPlan, CompactionOperation, CompactionPlan};

use crate::table_files::Files;

fn time(text: &str) -> InstantTime {
    InstantTime::parse(text).unwrap()
}

fn put_clean(files: &Files, at: &str, retained: &str, path: &str) {
    let plan = CleanPlan {
        earliest_retained: Some(ActionInstant { time: retained.into(), ..Default::default() }),
        files: [("p".into(), vec![CleanFile { path: path.into(), is_bootstrap: false }])].into(),
        ..Default::default()
    };
    files.put_instant(&format!("{at}.clean.requested"), avro::write(&plan).unwrap());
    files.delete(path);
}

#[test]
fn stragglers_and_files_of_pending_or_unknown_instants_are_ignored() {
    let files = Files::new(CopyOnWrite, 6);
    files.put_instant("15.inflight", "");
    files.put_commit("20.commit", &["p/a_1-1-1_20.parquet"]);
    files.put_data(&["p/a_0-0-0_20.parquet", "p/a_9-9-9_20.parquet", "p/b_1-1-1_20.parquet", "p/a_1-1-1_30.parquet"]);
    files.put_data(&["p/pending_1-1-1_15.parquet", "p/archived_1-1-1_10.parquet"]);
    files.wait(1);
    files.put_data(&["p/archived_0-0-0_10.parquet"]);
    assert_eq!(files.slices(), ["a_1-1-1_20.parquet", "archived_1-1-1_10.parquet"]);
}

#[test]
fn a_replaced_group_is_gone_from_its_replace_commit_on() {
    let files = Files::new(CopyOnWrite, 6);
    files.put_commit("10.commit", &["p/a_0_10.parquet", "q/a_0_10.parquet"]);
    let mut replace = files.put_data(&["p/b_0_20.parquet"]);
    replace.partition_to_replace_file_ids.insert("p".into(), vec!["a".into()]);
    files.put_completed("20.replacecommit", &replace);
    assert_eq!(files.slices(), ["b_0_20.parquet", "a_0_10.parquet"]);
    let before = files.table().snapshot_as_of(&time("15")).unwrap();
    assert_eq!(files.slices_in(&before).unwrap(), ["a_0_10.parquet", "a_0_10.parquet"]);
}

#[test]
fn logs_behind_a_pending_compaction_join_the_slice_before_it_until_it_completes() {
    let files = Files::new(MergeOnRead, 6);
    files.put_commit("10.deltacommit", &["p/a_0_10.parquet"]);
    files.put_commit("12.deltacommit", &["p/.a_10.log.1_0-0-0"]);
    let operation = CompactionOperation { partition: "p".into(), file_id: "a".into(), ..Default::default() };
    let plan = CompactionPlan { operations: vec![operation], ..Default::default() };
    files.put_instant("13.compaction.requested", avro::write(&plan).unwrap());
    let compaction = files.put_data(&["p/a_0_13.parquet"]);

    let write = files.begin();
    let slice = write.snapshot().slices(&files.env, "p").unwrap().remove(0);
    assert_eq!(slice.pending_compaction, Some(time("13")));
    let log = write.files().log_file(&files.env, &slice, &Default::default()).unwrap();
    assert!(log.starts_with(".a_13.log.1_"), "{log}");
    write.commit(files.put_data(&[&format!("p/{log}")]), Default::default()).unwrap();
    assert_eq!(files.slices(), [format!("a_0_10.parquet .a_10.log.1_0-0-0 {log}")]);

    files.put_completed("13.commit", &compaction);
    assert_eq!(files.slices(), [format!("a_0_13.parquet {log}")]);
}

#[test]
fn a_log_joins_the_slice_in_which_its_commit_completed_even_once_archived() {
    let files = Files::new(MergeOnRead, 9);
    files.put_commit("10_11.deltacommit", &["p/a_0_10.parquet"]);
    files.put_commit("20_21.deltacommit", &["p/.a_20.log.1_0-0-0"]);
    files.put_commit("25_35.deltacommit", &["p/.a_25.log.1_0-0-0"]);
    files.put_commit("30_40.commit", &["p/a_0_30.parquet"]);
    files.put_commit("31_32.deltacommit", &["p/.a_31.log.1_0-0-0"]);
    let expected = ["a_0_30.parquet .a_25.log.1_0-0-0 .a_31.log.1_0-0-0"];
    assert_eq!(files.slices(), expected);

    let archived = [("10", "11"), ("20", "21"), ("25", "35")].map(|(time, completion)| {
        files.delete(&format!(".hoodie/timeline/{time}_{completion}.deltacommit"));
        let action = "deltacommit".into();
        Ok(ArchivedInstant { time: time.into(), completion: completion.into(), action, metadata: None, plan: None })
    });
    let archive = lsm::write(archived.into_iter()).unwrap();
    let manifest = Manifest { files: vec![ArchiveFile { name: "10_25_0.parquet".into(), size: archive.len() as u64 }] };
    files.put_instant("history/10_25_0.parquet", archive);
    files.put_instant("history/manifest_1", manifest.to_bytes());
    assert_eq!(files.slices(), expected);
}

#[test]
fn an_upgraded_table_keeps_logs_that_are_named_after_their_slice() {
    let files = Files::new(MergeOnRead, 8);
    files.put_commit("10_11.deltacommit", &["p/a_0_10.parquet"]);
    files.put_commit("20_21.deltacommit", &["p/.a_10.log.1_0-0-0"]);
    files.put_commit("30_31.commit", &["p/a_0_30.parquet"]);
    files.put_commit("40_41.deltacommit", &["p/.a_40.log.1_0-0-0"]);
    assert_eq!(files.slices(), ["a_0_30.parquet .a_40.log.1_0-0-0"]);
    let before = files.table().snapshot_as_of(&time("20")).unwrap();
    assert_eq!(files.slices_in(&before).unwrap(), ["a_0_10.parquet .a_10.log.1_0-0-0"]);
}

#[test]
fn a_committed_file_that_is_missing_or_short_is_an_error_that_names_it() {
    for damaged in ["p/a_0_20.parquet", "p/.a_20.log.1_0-0-0", "q/b_0_10.parquet"] {
        let files = Files::new(MergeOnRead, 6);
        files.put_commit("10.deltacommit", &["p/a_0_10.parquet", "q/b_0_10.parquet"]);
        files.put_commit("20.commit", &["p/a_0_20.parquet"]);
        files.put_commit("30.deltacommit", &["p/.a_20.log.1_0-0-0"]);
        for expected in ["is cut short", "is missing"] {
            if expected == "is missing" {
                files.delete(damaged)
            } else {
                files.put(damaged, "dat")
            }
            let error = files.slices_in(&files.table().snapshot()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Corrupt);
            assert!(error.to_string().contains(&format!("/t/{damaged} {expected}")), "{error}");
        }
    }
}

#[test]
fn a_past_or_pinned_snapshot_whose_files_were_cleaned_names_the_earliest_usable_instant() {
    let files = Files::new(CopyOnWrite, 6);
    files.put_data(&["p/archived_0_05.parquet"]);
    files.put_commit("10.commit", &["p/a_0_10.parquet"]);
    let pinned = files.table().snapshot();
    files.put_commit("20.commit", &["p/archived_0_20.parquet"]);
    put_clean(&files, "25", "20", "p/archived_0_05.parquet");
    for snapshot in [pinned, files.table().snapshot_as_of(&time("10")).unwrap()] {
        let message = files.slices_in(&snapshot).unwrap_err().to_string();
        assert!(message.contains("archived_0_05.parquet") && message.ends_with("can be read is 20"), "{message}");
    }
    let usable = files.table().snapshot_as_of(&time("20")).unwrap();
    assert_eq!(files.slices_in(&usable).unwrap(), ["a_0_10.parquet", "archived_0_20.parquet"]);
}

#[test]
fn a_time_before_the_timeline_is_empty_unless_commits_were_archived() {
    let files = Files::new(CopyOnWrite, 6);
    files.put_commit("10.commit", &["p/a_0_10.parquet"]);
    assert_eq!(files.slices_in(&files.table().snapshot_as_of(&time("05")).unwrap()).unwrap(), [""; 0]);
    files.put_instant("archived/.commits_.archive.1_1-0-1", "");
    let message = files.table().snapshot_as_of(&time("05")).unwrap_err().to_string();
    assert!(message.ends_with("can be read is 10"), "{message}");
}

#[test]
fn a_savepoint_that_later_commits_were_archived_past_can_be_read() {
    let files = Files::new(CopyOnWrite, 6);
    files.put_data(&["p/before_0_05.parquet", "p/a_0_20.parquet"]);
    files.put_commit("10.commit", &["p/a_0_10.parquet"]);
    files.put_instant("10.savepoint", "");
    files.put_commit("30.commit", &["p/b_0_30.parquet"]);
    files.put_instant("archived/.commits_.archive.1_1-0-1", "");
    assert_eq!(files.slices(), ["a_0_20.parquet", "b_0_30.parquet", "before_0_05.parquet"]);
    let saved = files.table().snapshot_as_of(&time("10")).unwrap();
    assert_eq!(files.slices_in(&saved).unwrap(), ["a_0_10.parquet", "before_0_05.parquet"]);
    assert_eq!(files.table().snapshot_as_of(&time("25")).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn properties_are_read_from_the_backup_and_their_loss_is_an_error() {
    let files = Files::new(CopyOnWrite, 6);
    files.put_commit("10.commit", &["p/a_0_10.parquet"]);
    files.put(".hoodie/hoodie.properties.backup", files.config.to_bytes());
    files.put(".hoodie/hoodie.properties", "");
    assert_eq!(files.table().config(), &files.config);
    files.delete(".hoodie/hoodie.properties");
    assert_eq!(files.table().config(), &files.config);
    files.delete(".hoodie/hoodie.properties.backup");
    let message = files.begin_with(&[]).err().unwrap().to_string();
    assert!(message.contains("has a timeline but no .hoodie/hoodie.properties"), "{message}");
}

#[test]
fn a_table_inside_another_is_no_part_of_it() {
    let files = Files::new(CopyOnWrite, 6);
    files.put_commit("10.commit", &["p/a_0_10.parquet"]);
    files.put("copy/.hoodie/hoodie.properties", "");
    files.put_data(&["copy/p/b_0_05.parquet"]);
    assert_eq!(files.slices(), ["a_0_10.parquet"]);
}
