use parka_engine::table::latest_manifest;
use parka_format::archive::lsm;
use parka_format::instant::{Action, InstantTime};
use parka_format::log;
use serde_json::json;

use super::lab::*;
use crate::harness::OPERATION;

const SHORT: [Pair; 3] = [ONE_COMMIT, KEEP_2, KEEP_UP_TO_4];

fn short(options: &[Pair]) -> Lab {
    Lab::new(&[options, &SHORT].concat())
}

/// The requested times in the archive of a table from version 8 on.
pub fn archived_times(lab: &Lab) -> Vec<String> {
    let dir = format!("{}/.hoodie/timeline/history", lab.path);
    let Some((version, manifest)) = latest_manifest(&lab.env, &dir).unwrap() else { return Vec::new() };
    let read = |name: &str| lab.env.storage.read(&format!("{dir}/{name}")).unwrap();
    assert_eq!(lsm::parse_version(&read(lsm::VERSION_FILE)), Some(version));
    let files = manifest.files.iter().inspect(|file| assert_eq!(read(&file.name).len() as u64, file.size));
    files.flat_map(|file| lsm::completion_times(read(&file.name)).unwrap()).map(|(time, _)| time).collect()
}

#[test]
fn the_default_timeline_goes_back_to_twenty_commits_when_it_passes_thirty() {
    let lab = Lab::new(&[]);
    let reports: Vec<_> = (1..=31).map(|ts| lab.upsert("p/a", ts, &[])).collect();
    assert_has(&reports[29], "no archiving (30 of at most 30 commits)");
    assert_has(&reports[30], "archiving moved 11 commits");
    assert_eq!(lab.commits().len(), 20);
    let file = lab.env.storage.read("/lake/t/.hoodie/archived/.commits_.archive.1_1-0-1").unwrap();
    let block = log::blocks(file).next().unwrap().unwrap();
    assert_eq!(log::raw_records(&block).unwrap().len(), 3 * 11);
}

#[test]
fn a_late_commit_makes_no_more_storage_calls_than_an_early_one() {
    for shape in [[V6, COW], [V9, MOR]] {
        let lab = short(&[shape[0], shape[1], ("hoodie.timeline.compaction.batch.size", "3")]);
        lab.upsert("old/x", 0, &[]);
        let calls: Vec<_> = (1..=120).map(|ts| lab.calls_of(|| lab.upsert("p/a", ts, &[])).len()).collect();
        let (early, late): (usize, usize) = (calls[30..60].iter().sum(), calls[90..].iter().sum());
        assert!(late <= early + early / 50, "{calls:?}");
        assert!(lab.open().timeline().instants().len() < 20);
        assert_eq!(lab.values(), "a=v120 x=v0");
    }
}

#[test]
fn merging_archive_files_loses_no_instant_and_bounds_their_number() {
    let lab = short(&[V9, ("hoodie.timeline.compaction.batch.size", "2")]);
    let mut all = std::collections::BTreeSet::new();
    for ts in 1..=60 {
        lab.upsert("p/a", ts, &[]);
        all.extend(lab.open().timeline().instants().iter().map(|instant| instant.time.to_string()));
    }
    let mut found = archived_times(&lab);
    found.extend(lab.open().timeline().instants().iter().map(|instant| instant.time.to_string()));
    found.sort();
    assert_eq!(found, Vec::from_iter(all));
    assert!(lab.paths().iter().filter(|path| path.contains("/history/")).count() < 16, "{:#?}", lab.paths());
}

#[test]
fn old_logs_stay_in_their_old_slice_after_their_commits_are_archived() {
    let lab = short(&[V9, MOR, ("hoodie.clean.automatic", "false"), ("hoodie.compact.inline.max.delta.commits", "2")]);
    // An equal ordering value lets a log that joined the wrong slice win.
    for value in ["old", "older log", "newer log", "last"] {
        lab.write(&[crate::harness::row("a", "p", 1, value)], &[]).unwrap();
    }
    for ts in 1..=8 {
        lab.upsert("q/b", ts, &[]);
    }
    assert_eq!(lab.values(), "a=last b=v8");
}

