//! `hoodie.properties`: what a table records about itself.

use serde::{Deserialize, Serialize};

use crate::properties::{self, Properties};
use crate::{Error, Result};

pub const NAME: &str = "hoodie.table.name";
pub const DATABASE: &str = "hoodie.database.name";
pub const TYPE: &str = "hoodie.table.type";
pub const VERSION: &str = "hoodie.table.version";
pub const INITIAL_VERSION: &str = "hoodie.table.initial.version";
pub const CHECKSUM: &str = "hoodie.table.checksum";
pub const TABLE_FORMAT: &str = "hoodie.table.format";
pub const BASE_FILE_FORMAT: &str = "hoodie.table.base.file.format";
pub const MULTIPLE_BASE_FILE_FORMATS: &str = "hoodie.table.multiple.base.file.formats.enable";
pub const BOOTSTRAP_BASE_PATH: &str = "hoodie.bootstrap.base.path";
pub const CREATE_SCHEMA: &str = "hoodie.table.create.schema";

pub const TIMELINE_LAYOUT: &str = "hoodie.timeline.layout.version";
pub const TIMELINE_PATH: &str = "hoodie.timeline.path";
pub const TIMELINE_HISTORY_PATH: &str = "hoodie.timeline.history.path";
pub const TIMELINE_ZONE: &str = "hoodie.table.timeline.timezone";
pub const ARCHIVE_FOLDER: &str = "hoodie.archivelog.folder";

pub const RECORD_KEY_FIELDS: &str = "hoodie.table.recordkey.fields";
pub const PARTITION_FIELDS: &str = "hoodie.table.partition.fields";
pub const KEY_GENERATOR_CLASS: &str = "hoodie.table.keygenerator.class";
pub const KEY_GENERATOR_TYPE: &str = "hoodie.table.keygenerator.type";
pub const HIVE_STYLE_PARTITIONING: &str = "hoodie.datasource.write.hive_style_partitioning";
pub const URL_ENCODE_PARTITIONING: &str = "hoodie.datasource.write.partitionpath.urlencode";
pub const DROP_PARTITION_COLUMNS: &str = "hoodie.datasource.write.drop.partition.columns";
pub const POPULATE_META_FIELDS: &str = "hoodie.populate.meta.fields";

pub const PRECOMBINE_FIELD: &str = "hoodie.table.precombine.field";
pub const ORDERING_FIELDS: &str = "hoodie.table.ordering.fields";
pub const PAYLOAD_CLASS: &str = "hoodie.compaction.payload.class";
pub const MERGE_MODE: &str = "hoodie.record.merge.mode";

pub const CDC_ENABLED: &str = "hoodie.table.cdc.enabled";
pub const METADATA_PARTITIONS: &str = "hoodie.table.metadata.partitions";
pub const METADATA_PARTITIONS_INFLIGHT: &str = "hoodie.table.metadata.partitions.inflight";
pub const INDEX_DEFINITIONS_PATH: &str = "hoodie.table.index.defs.path";

/// The directory, in a table's root, that holds all but the data.
pub const META_DIR: &str = ".hoodie";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TableType {
    CopyOnWrite,
    MergeOnRead,
}

impl TableType {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::CopyOnWrite => "COPY_ON_WRITE",
            Self::MergeOnRead => "MERGE_ON_READ",
        }
    }
}

/// How instants and log files are named and stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    /// Versions 5 and 6: commits in JSON, and log files named after their slice.
    V1,
    /// Versions 8 and 9: commits in Avro with a completion time, and log files named after their commit.
    V2,
}

/// A typed view of the properties. Keys that it does not know are kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TableConfig {
    properties: Properties,
}

