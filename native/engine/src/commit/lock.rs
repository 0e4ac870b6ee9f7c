//! A lock with fencing, from nothing but put, list and delete.
//!
//! **Exclusion.** A process puts a claim with a new name, lists the claims, and holds the lock if it is alone. Of two
//! that claim at once, at least one sees the other.
//!
//! **Fencing.** A holder can stall for longer than its claim lasts, so it changes nothing directly. It stores an
//! [`Intent`], looks whether it has been revoked, and only then acts. A successor revokes, and only then looks for an
//! intent, which it carries out. So either the holder sees the revocation, or the successor sees the intent, and a late
//! step of the holder only repeats what has been done.

use super::hudi_lock::HudiLock;
use super::settings::Settings;
use super::{Intent, or_warn};
use crate::error::Context;
use crate::storage::join;
use crate::table::control::{Control, Sign};
use crate::{Env, Error, ErrorKind, Result};

pub(super) struct Lock {
    env: Env,
    base: String,
    id: String,
    /// The storage's clock when the claim was made.
    now_ms: i64,
    heartbeat: Option<Box<dyn Send>>,
    hudi_lock: Option<HudiLock>,
    /// Whether an intent may be stored and not carried out. The claim then has to stay, for a successor to find it.
    is_unsettled: bool,
}

impl Lock {
    pub fn acquire(env: &Env, base: &str, settings: &Settings) -> Result<Self> {
        let deadline_ms = env.host.now_ms().saturating_add(settings.wait_ms);
        for round in 0.. {
            if let Some(lock) = Self::try_acquire(env, base, settings, deadline_ms)? {
                return Ok(lock);
            }
            if env.host.now_ms() > deadline_ms {
                break;
            }
            settings.pace.pause(env, round)?;
        }
        let seconds = settings.wait_ms / 1000;
        Err(Error::new(
            ErrorKind::Storage,
            format!(
                "another process has held the lock of {base} for {seconds} s; see `hoodie.parka.lock.wait.seconds`"
            ),
        ))
    }

    fn try_acquire(env: &Env, base: &str, settings: &Settings, deadline_ms: i64) -> Result<Option<Self>> {
        let mut lock = Self {
            env: env.clone(),
            base: base.to_owned(),
            id: format!("{:032x}", env.host.random()),
            now_ms: 0,
            heartbeat: None,
            hudi_lock: None,
            is_unsettled: false,
        };
        env.storage.create_new(&lock.own(Sign::Claim))?;
        let control = Control::list(env, base)?;
        let Some(now_ms) = control.get(Sign::Claim, &lock.id) else { return Ok(None) };
        lock.now_ms = now_ms;

        let others: Vec<_> = control.all(Sign::Claim).filter(|(id, _)| *id != lock.id).collect();
        let is_live = |&(id, claimed_ms): &(&str, i64)| {
            let seen_ms = control.get(Sign::Alive, id).unwrap_or(claimed_ms);
            !control.has(Sign::Revoked, id) && now_ms - seen_ms <= settings.pace.claim_ms
        };
        if others.iter().any(is_live) {
            return Ok(None);
        }

        lock.heartbeat = Some(keep_touching(env, settings, vec![lock.own(Sign::Alive)])?);
        lock.hudi_lock = HudiLock::acquire(env, base, settings, &lock.id, now_ms, deadline_ms)?;
        let others: Vec<_> = others.into_iter().map(|(id, _)| id).collect();
        match lock.succeed(&others) {
            Err(error) if error.kind() == ErrorKind::Conflict => return Ok(None),
            result => result?,
        }
        or_warn(lock.delete_orphans(&control, &others), "delete the remains of old locks");
        Ok(Some(lock))
    }