#[test]
fn a_pending_write_and_a_savepoint_each_hold_archiving_back() {
    for version in [V6, V9] {
        let lab = short(&[version]);
        lab.upsert("p/a", 1, &[]);
        let pending = lab.begin();
        let reports: Vec<_> = (2..=6).map(|ts| lab.upsert("p/a", ts, &[])).collect();
        assert_has(&reports[4], &format!("no archiving (commit {} is pending)", pending.instant()));
        let commits = lab.commits();
        lab.call("create_savepoint", json!({"commit_time": commits[2]}));
        drop(pending);
        lab.upsert("p/a", 7, &[]);
        assert_has(&lab.upsert("p/a", 8, &[]), &format!("no archiving (savepoint {})", commits[2]));
        assert_eq!(lab.commits()[0], commits[1]);
    }
}

#[test]
fn a_replace_commit_stays_until_its_replaced_files_are_gone() {
    for version in [V6, V9] {
        let lab = short(&[version]);
        let unclean = [("hoodie.clean.automatic", "false")];
        lab.upsert("p/a", 1, &unclean);
        lab.upsert("p/b", 2, &[unclean[0], (OPERATION, "insert_overwrite")]);
        let reports: Vec<_> = (3..=9).map(|ts| lab.upsert("q/c", ts, &unclean)).collect();
        assert_has(&reports[6], "replaced have not been cleaned");
        assert_eq!(lab.count(Action::Replace), 1);
        lab.upsert("q/c", 10, &[]);
        assert_eq!((lab.count(Action::Replace), lab.values().as_str()), (0, "b=v2 c=v10"));
    }
}

#[test]
fn a_stragglers_file_is_deleted_before_its_instant_is_archived() {
    let lab = short(&[]);
    lab.upsert("p/a", 1, &[]);
    let straggler = format!("/lake/t/p/other-0_9-9-9_{}.parquet", lab.commits()[0]);
    lab.env.storage.put(&straggler, &lab.env.storage.read(&lab.data_files("")[0]).unwrap()).unwrap();
    for ts in 2..=6 {
        lab.upsert("q/b", ts, &[]);
    }
    assert_eq!((lab.data_files("p").len(), lab.values().as_str()), (1, "a=v1 b=v6"));
}

#[test]
fn a_backlog_is_archived_in_one_call_but_not_what_the_cleaner_retains() {
    let lab = Lab::new(&[V9, NO_SERVICES]);
    for _ in 0..115 {
        lab.write(&[], &[]).unwrap();
    }
    assert_eq!(lab.call("archive_commits", json!({"min_commits": 2, "max_commits": 3, "retain_commits": 5})), [[0]]);
    assert_eq!((lab.commits().len(), archived_times(&lab).len()), (6, 109));
}

#[test]
fn a_savepoint_that_hudi_archived_past_can_be_read_but_not_restored() {
    let lab = Lab::new(&[NO_SERVICES]);
    lab.upsert("p/a", 1, &[]);
    lab.call("create_savepoint", json!({}));
    let saved = lab.slices();
    lab.upsert("p/a q/b", 2, &[]);
    lab.upsert("r/c", 3, &[]);
    let commits = lab.commits();
    for path in lab.paths().iter().filter(|path| path.contains(&format!(".hoodie/{}", commits[1]))) {
        lab.env.storage.delete(path).unwrap();
    }
    lab.env.storage.put("/lake/t/.hoodie/archived/.commits_.archive.1_1-0-1", b"").unwrap();

    let as_of = |commit: &str| lab.open().snapshot_as_of(&InstantTime::parse(commit).unwrap());
    assert_eq!(as_of(&commits[0]).unwrap().all_slices(&lab.env).unwrap(), saved);
    assert_has(&as_of(&commits[1]).unwrap_err().to_string(), "has been archived");
    assert_has(&lab.refusal("rollback_to_savepoint", json!({})), "have been archived and cannot be undone");
}
