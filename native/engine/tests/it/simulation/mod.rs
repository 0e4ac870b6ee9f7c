//! The production engine under crashes, pauses, failures and skewed clocks, checked against a plain map.
//!
//! `PARKA_SEEDS=1000..2000` runs other seeds than the quick ones. A single seed, `PARKA_SEEDS=1234`, prints every step.

mod faults;
mod jobs;
mod process;
mod run;
mod scenario;
mod world;

use std::ops::Range;

use faults::{Defect, Fault, Faults};
use run::Run;
use scenario::Scenario;
use world::World;

const QUICK_SEEDS: Range<u64> = 0..150;

struct Report {
    violations: Vec<String>,
    calls: u64,
    digest: u64,
}

fn simulate(seed: u64, faults: Option<Faults>, defect: Option<Defect>, is_traced: bool) -> Report {
    let world = World::new(seed, defect, is_traced);
    let scenario = Scenario::random(&mut world.rng());
    world.trace(0, "scenario", &format!("{scenario:?}"));
    let random = Faults::random(&mut world.rng());
    let violations = Run::new(world.clone(), scenario).play(faults.unwrap_or(random));
    let calls = world.state().calls;
    Report { violations, calls, digest: world.digest() }
}

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("PARKA_SEEDS") else { return QUICK_SEEDS };
    let number = |text: &str| text.parse::<u64>().expect("PARKA_SEEDS is a seed, or a range such as 0..1000");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(start, end)| number(start)..number(end))
}

#[test]
fn random_faults_lose_nothing_and_show_nothing_partial() {
    let (seeds, mut calls, mut failed) = (seeds(), 0, Vec::new());
    for seed in seeds.clone() {
        let report = simulate(seed, None, None, seeds.end - seeds.start == 1);
        calls += report.calls;
        if let Some(violation) = report.violations.first() {
            println!("seed {seed}: {violation}");
            failed.push(seed);
        }
    }
    println!("seeds {seeds:?} made {calls} storage calls");
    assert_eq!(failed, [0; 0], "replay one with PARKA_SEEDS");
}

/// Up to the fault, every run of the seed is the same. So each call in turn gets one, and the kinds take turns.
#[test]
fn a_fault_at_each_storage_call_loses_nothing() {
    const SEED: u64 = 3;
    for call in 1..=simulate(SEED, Some(Faults::None), None, false).calls {
        let fault = Fault::ALL[call as usize % Fault::ALL.len()];
        let report = simulate(SEED, Some(Faults::At(call, fault)), None, false);
        assert_eq!(report.violations, [""; 0], "{fault:?} at call {call}");
    }
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..10 {
        assert_eq!(simulate(seed, None, None, false).digest, simulate(seed, None, None, false).digest, "seed {seed}");
    }
}

#[test]
fn taking_out_the_lock_the_fence_or_the_new_key_check_is_caught() {
    for defect in [Defect::NoLock, Defect::NoFence, Defect::NoNewKeyCheck] {
        let faults = || Some(Faults::Random { kinds: vec![Fault::Pause], rarity: 40 });
        let gives_wrong_rows = |report: Report| report.violations.iter().any(|text| text.starts_with("a read gave"));
        let seed = (0..1000).find(|seed| gives_wrong_rows(simulate(*seed, faults(), Some(defect), false)));
        let seed = seed.unwrap_or_else(|| panic!("{defect:?} goes unnoticed"));
        println!("{defect:?} gives wrong rows at seed {seed}");
        assert_eq!(simulate(seed, faults(), None, false).violations, [""; 0], "seed {seed} fails without {defect:?}");
    }
}
