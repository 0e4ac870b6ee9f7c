//! Writes base files.

use arrow_array::RecordBatch;
use parka_format::commit::{NO_COMMIT, WriteStat};
use parka_format::schema::{COMMIT_TIME, RECORD_KEY};
use parka_rewrite::FileWriter;

use super::block::Rows;
use super::footer::Footer;
use super::output::{Files, keys_of, writing};
use crate::Result;
use crate::error::Context;
use crate::flow::wire;
use crate::keys::bucket;
use crate::slice::{SliceState, select};
use crate::storage::{Upload, join};
use crate::table::FileSlice;

pub(super) struct BaseWriter {
    parquet: FileWriter<Box<dyn Upload>>,
    footer: Footer,
    path: String,
    /// Whether all rows are of this commit, so that they need no commit time of their own.
    all_new: bool,
    pub stat: WriteStat,
}

impl BaseWriter {
    /// The first file of a new group.
    pub fn first(files: &mut Files, partition: &str, bucket: Option<u32>, all_new: bool) -> Result<Self> {
        let id = files.new_file_id();
        let file_id = bucket.map_or_else(|| id.clone(), |bucket| bucket::file_id(bucket, &id));
        Self::create(files, partition, file_id, None, all_new)
    }

    /// The file that follows `slice` in its group.
    pub fn next(files: &Files, slice: &FileSlice) -> Result<Self> {
        Self::create(files, &slice.partition, slice.file_id.clone(), Some(slice), false)
    }

    fn create(
        files: &Files,
        partition: &str,
        file_id: String,
        previous: Option<&FileSlice>,
        all_new: bool,
    ) -> Result<Self> {
        let name = files.output.namer.base_file(&files.env, partition, &file_id, &files.attempt, previous.is_none())?;
        let path = files.path(partition, &name);
        let parquet =
            files.parquet(files.env.storage.create(&path).context(|| writing(&path))?, partition, &name, all_new)?;
        let stat = WriteStat {
            file_id,
            path: join(partition, &name),
            partition_path: partition.to_owned(),
            prev_commit: previous.map_or(NO_COMMIT, |slice| slice.base_instant.as_str()).to_owned(),
            prev_base_file: previous.and_then(|slice| Some(slice.base.as_ref()?.name.clone())),
            ..WriteStat::default()
        };
        Ok(Self { parquet, footer: Footer::default(), path, all_new, stat })
    }

    /// Adds rows that have their meta columns.
    pub fn write(&mut self, files: &Files, rows: &RecordBatch) -> Result<()> {
        files.env.check_cancelled()?;
        self.footer.add(keys_of(rows)?);
        self.parquet.write(&files.output.stored_part(rows)?).context(|| writing(&self.path))
    }

    /// Adds the rows of a slice as they are now. `is_alone` promises that the file gets no others.
    pub fn copy(&mut self, files: &Files, state: &SliceState, is_alone: bool) -> Result<()> {
        let (output, added) = (&files.output, state.added());
        let columns = output.row_columns();
        let Some(base) = state.base().filter(|base| base.has_current_names()) else {
            return state.rows(&columns)?.try_for_each(|rows| self.write(files, &rows?));
        };
        let is_key = |name: &str| name == RECORD_KEY || Some(name) == output.merging.key_column.as_deref();
        let edits = state.edits(&select(&columns, |name| output.stores(name) && !is_key(name)))?;
        self.footer.add_stored(state, base, &edits.deleted, is_alone && added.is_empty())?;
        self.parquet
            .splice(&base.parquet, &edits)
            .context(|| format!("cannot rewrite `{}` as `{}`", base.path, self.path))?;
        state.merger.take_batches(&added, &columns).try_for_each(|rows| self.write(files, &rows?))
    }

    pub fn finish(mut self, files: &mut Files) -> Result<()> {
        let finished = self.parquet.finish(self.footer.finish()).map_err(Into::into);
        let written =
            finished.and_then(|(upload, written)| upload.finish().map(|()| written)).context(|| writing(&self.path))?;
        self.stat.num_writes = written.rows;
        self.stat.total_write_bytes = written.bytes;
        self.stat.file_size_in_bytes = written.bytes;
        files.produced.count(&written);
        files.produced.stats.push(self.stat);
        Ok(())
    }
}

/// Adds new rows to a partition, and starts another file group whenever a file is full.
pub(super) struct Appender {
    partition: String,
    bucket: Option<u32>,
    /// False if all rows must share one file.
    rolls: bool,
    pub file: Option<BaseWriter>,
}

impl Appender {
    pub fn new(partition: &str, bucket: Option<u32>) -> Self {
        Self { partition: partition.to_owned(), bucket, rolls: bucket.is_none(), file: None }
    }

    pub fn continuing(file: BaseWriter, rolls: bool) -> Self {
        Self { partition: file.stat.partition_path.clone(), bucket: None, rolls, file: Some(file) }
    }

    pub fn add(&mut self, files: &mut Files, rows: &Rows) -> Result<()> {
        let limit = files.output.max_file_bytes;
        let row_bytes = (wire::size_of_rows(&rows.0) / rows.len().max(1)).max(1);
        // Small enough steps that a file ends close to the limit.
        let step = (limit as usize / 8 / row_bytes).max(1);
        for start in (0..rows.len()).step_by(step) {
            if let Some(full) = self.file.take_if(|file| self.rolls && file.parquet.size_estimate() >= limit) {
                full.finish(files)?;
            }
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(BaseWriter::first(files, &self.partition, self.bucket, true)?),
            };
            let mut part = files.number(&Rows(rows.0.slice(start, step.min(rows.len() - start))))?;
            if !file.all_new && files.output.stores(COMMIT_TIME) {
                part = files.date(&part)?;
            }
            file.stat.num_inserts += part.len() as u64;
            file.write(files, &part.0)?;
        }
        Ok(())
    }

    pub fn finish(self, files: &mut Files) -> Result<()> {
        self.file.map_or(Ok(()), |file| file.finish(files))
    }
}
