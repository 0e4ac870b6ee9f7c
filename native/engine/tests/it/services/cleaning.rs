use parka_format::instant::{Action, InstantTime};
use serde_json::json;

use super::lab::*;
use crate::harness::{OPERATION, row};

const ALWAYS_COMPACT: Pair = ("hoodie.compact.inline.max.delta.commits", "1");

#[test]
fn retained_commits_and_the_one_before_them_stay_readable() {
    for version in [V6, V9] {
        let lab = Lab::new(&[version, ("hoodie.cleaner.commits.retained", "2")]);
        let reports: Vec<_> = (1..=6).map(|ts| lab.upsert("p/a", ts, &[])).collect();
        assert_has(&reports[1], "no cleaning (all commits are retained)");
        assert_has(&reports[5], "cleaning deleted 1 file");
        assert_eq!(lab.data_files("").len(), 3);
        let (table, commits) = (lab.open(), lab.commits());
        let read = |commit: &String| table.snapshot_as_of(&InstantTime::parse(commit).unwrap())?.all_slices(&lab.env);
        assert_eq!(
            commits.iter().map(|commit| read(commit).is_ok()).collect::<Vec<_>>(),
            [false, false, false, true, true, true]
        );
    }
}

#[test]
fn hours_alone_choose_the_policy_and_keep_what_was_current_within_them() {
    let lab = Lab::new(&[("hoodie.cleaner.hours.retained", "5")]);
    for ts in 1..=5 {
        lab.wait_hours(2);
        lab.upsert("p/a", ts, &[]);
    }
    // Three commits lie within the five hours, and the second was current when those began.
    assert_eq!(lab.data_files("").len(), 4);
}

#[test]
fn file_versions_count_whole_slices_and_a_tighter_limit_reaches_old_partitions() {
    for version in [V6, V9] {
        let lab = Lab::new(&[version, MOR, ALWAYS_COMPACT, ("hoodie.cleaner.fileversions.retained", "2")]);
        for ts in 1..=4 {
            lab.upsert("p/a q/b", ts, &[]);
        }
        // The newest base file, and the one before with its log.
        assert_eq!(lab.data_files("q").len(), 3);
        lab.upsert("p/a", 5, &[ONE_VERSION]);
        assert_eq!((lab.data_files("").len(), lab.values().as_str()), (2, "a=v5 b=v4"));
    }
}

#[test]
fn replaced_file_groups_go_once_their_replace_commit_is_no_longer_retained() {
    for shape in SHAPES {
        let lab = Lab::new(&[shape[0], shape[1], ONE_COMMIT]);
        lab.upsert("p/a q/b", 1, &[]);
        lab.upsert("p/a", 2, &[]);
        lab.upsert("p/c", 3, &[(OPERATION, "insert_overwrite")]);
        assert!(lab.data_files("p").len() > 1);
        lab.upsert("q/d", 4, &[]);
        assert_eq!((lab.data_files("p").len(), lab.values().as_str()), (1, "b=v1 c=v3 d=v4"));
    }
}

#[test]
fn only_partitions_with_superseded_files_are_listed() {
    for policy in [ONE_COMMIT, ONE_VERSION] {
        let lab = Lab::new(&[policy, KEEP_2, KEEP_UP_TO_4]);
        for ts in 1..=9 {
            lab.upsert("p/a q/b r/c", ts, &[]);
        }
        for ts in 10..=12 {
            lab.upsert(&format!("q/b r/new{ts}"), ts, &[]);
        }
        lab.upsert("q/b", 13, &[NO_SERVICES]);
        assert_eq!(lab.listed_by_services(&[("hoodie.archive.automatic", "false")]), ["q"]);
    }
}

#[test]
fn services_with_nothing_to_do_neither_write_nor_list_a_partition() {
    for shape in SHAPES {
        let lab = Lab::new(&[shape[0], shape[1], ONE_COMMIT, KEEP_2, ("hoodie.keep.max.commits", "12")]);
        for ts in 1..=16 {
            lab.upsert(&format!("p{ts}/a"), ts, &[]);
        }
        let calls =
            lab.calls_of(|| parka_engine::services::after_commit(&lab.env, &lab.cluster(&[]), &lab.path, &lab.options));
        assert_eq!(calls, lab.calls_of(|| lab.open()));
    }
}

