//! Each service dies at each of its storage calls in turn. Readers never notice, and the next process needs no repair.

use parka_format::instant::Action;
use serde_json::{Value, json};

use super::archiving::archived_times;
use super::lab::*;

const BEFORE: &str = "a=v4 b=v2 c=v3";

fn with_history(shape: [Pair; 2]) -> Lab {
    let lab = Lab::new(&[shape[0], shape[1], ("hoodie.compact.inline.max.delta.commits", "1"), NO_SERVICES]);
    for (keys, ts) in [("p/a", 1), ("p/a p/b", 2), ("q/c", 3), ("p/a", 4)] {
        lab.upsert(keys, ts, &[]);
    }
    lab
}

/// Calls `check` on each table that the procedure can leave by dying, some hours later.
fn for_each_crash(original: &Lab, name: &str, arguments: &Value, check: impl Fn(&Lab)) {
    let unharmed = original.copy();
    let all = unharmed.calls_of(|| unharmed.call(name, arguments.clone()));
    // Dying at a call that only reads leaves what dying at the next change does.
    let changes: Vec<_> = (0..all.len()).filter(|&index| !is_read(&all[index])).collect();
    assert!(changes.len() > 3, "{name} did nothing");
    for calls in changes {
        let lab = original.copy();
        assert!(lab.dies_after(calls, || lab.try_call(name, arguments.clone())));
        lab.wait_hours(2);
        check(&lab);
        lab.wait_hours(2);
        lab.upsert("", 9, &[]);
        assert_eq!(lab.open().timeline().pending().count(), 0, "{name} after {calls} calls");
        let findings = lab.call("check_table", json!({}));
        assert!(findings.iter().all(|finding| finding[1] == "ok"), "{name} after {calls} calls: {findings:?}");
    }
}

#[test]
fn a_clean_is_finished_by_the_next() {
    for version in [V6, V9] {
        let original = with_history([version, COW]);
        let arguments = json!({"file_versions_retained": 1});
        for_each_crash(&original, "run_clean", &arguments, |lab| {
            assert_eq!(lab.values(), BEFORE);
            lab.upsert("", 5, &[]);
            lab.call("run_clean", arguments.clone());
            assert_eq!((lab.data_files("").len(), lab.count(Action::Clean)), (3, 1));
        });
    }
}

#[test]
fn a_clean_of_many_files_is_finished_from_its_plan() {
    let lab = Lab::new(&[NO_SERVICES]);
    let keys: Vec<_> = (0..70).map(|n| format!("p{n}/a")).collect();
    for ts in 1..=2 {
        lab.upsert(&keys.join(" "), ts, &[]);
    }
    let clean = |lab: &Lab| lab.try_call("run_clean", json!({"file_versions_retained": 1}));
    let copy = lab.copy();
    let halfway =
        copy.calls_of(|| clean(&copy)).iter().position(|call| call.starts_with("delete /lake/t/p4/")).unwrap();
    assert!(lab.dies_after(halfway, || clean(&lab)));
    assert_eq!(lab.call("run_clean", json!({"schedule_in_line": false}))[0][2], 70);
    assert_eq!((lab.data_files("").len(), lab.rows().len()), (70, 70));
}

#[test]
fn archiving_loses_no_instant() {
    for version in [V6, V9] {
        let original = with_history([version, COW]);
        let arguments = json!({"min_commits": 2, "max_commits": 3, "retain_commits": 1});
        let commits = original.commits();
        for_each_crash(&original, "archive_commits", &arguments, |lab| {
            assert_eq!(lab.values(), BEFORE);
            lab.upsert("", 5, &[]);
            lab.upsert("", 6, &[]);
            lab.wait_hours(2);
            lab.call("archive_commits", arguments.clone());
            assert_eq!((lab.commits().len(), lab.values().as_str()), (2, BEFORE));
            assert!(version == V6 || commits.iter().all(|commit| archived_times(lab).contains(commit)));
        });
    }
}

#[test]
fn a_compaction_is_run_again_under_its_instant() {
    for version in [V6, V9] {
        let arguments = json!({"op": "run"});
        for_each_crash(&with_history([version, MOR]), "run_compaction", &arguments, |lab| {
            assert_eq!(lab.values(), BEFORE);
            lab.upsert("p/a", 5, &[]);
            lab.call("run_compaction", arguments.clone());
            lab.call("run_compaction", arguments.clone());
            assert_eq!(lab.values(), "a=v5 b=v2 c=v3");
            assert!(lab.slices().iter().all(|slice| slice.logs.is_empty()));
        });
    }
}

#[test]
fn a_clustering_holds_up_no_write() {
    for shape in [[V6, COW], [V9, MOR]] {
        for_each_crash(&with_history(shape), "run_clustering", &json!({"order": "id"}), |lab| {
            assert_eq!(lab.values(), BEFORE);
            lab.upsert("p/a", 5, &[]);
            assert_eq!(lab.values(), "a=v5 b=v2 c=v3");
        });
    }
}

#[test]
fn a_scheduled_clustering_is_run_again() {
    for shape in [[V6, MOR], [V9, COW]] {
        let (original, arguments) = (with_history(shape), json!({"op": "execute"}));
        original.call("run_clustering", json!({"op": "schedule"}));
        for_each_crash(&original, "run_clustering", &arguments, |lab| {
            assert_eq!(lab.values(), BEFORE);
            lab.call("run_clustering", arguments.clone());
            lab.upsert("", 5, &[]);
            assert_eq!((lab.slices().len(), lab.values().as_str()), (2, BEFORE));
        });
    }
}

#[test]
fn a_restore_or_rollback_happens_wholly_or_not_at_all() {
    for shape in [[V6, MOR], [V9, COW]] {
        let original = with_history(shape);
        let commits = original.commits();
        original.call("create_savepoint", json!({"commit_time": commits[0]}));
        for (name, time, after) in [("rollback_to_savepoint", 0, "a=v1"), ("rollback_to_instant", 3, "a=v2 b=v2 c=v3")]
        {
            for_each_crash(&original, name, &json!({"instant_time": commits[time]}), |lab| {
                let seen = lab.values();
                assert!([BEFORE, after].contains(&seen.as_str()), "{seen}");
                lab.upsert("r/z", 5, &[]);
                let settled = lab.values().replace(" z=v5", "");
                assert!(settled == after || (settled == BEFORE && seen == BEFORE), "{seen}, then {settled}");
            });
        }
    }
}

#[test]
fn a_savepoint_is_whole_or_absent() {
    for_each_crash(&with_history([V9, COW]), "create_savepoint", &json!({}), |lab| {
        lab.call("create_savepoint", json!({}));
        lab.upsert("p/a", 5, &[]);
        lab.call("rollback_to_savepoint", json!({}));
        assert_eq!((lab.count(Action::Savepoint), lab.values().as_str()), (1, BEFORE));
    });
}
