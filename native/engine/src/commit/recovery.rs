//! Clearing up after processes that died. Every write does it before it takes its instant, so no table needs repair.

use std::collections::BTreeSet;

use parka_format::instant::{Action, Instant, InstantTime, State};
use parka_format::plans::RollbackPlan;

use super::rollback::{heartbeat_path, target_of};
use super::settings::{ABANDONED_FOR_MS, ECHO_FOR_MS, STRAGGLERS_FOR_MS, Settings};
use super::{Intent, TableLock, leftovers, markers, or_warn, overwrite};
use crate::Result;
use crate::options::Options;
use crate::table::Table;
use crate::table::control::Sign;

/// Whether a writer of Parka's or Hudi's seems to be at work on `time`. It goes by this process's clock, since reading the
/// storage's takes a write, so it is only good for reports.
pub(crate) fn has_heartbeat(table: &Table, options: &Options, time: &InstantTime) -> Result<bool> {
    let (settings, control) = (Settings::new(table.base(), options)?, table.control());
    let is_fresh = |beat_ms: i64, limit_ms| table.env().host.now_ms().saturating_sub(beat_ms) <= limit_ms;
    if let Some(beat_ms) = control.get(Sign::Beat, time.as_str()) {
        return Ok(is_fresh(beat_ms, settings.pace.write_ms));
    }
    Ok(hudi_beat_ms(table, time)?.is_some_and(|beat_ms| is_fresh(beat_ms, settings.hudi_heartbeat_ms)))
}

/// When a writer of Hudi's last showed that it was at work on `time`. Parka makes such files too, which do not count.
fn hudi_beat_ms(table: &Table, time: &InstantTime) -> Result<Option<i64>> {
    if [Sign::Beat, Sign::Unattended].iter().any(|sign| table.control().has(*sign, time.as_str())) {
        return Ok(None);
    }
    Ok(table.env().storage.stat(&table.path(&heartbeat_path(time)))?.map(|file| file.modified_ms))
}

impl TableLock {
    /// Rolls back the writes whose authors have died, and deletes what they and others left behind.
    pub fn recover(&mut self) -> Result<()> {
        self.clear_up().map_err(|error| self.explain(error))
    }

    fn clear_up(&mut self) -> Result<()> {
        if self.table.control().all(Sign::Echo).next().is_some() {
            overwrite::restore_partition_metadata(&self.table)?;
        }
        or_warn(overwrite::mend_root_metadata(&self.table), "check the partition metadata of the table's root");
        let pending = |locked: &Self| locked.table.timeline().pending().rev().cloned().collect::<Vec<_>>();
        for rollback in pending(self).iter().filter(|instant| instant.action == Action::Rollback) {
            self.resume_rollback(rollback)?;
        }
        for write in pending(self).iter().filter(|instant| instant.action.is_write()) {
            if self.is_dead(write)? {
                self.roll_back(write)?;
            }
        }
        or_warn(self.sweep_markers(), "delete the leftovers of earlier writes");
        or_warn(self.delete_old_signs(), "delete old heartbeats");
        or_warn(overwrite::purge(self), "delete the table that was overwritten");
        Ok(())
    }

    /// Call before archiving the instants below `end`. With `false`, archive nothing for now.
    ///
    /// Once an instant is archived, every file that bears it counts as committed. So this deletes those that are not.
    pub fn prepare_archive(&mut self, end: &InstantTime) -> Result<bool> {
        let table = &self.table;
        if table.control().all(Sign::Echo).any(|(_, modified_ms)| self.age_ms(modified_ms) <= ECHO_FOR_MS) {
            return Ok(false);
        }
        let commits = || table.commits().filter(|(instant, _)| instant.time < *end);
        let committed = commits().map(|(instant, _)| instant.time.clone());
        let abandoned = table.control().instants(Sign::Abandoned).filter(|time| time < end);
        let writers: BTreeSet<_> = committed.chain(abandoned).collect();

        let marked: Vec<_> = markers::instants(table)?.intersection(&writers).cloned().collect();
        let mut markers = Vec::new();
        for time in &marked {
            if self.may_have_stragglers(time)? {
                return Ok(false);
            }
            markers.extend(markers::list(table, time)?);
        }
        let mut partitions = markers::partitions(&markers);
        partitions.extend(commits().flat_map(|(_, commit)| commit.partition_to_write_stats.keys()).map(String::as_str));
        leftovers::delete(table, &leftovers::find(table, partitions, &writers, None)?)?;
        marked.iter().filter(|time| table.commit(time).is_some()).try_for_each(|time| markers::delete(table, time))?;
        Ok(true)
    }

    fn resume_rollback(&mut self, rollback: &Instant) -> Result<()> {
        let plan: Option<RollbackPlan> =
            self.table.has_plan(rollback).then(|| self.table.read_record(rollback, State::Requested)).transpose()?;
        let time = plan.as_ref().map(target_of).transpose()?;
        let is_parkas = time.as_ref().is_some_and(|time| self.table.control().is_abandoned(time));
        // Hudi's rollbacks keep no heartbeat, and are quick.
        let has_stopped = self.settings.rolls_back_hudi && self.idle_ms(rollback) > self.settings.hudi_heartbeat_ms;
        if !is_parkas && !has_stopped {
            return Ok(());
        }
        let target = time.as_ref().and_then(|time| self.table.timeline().write_at(time));
        let is_in_use = target.is_some_and(|target| target.is_completed() || self.table.is_pending_plan(target));
        let mut intent = Intent::default();
        match plan.zip(time).filter(|_| !is_in_use) {
            Some((plan, time)) => {
                self.publish(intent.put(Sign::Abandoned.of(time), ""))?;
                self.finish_rollback(rollback, &plan).map(drop)
            }
            // It had not begun, or was to clear the way for another run of a plan, which every run does for itself.
            None => {
                self.stage_removal(&mut intent, rollback);
                self.publish(&intent)?;
                self.refresh()
            }
        }
    }

