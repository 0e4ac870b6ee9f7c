//! What the tasks of a write share about the files that they make, and one task's account of them.

use std::io::Write;
use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, StringArray};
use arrow_schema::SchemaRef;
use arrow_select::zip::zip;
use parka_format::commit::WriteStat;
use parka_format::config::{TableConfig, TableType};
use parka_format::log::CdcMode;
use parka_format::schema::{COMMIT_SEQNO, COMMIT_TIME, FILE_NAME, PARTITION_PATH, RECORD_KEY, is_meta_column};
use parka_rewrite::{Codec, FileWriter, WriteOptions, Written};
use serde::{Deserialize, Serialize};

use super::block::{Rows, with_column};
use crate::cluster::Attempt;
use crate::commit::FileNamer;
use crate::error::Context;
use crate::options::{Options, Value, files, table};
use crate::slice::{SliceReader, select};
use crate::{Env, Result};

/// How incoming rows relate to each other and to stored rows.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Merging {
    /// Whether only one row of a new key is kept.
    pub combines_new: bool,
    /// Whether a new row may have the key of a stored one, so that no log can hold it.
    pub keeps_duplicates: bool,
    /// Whether rows take effect whole, whatever their ordering values.
    pub forced: bool,
    /// Whether every row is a delete.
    pub only_deletes: bool,
    pub sorts_new: bool,
    pub bucketed: bool,
    /// Whether a row that stays in its old partition takes that partition's values, as Hudi shows them.
    pub pins_partition_values: bool,
    /// A column whose value is the record key, and so never changes in an update.
    pub key_column: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Output {
    pub(super) reader: SliceReader,
    pub(super) namer: FileNamer,
    pub(super) merging: Merging,
    pub(super) merge_on_read: bool,
    /// Kryo deletes and Avro data, for version 5. Hudi 0.12 reads no other delete blocks, and Parquet blocks only if
    /// its bundle is on Spark's own class path.
    pub(super) old_blocks: bool,
    pub(super) cdc: Option<CdcMode>,
    pub(super) max_file_bytes: u64,
    codec: Codec,
    deltas: bool,
    row_group_bytes: Option<usize>,
    page_bytes: Option<usize>,
    /// New file ids come from this and the task's index, so that every attempt makes the same ones.
    id_seed: u64,
}

impl Output {
    pub(super) fn new(
        env: &Env,
        config: &TableConfig,
        reader: SliceReader,
        namer: FileNamer,
        options: &Options,
    ) -> Result<Self> {
        let cdc_mode = config.get(table::CDC_MODE.key()).and_then(CdcMode::parse).unwrap_or(CdcMode::DataBeforeAfter);
        Ok(Self {
            reader,
            namer,
            merging: Merging::default(),
            merge_on_read: config.table_type() == TableType::MergeOnRead,
            old_blocks: config.version() < 6,
            cdc: config.flag(parka_format::config::CDC_ENABLED).then_some(cdc_mode),
            max_file_bytes: options.get(&files::MAX_FILE_SIZE)?,
            codec: options.get(&files::COMPRESSION)?,
            deltas: options.get(&files::DELTA_ENCODINGS)?,
            row_group_bytes: options.given(&files::ROW_GROUP_SIZE)?,
            page_bytes: options.given(&files::PAGE_SIZE)?,
            id_seed: env.host.random() as u64,
        })
    }

    pub(super) fn instant(&self) -> &str {
        self.namer.instant().as_str()
    }

    /// The columns in which the rows of one file differ.
    pub(super) fn row_columns(&self) -> SchemaRef {
        self.reader.columns(|name| name != FILE_NAME && name != PARTITION_PATH)
    }

    pub(super) fn user_columns(&self) -> SchemaRef {
        self.reader.columns(|name| !is_meta_column(name))
    }

    /// Whether files hold values in the column `name`.
    pub(super) fn stores(&self, name: &str) -> bool {
        let storing = self.reader.storing();
        if is_meta_column(name) { storing.has_meta_values() } else { storing.has_column(name) }
    }

    /// The columns of `rows` that files hold values in.
    pub(super) fn stored_part(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let fields = rows.schema_ref().fields().iter().enumerate();
        Ok(rows.project(
            &fields.filter(|(_, field)| self.stores(field.name())).map(|(index, _)| index).collect::<Vec<_>>(),
        )?)
    }

    pub(super) fn file_columns(&self) -> SchemaRef {
        select(&self.reader.schema().arrow(), |name| self.reader.storing().has_column(name))
    }
}

/// What a task wrote.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Produced {
    pub stats: Vec<WriteStat>,
    /// Rows that were older than the stored ones.
    pub late: u64,
    pub bytes_copied: u64,
    pub bytes_encoded: u64,
}

impl Produced {
    pub fn sum(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Self::default(), |mut total, part| {
            total.stats.extend(part.stats);
            total.late += part.late;
            total.bytes_copied += part.bytes_copied;
            total.bytes_encoded += part.bytes_encoded;
            total
        })
    }

    pub(super) fn count(&mut self, written: &Written) {
        self.bytes_copied += written.bytes_copied;
        self.bytes_encoded += written.bytes_encoded;
    }
}

