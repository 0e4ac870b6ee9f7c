//! The archive of table versions 8 and 9: Parquet files in levels, and numbered manifests that list the live ones.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryArray, Int32Array, RecordBatch, StringArray};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowWriter, ProjectionMask};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::reader::ChunkReader;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The file that holds the number of the current manifest, in decimal, with no line end.
pub const VERSION_FILE: &str = "_version_";

const MANIFEST_PREFIX: &str = "manifest_";
const TIME: &str = "instantTime";
const COMPLETION: &str = "completionTime";
const ACTION: &str = "action";
const METADATA: &str = "metadata";
const PLAN: &str = "plan";

/// An instant's metadata can be megabytes long.
const BATCH_ROWS: usize = 16;
const ROW_GROUP_BYTES: usize = 32 << 20;

pub fn manifest_name(version: u64) -> String {
    format!("{MANIFEST_PREFIX}{version}")
}

pub fn manifest_version(name: &str) -> Option<u64> {
    name.strip_prefix(MANIFEST_PREFIX)?.parse().ok()
}

/// The content of [`VERSION_FILE`]. Without a number there, the highest manifest counts.
pub fn parse_version(bytes: &[u8]) -> Option<u64> {
    std::str::from_utf8(bytes).ok()?.parse().ok()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub files: Vec<ArchiveFile>,
}

impl Manifest {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|error| Error::malformed("archive manifest", error))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::json!(self).to_string().into_bytes()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArchiveFile {
    #[serde(rename = "fileName")]
    pub name: String,
    #[serde(rename = "fileLen")]
    pub size: u64,
}

/// What the name of an archive file tells: the range of its requested times, and how often they have been merged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span<'a> {
    pub first: &'a str,
    pub last: &'a str,
    pub level: u8,
}

impl<'a> Span<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let (first, rest) = name.strip_suffix(".parquet")?.split_once('_')?;
        let (last, level) = rest.split_once('_')?;
        Some(Self { first, last, level: level.parse().ok()? })
    }

    pub fn file_name(&self) -> String {
        format!("{}_{}_{}.parquet", self.first, self.last, self.level)
    }
}

/// A completed instant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ArchivedInstant {
    pub time: String,
    pub completion: String,
    pub action: String,
    /// The completed file, unless it was empty.
    pub metadata: Option<Bytes>,
    /// The requested file of a clean, a compaction or a replace commit.
    pub plan: Option<Bytes>,
}

/// The requested and the completion time of each instant in a file. Only those two columns are fetched.
pub fn completion_times(file: impl ChunkReader + 'static) -> Result<Vec<(String, String)>> {
    scan(file, &[TIME, COMPLETION])?.map(|instant| instant.map(|instant| (instant.time, instant.completion))).collect()
}

/// The instants in a file, decoded as they are asked for.
pub fn instants(file: impl ChunkReader + 'static) -> Result<impl Iterator<Item = Result<ArchivedInstant>>> {
    scan(file, &[TIME, COMPLETION, ACTION, METADATA, PLAN])
}

fn scan<F: ChunkReader + 'static>(
    file: F,
    columns: &[&str],
) -> Result<impl Iterator<Item = Result<ArchivedInstant>> + use<F>> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, options).map_err(malformed)?;
    let mask = ProjectionMask::columns(builder.parquet_schema(), columns.iter().copied());
    let rows = if columns.contains(&METADATA) { BATCH_ROWS } else { 4096 };
    let batches = builder.with_projection(mask).with_batch_size(rows).build().map_err(malformed)?;
    Ok(batches.flat_map(|batch| match batch {
        Ok(batch) => (0..batch.num_rows()).map(|row| instant_at(&batch, row)).collect(),
        Err(error) => vec![Err(malformed(error))],
    }))
}

