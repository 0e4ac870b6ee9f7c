//! Undoing a write, Parka's or Hudi's, with the record that Hudi keeps of it.

use std::collections::{BTreeMap, BTreeSet};

use parka_format::avro;
use parka_format::commit::CommitMetadata;
use parka_format::config::Layout;
use parka_format::instant::{Action, Instant, InstantTime, State};
use parka_format::log::{BlockKind, blocks, rollback_block};
use parka_format::names::{DataFileName, LogFileName};
use parka_format::plans::{
    InstantInfo, RollbackMetadata, RollbackPlan, RollbackRequest, RolledBackPartition, file_name,
};

use super::leftovers::{self, Found};
use super::{Intent, TableLock, markers};
use crate::storage::join;
use crate::table::control::Sign;
use crate::table::{Table, partitions};
use crate::{Error, Result};

/// Where Hudi's writers show that they are alive, from the table's root.
pub(super) fn heartbeat_path(time: &InstantTime) -> String {
    format!(".hoodie/.heartbeat/{time}")
}

impl TableLock {
    /// Takes a pending or completed write off the timeline, deletes its files, and refreshes.
    ///
    /// A writer that is still at work on it can no longer commit. The caller sees to it that no commit builds on it.
    pub fn roll_back(&mut self, target: &Instant) -> Result<RollbackMetadata> {
        let plan = plan(&self.table, target)?;
        let mut intent = Intent::default();
        intent.put(Sign::Abandoned.of(&target.time), "");
        let requested = Instant::new(self.next_time()?, Action::Rollback, State::Requested);
        self.stage(&mut intent, &requested, avro::write(&plan)?)?;
        for (file, _) in self.table.timeline().files_of(target).filter(|(file, _)| file.is_completed()) {
            intent.delete(self.table.instant_path(file));
        }
        self.publish(&intent)?;
        self.finish_rollback(&requested, &plan)
    }

    /// Carries out the plan of a pending rollback, whose target has been marked as abandoned.
    pub(super) fn finish_rollback(&mut self, rollback: &Instant, plan: &RollbackPlan) -> Result<RollbackMetadata> {
        let started_ms = self.env().host.now_ms();
        let time = target_of(plan)?;
        log::info!("Rolling back {} {time} of {}", plan.target.action, self.table.base());
        let mut partitions = BTreeMap::<String, RolledBackPartition>::new();
        for request in &plan.requests {
            let done = partitions.entry(request.partition.clone()).or_default();
            done.partition.clone_from(&request.partition);
            undo(&self.table, &time, request, done)?;
        }
        let metadata = RollbackMetadata {
            time: rollback.time.to_string(),
            duration_ms: self.env().host.now_ms() - started_ms,
            files_deleted: partitions.values().map(|partition| partition.deleted.len() as i32).sum(),
            target_times: vec![time.to_string()],
            partitions,
            version: 1,
            targets: vec![plan.target.clone()],
        };

        // The markers stay for a while: the target's tasks may have only stalled, and may still make files.
        let mut intent = Intent::default();
        intent.touch(self.table.instant_path(&Instant::new(rollback.time.clone(), Action::Rollback, State::Inflight)));
        if let Some(target) = self.table.timeline().write_at(&time) {
            self.stage_removal(&mut intent, target);
        }
        let completed = Instant::new(rollback.time.clone(), Action::Rollback, State::Completed);
        self.stage(&mut intent, &completed, avro::write(&metadata)?)?;
        intent.delete(heartbeat_path(&time)).delete(Sign::Beat.of(&time));
        self.publish(&intent)?;
        self.refresh()?;
        Ok(metadata)
    }
}

pub(super) fn target_of(plan: &RollbackPlan) -> Result<InstantTime> {
    InstantTime::parse(&plan.target.time).ok_or_else(|| Error::corrupt("the plan of a rollback names no instant"))
}

