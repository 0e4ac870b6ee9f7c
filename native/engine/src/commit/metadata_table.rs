//! Hudi's metadata table. Its readers trust it blindly, so it has to go before the table changes without it.

use parka_format::config::{METADATA_PARTITIONS, METADATA_PARTITIONS_INFLIGHT, TableConfig};

use super::settings::Settings;
use super::{TableLock, or_warn};
use crate::table::Table;
use crate::{Error, Result};

const DIR: &str = ".hoodie/metadata";

/// Indexes that a user asked for, and that cost much to build again. Hudi rebuilds the others unasked.
const INDEXES: [&str; 4] = ["record_index", "secondary_index", "expr_index", "func_index"];

fn partitions(config: &TableConfig) -> Vec<&str> {
    [config.list(METADATA_PARTITIONS), config.list(METADATA_PARTITIONS_INFLIGHT)].concat()
}

pub(super) fn check_removable(table: &Table, settings: &Settings) -> Result<()> {
    let mut indexes = partitions(table.config());
    indexes.retain(|partition| INDEXES.iter().any(|index| partition.starts_with(index)));
    if indexes.is_empty() || settings.may_drop_indexes {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "the metadata table of {} has the index `{}`, which Parka cannot maintain; \
         set `hoodie.metadata.enable=false` to remove the metadata table with its indexes",
        table.base(),
        indexes.join("`, `"),
    )))
}

pub(super) fn remove(locked: &mut TableLock) -> Result<()> {
    if partitions(locked.table.config()).is_empty() {
        return Ok(());
    }
    check_removable(&locked.table, &locked.settings)?;
    log::info!("Removing the metadata table of {}; Hudi's next write builds it again", locked.table.base());
    let mut config = locked.table.config().clone();
    config.set(METADATA_PARTITIONS, "");
    config.set(METADATA_PARTITIONS_INFLIGHT, "");
    locked.set_config(&config)?;
    // Hudi ignores a metadata table that the properties do not name, and clears it before it builds another.
    or_warn(locked.env().storage.delete_dir(&locked.table.path(DIR)), "delete the metadata table");
    Ok(())
}