    /// Takes over from the owners of expired claims.
    fn succeed(&mut self, expired: &[&str]) -> Result<()> {
        if expired.is_empty() {
            return Ok(());
        }
        self.each(expired, Sign::Revoked, |path| self.env.storage.touch(path))?;
        let control = Control::list(&self.env, &self.base)?;
        // No intent is acted on before all other claims are gone. So several are copies, or else none has been acted on.
        let author = expired.iter().find(|id| control.has(Sign::Claim, id) && control.has(Sign::Intent, id));
        let Some(author) = author else { return self.each(expired, Sign::Claim, |path| self.env.storage.delete(path)) };

        log::info!("Finishing a change to {} whose author has stopped", self.base);
        let path = join(&self.base, &Sign::Intent.of(author));
        let intent = match self.env.storage.read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(self.lost()),
            bytes => Intent::parse(bytes?).context(|| path)?,
        };
        // The intent becomes this holder's own, so that it is fenced too, and is never without a claim.
        self.store(&intent)?;
        self.env.storage.touch(&join(&self.base, &Sign::Echo.of(author)))?;
        self.each(expired, Sign::Claim, |path| self.env.storage.delete(path))?;
        self.check()?;
        if intent.still_applies(&self.env, &self.base)? {
            intent.apply(&self.env, &self.base)?;
        }
        self.settle()
    }

    /// Without its claim, no other file of an owner means anything.
    fn delete_orphans(&self, control: &Control, expired: &[&str]) -> Result<()> {
        let delete = |path: &str| self.env.storage.delete(path);
        for sign in [Sign::Intent, Sign::Alive, Sign::Revoked] {
            let owners = control.all(sign).map(|(id, _)| id).filter(|id| !control.has(Sign::Claim, id));
            self.each(&owners.chain(expired.iter().copied()).collect::<Vec<_>>(), sign, delete)?;
        }
        Ok(())
    }

    /// The storage's clock, no later than now.
    pub fn now_ms(&self) -> i64 {
        self.now_ms
    }

    /// Fails with a conflict if the lock has been lost. What was listed before a check that passes was listed under it.
    pub fn check(&self) -> Result<()> {
        let control = Control::list(&self.env, &self.base)?;
        let is_held = control.has(Sign::Claim, &self.id) && !control.has(Sign::Revoked, &self.id);
        if is_held { Ok(()) } else { Err(self.lost()) }
    }

    /// After an error the change is made in full or not at all, and the next holder of the lock can see which.
    pub fn publish(&mut self, intent: &Intent) -> Result<()> {
        if self.is_unsettled {
            return Err(self.lost());
        }
        self.store(intent)?;
        intent.apply(&self.env, &self.base)?;
        or_warn(self.settle(), "delete an intent");
        Ok(())
    }

    fn store(&mut self, intent: &Intent) -> Result<()> {
        self.is_unsettled = true;
        self.env.storage.put(&self.own(Sign::Intent), &intent.to_bytes()?)?;
        self.check()
    }

    fn settle(&mut self) -> Result<()> {
        self.env.storage.delete(&self.own(Sign::Intent))?;
        self.is_unsettled = false;
        Ok(())
    }

    fn own(&self, sign: Sign) -> String {
        join(&self.base, &sign.of(&self.id))
    }

    fn each(&self, owners: &[&str], sign: Sign, act: impl Fn(&str) -> Result<()>) -> Result<()> {
        owners.iter().try_for_each(|owner| act(&join(&self.base, &sign.of(owner))))
    }

    fn lost(&self) -> Error {
        Error::conflict(format!("this process stalled, and another took over the lock of {}", self.base))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.hudi_lock = None;
        self.heartbeat = None;
        let released = match self.is_unsettled {
            true => self.env.storage.touch(&self.own(Sign::Revoked)),
            false => self.env.storage.delete(&self.own(Sign::Claim)),
        };
        or_warn(released, "release the lock");
    }
}

/// Renews `paths` at every beat until the guard is dropped.
pub(super) fn keep_touching(env: &Env, settings: &Settings, paths: Vec<String>) -> Result<Box<dyn Send>> {
    let storage = env.storage.clone();
    let beat = move || {
        if let Err(error) = paths.iter().try_for_each(|path| storage.touch(path)) {
            log::warn!("A heartbeat was missed: {error}");
        }
    };
    env.host.repeat(settings.pace.beat, Box::new(beat))
}
