//! `.hoodie/.parka`: the small files through which Parka's processes coordinate. Hudi never looks there.
//!
//! A file is called `<owner>.<sign>`, and the owner is an instant or a random id. One listing shows them all with times
//! from one clock, the storage's, so that no writer's own clock decides who is alive.

use std::collections::BTreeMap;

use parka_format::instant::InstantTime;

use crate::storage::join;
use crate::{Env, Result};

const DIR: &str = ".hoodie/.parka";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sign {
    /// The owner wants the lock, or holds it.
    Claim,
    /// The claim's owner was alive at this time. The claim itself is never renewed, since that could bring it back.
    Alive,
    /// The claim's owner must change nothing more.
    Revoked,
    /// What the claim's owner is about to change.
    Intent,
    /// A successor carried out the owner's intent, and the owner may yet do so again.
    Echo,
    /// The writer of this instant was alive at this time.
    Beat,
    /// This instant will never commit, whatever files bear it.
    Abandoned,
    /// This instant is Hudi's, and Parka made its heartbeat file.
    Unattended,
    /// A place in the queue of writers that keep losing to others.
    Turn,
}

const SUFFIXES: [(Sign, &str); 9] = [
    (Sign::Claim, "claim"),
    (Sign::Alive, "alive"),
    (Sign::Revoked, "revoked"),
    (Sign::Intent, "intent"),
    (Sign::Echo, "echo"),
    (Sign::Beat, "beat"),
    (Sign::Abandoned, "abandoned"),
    (Sign::Unattended, "unattended"),
    (Sign::Turn, "turn"),
];

impl Sign {
    /// Where `owner`'s file is, from the table's root.
    pub fn of(self, owner: impl std::fmt::Display) -> String {
        format!("{DIR}/{owner}.{}", SUFFIXES[self as usize].1)
    }
}

/// One listing of the directory.
#[derive(Clone, Debug, Default)]
pub(crate) struct Control {
    modified_ms: BTreeMap<Sign, BTreeMap<String, i64>>,
}

impl Control {
    pub fn list(env: &Env, base: &str) -> Result<Self> {
        let mut control = Self::default();
        for entry in env.storage.list(&join(base, DIR))? {
            let Some((owner, suffix)) = entry.name.rsplit_once('.') else { continue };
            if let Some((sign, _)) = SUFFIXES.iter().find(|(_, known)| *known == suffix) {
                control.modified_ms.entry(*sign).or_default().insert(owner.to_owned(), entry.modified_ms);
            }
        }
        Ok(control)
    }

    /// When `owner`'s file was last written, if it exists.
    pub fn get(&self, sign: Sign, owner: &str) -> Option<i64> {
        self.modified_ms.get(&sign)?.get(owner).copied()
    }

    pub fn has(&self, sign: Sign, owner: &str) -> bool {
        self.get(sign, owner).is_some()
    }

    /// The owners of such files, in order, and when each was last written.
    pub fn all(&self, sign: Sign) -> impl Iterator<Item = (&str, i64)> {
        self.modified_ms.get(&sign).into_iter().flatten().map(|(owner, modified_ms)| (owner.as_str(), *modified_ms))
    }

    pub fn instants(&self, sign: Sign) -> impl Iterator<Item = InstantTime> {
        self.all(sign).filter_map(|(owner, _)| InstantTime::parse(owner))
    }

    pub fn is_abandoned(&self, time: &InstantTime) -> bool {
        self.has(Sign::Abandoned, time.as_str())
    }
}
