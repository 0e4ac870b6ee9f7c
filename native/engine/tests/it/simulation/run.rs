//! One run: writers, a reader, an incremental consumer and a maintenance job, each checked against the history.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use parka_engine::commit::Checkpoint;
use parka_engine::options::Options;
use parka_engine::storage::{Storage, join};
use parka_engine::table::{PendingPlan, Table};
use parka_engine::{Error, ErrorKind};
use parka_format::commit::CommitMetadata;
use parka_format::config::Layout;
use parka_format::instant::{Action, InstantTime, State};
use parka_format::names::{DataFileName, PARTITION_METADATA};
use parka_format::plans::RestorePlan;

use super::faults::Faults;
use super::jobs::{self, WRITE_NUMBER};
use super::process::Process;
use super::scenario::{BASE, Kind, Row, Scenario, Write};
use super::world::{Actor, World};

const DAY_MS: i64 = 24 * 60 * 60 * 1000;

/// What a writer was told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Answer {
    Committed,
    Failed,
    /// It died, or the error said that the outcome is unknown.
    Unknown,
}

/// What has happened to the table, going by the files that appeared on its timeline.
#[derive(Default)]
struct History {
    /// The rows after each commit or restore, and first those before any.
    states: Vec<Vec<Row>>,
    /// The number of the write behind each commit, undone ones too.
    committed: Vec<i64>,
    files: BTreeSet<String>,
    has_restore: bool,
}

pub struct Run {
    world: Arc<World>,
    scenario: Scenario,
    /// Those that follow the faults, to show that the table needs no repair.
    last_writes: [Write; 2],
    answers: Mutex<BTreeMap<i64, Answer>>,
    /// How far the incremental consumer has read, and all that it got.
    consumed: Mutex<(InstantTime, Vec<Row>)>,
    processes: Mutex<u32>,
    violations: Mutex<Vec<String>>,
}

impl Run {
    pub fn new(world: Arc<World>, scenario: Scenario) -> Self {
        let mut rng = world.rng();
        let last_writes =
            [100, 101].map(|number| Write { kind: Kind::Upsert, ..scenario.random_write(&mut rng, number) });
        let consumed = Mutex::new((InstantTime::parse("000").unwrap(), Vec::new()));
        let (answers, processes, violations) = Default::default();
        Self { world, scenario, last_writes, answers, consumed, processes, violations }
    }

    /// Runs all actors under `faults`, then checks what they left. Returns what went wrong.
    pub fn play(self, faults: Faults) -> Vec<String> {
        self.world.state().faults = faults;
        let run = &self;
        let mut actors: Vec<Actor> = vec![Box::new(|| run.maintainer())];
        if self.scenario.has_readers {
            actors.push(Box::new(|| run.reader()));
            actors.push(Box::new(|| run.consumer()));
        }
        for (index, writes) in self.scenario.writers.iter().enumerate() {
            actors.push(Box::new(move || run.writer(writes, index == 0 && run.scenario.has_stream)));
        }
        self.world.run(actors);
        self.world.state().is_over = true;
        self.world.run(vec![Box::new(|| run.aftermath())]);
        self.violations.into_inner().unwrap()
    }

    fn check(&self, holds: bool, describe: impl FnOnce() -> String) {
        if !holds {
            let violation = describe();
            self.world.trace(0, "VIOLATION", &violation);
            self.violations.lock().unwrap().push(violation);
        }
    }

