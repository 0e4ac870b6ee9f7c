//! One seed and one clock. Each actor has a thread, but only one runs at a time, until a storage call or a sleep.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{self, Thread};
use std::time::Duration;

use bytes::Bytes;
use fastrand::Rng;
use parka_engine::env::Host;
use parka_engine::storage::memory::MemoryStorage;
use parka_format::instant::Instant;

use super::faults::{Defect, Faults};

/// Noon on the last day of 2024, so that a day's wait crosses a year.
const START_MS: i64 = 1_735_646_400_000;
const NOBODY: usize = usize::MAX;

pub type Actor<'a> = Box<dyn FnOnce() + Send + 'a>;

/// The true time, which is also the storage's.
struct Clock(AtomicI64);

impl Host for Clock {
    fn now_ms(&self) -> i64 {
        self.0.load(Relaxed)
    }

    fn sleep(&self, duration: Duration) {
        self.0.fetch_add(duration.as_millis() as i64, Relaxed);
    }

    fn random(&self) -> u128 {
        unreachable!("the storage only reads the time")
    }

    fn is_cancelled(&self) -> bool {
        false
    }
}

/// Work that happens beside the actors, such as a heartbeat. It returns when it is due again.
type Timer = Box<dyn FnMut() -> Option<i64> + Send>;

pub struct State {
    pub rng: Rng,
    pub faults: Faults,
    /// Whether the faults have ended, and only the checks remain.
    pub is_over: bool,
    /// How many storage calls actors made before that.
    pub calls: u64,
    /// Each file that appeared on the timeline, when it first did.
    pub published: Vec<(Instant, Bytes)>,
    seen: BTreeSet<String>,
    /// When each actor is due to go on.
    actors: Vec<(i64, Thread)>,
    timers: Vec<(i64, Timer)>,
    digest: DefaultHasher,
}

pub struct World {
    pub store: MemoryStorage,
    pub defect: Option<Defect>,
    clock: Arc<Clock>,
    state: Mutex<State>,
    running: AtomicUsize,
    is_in_actor: AtomicBool,
    is_traced: bool,
}

impl World {
    pub fn new(seed: u64, defect: Option<Defect>, is_traced: bool) -> Arc<Self> {
        let clock = Arc::new(Clock(START_MS.into()));
        let state = State {
            rng: Rng::with_seed(seed),
            faults: Faults::None,
            is_over: false,
            calls: 0,
            published: Vec::new(),
            seen: BTreeSet::new(),
            actors: Vec::new(),
            timers: Vec::new(),
            digest: DefaultHasher::new(),
        };
        let store = MemoryStorage::new(clock.clone());
        Arc::new(Self {
            store,
            defect,
            clock,
            state: Mutex::new(state),
            running: NOBODY.into(),
            is_in_actor: true.into(),
            is_traced,
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn rng(&self) -> Rng {
        self.state().rng.fork()
    }

    pub fn now_ms(&self) -> i64 {
        self.clock.now_ms()
    }

    /// A hash of all that has happened.
    pub fn digest(&self) -> u64 {
        self.state().digest.finish()
    }

    /// Whether the caller is an actor, and not a timer.
    pub fn is_in_actor(&self) -> bool {
        self.is_in_actor.load(Relaxed)
    }

    pub fn trace(&self, process: u32, what: &str, detail: &str) {
        (self.now_ms(), process, what, detail).hash(&mut self.state().digest);
        if self.is_traced {
            println!("{:>9} ms  process {process:<2} {what} {detail}", self.now_ms() - START_MS);
        }
    }

    /// Notes that a file has been written.
    pub fn observe(&self, path: &str, content: &[u8]) {
        let (dir, name) = path.rsplit_once('/').unwrap();
        if let Some(instant) = Instant::parse(name).filter(|_| dir.ends_with("/.hoodie") || dir.ends_with("/timeline"))
        {
            let mut state = self.state();
            if state.seen.insert(name.to_owned()) {
                state.published.push((instant, Bytes::copy_from_slice(content)));
            }
        }
    }

    /// Lets the others run for `ms`. A timer's calls take no time.
    pub fn wait(&self, ms: i64) {
        if self.is_in_actor() {
            let own = self.running.load(Acquire);
            self.state().actors[own].0 = self.now_ms() + ms;
            self.hand_over();
            self.await_turn(own);
        }
    }

    pub fn after(&self, ms: i64, timer: Timer) {
        let due_ms = self.now_ms() + ms;
        self.state().timers.push((due_ms, timer));
    }

    /// Runs the actors to their ends.
    pub fn run(&self, actors: Vec<Actor>) {
        self.running.store(NOBODY, Release);
        thread::scope(|scope| {
            let start = |(index, actor): (usize, Actor)| {
                self.await_turn(index);
                let outcome = panic::catch_unwind(AssertUnwindSafe(actor));
                self.state().actors[index].0 = i64::MAX;
                self.hand_over();
                outcome.unwrap_or_else(|panic| panic::resume_unwind(panic));
            };
            let threads =
                actors.into_iter().enumerate().map(|actor| scope.spawn(move || start(actor)).thread().clone());
            self.state().actors = threads.map(|thread| (self.now_ms(), thread)).collect();
            self.hand_over();
        });
    }

    /// Wakes the actor that is due first.
    fn hand_over(&self) {
        let actors = self.state().actors.clone();
        let Some((next, (due_ms, thread))) = actors.iter().enumerate().min_by_key(|(_, (due_ms, _))| *due_ms) else {
            return;
        };
        if *due_ms < i64::MAX {
            self.advance_to(*due_ms);
            self.running.store(next, Release);
            thread.unpark();
        }
    }

    fn await_turn(&self, index: usize) {
        while self.running.load(Acquire) != index {
            thread::park();
        }
    }

    /// Moves the clock, and runs the timers that fall due on the way.
    pub fn advance_to(&self, end_ms: i64) {
        loop {
            let mut state = self.state();
            let due = state.timers.iter().enumerate().filter(|(_, (due_ms, _))| *due_ms <= end_ms);
            let Some((index, _)) = due.min_by_key(|(_, (due_ms, _))| *due_ms) else { break };
            let (due_ms, mut timer) = state.timers.remove(index);
            drop(state);
            self.clock.0.fetch_max(due_ms, Relaxed);
            self.is_in_actor.store(false, Relaxed);
            let again_ms = timer();
            self.is_in_actor.store(true, Relaxed);
            if let Some(again_ms) = again_ms {
                self.after(again_ms, timer);
            }
        }
        self.clock.0.fetch_max(end_ms, Relaxed);
    }
}
