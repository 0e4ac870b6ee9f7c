//! The committed changes in a slice's log files, in the order in which they apply.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StringArray};
use arrow_schema::SchemaRef;
use parka_format::log::{self, Block, BlockKind};
use parka_format::schema::RECORD_KEY;
use parka_rewrite::{ParquetFile, conform};

use super::SliceReader;
use super::base::reading;
use super::view::Origin;
use crate::error::Context;
use crate::merge::{Merger, Role, SourceId};
use crate::table::FileSlice;
use crate::{Env, Error, Result};

/// Changes that have been added to a merger.
pub(super) struct Changes {
    pub source: SourceId,
    pub keys: StringArray,
}

#[derive(Default)]
pub(super) struct Logs {
    pub changes: Vec<Changes>,
    pub has_deletes: bool,
    /// Whether some rows lack columns that older rows must supply.
    pub has_partial_rows: bool,
}

/// Adds the changes in the slice's logs to `merger`, with `columns`.
pub(super) fn read(
    reader: &SliceReader,
    env: &Env,
    slice: &FileSlice,
    merger: &mut Merger,
    columns: &SchemaRef,
) -> Result<Logs> {
    let mut logs = Logs::default();
    let columns = reader.columns(|name| name == RECORD_KEY || columns.fields().find(name).is_some());
    for (path, block) in committed_blocks(reader, env, slice)? {
        env.check_cancelled()?;
        let origin = Origin::new(reader, &slice.partition, block.instant().unwrap_or_default());
        logs.add(reader, &origin, &block, merger, &columns).context(|| reading(&path))?;
    }
    Ok(logs)
}

impl Logs {
    fn add(
        &mut self,
        reader: &SliceReader,
        origin: &Origin,
        block: &Block,
        merger: &mut Merger,
        columns: &SchemaRef,
    ) -> Result<()> {
        if block.kind == BlockKind::Delete {
            let deletes = log::deletes(block)?;
            self.has_deletes = true;
            self.changes.push(Changes { source: merger.add_deletes(&deletes)?, keys: deletes.keys });
            return Ok(());
        }
        let partial = block.is_partial();
        self.has_partial_rows |= partial;
        let view =
            origin.view(&if partial { origin.available(columns, &block.schema()?.arrow()) } else { columns.clone() });
        for rows in records(block, view.stored())? {
            let rows = view.complete(&rows)?;
            let keys = rows.column_by_name(RECORD_KEY).filter(|keys| keys.null_count() == 0);
            let keys = keys.ok_or_else(|| Error::corrupt("a log record has no record key"))?.as_string().clone();
            let deletes = reader.rule.deletes(&rows)?;
            self.has_deletes |= deletes.is_some();
            self.changes.push(Changes { source: merger.add(&rows, Role { deletes, forced: None, partial })?, keys });
        }
        Ok(())
    }
}

fn records(block: &Block, columns: &SchemaRef) -> Result<Vec<RecordBatch>> {
    match block.kind {
        BlockKind::Avro => {
            let wanted = |name: &str| columns.fields().iter().any(|field| field.name().eq_ignore_ascii_case(name));
            Ok(vec![conform(&log::avro_records(block, wanted)?, columns)?])
        }
        BlockKind::Parquet => {
            Ok(ParquetFile::open(Arc::new(block.content.clone()))?.read(columns, None)?.collect::<Result<_, _>>()?)
        }
        other => Err(Error::unsupported(format!("log blocks of the type {other:?} are not supported"))),
    }
}

/// Log compaction leaves the blocks that it merged in the slice, so its own are passed over.
fn committed_blocks(reader: &SliceReader, env: &Env, slice: &FileSlice) -> Result<Vec<(String, Block)>> {
    let mut blocks: Vec<(String, Block)> = Vec::new();
    for file in &slice.logs {
        let path = slice.path(&reader.base, file);
        let bytes =
            env.storage.open(&path, file.size).and_then(|open| open.read(0..file.size)).context(|| reading(&path))?;
        for block in log::blocks(bytes) {
            let block = block.context(|| reading(&path))?;
            let is_committed = block.instant().is_some_and(|instant| reader.visibility.contains(instant));
            match block.kind {
                BlockKind::Command => blocks.retain(|(_, earlier)| earlier.instant() != block.rollback_target()),
                BlockKind::Corrupt if file.is_committed_at(block.offset) => {
                    return Err(Error::corrupt(format!("the log file `{path}` is damaged at byte {}", block.offset)));
                }
                BlockKind::Corrupt | BlockKind::Cdc => {}
                _ if is_committed && block.compacted_instants().next().is_none() => blocks.push((path.clone(), block)),
                _ => {}
            }
        }
    }
    Ok(blocks)
}