    /// An error needs a reason: a call that failed, or `is_expected`. Nothing excuses damage or a fault in the engine.
    fn check_error(&self, process: &Process, what: &str, error: &Error, is_expected: bool) {
        self.world.trace(0, what, &format!("failed: {error}"));
        let is_excused = process.take_failure() || is_expected;
        let is_grave = matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::Internal);
        self.check(is_excused && !is_grave, || format!("{what} failed with {:?}: {error}", error.kind()));
    }

    fn start_process(&self) -> Process {
        let count = &mut *self.processes.lock().unwrap();
        *count += 1;
        Process::start(&self.world, *count)
    }

    /// Waits a little, and replaces `process` if it has died.
    fn idle(&self, process: &mut Process) {
        let mut rng = self.world.rng();
        self.world.wait(rng.i64(0..400) >> rng.u8(0..6) << if rng.u8(0..8) == 0 { 4 } else { 0 });
        if process.is_dead() {
            *process = self.start_process();
        }
        process.take_failure();
    }

    fn writer(&self, writes: &[Write], is_stream: bool) {
        let mut process = self.start_process();
        for write in writes {
            let stream = is_stream.then(|| Checkpoint { writer: "w".into(), query: "q".into(), batch: write.number });
            for _ in 0..if is_stream { 3 } else { 1 } {
                self.idle(&mut process);
                if self.write(&process, write, stream.clone()) == Answer::Committed && self.world.rng().bool() {
                    break;
                }
            }
            if is_stream && self.answers.lock().unwrap()[&write.number] != Answer::Committed {
                return;
            }
        }
    }

    fn write(&self, process: &Process, write: &Write, stream: Option<Checkpoint>) -> Answer {
        self.world.trace(0, "write", &format!("{write:?}"));
        let is_first = self.history().committed.is_empty();
        let names_shape = is_first || write.kind == Kind::Overwrite || !self.scenario.changes_shape;
        let options = self.scenario.options(names_shape.then_some(write.shape));
        let answer = match jobs::write(&process.env(), write, options, stream) {
            _ if process.is_dead() => Answer::Unknown,
            Ok(receipt) => {
                self.world.trace(0, "receipt", &receipt.to_string());
                self.check(self.history().committed.contains(&write.number), || {
                    format!("{write:?} was acknowledged early")
                });
                Answer::Committed
            }
            Err(error) => {
                let misfits = self.scenario.changes_shape || matches!(write.kind, Kind::Delete | Kind::DeletePartition);
                self.check_error(
                    process,
                    "a write",
                    &error,
                    is_first && misfits && error.kind() == ErrorKind::InvalidInput,
                );
                if error.to_string().contains("may or may not") { Answer::Unknown } else { Answer::Failed }
            }
        };
        let mut answers = self.answers.lock().unwrap();
        let overall = answers.entry(write.number).or_insert(answer);
        if *overall == Answer::Failed || answer == Answer::Committed {
            *overall = answer;
        }
        answer
    }

    fn reader(&self) {
        let mut process = self.start_process();
        for _ in 0..2 {
            self.idle(&mut process);
            self.idle(&mut process);
            self.read(&process);
        }
    }

    /// A read gives a state that the table was in meanwhile. It may fail if that state has been superseded.
    fn read(&self, process: &Process) {
        let first = self.history().states.len() - 1;
        let result = jobs::read(&process.env(), Options::default());
        let states = self.history().states.split_off(first);
        match result {
            Ok(rows) => {
                self.check(states.contains(&rows), || format!("a read gave {rows:?}, and not one of {states:?}"))
            }
            Err(error) => {
                let is_expected = error.kind() == ErrorKind::NotFound && (first == 0 || states.len() > 1);
                self.check_error(process, "a read", &error, is_expected);
            }
        }
    }

    fn consumer(&self) {
        let mut process = self.start_process();
        for _ in 0..3 {
            self.idle(&mut process);
            if let Err(error) = self.consume(&process) {
                self.check_error(&process, "an incremental read", &error, error.kind() == ErrorKind::NotFound);
            }
        }
    }

    fn consume(&self, process: &Process) -> Result<(), Error> {
        let after = self.consumed.lock().unwrap().0.clone();
        let (rows, end) = jobs::read_changes(&process.env(), &after)?;
        self.world.trace(0, "consumed", &format!("{after} to {end}: {rows:?}"));
        let (history, consumed) = (self.history(), &mut *self.consumed.lock().unwrap());
        consumed.0 = end;
        for row in rows {
            // A streaming batch that a restore has undone is rightly committed, and so delivered, again.
            let commits = history.committed.iter().filter(|number| **number == row.v).count();
            let times = 1 + consumed.1.iter().filter(|earlier| **earlier == row).count();
            self.check(times <= commits, || format!("the consumer got {row:?} {times} times, of {commits} commits"));
            consumed.1.push(row);
        }
        Ok(())
    }

    fn maintainer(&self) {
        let mut process = self.start_process();
        for procedure in &self.scenario.procedures {
            self.idle(&mut process);
            self.idle(&mut process);
            if let Err(error) = jobs::call(&process.env(), procedure, &self.scenario.options(None)) {
                self.check_error(&process, procedure, &error, true);
            }
        }
    }

    fn aftermath(&self) {
        let process = self.start_process();
        for (write, wait_ms) in self.last_writes.iter().zip([9_000, 2 * DAY_MS]) {
            self.world.advance_to(self.world.now_ms() + wait_ms);
            // The files of a compaction that crashed stay until its plan is run, which some settings leave to the user.
            let plans = Table::open(&process.env(), BASE).ok().flatten();
            if wait_ms > DAY_MS
                && plans.is_some_and(|table| table.pending_plans().iter().any(PendingPlan::is_compaction))
            {
                let result = jobs::call(&process.env(), "run_compaction", &self.scenario.options(None));
                self.check(result.is_ok(), || format!("a pending compaction cannot be run: {result:?}"));
            }
            self.write(&process, write, None);
            self.read(&process);
        }
        let history = self.history();
        for (number, answer) in self.answers.lock().unwrap().iter() {
            let count = history.committed.iter().filter(|committed| *committed == number).count();
            let allowed = match answer {
                Answer::Committed => 1..=1,
                Answer::Failed => 0..=0,
                Answer::Unknown => 0..=1,
            };
            // A writer cannot tell that a commit which a restore has undone was ever there.
            let may_be_undone = count > 0 && history.has_restore;
            self.check(allowed.contains(&count) || may_be_undone, || {
                format!("write {number} is {answer:?}, in {count} commits")
            });
        }

        // A restore brings back rows without a commit that a consumer could see.
        if !history.has_restore {
            let result = self.consume(&process);
            let missed =
                history.states.last().unwrap().iter().find(|row| !self.consumed.lock().unwrap().1.contains(row));
            self.check(result.is_ok() && missed.is_none(), || format!("the consumer missed {missed:?}: {result:?}"));
        }
        self.check_nothing_is_left(&process, &history);
    }

    /// Hudi goes by listings, and would take a leftover file for data.
    fn check_nothing_is_left(&self, process: &Process, history: &History) {
        for path in self.world.store.paths() {
            let name = path.rsplit('/').next().unwrap();
            let is_stray =
                DataFileName::parse(name).is_some() && !path.contains("/.hoodie/") && !history.files.contains(name);
            self.check(!is_stray, || format!("{path} is in no commit"));
        }
        let Ok(table) = Table::require(&process.env(), BASE) else { return };
        for pending in table.timeline().pending().filter(|pending| pending.action.is_write()) {
            self.check(table.is_pending_plan(pending), || format!("{pending} is still pending"));
        }
        for partition in table.snapshot().all_slices(&process.env()).into_iter().flatten().map(|slice| slice.partition)
        {
            let is_marked = |dir| process.stat(&table.path(&join(dir, PARTITION_METADATA))).unwrap().is_some();
            let is_found = is_marked(&partition) && (partition.is_empty() || !is_marked(""));
            self.check(is_found, || format!("Hudi would not find the partition `{partition}`"));
        }
    }

    fn history(&self) -> History {
        let writes = || self.scenario.writers.iter().flatten().chain(&self.last_writes);
        let mut history = History { states: vec![Vec::new()], ..History::default() };
        let mut standing: Vec<(String, &Write)> = Vec::new();
        for (instant, content) in &self.world.state().published {
            if instant.action.is_write() && instant.is_completed() {
                let layout = if instant.completion.is_some() { Layout::V2 } else { Layout::V1 };
                let commit = CommitMetadata::parse(content, layout).unwrap();
                history.files.extend(commit.stats().flat_map(|stat| stat.file_names()).map(str::to_owned));
                if let Some(number) = commit.extra(WRITE_NUMBER).filter(|_| !commit.is_table_service()) {
                    let write = writes().find(|write| write.number.to_string() == number).unwrap();
                    history.committed.push(write.number);
                    standing.push((instant.time.to_string(), write));
                }
            } else if (instant.action, instant.state) == (Action::Restore, State::Requested) {
                let plan: RestorePlan = parka_format::avro::read(content).unwrap();
                standing.retain(|(time, _)| !plan.targets.iter().any(|target| target.time == *time));
                history.has_restore = true;
            } else {
                continue;
            }
            history.states.push(self.scenario.rows_after(standing.iter().map(|(_, write)| *write)));
        }
        history
    }
}