/// One task's means of making files.
pub(super) struct Files {
    pub env: Env,
    pub attempt: Attempt,
    pub output: Arc<Output>,
    pub produced: Produced,
    next_file: u32,
    next_row: u64,
}

impl Files {
    pub fn new(output: Arc<Output>, env: Env, attempt: Attempt) -> Self {
        Self { env, attempt, output, produced: Produced::default(), next_file: 0, next_row: 0 }
    }

    pub fn new_file_id(&mut self) -> String {
        let bits = fastrand::Rng::with_seed(self.output.id_seed.wrapping_add(self.attempt.index.into())).u128(..);
        self.next_file += 1;
        format!("{}-{}", uuid::Builder::from_random_bytes(bits.to_le_bytes()).into_uuid(), self.next_file - 1)
    }

    pub fn path(&self, partition: &str, name: &str) -> String {
        self.output.namer.path(partition, name)
    }

    /// Gives rows their sequence numbers, which also serve as the keys of those that have none.
    pub fn number(&mut self, rows: &Rows) -> Result<Rows> {
        let prefix = format!("{}_{}_", self.output.instant(), self.attempt.index);
        let mut numbers = StringBuilder::with_capacity(rows.len(), rows.len() * (prefix.len() + 8));
        let (mut text, mut digits) = (prefix.clone(), itoa::Buffer::new());
        for number in self.next_row..self.next_row + rows.len() as u64 {
            text.truncate(prefix.len());
            text.push_str(digits.format(number));
            numbers.append_value(&text);
        }
        self.next_row += rows.len() as u64;
        let numbers: ArrayRef = Arc::new(numbers.finish());
        let rows = match rows.keys().nulls().filter(|nulls| nulls.null_count() > 0) {
            Some(given) => rows.replacing(RECORD_KEY, zip(&given.inner().clone().into(), rows.keys(), &numbers)?)?,
            None => rows.clone(),
        };
        Ok(Rows(with_column(&rows.0, COMMIT_SEQNO, numbers)?))
    }

    /// Adds the commit time, for rows that share a file with older ones.
    pub fn date(&self, rows: &Rows) -> Result<Rows> {
        let times = StringArray::new_repeated(self.output.instant(), rows.len());
        Ok(Rows(with_column(&rows.0, COMMIT_TIME, Arc::new(times))?))
    }

    /// Starts Parquet for rows of `partition` whose `_hoodie_file_name` is `name`.
    pub fn parquet<W: Write>(&self, sink: W, partition: &str, name: &str, all_new: bool) -> Result<FileWriter<W>> {
        let (output, env, defaults) = (&self.output, self.env.clone(), WriteOptions::default());
        let at_most = |limit: Option<usize>, default: usize| limit.map_or(default, |limit| limit.clamp(1, default));
        let options = WriteOptions {
            codec: output.codec,
            deltas: output.deltas,
            threads: self.attempt.threads.max(1),
            constants: self.constants(partition, name, all_new),
            unique: [COMMIT_SEQNO, RECORD_KEY]
                .into_iter()
                .map(str::to_owned)
                .chain(output.merging.key_column.clone())
                .collect(),
            row_group_bytes: at_most(output.row_group_bytes, defaults.row_group_bytes),
            page_bytes: at_most(output.page_bytes, defaults.page_bytes),
            cancel: Some(Arc::new(move || Ok(env.check_cancelled()?))),
            ..defaults
        };
        Ok(FileWriter::new(sink, output.file_columns(), options)?)
    }

    /// The meta columns that have one value in the whole file, each with that value.
    pub fn constants(&self, partition: &str, name: &str, all_new: bool) -> Vec<(String, String)> {
        let time = all_new.then_some((COMMIT_TIME, self.output.instant()));
        let constants = [(PARTITION_PATH, partition), (FILE_NAME, name)].into_iter().chain(time);
        let stored = constants.filter(|(column, _)| self.output.stores(column));
        stored.map(|(column, text)| (column.to_owned(), text.to_owned())).collect()
    }

    /// Writes a file of log blocks, and returns its size.
    pub fn write_blocks(&self, path: &str, blocks: &[Vec<u8>]) -> Result<u64> {
        let write = || {
            let mut upload = self.env.storage.create(path)?;
            blocks.iter().try_for_each(|block| upload.write_all(block))?;
            upload.finish()
        };
        write().context(|| writing(path))?;
        Ok(blocks.iter().map(|block| block.len() as u64).sum())
    }
}

pub(super) fn writing(path: &str) -> String {
    format!("cannot write `{path}`")
}

pub(super) fn keys_of(rows: &RecordBatch) -> Result<&StringArray> {
    Ok(rows.column(rows.schema_ref().index_of(RECORD_KEY)?).as_string())
}