fn plan(table: &Table, target: &Instant) -> Result<RollbackPlan> {
    let layout = table.config().layout();
    let markers = markers::list(table, &target.time)?;
    let commit = match table.timeline().files_of(target).any(|(file, _)| file.is_completed()) {
        true => Some(CommitMetadata::parse(&table.read_instant(target, State::Completed)?, layout)?),
        false => None,
    };
    let stats = || commit.iter().flat_map(CommitMetadata::stats);
    let logs = stats().filter(|stat| LogFileName::parse(stat.file_name()).is_some());
    let appended = markers.iter().filter(|marker| marker.is_append);
    let appended: BTreeSet<_> =
        appended.map(|marker| marker.file.file_id()).chain(logs.map(|stat| stat.file_id.as_str())).collect();

    // Hudi can be told to keep no markers, and a power cut can lose them.
    let is_unmarked = markers.is_empty() && commit.is_none() && target.state != State::Requested;
    let listings = if is_unmarked {
        partitions::walk(table.env(), table.base(), "")?
    } else {
        let mut written = markers::partitions(&markers);
        written.extend(stats().map(|stat| stat.partition_path.as_str()));
        partitions::list(table.env(), table.base(), written)?
    };
    let others = table.commits().filter(|(instant, _)| instant.time != target.time);
    let named_by_others: BTreeSet<_> =
        others.flat_map(|(_, commit)| commit.stats()).map(|stat| stat.file_name()).collect();

    let mut requests = Vec::new();
    for file in leftovers::data_files(listings) {
        let is_own = file.writer(layout).as_ref() == Some(&target.time);
        let is_log = layout == Layout::V1 && matches!(&file.parsed, DataFileName::Log(log) if !log.is_cdc);
        let share = match is_own && !named_by_others.contains(file.name.as_str()) {
            true => Share::All,
            false if is_log && appended.contains(file.parsed.file_id()) => share_of(table, &file, &target.time)?,
            false => Share::None,
        };
        let mut request = RollbackRequest {
            partition: file.partition.clone(),
            file_id: file.parsed.file_id().to_owned(),
            base_instant: file.parsed.instant().to_string(),
            ..Default::default()
        };
        match share {
            Share::None => continue,
            Share::All => request.files.push(table.path(&file.path())),
            Share::Some => request.log_blocks.extend([(file.name, file.size as i64)]),
        }
        requests.push(request);
    }
    let target = InstantInfo { time: target.time.to_string(), action: target.action.to_string() };
    Ok(RollbackPlan { target, requests, version: 1 })
}

/// How much of a file a write has made.
enum Share {
    None,
    Some,
    All,
}

fn share_of(table: &Table, log: &Found, time: &InstantTime) -> Result<Share> {
    let (mut own, mut others) = (false, false);
    for block in blocks(table.env().storage.read(&table.path(&log.path()))?) {
        let block = block?;
        let is_own = block.kind != BlockKind::Command && block.instant() == Some(time.as_str());
        own |= is_own;
        others |= !is_own && block.kind != BlockKind::Corrupt;
    }
    Ok(match (own, others) {
        (false, _) => Share::None,
        (true, true) => Share::Some,
        (true, false) => Share::All,
    })
}

fn undo(table: &Table, target: &InstantTime, request: &RollbackRequest, done: &mut RolledBackPartition) -> Result<()> {
    let (storage, dir) = (&table.env().storage, table.path(&request.partition));
    // The plan's own paths lead elsewhere if the table has been copied.
    for path in request.files.iter().map(|path| join(&dir, file_name(path))) {
        storage.delete(&path)?;
        done.deleted.push(path);
    }
    if request.log_blocks.is_empty() || table.config().layout() == Layout::V2 {
        return Ok(());
    }
    let logs = storage.list(&dir)?.into_iter().filter_map(|entry| LogFileName::parse(&entry.name));
    let of_slice = logs.filter(|log| log.file_id == request.file_id && log.instant.as_str() == request.base_instant);
    let Some(last) = of_slice.filter(|log| !log.is_cdc).max() else { return Ok(()) };
    // The token is not in Parka's form, which would make the file one of the abandoned write's own.
    let name = LogFileName { version: last.version.saturating_add(1), token: "0-0-0".into(), ..last }.to_string();
    // Hudi 0.15 reads no further than a block newer than the latest commit, as the rollback's own time would be.
    let block = rollback_block(target.as_str(), target.as_str())?;
    storage.put(&join(&dir, &name), &block)?;
    done.rollback_logs.insert(join(&dir, &name), block.len() as i64);
    Ok(())
}