impl TableConfig {
    /// The name, type and layout of a new table. Keys and the merge rule are for the caller to add.
    pub fn new(name: &str, table_type: TableType, version: u32) -> Self {
        let mut config = Self { properties: Properties::new() };
        config.set(NAME, name);
        config.set(TYPE, table_type.as_str());
        config.set(VERSION, version);
        config.set(BASE_FILE_FORMAT, "PARQUET");
        match config.layout() {
            Layout::V1 => {
                config.set(TIMELINE_LAYOUT, 1);
                config.set(ARCHIVE_FOLDER, "archived");
            }
            Layout::V2 => {
                config.set(INITIAL_VERSION, version);
                config.set(TIMELINE_LAYOUT, 2);
                config.set(TIMELINE_PATH, "timeline");
                config.set(TIMELINE_HISTORY_PATH, "history");
                config.set(ARCHIVE_FOLDER, "history");
            }
        }
        config
    }

    /// Fails on a file that Hudi would not accept, such as one that it is halfway through writing.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut config = Self { properties: properties::parse(bytes)? };
        let malformed = |detail: String| Err(Error::malformed("table properties", detail));
        if config.get(NAME).is_none() {
            return malformed(format!("`{NAME}` is missing"));
        }
        match config.properties.remove(CHECKSUM) {
            Some(checksum) if checksum != config.checksum() => {
                malformed(format!("`{CHECKSUM}` does not match `{DATABASE}` and `{NAME}`"))
            }
            _ => Ok(config),
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut properties = self.properties.clone();
        properties.insert(CHECKSUM.into(), self.checksum());
        properties::to_bytes(&properties)
    }

    fn checksum(&self) -> String {
        let stored = |key| self.properties.get(key).map_or("", String::as_str);
        crc32fast::hash(format!("{}.{}", stored(DATABASE), stored(NAME)).as_bytes()).to_string()
    }

    /// Refuses a version or a way of storing data that Parka lacks.
    pub fn check_supported(&self) -> Result<()> {
        let refuse = |what: &str, key| {
            Err(Error::Unsupported(format!("{what} (`{key}` is `{}`)", self.get(key).unwrap_or("not set"))))
        };
        let is_other = |key, known: &[&str]| {
            self.get(key).is_some_and(|value| !known.iter().any(|known| known.eq_ignore_ascii_case(value)))
        };
        if !matches!(self.version(), 5 | 6 | 8 | 9) {
            refuse("a table version other than 5, 6, 8 or 9", VERSION)
        } else if is_other(TYPE, &[TableType::CopyOnWrite.as_str(), TableType::MergeOnRead.as_str()]) {
            refuse("this table type", TYPE)
        } else if self.get(TIMELINE_LAYOUT) == Some("0") {
            refuse("the timeline of Hudi 0.5.0 and earlier", TIMELINE_LAYOUT)
        } else if is_other(BASE_FILE_FORMAT, &["PARQUET"]) {
            refuse("a base file format other than Parquet", BASE_FILE_FORMAT)
        } else if self.flag(MULTIPLE_BASE_FILE_FORMATS) {
            refuse("a table with several base file formats", MULTIPLE_BASE_FILE_FORMATS)
        } else if is_other(TABLE_FORMAT, &["native"]) {
            refuse("a table format other than Hudi's own", TABLE_FORMAT)
        } else if self.get(BOOTSTRAP_BASE_PATH).is_some() {
            refuse("a bootstrapped table", BOOTSTRAP_BASE_PATH)
        } else {
            Ok(())
        }
    }

