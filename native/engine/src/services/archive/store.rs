//! Adding instants to the archive of either layout.

use std::collections::BTreeSet;

use bytes::Bytes;
use parka_format::archive::log;
use parka_format::archive::lsm::{self, ArchiveFile, ArchivedInstant, Manifest, Span};
use parka_format::config::Layout;
use parka_format::instant::{Action, Instant, State};

use crate::Result;
use crate::commit::Intent;
use crate::error::Context;
use crate::storage::{Entry, join};
use crate::table::Table;

/// Files are not merged beyond this size, which bounds the time under the lock and what a reader has to fetch.
const MERGED_BYTES: u64 = 16 << 20;
/// Hudi's pattern for file names has one digit for the level.
const TOP_LEVEL: u8 = 9;
/// Readers may still be using the manifests just before the newest.
const OLD_MANIFESTS_KEPT: usize = 2;

/// Adds to `intent` the files that archive `instants`, which are in order and not empty.
pub(super) fn stage(table: &Table, instants: &[&Instant], merge_files: usize, intent: &mut Intent) -> Result<()> {
    let dir = table.config().archive_dir();
    let entries = table.env().storage.list(&table.path(&dir))?;
    let mut archive = Archive { table, dir, entries, intent };
    match table.config().layout() {
        Layout::V1 => archive.add_log(instants),
        Layout::V2 => archive.add_to_tree(instants, merge_files),
    }
}

struct Archive<'a> {
    table: &'a Table,
    dir: String,
    entries: Vec<Entry>,
    intent: &'a mut Intent,
}

impl Archive<'_> {
    fn add_log(&mut self, instants: &[&Instant]) -> Result<()> {
        let mut records = Vec::new();
        for (file, entry) in instants.iter().flat_map(|instant| self.table.timeline().files_of(instant)) {
            let content = self.content(file, entry)?.unwrap_or_default();
            records.push(log::Entry::new(file, &content).context(|| self.table.instant_path(file))?);
        }
        let last = self.entries.iter().filter_map(|entry| log::file_number(&entry.name)).max().unwrap_or(0);
        self.put(&log::file_name(last.saturating_add(1)), log::write(&records)?);
        Ok(())
    }

    fn add_to_tree(&mut self, instants: &[&Instant], merge_files: usize) -> Result<()> {
        let mut versions: Vec<_> = self.entries.iter().filter_map(|entry| lsm::manifest_version(&entry.name)).collect();
        versions.sort_unstable();
        let (expired, kept) = versions.split_at(versions.len().saturating_sub(OLD_MANIFESTS_KEPT));
        let read_manifest = |version: &u64| {
            let name = lsm::manifest_name(*version);
            Manifest::parse(&self.read(&name)?).context(|| join(&self.dir, &name))
        };
        let manifests = kept.iter().map(read_manifest).collect::<Result<Vec<_>>>()?;

        let mut manifest = manifests.last().cloned().unwrap_or_default();
        self.merge_a_level(&mut manifest, merge_files)?;
        let rows = instants.iter().map(|instant| self.row(instant)).collect::<Result<Vec<_>>>()?;
        let span =
            Span { first: instants[0].time.as_str(), last: instants[instants.len() - 1].time.as_str(), level: 0 };
        self.add_file(&mut manifest, span.file_name(), lsm::write(rows.into_iter().map(Ok))?);
        let version = versions.last().map_or(1, |last| last.saturating_add(1));
        self.put(&lsm::manifest_name(version), manifest.to_bytes());
        self.put(lsm::VERSION_FILE, version.to_string().into_bytes());

        let used: BTreeSet<_> =
            manifests.iter().chain([&manifest]).flat_map(|m| &m.files).map(|file| &file.name).collect();
        let unused = self
            .entries
            .iter()
            .map(|entry| &entry.name)
            .filter(|name| Span::parse(name).is_some() && !used.contains(name));
        for name in expired.iter().map(|version| lsm::manifest_name(*version)).chain(unused.cloned()) {
            self.intent.delete(join(&self.dir, &name));
        }
        Ok(())
    }

    /// Merges the oldest `count` files of the lowest level that has so many small ones.
    fn merge_a_level(&mut self, manifest: &mut Manifest, count: usize) -> Result<()> {
        let small = manifest.files.iter().filter(|file| file.size <= MERGED_BYTES / count as u64);
        let mut spans: Vec<_> =
            small.filter_map(|file| Span::parse(&file.name)).filter(|span| span.level < TOP_LEVEL).collect();
        spans.sort_by_key(|span| (span.level, span.first));
        let Some(inputs) = spans.chunk_by(|a, b| a.level == b.level).find_map(|level| level.get(..count)) else {
            return Ok(());
        };
        let last = inputs.iter().map(|span| span.last).max().unwrap_or_default();
        let merged = Span { first: inputs[0].first, last, level: inputs[0].level + 1 }.file_name();
        let names: Vec<_> = inputs.iter().map(Span::file_name).collect();
        let open = |name: &String| lsm::instants(self.read(name)?).context(|| join(&self.dir, name));
        let content = lsm::write(names.iter().map(open).collect::<Result<Vec<_>>>()?.into_iter().flatten())?;
        manifest.files.retain(|file| !names.contains(&file.name));
        self.add_file(manifest, merged, content);
        Ok(())
    }

    /// An archiver that died before it had deleted the instants may have added the same file.
    fn add_file(&mut self, manifest: &mut Manifest, name: String, content: Vec<u8>) {
        if manifest.files.iter().all(|file| file.name != name) {
            manifest.files.push(ArchiveFile { name: name.clone(), size: content.len() as u64 });
            self.put(&name, content);
        }
    }

    fn row(&self, instant: &Instant) -> Result<ArchivedInstant> {
        let mut row = ArchivedInstant {
            time: instant.time.to_string(),
            completion: instant.completion.as_ref().unwrap_or(&instant.time).to_string(),
            action: instant.action.to_string(),
            ..ArchivedInstant::default()
        };
        for (file, entry) in self.table.timeline().files_of(instant) {
            match (file.state, file.action) {
                (State::Completed, _) => row.metadata = self.content(file, entry)?,
                (State::Inflight, _) | (_, Action::Commit | Action::DeltaCommit | Action::Rollback) => {}
                (State::Requested, _) => row.plan = self.content(file, entry)?,
            }
        }
        Ok(row)
    }

    fn content(&self, file: &Instant, entry: &Entry) -> Result<Option<Bytes>> {
        let read = || self.table.env().storage.read(&self.table.path(&self.table.instant_path(file)));
        (entry.size > 0).then(read).transpose()
    }

    fn read(&self, name: &str) -> Result<Bytes> {
        self.table.env().storage.read(&self.table.path(&join(&self.dir, name)))
    }

    fn put(&mut self, name: &str, content: Vec<u8>) {
        self.intent.put(join(&self.dir, name), content);
    }
}
