use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use parka_engine::services::clustering;
use parka_format::instant::Action;
use serde_json::json;

use super::lab::*;
use crate::harness::{Row, row};

const INLINE: Pair = ("hoodie.clustering.inline", "true");

fn scattered(options: &[Pair]) -> Lab {
    let lab = Lab::new(options);
    lab.upsert("p/c q/x r/y", 1, &[]);
    lab.upsert("p/a q/z", 2, &[]);
    lab.upsert("p/b p/c", 3, &[]);
    lab
}

fn commit_times(lab: &Lab) -> Vec<(String, String)> {
    let batches = lab.read(&["id", "_hoodie_commit_time"]).unwrap().concat();
    let texts = |column| {
        batches
            .iter()
            .flat_map(move |batch| batch.column(column).as_string::<i32>())
            .map(|text| text.unwrap().to_owned())
    };
    let mut times: Vec<_> = texts(0).zip(texts(1)).collect();
    times.sort();
    times
}

#[test]
fn small_files_and_their_logs_become_one_file_and_rows_keep_their_commit_times() {
    for shape in SHAPES {
        let lab = scattered(&shape);
        let before = (lab.rows(), commit_times(&lab));
        let result = lab.call("run_clustering", json!({"show_involved_partition": true}));
        assert_eq!(result[0][1..], [json!(3), json!("COMPLETED"), json!("p,q,r")]);
        assert_eq!(lab.call("show_clustering", json!({"show_involved_partition": true})), result);
        assert_eq!((lab.rows(), commit_times(&lab)), before);
        assert_eq!(lab.slices().iter().map(|slice| slice.files().count()).collect::<Vec<_>>(), [1, 1, 1]);
    }
}

#[test]
fn inline_clustering_waits_for_its_commits_and_takes_the_partitions_written_since() {
    let lab = scattered(&[INLINE]);
    assert_has(&lab.upsert("p/d", 4, &[]), "clustering rewrote 7 file groups as 3");
    assert_has(&lab.upsert("q/e", 5, &[]), "no clustering (1 of 4 commits)");
    let report = lab.upsert("q/f", 6, &[("hoodie.clustering.inline.max.commits", "2")]);
    assert_has(&report, "clustering rewrote 3 file groups as 1");
}

#[test]
fn options_choose_the_partitions_and_files() {
    const KEY: &str = "hoodie.clustering.plan.strategy.";
    const MODE: &str = "hoodie.clustering.plan.partition.filter.mode";
    let cases = [
        (json!({"selected_partitions": "r, p/"}), "p,r"),
        (json!({"selected_partitions": ""}), ""),
        (json!({"partition_regex_pattern": "[q-z]"}), "q,r"),
        (json!({"options": format!("{KEY}partition.selected=q,r, {KEY}max.num.groups=1")}), "q"),
        (json!({"options": format!("{KEY}single.group.clustering.enabled=false")}), "p,q"),
        (json!({"options": format!("{KEY}small.file.limit=10")}), ""),
        (json!({"options": format!("{MODE}=RECENT_DAYS,{KEY}daybased.skipfromlatest.partitions=2")}), "p"),
        (
            json!({"options": format!("{MODE}=SELECTED_PARTITIONS,{KEY}cluster.begin.partition=q,{KEY}cluster.end.partition=q")}),
            "q",
        ),
    ];
    let original = scattered(&[]);
    for (mut arguments, expected) in cases {
        arguments["show_involved_partition"] = json!(true);
        let result = original.copy().call("run_clustering", arguments.clone());
        assert_eq!(result.first().map_or("", |row| row[3].as_str().unwrap()), expected, "{arguments}");
    }
}

#[test]
fn a_scheduled_plan_keeps_its_order_for_the_job_that_runs_it() {
    for (strategy, expected) in
        [("linear", [(0, 0), (0, 1), (0, 2), (0, 3)]), ("z-order", [(0, 0), (0, 1), (1, 0), (1, 1)])]
    {
        for version in [V6, V9] {
            let lab = Lab::new(&[version]);
            let cell = |n: i64| Row { n: Some(n % 4), ..row(&format!("k{}", n * 7 % 16), "p", n / 4, "") };
            for half in [8..16, 0..8] {
                lab.write(&half.rev().map(cell).collect::<Vec<_>>(), &[]).unwrap();
            }
            let scheduled =
                lab.call("run_clustering", json!({"op": "schedule", "order": "TS, n", "order_strategy": strategy}));
            assert_eq!(scheduled[0][2], "REQUESTED");
            assert_has(&lab.write(&[cell(0)], &[]).unwrap_err().to_string(), "clustering");
            lab.call("run_clustering", json!({"op": "execute"}));

            let batch = lab.read(&["ts", "n"]).unwrap().concat().remove(0);
            let [ts, n] = [0, 1].map(|column| batch.column(column).as_primitive::<Int64Type>().values().to_vec());
            assert_eq!(ts.into_iter().zip(n).take(4).collect::<Vec<_>>(), expected);
        }
    }
}

#[test]
fn a_file_group_written_since_the_plan_was_made_is_left_out() {
    for shape in SHAPES {
        let lab = scattered(&shape);
        let seen = lab.open();
        lab.upsert("p/a", 4, &[]);
        clustering::run(&seen, &lab.cluster(&[]), &lab.options).unwrap().ok().unwrap();
        assert_eq!((lab.slices().len(), lab.values().as_str()), (4, "a=v4 b=v3 c=v3 x=v1 y=v1 z=v2"));
    }
}

#[test]
fn a_scheduled_plan_can_be_cancelled() {
    for version in [V6, V9] {
        let lab = scattered(&[version]);
        let plan = lab.call("run_clustering", json!({"op": "schedule"}));
        lab.call("rollback_to_instant", json!({"instant_time": plan[0][0]}));
        lab.upsert("p/a", 4, &[]);
        assert_eq!(lab.count(Action::Replace) + lab.count(Action::Clustering), 0);
    }
}

#[test]
fn an_unknown_sort_column_and_a_bucket_index_are_refused() {
    assert_has(&scattered(&[]).refusal("run_clustering", json!({"order": "id,nope"})), "`nope`");
    let buckets = scattered(&[("hoodie.index.type", "BUCKET"), ("hoodie.bucket.index.num.buckets", "2")]);
    assert_has(&buckets.refusal("run_clustering", json!({})), "bucket index");
}

#[test]
fn a_sink_does_between_batches_what_hudis_does_in_the_background() {
    let lab = Lab::new(&[("hoodie.clustering.async.enabled", "true"), ("hoodie.clustering.async.max.commits", "2")]);
    let own = parka_engine::read::stream::sink(&lab.options).unwrap().options;
    let own: Vec<_> = own.iter().map(|(key, value)| (*key, value.as_str())).collect();
    let reports = [1, 2].map(|ts| lab.write(&[row(&ts.to_string(), "p", ts, "")], &own).unwrap().services.join("; "));
    assert_has(&reports[1], "clustering rewrote 2 file groups as 1");
}