    /// A property's value. An empty one counts as absent.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.properties.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Whether a property is `true`.
    pub fn flag(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// The items of a property that is a list separated by commas.
    pub fn list(&self, key: &str) -> Vec<&str> {
        self.get(key).unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    pub fn set(&mut self, key: &str, value: impl ToString) {
        self.properties.insert(key.to_owned(), value.to_string());
    }

    pub fn remove(&mut self, key: &str) {
        self.properties.remove(key);
    }

    pub fn properties(&self) -> &Properties {
        &self.properties
    }

    pub fn name(&self) -> &str {
        self.get(NAME).unwrap_or_default()
    }

    pub fn table_type(&self) -> TableType {
        match self.get(TYPE) {
            Some(name) if name.eq_ignore_ascii_case(TableType::MergeOnRead.as_str()) => TableType::MergeOnRead,
            _ => TableType::CopyOnWrite,
        }
    }

    /// 0 if none is recorded, as in Hudi.
    pub fn version(&self) -> u32 {
        self.get(VERSION).and_then(|version| version.parse().ok()).unwrap_or(0)
    }

    pub fn layout(&self) -> Layout {
        if self.version() >= 8 { Layout::V2 } else { Layout::V1 }
    }

    /// Where the active instants are, from the table's root.
    pub fn timeline_dir(&self) -> String {
        match self.layout() {
            Layout::V1 => META_DIR.to_owned(),
            Layout::V2 => format!("{META_DIR}/{}", self.get(TIMELINE_PATH).unwrap_or("timeline")),
        }
    }

    /// Where the archived instants are, from the table's root.
    pub fn archive_dir(&self) -> String {
        let folder = match self.layout() {
            Layout::V1 => self.get(ARCHIVE_FOLDER).unwrap_or("archived"),
            Layout::V2 => self.get(TIMELINE_HISTORY_PATH).unwrap_or("history"),
        };
        format!("{}/{folder}", self.timeline_dir())
    }

    /// Whether instants are spelled in UTC, and not in the writer's zone.
    pub fn has_utc_timeline(&self) -> bool {
        self.get(TIMELINE_ZONE).is_some_and(|zone| zone.eq_ignore_ascii_case("UTC"))
    }

    pub fn record_key_fields(&self) -> Vec<&str> {
        self.list(RECORD_KEY_FIELDS)
    }

    /// The names alone, without the types that the custom key generator records after a colon.
    pub fn partition_fields(&self) -> Vec<&str> {
        let fields = self.list(PARTITION_FIELDS).into_iter();
        fields.map(|field| field.split_once(':').map_or(field, |(name, _)| name.trim())).collect()
    }

    /// Under either of the keys that Hudi's releases use.
    pub fn ordering_fields(&self) -> Vec<&str> {
        self.list(if self.get(ORDERING_FIELDS).is_some() { ORDERING_FIELDS } else { PRECOMBINE_FIELD })
    }

    pub fn populates_meta_fields(&self) -> bool {
        self.get(POPULATE_META_FIELDS).is_none() || self.flag(POPULATE_META_FIELDS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checksum_is_hudis_and_a_wrong_one_is_an_error() {
        let config = TableConfig::new("t", TableType::MergeOnRead, 6);
        let text = String::from_utf8(config.to_bytes()).unwrap();
        assert!(text.contains("hoodie.table.checksum=498511606\n"), "{text}");
        assert_eq!(TableConfig::parse(text.as_bytes()).unwrap(), config);
        assert!(TableConfig::parse(text.replace("name=t", "name=u").as_bytes()).is_err());
    }

    #[test]
    fn each_layout_ignores_the_folders_recorded_for_the_other() {
        let mut config = TableConfig::new("t", TableType::CopyOnWrite, 9);
        config.set(VERSION, 6);
        assert_eq!((config.timeline_dir(), config.archive_dir()), (".hoodie".into(), ".hoodie/history".into()));
        let mut upgraded = TableConfig::new("t", TableType::CopyOnWrite, 6);
        upgraded.set(VERSION, 9);
        assert_eq!(upgraded.archive_dir(), ".hoodie/timeline/history");
    }

    #[test]
    fn what_parka_lacks_is_refused_by_key_and_value() {
        let lacking = [(VERSION, "4"), (VERSION, "10"), (BASE_FILE_FORMAT, "ORC"), (BOOTSTRAP_BASE_PATH, "/old")];
        for (key, value) in lacking {
            let mut config = TableConfig::new("t", TableType::CopyOnWrite, 6);
            config.check_supported().unwrap();
            config.set(key, value);
            let message = config.check_supported().unwrap_err().to_string();
            assert!(message.contains(&format!("`{key}` is `{value}`")), "{message}");
        }
    }
}
