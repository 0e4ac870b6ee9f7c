use parka_engine::commit::Checks;
use parka_engine::services::compaction;
use parka_engine::{ErrorKind, cluster::Attempt};
use parka_format::commit::{CommitMetadata, WriteStat, operation};
use parka_format::instant::Action;
use serde_json::json;

use super::lab::*;

const TRIGGER: &str = "hoodie.compact.inline.trigger.strategy";
const COMMITS: &str = "hoodie.compact.inline.max.delta.commits";
const STRATEGY: &str = "hoodie.compaction.strategy";
const SCHEDULE: Pair = ("hoodie.compact.schedule.inline", "true");

/// The partitions that have a slice with logs.
fn logged(lab: &Lab) -> Vec<String> {
    lab.slices().into_iter().filter(|slice| !slice.logs.is_empty()).map(|slice| slice.partition).collect()
}

#[test]
fn by_default_every_fifth_delta_commit_compacts() {
    for version in [V6, V9] {
        let lab = Lab::new(&[version, MOR]);
        let reports: Vec<_> = (1..=10).map(|ts| lab.upsert("p/a q/b", ts, &[])).collect();
        assert_has(&reports[3], "no compaction (4 of 5 delta commits)");
        assert_has(&reports[4], "compaction merged 2 file slices");
        assert_eq!((lab.count(Action::Commit), logged(&lab), lab.values().as_str()), (2, vec![], "a=v10 b=v10"));
    }
}

#[test]
fn each_trigger_fires_at_its_commit() {
    // Writes are 25 minutes apart, so the hour has passed at the fourth.
    let cases = [
        ("NUM_COMMITS", "3", 3),
        ("TIME_ELAPSED", "2", 4),
        ("NUM_AND_TIME", "2", 4),
        ("NUM_AND_TIME", "6", 6),
        ("num_or_time", "6", 4),
        ("NUM_OR_TIME", "2", 2),
    ];
    for (trigger, commits, expected) in cases {
        // A short timeline must not start the count or the clock again.
        let lab = Lab::new(&[
            MOR,
            (TRIGGER, trigger),
            (COMMITS, commits),
            ONE_VERSION,
            ("hoodie.keep.min.commits", "1"),
            ("hoodie.keep.max.commits", "2"),
        ]);
        let first = (1..10).find(|&ts| {
            lab.env.host.sleep(std::time::Duration::from_secs(25 * 60));
            lab.upsert("p/a", ts, &[]).contains("compaction merged")
        });
        assert_eq!(first, Some(expected), "{trigger} {commits}");
    }
}

#[test]
fn writes_behind_a_scheduled_compaction_survive_its_run() {
    for version in [V6, V9] {
        let lab = Lab::new(&[version, MOR, (COMMITS, "2"), (TRIGGER, "NUM_COMMITS_AFTER_LAST_REQUEST")]);
        lab.upsert("p/a p/b", 1, &[SCHEDULE]);
        assert_has(&lab.upsert("p/a p/b", 2, &[SCHEDULE]), "compaction scheduled as");
        assert_has(&lab.upsert("p/a", 3, &[SCHEDULE]), "no compaction (1 of 2 delta commits)");
        let pending = lab.call("show_compaction", json!({}));
        assert_eq!(pending[0][1..], [json!(1), json!("REQUESTED")]);

        let done = lab.call("run_compaction", json!({"op": "execute", "timestamp": pending[0][0]}));
        assert_eq!(done, [[pending[0][0].clone(), json!(1), json!("COMPLETED")]]);
        assert_eq!((lab.slices()[0].logs.len(), lab.values().as_str()), (1, "a=v3 b=v2"));
    }
}

#[test]
fn an_inline_write_runs_a_plan_that_another_job_left() {
    let lab = Lab::new(&[MOR]);
    lab.upsert("p/a", 1, &[]);
    lab.upsert("p/a", 2, &[SCHEDULE, (COMMITS, "1")]);
    assert_has(&lab.upsert("q/b", 3, &[NO_COMPACTION]), "`hoodie.compact.inline` is false");
    assert_has(&lab.upsert("q/b", 4, &[]), "compaction merged 1 file slice");
    assert_eq!((logged(&lab), lab.values().as_str()), (vec!["q".into()], "a=v2 b=v4"));
}

