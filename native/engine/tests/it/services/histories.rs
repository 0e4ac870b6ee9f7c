//! Seeded mixes of writes and procedures under short retention, checked against a map.

use std::collections::BTreeMap;

use fastrand::Rng;
use parka_format::instant::InstantTime;
use serde_json::json;

use super::lab::*;
use crate::harness::OPERATION;

/// The value of each `<partition>/<id>`.
type Model = BTreeMap<String, i64>;

fn values(model: &Model) -> String {
    let mut rows: Vec<_> = model.iter().map(|(key, ts)| format!("{}=v{ts}", &key[2..])).collect();
    rows.sort();
    rows.join(" ")
}

/// Fails if a file that the table needed at `time` has gone.
fn slices_as_of(lab: &Lab, time: &str) -> usize {
    lab.open().snapshot_as_of(&InstantTime::parse(time).unwrap()).unwrap().all_slices(&lab.env).unwrap().len()
}

fn play(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let shape = SHAPES[seed as usize % SHAPES.len()];
    let retention = rng.choice([ONE_COMMIT, ONE_VERSION, ("hoodie.cleaner.hours.retained", "2")]).unwrap();
    let lab = Lab::new(&[
        shape[0],
        shape[1],
        retention,
        KEEP_2,
        KEEP_UP_TO_4,
        ("hoodie.compact.inline.max.delta.commits", "2"),
    ]);
    let mut model = Model::from([("p/p0".to_owned(), 0)]);
    lab.upsert("p/p0", 0, &[]);
    let mut saved: Option<(String, Model, usize)> = None;

    for ts in 1..=30 {
        let partition = rng.choice(["p", "q"]).unwrap();
        let key = format!("{partition}/{partition}{}", rng.u8(0..3));
        match (rng.u8(0..12), saved.take_if(|_| rng.u8(0..6) == 0)) {
            (0..=5, Some((_, earlier, _))) => {
                lab.call("rollback_to_savepoint", json!({}));
                lab.call("delete_savepoint", json!({}));
                model = earlier;
            }
            (_, Some(_)) => drop(lab.call("delete_savepoint", json!({}))),
            (0, _) if saved.is_none() => {
                lab.call("create_savepoint", json!({}));
                let time = lab.commits().pop().unwrap();
                saved = Some((time.clone(), model.clone(), slices_as_of(&lab, &time)));
            }
            (1, _) => drop(lab.call("run_clustering", json!({}))),
            (2, _) => {
                lab.upsert(&key, ts, &[(OPERATION, "delete")]);
                model.remove(&key);
            }
            (3, _) => {
                lab.upsert(&key, ts, &[(OPERATION, "insert_overwrite")]);
                model.retain(|key, _| !key.starts_with(partition));
                model.insert(key, ts);
            }
            (kind, _) => {
                lab.upsert(&key, ts, &[("hoodie.compact.schedule.inline", if kind < 7 { "true" } else { "false" })]);
                model.insert(key, ts);
            }
        }
        lab.wait_hours(1);
        assert_eq!(lab.values(), values(&model), "seed {seed}, step {ts}");
        if let Some((time, _, slices)) = &saved {
            assert_eq!(slices_as_of(&lab, time), *slices, "seed {seed}, step {ts}");
        }
    }

    // Cleaning only where commits have changed something must leave nothing for a clean of every partition.
    lab.upsert("", 31, &[]);
    assert_eq!(lab.call("run_clean", json!({})).len(), 0, "seed {seed}");
    assert!(lab.call("check_table", json!({})).iter().all(|finding| finding[1] == "ok"), "seed {seed}");
}

#[test]
fn no_mix_of_services_changes_a_row_or_leaves_a_file_behind() {
    (0..8).for_each(play);
}
