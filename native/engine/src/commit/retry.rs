//! Trying a write again after a conflict, and a queue so that a slow writer is not beaten for ever by quick ones.

use super::lock::keep_touching;
use super::or_warn;
use super::settings::Settings;
use crate::options::Options;
use crate::storage::join;
use crate::table::control::{Control, Sign};
use crate::{Env, ErrorKind, Result};

/// After this many conflicts a writer joins the queue. While anyone is in it, new writers join it too.
const CONFLICTS_BEFORE_QUEUE: usize = 2;

/// Calls `write` with 0, 1, and so on, for as long as it ends in a conflict, up to `hoodie.parka.write.attempts` times.
pub fn retry<T>(env: &Env, base: &str, options: &Options, mut write: impl FnMut(usize) -> Result<T>) -> Result<T> {
    let settings = Settings::new(base, options)?;
    let mut turn = None;
    let mut attempt = 0;
    loop {
        if turn.is_none() {
            let control = Control::list(env, base)?;
            if attempt >= CONFLICTS_BEFORE_QUEUE || control.all(Sign::Turn).next().is_some() {
                turn = Some(Turn::wait(env, base, &settings, &control)?);
            }
        }
        let conflict = match write(attempt) {
            Err(error) if error.kind() == ErrorKind::Conflict => error,
            result => return result,
        };
        attempt += 1;
        if attempt >= settings.attempts {
            return Err(conflict.context(format!("gave up after {attempt} attempts (`hoodie.parka.write.attempts`)")));
        }
        log::info!("Trying the write again: {conflict}");
        settings.pace.pause(env, attempt)?;
    }
}

/// A place in the queue, kept until it is dropped. The queue only saves work: no guarantee rests on it.
struct Turn {
    env: Env,
    path: String,
    heartbeat: Option<Box<dyn Send>>,
}

impl Turn {
    /// Joins the queue behind those in `control`, and waits until all in front have left or died.
    fn wait(env: &Env, base: &str, settings: &Settings, control: &Control) -> Result<Self> {
        let last = control.all(Sign::Turn).filter_map(|(owner, _)| owner.split_once('-')?.0.parse::<u32>().ok()).max();
        let owner = format!("{:010}-{:032x}", last.map_or(0, |last| last.saturating_add(1)), env.host.random());
        let mut turn = Self { env: env.clone(), path: join(base, &Sign::Turn.of(&owner)), heartbeat: None };
        env.storage.touch(&turn.path)?;
        turn.heartbeat = Some(keep_touching(env, settings, vec![turn.path.clone()])?);

        let deadline_ms = env.host.now_ms().saturating_add(settings.wait_ms);
        for round in 0.. {
            let control = Control::list(env, base)?;
            let Some(now_ms) = control.get(Sign::Turn, &owner) else { break };
            let ahead = control.all(Sign::Turn).take_while(|(other, _)| *other != owner);
            let (dead, alive): (Vec<_>, Vec<_>) =
                ahead.partition(|(_, beat_ms)| now_ms - beat_ms > settings.pace.claim_ms);
            dead.iter().try_for_each(|(other, _)| env.storage.delete(&join(base, &Sign::Turn.of(other))))?;
            if alive.is_empty() || env.host.now_ms() > deadline_ms {
                break;
            }
            settings.pace.pause(env, round)?;
        }
        Ok(turn)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.heartbeat = None;
        or_warn(self.env.storage.delete(&self.path), "leave the queue of writers");
    }
}
