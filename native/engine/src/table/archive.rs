//! What a snapshot needs from the archive of layout 2: when archived commits completed.

use std::collections::BTreeMap;

use parka_format::archive::lsm::{self, ArchiveFile, Manifest, Span};
use parka_format::instant::InstantTime;

use super::Snapshot;
use crate::error::Context;
use crate::storage::join;
use crate::{Env, ErrorKind, Result};

/// The highest manifest in the archive at `dir`, and its number.
pub fn latest_manifest(env: &Env, dir: &str) -> Result<Option<(u64, Manifest)>> {
    let versions = env.storage.list(dir)?.into_iter().filter_map(|entry| lsm::manifest_version(&entry.name));
    let Some(version) = versions.max() else { return Ok(None) };
    let path = join(dir, &lsm::manifest_name(version));
    Ok(Some((version, Manifest::parse(&env.storage.read(&path)?).context(|| path)?)))
}

/// Reads only the archive files that cover an instant that is asked for, and each once.
pub(super) struct CompletionTimes<'a> {
    env: &'a Env,
    snapshot: &'a Snapshot,
    unread: Option<Vec<ArchiveFile>>,
    archived: BTreeMap<String, String>,
}

impl<'a> CompletionTimes<'a> {
    pub fn new(env: &'a Env, snapshot: &'a Snapshot) -> Self {
        Self { env, snapshot, unread: None, archived: BTreeMap::new() }
    }

    pub fn of(&mut self, requested: &InstantTime) -> Result<Option<InstantTime>> {
        if let Ok(index) = self.snapshot.commits.binary_search_by(|commit| commit.time.cmp(requested)) {
            return Ok(self.snapshot.commits[index].completion.clone());
        }
        match self.read_files_that_cover(requested.as_str()) {
            // Archiving has merged the file into another since the manifest was read.
            Err(error) if error.kind() == ErrorKind::NotFound => self.read_files_that_cover(requested.as_str())?,
            result => result?,
        }
        Ok(self.archived.get(requested.as_str()).and_then(|time| InstantTime::parse(time)))
    }

    fn read_files_that_cover(&mut self, time: &str) -> Result<()> {
        let dir = join(&self.snapshot.base, &self.snapshot.archive_dir);
        let unread = match self.unread.take() {
            Some(files) => files,
            None => latest_manifest(self.env, &dir)?.map(|(_, manifest)| manifest.files).unwrap_or_default(),
        };
        let covers =
            |file: &ArchiveFile| Span::parse(&file.name).is_some_and(|span| (span.first..=span.last).contains(&time));
        let (covering, rest): (Vec<_>, _) = unread.into_iter().partition(covers);
        for file in covering {
            let path = join(&dir, &file.name);
            self.archived.extend(lsm::completion_times(self.env.storage.read(&path)?).context(|| path)?);
        }
        self.unread = Some(rest);
        Ok(())
    }
}
