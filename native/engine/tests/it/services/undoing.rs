use parka_engine::ErrorKind;
use parka_engine::commit::Checks;
use parka_engine::services::savepoint;
use parka_format::commit::{CommitMetadata, operation};
use parka_format::instant::{Action, InstantTime};
use serde_json::json;

use super::lab::*;
use crate::harness::OPERATION;

const SCHEDULE: [Pair; 2] =
    [("hoodie.compact.schedule.inline", "true"), ("hoodie.compact.inline.max.delta.commits", "1")];

#[test]
fn a_restore_undoes_every_kind_of_write_and_leaves_just_the_saved_files() {
    for shape in SHAPES {
        let lab = Lab::new(&[shape[0], shape[1], ONE_VERSION, KEEP_2, KEEP_UP_TO_4]);
        for ts in 1..=7 {
            lab.upsert("p/a q/b", ts, &[]);
        }
        let (saved, files) = (lab.commits().pop(), lab.data_files(""));
        assert_eq!(lab.call("create_savepoint", json!({"user": "me"})), [[true]]);
        for ts in 8..=14 {
            lab.upsert(&format!("p/a r/n{ts}"), ts, &[]);
        }
        lab.call("run_clustering", json!({}));
        lab.upsert("q/c", 15, &[(OPERATION, "insert_overwrite")]);
        lab.upsert("p/a", 16, &SCHEDULE);
        let pending = lab.begin();

        assert_eq!(lab.call("rollback_to_savepoint", json!({})), [[true]]);
        let late = pending.commit(CommitMetadata::new(operation::UPSERT, []), Checks::default());
        assert_eq!(late.unwrap_err().kind(), ErrorKind::Conflict);
        assert_eq!((lab.commits().pop(), lab.data_files(""), lab.values().as_str()), (saved, files, "a=v7 b=v7"));
        assert_eq!(lab.open().timeline().pending().count(), 0);
        lab.upsert("p/a", 8, &[]);
        assert_eq!(lab.values(), "a=v8 b=v7");
    }
}

#[test]
fn a_restore_refuses_to_lose_a_later_savepoint_or_to_bring_back_missing_files() {
    let lab = Lab::new(&[]);
    for ts in 1..=2 {
        lab.upsert("p/a", ts, &[]);
        lab.call("create_savepoint", json!({}));
    }
    let commits = lab.commits();
    assert_eq!(lab.call("show_savepoints", json!({})), [[commits[1].as_str()], [commits[0].as_str()]]);
    let restore = json!({"instant_time": commits[0]});
    assert_has(&lab.refusal("rollback_to_savepoint", restore.clone()), &format!("savepoint {} is later", commits[1]));
    assert_has(
        &lab.refusal("delete_savepoint", json!({"instant_time": format!("{}, 7", commits[1])})),
        "no savepoint 7",
    );
    lab.call("delete_savepoint", json!({}));
    let old = lab.data_files("").into_iter().find(|path| path.contains(&commits[0])).unwrap();
    lab.env.storage.delete(&old).unwrap();
    assert_has(&lab.refusal("rollback_to_savepoint", restore), &old);
}

#[test]
fn a_commit_whose_files_are_cleaned_cannot_be_saved_even_by_a_slow_process() {
    let lab = Lab::new(&[]);
    lab.upsert("p/a", 1, &[]);
    let (seen, first) = (lab.open(), lab.commits().remove(0));
    lab.upsert("p/a", 2, &[ONE_VERSION]);
    assert_has(&lab.refusal("create_savepoint", json!({"commit_time": first})), "has been cleaned");
    assert!(savepoint::create(&seen, &lab.options, &InstantTime::parse(&first).unwrap(), "", "").is_err());
    assert_has(&lab.refusal("create_savepoint", json!({"commit_time": 5})), "no commit 5");
}

#[test]
fn a_clean_planned_before_a_savepoint_is_given_up() {
    let lab = Lab::new(&[NO_SERVICES, ONE_VERSION]);
    lab.upsert("p/a", 1, &[]);
    lab.upsert("p/a", 2, &[]);
    let seen = lab.open();
    lab.call("create_savepoint", json!({"commit_time": lab.commits()[0]}));
    assert_eq!(parka_engine::services::clean::run(&seen, &lab.options).unwrap_err().kind(), ErrorKind::Conflict);
    assert_eq!(lab.data_files("").len(), 2);
}

#[test]
fn commits_roll_back_one_by_one_from_the_last() {
    for shape in SHAPES {
        let lab = Lab::new(&[shape[0], shape[1], ("hoodie.compact.inline.max.delta.commits", "2")]);
        lab.upsert("p/a", 1, &[]);
        let files = lab.data_files("");
        lab.upsert("p/a q/b", 2, &[]);
        lab.upsert("p/c", 3, &[(OPERATION, "insert_overwrite")]);
        let commits = lab.commits();
        assert_has(&lab.refusal("rollback_to_instant", json!({"instant_time": commits[1]})), "came after it");
        for commit in commits[1..].iter().rev() {
            assert_eq!(lab.call("rollback_to_instant", json!({"instant_time": commit})), [[true]]);
        }
        assert_eq!((lab.data_files(""), lab.values().as_str()), (files, "a=v1"));
    }
}

#[test]
fn a_rollback_that_would_lose_rows_or_a_savepoint_is_refused() {
    let lab = Lab::new(&[MOR]);
    let last = || json!({"instant_time": lab.commits().last()});
    lab.upsert("p/a", 1, &[]);
    lab.call("create_savepoint", json!({}));
    assert_has(&lab.refusal("rollback_to_instant", last()), "it has a savepoint");
    lab.call("delete_savepoint", json!({}));

    lab.upsert("p/a", 2, &SCHEDULE);
    assert_has(&lab.refusal("rollback_to_instant", last()), "the pending compaction");
    lab.upsert("p/a", 3, &[NO_COMPACTION]);
    let plan = lab.call("show_compaction", json!({}));
    assert_has(&lab.refusal("rollback_to_instant", json!({"instant_time": plan[0][0]})), "came after it");

    lab.upsert("p/a", 4, &[SCHEDULE[1], ONE_VERSION]);
    assert_has(&lab.refusal("rollback_to_instant", last()), "has been cleaned");
}

#[test]
fn a_savepoint_outlives_the_cleaning_and_archiving_of_an_earlier_overwrite() {
    let lab = Lab::new(&[KEEP_2, KEEP_UP_TO_4, ("hoodie.cleaner.commits.retained", "3")]);
    lab.upsert("p/a", 1, &[]);
    lab.upsert("p/b", 2, &[(OPERATION, "insert_overwrite")]);
    lab.upsert("q/c", 3, &[]);
    lab.upsert("q/c", 4, &[]);
    lab.call("create_savepoint", json!({}));
    for ts in 5..=9 {
        lab.upsert("q/c", ts, &[]);
    }
    assert_eq!(lab.count(Action::Replace), 0);
    lab.call("rollback_to_savepoint", json!({}));
    assert_eq!(lab.values(), "b=v2 c=v4");
}
