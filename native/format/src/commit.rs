//! What a completed commit, delta commit or replace commit records: JSON in layout 1, Avro in layout 2.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

use crate::avro::{self, record};
use crate::config::Layout;
use crate::instant::Action;
use crate::plans::file_name;
use crate::{Error, Result};

/// The key in `extra_metadata` of the table's Avro schema, without meta columns.
pub const SCHEMA: &str = "schema";
/// The key in `extra_metadata` of the schema with column ids, on tables that use schema on read.
pub const LATEST_SCHEMA: &str = "latest_schema";
/// The `prev_commit` of a new file group.
pub const NO_COMMIT: &str = "null";

/// The values of `operation_type`. Hudi fails on any that it does not know.
pub mod operation {
    pub const INSERT: &str = "INSERT";
    pub const UPSERT: &str = "UPSERT";
    pub const BULK_INSERT: &str = "BULK_INSERT";
    pub const DELETE: &str = "DELETE";
    pub const INSERT_OVERWRITE: &str = "INSERT_OVERWRITE";
    pub const INSERT_OVERWRITE_TABLE: &str = "INSERT_OVERWRITE_TABLE";
    pub const DELETE_PARTITION: &str = "DELETE_PARTITION";
    pub const CLUSTER: &str = "CLUSTER";
    pub const COMPACT: &str = "COMPACT";
    pub const LOG_COMPACT: &str = "LOG_COMPACT";
}

type ByPartition<T> = BTreeMap<String, Vec<T>>;

record! {
    /// One file that a commit wrote.
    #[derive(Serialize, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    pub struct WriteStat as "HoodieWriteStat" {
        #[serde(deserialize_with = "or_default")]
        file_id: String = "fileId",
        /// From the table's root.
        #[serde(deserialize_with = "or_default")]
        path: String = "path",
        /// The instant of the slice that was changed, or [`NO_COMMIT`].
        #[serde(deserialize_with = "or_default")]
        prev_commit: String = "prevCommit",
        /// All rows of a base file, the copied ones too.
        #[serde(deserialize_with = "count")]
        num_writes: u64 = "numWrites",
        #[serde(deserialize_with = "count")]
        num_deletes: u64 = "numDeletes",
        #[serde(deserialize_with = "count")]
        num_update_writes: u64 = "numUpdateWrites",
        #[serde(deserialize_with = "count")]
        total_write_bytes: u64 = "totalWriteBytes",
        #[serde(deserialize_with = "count")]
        total_write_errors: u64 = "totalWriteErrors",
        #[serde(deserialize_with = "or_default")]
        partition_path: String = "partitionPath",
        #[serde(deserialize_with = "count")]
        total_log_records: u64 = "totalLogRecords",
        #[serde(deserialize_with = "count")]
        total_updated_records_compacted: u64 = "totalUpdatedRecordsCompacted",
        #[serde(deserialize_with = "count")]
        num_inserts: u64 = "numInserts",
        #[serde(deserialize_with = "count")]
        file_size_in_bytes: u64 = "fileSizeInBytes",
        #[serde(skip_serializing_if = "Option::is_none")]
        log_version: Option<i32> = "logVersion",
        /// Where in the log file this commit's blocks start.
        #[serde(skip_serializing_if = "Option::is_none")]
        log_offset: Option<i64> = "logOffset",
        #[serde(skip_serializing_if = "Option::is_none")]
        base_file: Option<String> = "baseFile",
        #[serde(skip_serializing_if = "Option::is_none")]
        log_files: Option<Vec<String>> = "logFiles",
        /// The sizes of the files of captured changes, by their paths from the table's root.
        #[serde(skip_serializing_if = "Option::is_none")]
        cdc_stats: Option<BTreeMap<String, u64>> = "cdcStats",
        #[serde(skip_serializing_if = "Option::is_none")]
        prev_base_file: Option<String> = "prevBaseFile",
        #[serde(deserialize_with = "count")]
        total_log_files_compacted: u64 = "totalLogFilesCompacted",
        #[serde(deserialize_with = "count")]
        total_log_size_compacted: u64 = "totalLogSizeCompacted",
    }

    #[derive(Serialize, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    pub struct CommitMetadata as "HoodieReplaceCommitMetadata" {
        #[serde(deserialize_with = "or_default")]
        partition_to_write_stats: ByPartition<WriteStat> = "partitionToWriteStats",
        #[serde(deserialize_with = "or_default")]
        compacted: bool = "compacted",
        #[serde(deserialize_with = "present_values")]
        extra_metadata: BTreeMap<String, String> = "extraMetadata",
        /// One of [`operation`].
        #[serde(deserialize_with = "or_default")]
        operation_type: String = "operationType",
        #[serde(deserialize_with = "or_default")]
        partition_to_replace_file_ids: ByPartition<String> = "partitionToReplaceFileIds",
    }

    /// Hudi gives a commit that replaces nothing a record of another name.
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    pub struct PlainCommit as "HoodieCommitMetadata" {
        partition_to_write_stats: ByPartition<WriteStat> = "partitionToWriteStats",
        compacted: bool = "compacted",
        extra_metadata: BTreeMap<String, String> = "extraMetadata",
        operation_type: String = "operationType",
    }
}

impl WriteStat {
    /// The file's name within its partition.
    pub fn file_name(&self) -> &str {
        file_name(&self.path)
    }