#[test]
fn strategies_leave_slices_for_a_later_compaction_which_lists_only_those() {
    let by_count = [(STRATEGY, "LogFileNumBasedCompactionStrategy"), ("hoodie.compaction.logfile.num.threshold", "2")];
    let by_day = [
        (STRATEGY, "org.apache.hudi.table.action.compact.strategy.DayBasedCompactionStrategy"),
        ("hoodie.compaction.daybased.target.partitions", "1"),
    ];
    for strategy in [by_count, by_day] {
        let lab = Lab::new(&[MOR, (COMMITS, "3"), ("hoodie.clean.automatic", "false")]);
        lab.upsert("d1/a d2/b d3/c d4/d", 1, &[]);
        lab.upsert("d1/a d4/d", 2, &[]);
        lab.upsert("d4/d", 3, &strategy);
        assert_eq!(logged(&lab), ["d1"]);
        lab.upsert("d2/b", 4, &[NO_SERVICES]);
        assert_eq!(lab.listed_by_services(&[(COMMITS, "1")]), ["d1", "d2"]);
        assert_eq!((logged(&lab), lab.values().as_str()), (vec![], "a=v2 b=v4 c=v1 d=v3"));
    }
}

#[test]
fn a_plan_takes_in_a_commit_that_came_while_it_was_being_made() {
    for version in [V6, V9] {
        let lab = Lab::new(&[version, MOR, NO_SERVICES, (COMMITS, "1")]);
        lab.upsert("p/a", 1, &[]);
        lab.upsert("p/a", 2, &[]);
        let seen = lab.open();
        lab.upsert("p/a", 3, &[]);
        compaction::schedule(&seen, &lab.options).unwrap().unwrap();
        let slice = &lab.call("show_fsview_latest", json!({}))[0];
        assert_eq!((&slice[5], &slice[7], &slice[8]), (&json!(2), &slice[6], &json!(0)));
    }
}

#[test]
fn a_write_that_began_before_the_plan_cannot_log_into_its_old_slice() {
    let lab = Lab::new(&[MOR, NO_SERVICES, (COMMITS, "1")]);
    lab.upsert("p/a", 1, &[]);
    lab.upsert("p/a", 2, &[]);
    let (write, slice) = (lab.begin(), lab.slices().remove(0));
    let log = write.files().log_file(&lab.env, &slice, &Attempt::default()).unwrap();
    lab.call("run_compaction", json!({"op": "run"}));
    let stat = WriteStat {
        path: format!("p/{log}"),
        partition_path: slice.partition,
        file_id: slice.file_id,
        ..Default::default()
    };
    let error = write.commit(CommitMetadata::new(operation::UPSERT, [stat]), Checks::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Conflict);
}

#[test]
fn a_failed_compaction_is_reported_and_the_write_stands() {
    let lab = Lab::new(&[MOR]);
    lab.upsert("p/a", 1, &[]);
    lab.upsert("p/a", 2, &[]);
    let log = lab.data_files("p/.").remove(0);
    lab.env.storage.delete(&log).unwrap();
    let receipt = lab.write(&[crate::harness::row("b", "q", 3, "v3")], &[(COMMITS, "1")]).unwrap();
    assert_has(&receipt.services[0], &format!("compaction failed (the committed file {log} is missing"));
    assert_eq!(lab.commits().last(), receipt.instant.as_ref());
}

#[test]
fn a_plan_is_left_to_hudi_while_its_heartbeat_lives() {
    let lab = Lab::new(&[MOR]);
    lab.upsert("p/a", 1, &[]);
    lab.upsert("p/a", 2, &[SCHEDULE, (COMMITS, "1")]);
    let plan = lab.open().pending_plans()[0].instant.time.clone();
    lab.env.storage.touch(&format!("/lake/t/.hoodie/.heartbeat/{plan}")).unwrap();
    assert_has(&lab.upsert("q/b", 3, &[]), "no compaction (another process has taken");
    assert_eq!(lab.call("run_compaction", json!({"op": "execute"}))[0][2], "COMPLETED");
    assert!(lab.env.host.now_ms() > plan.to_millis(&lab.env.zone).unwrap() + 120_000);
}