fn instant_at(batch: &RecordBatch, row: usize) -> Result<ArchivedInstant> {
    let column = |name| batch.column_by_name(name).filter(|column| column.is_valid(row));
    let text = |name| Some(column(name)?.as_string_opt::<i32>()?.value(row).to_owned());
    let required = |name| text(name).ok_or_else(|| malformed(format!("an instant has no `{name}`")));
    let bytes = |name| Some(Bytes::copy_from_slice(column(name)?.as_binary_opt::<i32>()?.value(row)));
    Ok(ArchivedInstant {
        time: required(TIME)?,
        completion: required(COMPLETION)?,
        action: text(ACTION).unwrap_or_default(),
        metadata: bytes(METADATA),
        plan: bytes(PLAN),
    })
}

/// An archive file that holds `instants`.
pub fn write(mut instants: impl Iterator<Item = Result<ArchivedInstant>>) -> Result<Vec<u8>> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(Default::default()))
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .build();
    let options = ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    let mut file = ArrowWriter::try_new_with_options(Vec::new(), batch(&[])?.schema(), options).map_err(malformed)?;
    loop {
        let chunk: Vec<_> = instants.by_ref().take(BATCH_ROWS).collect::<Result<_>>()?;
        if chunk.is_empty() {
            return file.into_inner().map_err(malformed);
        }
        file.write(&batch(&chunk)?).map_err(malformed)?;
        if file.in_progress_size() > ROW_GROUP_BYTES {
            file.flush().map_err(malformed)?;
        }
    }
}

fn batch(instants: &[ArchivedInstant]) -> Result<RecordBatch> {
    let text = |get: fn(&ArchivedInstant) -> &str| -> ArrayRef {
        Arc::new(StringArray::from_iter_values(instants.iter().map(get)))
    };
    let bytes = |get: fn(&ArchivedInstant) -> Option<&[u8]>| -> ArrayRef {
        Arc::new(instants.iter().map(get).collect::<BinaryArray>())
    };
    RecordBatch::try_from_iter_with_nullable([
        (TIME, text(|instant| &instant.time), true),
        (COMPLETION, text(|instant| &instant.completion), true),
        (ACTION, text(|instant| &instant.action), true),
        (METADATA, bytes(|instant| instant.metadata.as_deref()), true),
        (PLAN, bytes(|instant| instant.plan.as_deref()), true),
        ("version", Arc::new(Int32Array::from_value(1, instants.len())), false),
    ])
    .map_err(malformed)
}

fn malformed(detail: impl ToString) -> Error {
    Error::malformed("archive file", detail)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archived(count: usize) -> Vec<ArchivedInstant> {
        let instant = |n| ArchivedInstant {
            time: format!("{n:017}"),
            completion: format!("{:017}", n + 1),
            action: "commit".into(),
            metadata: Some(vec![n as u8; n].into()),
            plan: (n % 2 == 0).then(|| Bytes::from_static(b"plan")),
        };
        (0..count).map(instant).collect()
    }

    #[test]
    fn instants_round_trip_and_their_times_can_be_read_alone() {
        let all = archived(3 * BATCH_ROWS + 1);
        let file = Bytes::from(write(all.iter().cloned().map(Ok)).unwrap());
        assert_eq!(instants(file.clone()).unwrap().collect::<Result<Vec<_>>>().unwrap(), all);
        let times: Vec<_> = all.into_iter().map(|instant| (instant.time, instant.completion)).collect();
        assert_eq!(completion_times(file).unwrap(), times);
    }

    #[test]
    fn a_file_cut_short_is_an_error() {
        let file = Bytes::from(write(archived(2).into_iter().map(Ok)).unwrap());
        assert!(completion_times(file.slice(..file.len() - 1)).is_err());
    }

    #[test]
    fn names_and_manifests_are_spelled_as_hudi_spells_them() {
        let span = Span { first: "1", last: "2", level: 3 };
        assert_eq!(span.file_name(), "1_2_3.parquet");
        assert_eq!(Span::parse("1_2_3.parquet"), Some(span));
        assert_eq!(manifest_version("manifest_12"), Some(12));
        assert_eq!(manifest_version("manifest_12.tmp"), None);
        let text = br#"{"files":[{"fileName":"1_2_3.parquet","fileLen":9}]}"#;
        assert_eq!(Manifest::parse(text).unwrap().to_bytes(), text);
    }
}