    fn is_dead(&self, write: &Instant) -> Result<bool> {
        let (control, time) = (self.table.control(), &write.time);
        if self.is_running(time) || self.table.timeline().write_at(time).is_none() {
            return Ok(false);
        }
        if control.is_abandoned(time) {
            return Ok(true);
        }
        if self.table.is_pending_plan(write) || matches!(write.action, Action::Compaction | Action::LogCompaction) {
            return Ok(false);
        }
        Ok(control.has(Sign::Beat, time.as_str()) || self.has_hudi_died(write)?)
    }

    pub(super) fn is_hudi_running(&self, time: &InstantTime) -> Result<bool> {
        Ok(hudi_beat_ms(&self.table, time)?
            .is_some_and(|beat_ms| self.age_ms(beat_ms) <= self.settings.hudi_heartbeat_ms))
    }

    fn has_hudi_died(&self, write: &Instant) -> Result<bool> {
        let (storage, settings) = (&self.env().storage, &self.settings);
        let path = self.table.path(&heartbeat_path(&write.time));
        let heartbeat = storage.stat(&path)?;
        if let Some(beat) =
            heartbeat.as_ref().filter(|_| !self.table.control().has(Sign::Unattended, write.time.as_str()))
        {
            return Ok(settings.rolls_back_hudi && self.age_ms(beat.modified_ms) > settings.hudi_heartbeat_ms);
        }
        if settings.rolls_back_hudi && settings.unattended_ms.is_none_or(|limit| self.idle_ms(write) > limit) {
            return Ok(true);
        }
        log::warn!(
            "{write} of {} is pending and keeps no heartbeat, so Apache Hudi may still be writing it. Incremental reads \
             and archiving stop there until it is rolled back. If it has died, set `hoodie.clean.failed.writes.policy=EAGER`",
            self.table.base()
        );
        // Hudi refuses to roll back a write that has later commits, and so to write at all, unless it has this file.
        if heartbeat.is_none() {
            storage.touch(&self.table.path(&Sign::Unattended.of(&write.time)))?;
            storage.touch(&path)?;
        }
        Ok(false)
    }

    /// How long ago an action last changed its state.
    fn idle_ms(&self, instant: &Instant) -> i64 {
        self.table.timeline().files_of(instant).map(|(_, file)| self.age_ms(file.modified_ms)).min().unwrap_or(0)
    }

    /// Markers outlive their write if its author died after the commit, or if a task went on after the end.
    fn sweep_markers(&mut self) -> Result<()> {
        let marked = markers::instants(&self.table)?;
        // Hudi starts a write without the lock, so markers can be newer than the timeline that was read under it.
        let is_unknown = |time| self.table.timeline().write_at(time).is_none() && !self.is_beyond_sweeping(time);
        if marked.iter().any(is_unknown) {
            self.refresh()?;
        }
        for time in marked {
            let is_committed = match self.table.timeline().write_at(&time) {
                Some(write) if !write.is_completed() || self.is_running(&time) => continue,
                Some(_) if self.table.commit(&time).is_none() => continue,
                Some(_) => true,
                None if self.is_beyond_sweeping(&time) => continue,
                None => false,
            };
            if !is_committed {
                self.publish(Intent::default().put(Sign::Abandoned.of(&time), ""))?;
            }
            leftovers::delete(&self.table, &leftovers::find_marked(&self.table, &time)?)?;
            if is_committed && !self.may_have_stragglers(&time)? {
                markers::delete(&self.table, &time)?;
            }
        }
        Ok(())
    }

    fn may_have_stragglers(&self, time: &InstantTime) -> Result<bool> {
        let recent = self.table.timeline().write_at(time).filter(|write| self.idle_ms(write) <= STRAGGLERS_FOR_MS);
        let Some(commit) = recent.and(self.table.commit(time)) else { return Ok(false) };
        Ok(!markers::of_losers(&self.table, time, commit)?.is_empty())
    }

    /// There is no telling whether an archived instant committed. An abandoned one is swept later.
    fn is_beyond_sweeping(&self, time: &InstantTime) -> bool {
        self.table.timeline().is_archived(time) || self.table.control().is_abandoned(time)
    }

    fn delete_old_signs(&self) -> Result<()> {
        let (table, control) = (&self.table, self.table.control());
        let delete = |path: String| table.env().storage.delete(&table.path(&path));
        let is_pending =
            |time: &InstantTime| table.timeline().write_at(time).is_some_and(|write| !write.is_completed());
        for sign in [Sign::Beat, Sign::Unattended] {
            for time in control.instants(sign).filter(|time| !is_pending(time) && !self.is_running(time)) {
                delete(heartbeat_path(&time))?;
                delete(sign.of(&time))?;
            }
        }
        let older_than =
            |sign, limit| control.all(sign).filter(move |(_, modified_ms)| self.age_ms(*modified_ms) > limit);
        for (id, _) in older_than(Sign::Echo, ECHO_FOR_MS) {
            delete(Sign::Echo.of(id))?;
        }
        for time in older_than(Sign::Abandoned, ABANDONED_FOR_MS).filter_map(|(time, _)| InstantTime::parse(time)) {
            if !is_pending(&time) {
                leftovers::delete(table, &leftovers::find_marked(table, &time)?)?;
                markers::delete(table, &time)?;
                delete(Sign::Abandoned.of(&time))?;
            }
        }
        Ok(())
    }
}
