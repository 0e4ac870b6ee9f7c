//! What can go wrong at a storage call, and the protections that a test can take out.

use bytes::Bytes;
use fastrand::Rng;
use parka_engine::storage::Entry;
use parka_format::commit::CommitMetadata;
use parka_format::config::Layout;
use parka_format::instant::Instant;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The call fails, and has no effect.
    Fail,
    /// The call has its effect, and reports a failure.
    FailAfterEffect,
    /// The call reports a failure, and has its effect some seconds later.
    FailBeforeEffect,
    /// The process dies before the call.
    Crash,
    /// The whole process stands still before the call, for longer than its lock and its write are kept.
    Pause,
    /// The call is slow. Heartbeats go on.
    Delay,
}

impl Fault {
    pub const ALL: [Self; 6] =
        [Self::Fail, Self::FailAfterEffect, Self::FailBeforeEffect, Self::Crash, Self::Pause, Self::Delay];
}

#[derive(Clone, Debug)]
pub enum Faults {
    None,
    /// One fault, at the call with this number.
    At(u64, Fault),
    /// One of `kinds` at about one call in `rarity`.
    Random {
        kinds: Vec<Fault>,
        rarity: u32,
    },
}

impl Faults {
    pub fn random(rng: &mut Rng) -> Self {
        let kinds: Vec<_> = Fault::ALL.into_iter().filter(|_| rng.bool()).collect();
        if kinds.is_empty() { Self::None } else { Self::Random { kinds, rarity: 40 << rng.u32(0..4) } }
    }

    pub fn choose(&self, rng: &mut Rng, call: u64, what: &str, path: &str) -> Option<Fault> {
        match self {
            Self::None => None,
            Self::At(number, fault) => (*number == call).then_some(*fault),
            Self::Random { kinds, rarity } => {
                // Few calls decide a commit, and most that can go wrong goes wrong there.
                let is_decisive = what == "put" && path.contains("/.hoodie/");
                (rng.u32(0..*rarity) < if is_decisive { 5 } else { 1 }).then(|| kinds[rng.usize(..kinds.len())])
            }
        }
    }
}

/// A protection that is taken out, by hiding from the engine what it rests on. The engine has no switch for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    /// A process sees no claim but its own.
    Unlocked,
    /// A holder never sees that it has been revoked.
    Unfenced,
    /// No commit shows that it added keys.
    BlindToNewKeys,
}

impl Defect {
    /// Changes a listing of the directory of claims, as the process with `own_claim` gets it.
    pub fn distort_claims(self, entries: &mut Vec<Entry>, own_claim: &Entry) {
        let owner = own_claim.name.trim_end_matches("claim");
        match self {
            Self::Unlocked => entries.retain(|entry| !entry.name.ends_with(".claim") || entry.name == own_claim.name),
            Self::Unfenced => {
                entries.retain(|entry| entry.name != own_claim.name && entry.name != format!("{owner}revoked"));
                entries.push(own_claim.clone());
            }
            Self::BlindToNewKeys => {}
        }
    }

    pub fn distort_file(self, path: &str, content: Bytes) -> Bytes {
        let instant = Instant::parse(path.rsplit('/').next().unwrap());
        let Some(commit) = instant.filter(|instant| instant.is_completed() && instant.action.is_write()) else {
            return content;
        };
        if self != Self::BlindToNewKeys {
            return content;
        }
        let layout = if commit.completion.is_some() { Layout::V2 } else { Layout::V1 };
        let mut metadata = CommitMetadata::parse(&content, layout).unwrap();
        for stat in metadata.partition_to_write_stats.values_mut().flatten() {
            (stat.num_inserts, stat.prev_commit) = (0, commit.time.to_string());
        }
        metadata.to_bytes(commit.action, layout).unwrap().into()
    }
}
