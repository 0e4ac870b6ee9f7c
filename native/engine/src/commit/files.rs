//! The names of a write's data files, and what has to exist before each of them does.

use parka_format::config::{Layout, META_DIR};
use parka_format::instant::InstantTime;
use parka_format::names::{BaseFileName, DataFileName, LogFileName, PARTITION_METADATA};
use parka_format::properties::{self, Properties};
use serde::{Deserialize, Serialize};

use super::markers;
use crate::cluster::Attempt;
use crate::storage::join;
use crate::table::{FileSlice, Table, partitions};
use crate::{Env, Error, Result};

/// Hudi reads the three parts of a write token as Java integers.
const TOKEN_LIMIT: u64 = 1 << 31;

/// Each method leaves a marker and returns the file's name within its partition. Every attempt gets its own name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileNamer {
    base: String,
    instant: InstantTime,
    version: u32,
    layout: Layout,
    /// Tells apart two processes that carry out the same plan.
    run: u64,
    /// An overwrite marks its partitions when it commits. Before that they could hide those of the old table.
    marks_partitions: bool,
}

impl FileNamer {
    pub(super) fn new(table: &Table, instant: InstantTime, marks_partitions: bool) -> Self {
        let (version, layout) = (table.config().version(), table.config().layout());
        let run = table.env().host.random() as u64 % TOKEN_LIMIT;
        Self { base: table.base().to_owned(), instant, version, layout, run, marks_partitions }
    }

    pub fn instant(&self) -> &InstantTime {
        &self.instant
    }

    /// The location of the file `name` in `partition`.
    pub fn path(&self, partition: &str, name: &str) -> String {
        join(&join(&self.base, partition), name)
    }

    pub fn base_file(
        &self,
        env: &Env,
        partition: &str,
        file_id: &str,
        attempt: &Attempt,
        is_new_group: bool,
    ) -> Result<String> {
        if is_new_group {
            self.enter_partition(env, partition)?;
        }
        let token = format!("{}-{}-{}", attempt.index, self.run, attempt.id % TOKEN_LIMIT);
        let name = BaseFileName { file_id: file_id.to_owned(), token, instant: self.instant.clone() }.to_string();
        self.mark(env, partition, &name, if is_new_group { markers::CREATE } else { markers::MERGE })?;
        Ok(name)
    }

    /// A new log for `slice`.
    pub fn log_file(&self, env: &Env, slice: &FileSlice, attempt: &Attempt) -> Result<String> {
        let mut name = self.own_log(&slice.file_id, attempt, false);
        if self.layout == Layout::V2 {
            self.mark(env, &slice.partition, &name.to_string(), markers::CREATE)?;
            return Ok(name.to_string());
        }

        // Logs that join the old slice of a pending compaction would be lost when it runs.
        name.instant =
            slice.base_instant.clone().max(slice.pending_compaction.clone().unwrap_or(slice.base_instant.clone()));
        if let Some(last) =
            slice.logs.last().and_then(|log| LogFileName::parse(&log.name)).filter(|last| last.instant >= name.instant)
        {
            (name.instant, name.version) = (last.instant, last.version.saturating_add(1));
        }
        let marked = match self.version {
            // Hudi 0.12 and 0.13 name the marker of a log after a base file.
            5 => {
                BaseFileName { file_id: name.file_id.clone(), token: name.token.clone(), instant: name.instant.clone() }
                    .to_string()
            }
            _ => name.to_string(),
        };
        self.mark(env, &slice.partition, &marked, markers::APPEND)?;
        Ok(name.to_string())
    }

    /// The file of captured changes that goes with a base file of this attempt.
    pub fn cdc_file(&self, env: &Env, partition: &str, file_id: &str, attempt: &Attempt) -> Result<String> {
        let name = self.own_log(file_id, attempt, true).to_string();
        // In layout 1 Hudi cannot roll back such a marker. That of the base file leads Parka to the partition.
        if self.layout == Layout::V2 {
            self.mark(env, partition, &name, markers::CREATE)?;
        }
        Ok(name)
    }

    /// Whether this process made `file`, and not another that carries out the same plan.
    pub(super) fn is_of_this_run(&self, file: &DataFileName) -> bool {
        matches!(file, DataFileName::Base(name) if name.token.split('-').nth(1) == Some(&self.run.to_string()))
    }

    fn own_log(&self, file_id: &str, attempt: &Attempt, is_cdc: bool) -> LogFileName {
        let token = LogFileName::token_of(&self.instant, (attempt.id % TOKEN_LIMIT) as u32);
        LogFileName { file_id: file_id.to_owned(), instant: self.instant.clone(), version: 1, token, is_cdc }
    }

    fn mark(&self, env: &Env, partition: &str, name: &str, kind: &str) -> Result<()> {
        env.storage.touch(&join(&self.base, &markers::path(&self.instant, partition, name, kind)))
    }

    fn enter_partition(&self, env: &Env, partition: &str) -> Result<()> {
        if partition.split('/').any(|part| part == ".." || part == META_DIR) {
            return Err(Error::invalid(format!("`{partition}` cannot be the path of a partition")));
        }
        let path = self.path(partition, PARTITION_METADATA);
        if !self.marks_partitions || env.storage.stat(&path)?.is_some() {
            return Ok(());
        }
        self.refuse_nesting(env, partition)?;
        env.storage.put(&path, &partition_metadata(&self.instant, partition))
    }

    /// Hudi does not look below a partition, so it would not see the rows of one inside another.
    fn refuse_nesting(&self, env: &Env, partition: &str) -> Result<()> {
        let refuse = |inner: &str, outer: &str| {
            Err(Error::invalid(format!(
                "the partition `{inner}` would lie inside the partition `{outer}` of {}, where Hudi cannot find it; \
                 give all partition values the same number of slashes",
                self.base
            )))
        };
        for outer in partition.match_indices('/').map(|(end, _)| &partition[..end]) {
            if env.storage.stat(&self.path(outer, PARTITION_METADATA))?.is_some() {
                return refuse(partition, outer);
            }
        }
        match partitions::walk(env, &self.base, partition)?.iter().find(|(inner, _)| inner != partition) {
            Some((inner, _)) => refuse(inner, partition),
            None => Ok(()),
        }
    }
}

/// The content of a partition's metadata file.
pub(super) fn partition_metadata(instant: &InstantTime, partition: &str) -> Vec<u8> {
    let depth = partition.split('/').filter(|part| !part.is_empty()).count();
    let content = [("commitTime".into(), instant.to_string()), ("partitionDepth".into(), depth.to_string())];
    properties::to_bytes(&Properties::from(content))
}
