use parka_engine::api;
use serde_json::{Value, json};

use super::lab::*;
use crate::harness::row;

fn bind(name: &str, arguments: &[(Option<&str>, Value)]) -> Result<Value, String> {
    let arguments: Vec<_> = arguments.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
    let request = json!({"bind_procedure": {"name": name, "arguments": arguments}}).to_string();
    let response = api::call(&Lab::new(&[]).env, None, request.as_bytes()).map_err(|error| error.to_string())?;
    Ok(serde_json::from_slice(&response).unwrap())
}

#[test]
fn arguments_bind_by_position_or_name_however_they_are_typed() {
    let bound = bind(
        "system.Show_Commits",
        &[(None, json!("db.t")), (Some("LIMIT"), json!(" 3")), (Some("path"), Value::Null)],
    )
    .unwrap();
    assert_eq!((&bound["name"], &bound["table"]), (&json!("show_commits"), &json!("db.t")));
    assert_eq!(bound["arguments"], json!({"table": "db.t", "limit": 3}));
    assert_eq!(
        bound["schema"]["fields"][0],
        json!({"name": "commit_time", "type": "string", "nullable": true, "metadata": {}})
    );
    let bound = bind("rollback_to_instant", &[(None, json!("t")), (None, json!(20250131235959999u64))]).unwrap();
    assert_eq!(bound["arguments"]["instant_time"], "20250131235959999");
}

#[test]
fn a_statement_that_does_not_fit_says_what_would() {
    let table = (Some("table"), json!("t"));
    let cases = [
        ("show_everything", vec![], "it has show_commits, "),
        ("show_commits", vec![], "exactly one of `table` and `path`"),
        (
            "show_commits",
            vec![table.clone(), (Some("limt"), json!(1))],
            "no parameter `limt`; the parameters are table, limit",
        ),
        (
            "show_commits",
            vec![table.clone(), (Some("limit"), json!(-1))],
            "`limit` is `-1`, but must be a whole number",
        ),
        ("show_commits", vec![table.clone(), (None, json!(1))], "without a name follows one with a name"),
        ("show_commits", vec![(None, json!("t")), table], "`table` is given twice"),
        ("show_savepoints", vec![(None, json!("t")); 3], "too many arguments"),
    ];
    for (name, arguments, message) in cases {
        assert_has(&bind(name, &arguments).unwrap_err(), message);
    }
}

#[test]
fn a_call_with_a_wrong_value_changes_nothing() {
    let lab = Lab::new(&[]);
    lab.upsert("p/a", 1, &[]);
    let cases = [
        ("run_compaction", json!({"op": "run"}), "copy-on-write"),
        ("run_compaction", json!({}), "`op` must be given"),
        ("run_clustering", json!({"op": "go"}), "`op` is `go`"),
        ("run_clustering", json!({"instants": "1,2"}), "no such plan is pending at 1"),
        ("run_clustering", json!({"partition_regex_pattern": "a)|(b"}), "not a regular expression"),
        ("run_clean", json!({"clean_policy": "KEEP_ALL"}), "KEEP_LATEST_COMMITS"),
        ("run_clean", json!({"file_versions_retained": 0}), "at least 1"),
        ("run_clean", json!({"options": "hoodie.clean.automatic"}), "key=value"),
        ("rollback_to_instant", json!({"instant_time": "yesterday"}), "`instant_time` is `yesterday`"),
        ("rollback_to_savepoint", json!({}), "no savepoint"),
        ("show_fsview_latest", json!({"filter": "data_file_size > 1"}), "`filter` is not supported"),
    ];
    for (name, arguments, message) in cases {
        assert_has(&lab.refusal(name, arguments), message);
    }
}

#[test]
fn a_wrong_option_of_a_service_fails_the_write_before_it_starts() {
    let cases: [(&[Pair], &str); 4] = [
        (&[("hoodie.keep.min.commits", "30")], "`hoodie.keep.max.commits` is 30, but must be above"),
        (&[("hoodie.compact.inline", "true"), ("hoodie.compact.schedule.inline", "true")], "set only one"),
        (&[("hoodie.compaction.strategy", "com.example.Strategy")], "com.example.Strategy"),
        (&[("hoodie.clustering.inline", "true"), ("hoodie.index.type", "BUCKET")], "bucket index"),
    ];
    for (options, message) in cases {
        let lab = Lab::new(options);
        assert_has(&lab.write(&[row("a", "p", 1, "")], &[]).unwrap_err().to_string(), message);
        assert_eq!(lab.paths(), [""; 0]);
    }
}

#[test]
fn commits_and_slices_are_shown_as_hudi_counts_them() {
    let lab = Lab::new(&[V9, MOR]);
    lab.upsert("p/a p/b q/c", 1, &[]);
    lab.upsert("p/a", 2, &[]);
    let commits = lab.commits();
    let shown = lab.call("show_commits", json!({}));
    let figures: Vec<_> = shown.iter().map(|row| json!([row[0], row[2], row[4..]])).collect();
    let expected = [
        json!([commits[1], "deltacommit", [0, 1, 1, 1, 1, 0]]),
        json!([commits[0], "deltacommit", [2, 0, 2, 3, 0, 0]]),
    ];
    assert_eq!(figures, expected);
    assert_eq!(lab.call("show_commits", json!({"limit": 1})), shown[..1]);

    let logs = |arguments| {
        lab.call("show_fsview_latest", arguments).iter().map(|row| json!([row[0], row[5]])).collect::<Vec<_>>()
    };
    assert_eq!(logs(json!({})), [json!(["p", 1]), json!(["q", 0])]);
    assert_eq!(logs(json!({"partition_path": "p", "max_instant": commits[1]})), [json!(["p", 0])]);
    assert_eq!(
        logs(json!({"path_regex": "*", "max_instant": commits[1], "include_max": true, "limit": 1})),
        [json!(["p", 1])]
    );
}
