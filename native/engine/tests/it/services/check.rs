use parka_format::config::TableConfig;
use serde_json::json;

use super::lab::*;
use crate::harness::OPERATION;

/// The findings that are not ok, one a line. The check must change nothing.
fn faults(lab: &Lab) -> String {
    let mut findings = Vec::new();
    let calls = lab.calls_of(|| findings = lab.call("check_table", json!({})));
    assert!(calls.iter().all(|call| is_read(call)), "{calls:?}");
    let faults = findings.iter().filter(|finding| finding[1] != "ok");
    let line = |finding: &Vec<serde_json::Value>| {
        finding.iter().filter_map(|cell| cell.as_str()).collect::<Vec<_>>().join(" | ")
    };
    faults.map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn a_healthy_table_with_a_live_writer_passes_every_check() {
    for shape in SHAPES {
        let lab = Lab::new(&[shape[0], shape[1], ("hoodie.table.cdc.enabled", "true")]);
        lab.upsert("p/a q/a", 1, &[]);
        lab.upsert("p/a", 2, &[]);
        lab.upsert("q/a", 3, &[(OPERATION, "delete")]);
        lab.upsert("q/a", 4, &[]);
        let _writer = lab.begin();
        assert_eq!(faults(&lab), "");
        let checks: Vec<_> = lab.call("check_table", json!({})).into_iter().map(|finding| finding[0].clone()).collect();
        assert_eq!(checks, ["takeover", "missing_files", "orphaned_files", "stuck_instants", "duplicate_keys"]);
    }
}

#[test]
fn each_fault_is_named_and_hides_no_other() {
    let lab = Lab::new(&[]);
    lab.upsert("p/a q/b r/c", 1, &[]);
    lab.upsert("p/a", 2, &[(OPERATION, "insert")]);
    let storage = &lab.env.storage;
    let (missing, garbled) = (lab.data_files("q").remove(0), lab.data_files("r").remove(0));
    storage.delete(&missing).unwrap();
    storage.put(&garbled, &vec![0; storage.read(&garbled).unwrap().len()]).unwrap();
    storage.put("/lake/t/p/stray-0_1-2-3_20991231000000000.parquet", b"PAR1").unwrap();
    storage.put("/lake/t/.hoodie/20300101000000000.inflight", b"").unwrap();

    let found = faults(&lab);
    assert_has(&found, &format!("missing_files | error | q | the committed file {missing} is missing"));
    assert_has(&found, &garbled);
    assert_has(&found, "orphaned_files | warning | p/stray-0_1-2-3_20991231000000000.parquet");
    assert_has(&found, "stuck_instants | warning | 20300101000000000 | the commit is INFLIGHT");
    assert_has(&found, "duplicate_keys | warning | a | partition `p` has 2 rows with this key");
    assert_eq!(found.lines().count(), 5, "{found}");
}

#[test]
fn what_stops_a_takeover_is_a_finding_and_not_an_error() {
    const PROPERTIES: &str = "/lake/t/.hoodie/hoodie.properties";
    let cases = [
        ("hoodie.table.base.file.format", "ORC"),
        ("hoodie.table.metadata.partitions", "record_index"),
        ("hoodie.compaction.payload.class", "com.example.Payload"),
        ("hoodie.table.keygenerator.class", "com.example.Keys"),
    ];
    for (key, value) in cases {
        let lab = Lab::new(&[]);
        lab.upsert("p/a", 1, &[]);
        let mut config = TableConfig::parse(&lab.env.storage.read(PROPERTIES).unwrap()).unwrap();
        config.set(key, value);
        lab.env.storage.put(PROPERTIES, &config.to_bytes()).unwrap();
        let found = faults(&lab);
        assert!(found.starts_with("takeover | error") && found.contains(value), "{found}");
    }
}