#[test]
fn a_pending_write_keeps_the_files_that_it_may_be_reading() {
    let lab = Lab::new(&[ONE_VERSION]);
    lab.upsert("p/a", 1, &[]);
    let (needed, pending) = (lab.data_files(""), lab.begin());
    lab.upsert("p/a", 2, &[]);
    lab.upsert("p/a", 3, &[]);
    assert!(lab.data_files("").contains(&needed[0]));
    drop(pending);
    lab.upsert("q/b", 4, &[]);
    assert_eq!(lab.data_files("p").len(), 1);
}

#[test]
fn a_savepoint_keeps_its_files_until_it_is_deleted() {
    for version in [V6, V9] {
        let lab = Lab::new(&[version, ONE_VERSION]);
        lab.upsert("p/a", 1, &[]);
        lab.upsert("q/b", 2, &[]);
        lab.call("create_savepoint", json!({}));
        lab.upsert("p/a", 3, &[]);
        lab.upsert("p/a", 4, &[]);
        lab.upsert("q/c", 5, &[(OPERATION, "insert_overwrite")]);
        lab.upsert("r/d", 6, &[]);
        lab.upsert("r/d", 7, &[]);
        assert_eq!((lab.data_files("p").len(), lab.data_files("q").len()), (2, 2));
        lab.call("delete_savepoint", json!({}));
        assert_has(&lab.upsert("s/e", 8, &[]), "cleaning deleted 2 files");
    }
}

#[test]
fn an_interval_spaces_cleans_out() {
    let lab = Lab::new(&[ONE_VERSION, ("hoodie.clean.max.commits", "3")]);
    let reports: Vec<_> = (1..=7).map(|ts| lab.upsert("p/a", ts, &[])).collect();
    assert_has(&reports[6], "no cleaning (1 of 3 commits)");
    assert_eq!(lab.count(Action::Clean), 2);
}

/// Files are stored uncompressed, so a value that is anywhere in one, a dictionary or statistics too, shows in its bytes.
#[test]
fn a_deleted_or_overwritten_value_is_in_no_file_after_cleaning() {
    let plain = ("hoodie.parquet.compression.codec", "uncompressed");
    for shape in SHAPES {
        let lab = Lab::new(&[shape[0], shape[1], plain, NO_SERVICES]);
        let mut rows: Vec<_> =
            (0..3000).map(|n| row(&format!("k{n:04}"), "p", 1, &format!("value{}", n % 7))).collect();
        rows.extend([row("aSECRETkey", "p", 1, "aSECRET"), row("k1500x", "p", 1, "zSECRET"), row("z", "p", 1, "v")]);
        lab.write(&rows, &[]).unwrap();
        lab.write(&[row("z", "p", 2, "loggedSECRET")], &[]).unwrap();
        let holders = |text: &str| {
            let has_text = |path: &String| {
                lab.env.storage.read(path).unwrap().windows(text.len()).any(|bytes| bytes == text.as_bytes())
            };
            lab.paths().into_iter().filter(has_text).count()
        };
        assert_eq!(holders("SECRET"), 2);

        lab.write(&[row("aSECRETkey", "p", 3, "")], &[(OPERATION, "delete")]).unwrap();
        lab.write(&[row("k1500x", "p", 3, "new"), row("z", "p", 3, "new")], &[]).unwrap();
        if shape[1] == MOR {
            let options = "hoodie.compact.inline.max.delta.commits=1";
            lab.call("run_compaction", json!({"op": "run", "options": options}));
        }
        lab.call("run_clean", json!({"file_versions_retained": 1}));
        assert_eq!((holders("SECRET"), holders("value3"), lab.rows().len()), (0, 1, 3002));
    }
}

#[test]
fn a_call_first_rolls_back_the_dead_write_that_would_hold_it_back() {
    let lab = Lab::new(&[NO_SERVICES]);
    lab.upsert("p/a", 1, &[]);
    let write = lab.begin();
    lab.upsert("p/a", 2, &[]);
    lab.dies_after(0, || drop(write));
    lab.wait_hours(1);
    assert_eq!(lab.call("run_clean", json!({"file_versions_retained": 1}))[0][2], 1);
}
