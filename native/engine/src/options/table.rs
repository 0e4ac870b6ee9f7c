//! What a new table is like. On an existing table, a different value is refused.

use parka_format::config::TableType;
use parka_format::log::CdcMode;

use super::{choices, options};
use crate::write::TimelineZone;

choices!(TableType { CopyOnWrite = "COPY_ON_WRITE" | "cow", MergeOnRead = "MERGE_ON_READ" | "mor" });
choices!(CdcMode { DataBeforeAfter = "DATA_BEFORE_AFTER", DataBefore = "DATA_BEFORE", OpKeyOnly = "OP_KEY_ONLY" });

options! {
    /// The table's name. A new table needs one.
    NAME: String = "hoodie.table.name";
    /// The table's name, where `hoodie.table.name` is not set.
    WRITER_NAME: String = "hoodie.datasource.write.table.name";
    /// The database that a new table records.
    DATABASE: String = "hoodie.database.name";
    /// Whether updates rewrite base files or go to log files.
    TYPE: TableType = "hoodie.datasource.write.table.type" | "hoodie.datasource.write.storage.type"
        | "hoodie.table.type", default "COPY_ON_WRITE";
    /// The format version of a new table: 6, 8 or 9. On an existing table it is ignored, with a warning.
    VERSION: u64 = "hoodie.write.table.version", default "6";
    /// Whether files hold the five `_hoodie_` columns. Without them there are no incremental reads.
    POPULATE_META_FIELDS: bool = "hoodie.populate.meta.fields", default "true";
    /// Whether partition columns are left out of data files.
    DROP_PARTITION_COLUMNS: bool = "hoodie.datasource.write.drop.partition.columns", default "false";
    /// The zone in which instants are spelled.
    TIMELINE_ZONE: TimelineZone = "hoodie.table.timeline.timezone", default "LOCAL";
    /// Whether writes keep change files for change data capture queries.
    CDC: bool = "hoodie.table.cdc.enabled", default "false";
    /// What change files hold.
    CDC_MODE: CdcMode = "hoodie.table.cdc.supplemental.logging.mode", default "DATA_BEFORE_AFTER";
}
