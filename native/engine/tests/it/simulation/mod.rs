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

const QUICK_SEEDS: Range<u64> = 0..100;

/// What a run is to be. Whatever is left out, the seed chooses.
#[derive(Clone, Default)]
struct Setup {
    /// How many writers make how many upserts each, in place of a random scenario.
    upserts: Option<(i64, i64)>,
    faults: Option<Faults>,
    defect: Option<Defect>,
    is_traced: bool,
}

struct Report {
    violations: Vec<String>,
    calls: u64,
    digest: u64,
}

fn simulate(seed: u64, setup: Setup) -> Report {
    let world = World::new(seed, setup.defect, setup.is_traced);
    let scenario = match setup.upserts {
        Some((writers, writes)) => Scenario::of_upserts(&mut world.rng(), writers, writes),
        None => Scenario::random(&mut world.rng()),
    };
    let random = Faults::random(&mut world.rng());
    world.trace(0, "scenario", &format!("{scenario:?}"));
    let violations = Run::new(world.clone(), scenario).play(setup.faults.unwrap_or(random));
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
        let report = simulate(seed, Setup { is_traced: seeds.end - seeds.start == 1, ..Setup::default() });
        calls += report.calls;
        if let Some(violation) = report.violations.first() {
            println!("seed {seed}: {violation}");
            failed.push(seed);
        }
    }
    println!("seeds {seeds:?} made {calls} storage calls");
    assert_eq!(failed, [0; 0], "replay one with PARKA_SEEDS");
}

/// Up to the fault, every run of a seed is the same. So each call of a first and a second write gets its turn.
#[test]
fn a_crash_and_another_fault_at_each_storage_call_lose_nothing() {
    let run = |faults| simulate(0, Setup { upserts: Some((1, 2)), faults: Some(faults), ..Setup::default() });
    let others = Fault::ALL.into_iter().filter(|fault| *fault != Fault::Crash).cycle();
    for (call, other) in (1..=run(Faults::None).calls).zip(others) {
        for fault in [Fault::Crash, other] {
            assert_eq!(run(Faults::At(call, fault)).violations, [""; 0], "{fault:?} at call {call}");
        }
    }
}

/// A write that fails although no storage call did is a violation.
#[test]
fn eight_writers_on_the_same_keys_all_succeed_even_if_some_are_slow() {
    for seed in 0..3 {
        let faults = Some(Faults::Random { kinds: vec![Fault::Delay], rarity: 200 });
        assert_eq!(simulate(seed, Setup { upserts: Some((8, 3)), faults, ..Setup::default() }).violations, [""; 0]);
    }
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..5 {
        assert_eq!(simulate(seed, Setup::default()).digest, simulate(seed, Setup::default()).digest, "seed {seed}");
    }
}

#[test]
fn taking_out_the_lock_the_fence_or_the_new_key_check_gives_wrong_rows() {
    let faults = Some(Faults::Random { kinds: vec![Fault::Pause], rarity: 80 });
    let run = |seed, defect| {
        simulate(seed, Setup { upserts: Some((3, 2)), faults: faults.clone(), defect, is_traced: false }).violations
    };
    for defect in [Defect::Unlocked, Defect::Unfenced, Defect::BlindToNewKeys] {
        let seed = (0..500).find(|seed| run(*seed, Some(defect)).iter().any(|text| text.starts_with("a read gave")));
        let seed = seed.unwrap_or_else(|| panic!("{defect:?} goes unnoticed"));
        println!("{defect:?} gives wrong rows at seed {seed}");
        assert_eq!(run(seed, None), [""; 0], "seed {seed} fails without {defect:?}");
    }
}