    /// The names of all files that it stands for: its own, and those of captured changes.
    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        let cdc = self.cdc_stats.iter().flat_map(BTreeMap::keys);
        std::iter::once(&self.path).chain(cdc).filter(|path| !path.is_empty()).map(|path| file_name(path))
    }
}

impl From<CommitMetadata> for PlainCommit {
    fn from(metadata: CommitMetadata) -> Self {
        let CommitMetadata { partition_to_write_stats, compacted, extra_metadata, operation_type, .. } = metadata;
        Self { partition_to_write_stats, compacted, extra_metadata, operation_type }
    }
}

impl CommitMetadata {
    pub fn new(operation: &str, stats: impl IntoIterator<Item = WriteStat>) -> Self {
        let compacted = operation == operation::COMPACT;
        let mut metadata = Self { operation_type: operation.to_owned(), compacted, ..Self::default() };
        for stat in stats {
            metadata.partition_to_write_stats.entry(stat.partition_path.clone()).or_default().push(stat);
        }
        metadata
    }

    /// An empty file is a commit that wrote nothing, as it is to Hudi.
    pub fn parse(bytes: &[u8], layout: Layout) -> Result<Self> {
        let mut metadata: Self = match layout {
            _ if bytes.is_empty() => Self::default(),
            Layout::V1 => serde_json::from_slice(bytes).map_err(|error| Error::malformed("commit metadata", error))?,
            Layout::V2 => avro::read(bytes)?,
        };
        for (partition, stats) in &mut metadata.partition_to_write_stats {
            stats.iter_mut().for_each(|stat| stat.partition_path.clone_from(partition));
        }
        Ok(metadata)
    }

    pub fn to_bytes(&self, action: Action, layout: Layout) -> Result<Vec<u8>> {
        if action.when_completed() == Action::Replace {
            return encode(self, layout);
        }
        encode(&PlainCommit::from(self.clone()), layout)
    }

    pub fn stats(&self) -> impl Iterator<Item = &WriteStat> {
        self.partition_to_write_stats.values().flatten()
    }

    /// The partition and id of each file group that it replaced.
    pub fn replaced(&self) -> impl Iterator<Item = (&str, &str)> {
        let partitions = self.partition_to_replace_file_ids.iter();
        partitions.flat_map(|(partition, ids)| ids.iter().map(move |id| (partition.as_str(), id.as_str())))
    }

    /// The partition and id of each file group that it wrote or replaced.
    pub fn touched(&self) -> impl Iterator<Item = (&str, &str)> {
        self.stats().map(|stat| (stat.partition_path.as_str(), stat.file_id.as_str())).chain(self.replaced())
    }

    /// A value of `extra_metadata`. An empty one counts as absent.
    pub fn extra(&self, key: &str) -> Option<&str> {
        self.extra_metadata.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Whether it only moved rows between files.
    pub fn is_table_service(&self) -> bool {
        self.compacted
            || [operation::COMPACT, operation::LOG_COMPACT, operation::CLUSTER].contains(&&*self.operation_type)
    }
}

fn encode<T: Serialize + avro::Avro>(record: &T, layout: Layout) -> Result<Vec<u8>> {
    match layout {
        Layout::V1 => serde_json::to_vec(record).map_err(|error| Error::Invalid(error.to_string())),
        Layout::V2 => avro::write(record),
    }
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

/// Hudi writes -1 for a number that it does not know.
fn count<'de, D: Deserializer<'de>>(input: D) -> Result<u64, D::Error> {
    Ok(or_default::<D, i64>(input)?.try_into().unwrap_or(0))
}

fn present_values<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, String>, D::Error> {
    let values: BTreeMap<String, Option<String>> = or_default(input)?;
    Ok(values.into_iter().filter_map(|(key, value)| Some((key, value?))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commits_and_replace_commits_round_trip_in_both_layouts() {
        let cdc_stats = Some([("a/.f_1.log.1_0-0-0.cdc".to_owned(), 5)].into());
        let stat = WriteStat { path: "a/b".into(), partition_path: "a".into(), cdc_stats, ..Default::default() };
        assert_eq!(stat.file_names().collect::<Vec<_>>(), ["b", ".f_1.log.1_0-0-0.cdc"]);
        let commit = CommitMetadata::new(operation::UPSERT, [stat]);
        let mut replace = commit.clone();
        replace.partition_to_replace_file_ids.insert("a".into(), vec!["f".into()]);
        for layout in [Layout::V1, Layout::V2] {
            for (metadata, action) in [(&commit, Action::Commit), (&replace, Action::Clustering)] {
                let bytes = metadata.to_bytes(action, layout).unwrap();
                assert_eq!(&CommitMetadata::parse(&bytes, layout).unwrap(), metadata);
            }
        }
    }

    #[test]
    fn nulls_unknown_keys_and_unknown_sizes_in_json_take_defaults() {
        let json = br#"{"partitionToWriteStats": {"a": [{"path": null, "fileSizeInBytes": -1, "tempPath": 1}]},
            "extraMetadata": {"schema": null}, "operationType": null, "totalScanTime": 0}"#;
        let stat = WriteStat { partition_path: "a".into(), ..Default::default() };
        assert_eq!(CommitMetadata::parse(json, Layout::V1).unwrap(), CommitMetadata::new("", [stat]));
    }
}
