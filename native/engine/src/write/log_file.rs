//! Writes a merge-on-read group's changes as a new log file.
//!
//! Hudi's readers disagree about late deletes, about the order of log rows under last-write-wins, and about null
//! ordering values. So a log gets only changes that have won, with their final values, and deletes that ignore
//! ordering: every reader then comes to the same rows.

use std::iter::repeat_n;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use parka_format::commit::WriteStat;
use parka_format::log::{DeleteEncoding, avro_block, delete_block, parquet_block};
use parka_format::names::LogFileName;

use super::cdc::Captured;
use super::group::Incoming;
use super::output::Files;
use crate::Result;
use crate::merge::{Merger, Outcome, Version};
use crate::slice::{Copy, Depth, Logged, SliceState};
use crate::storage::join;
use crate::table::FileSlice;

/// Hudi reads a block whole, into one array.
const BLOCK_BYTES: u64 = 64 << 20;

/// Logs the changes. Returns false, having written nothing, if only a rewrite makes all readers see them.
pub(super) fn append(files: &mut Files, slice: &FileSlice, incoming: &Incoming) -> Result<bool> {
    let output = files.output.clone();
    let depth = if output.merging.only_deletes { Depth::Liveness } else { Depth::Ranks };
    let (mut state, changes) = incoming.meet(&files.env, &output, slice, Logged::None, depth)?;
    let (mut deletes, mut puts, mut late) = (Vec::new(), Vec::new(), 0);
    let (mut captured, mut needs_rewrite) = (Captured::default(), slice.hides_new_logs);
    for (key, change) in (0..).zip(&changes) {
        // Hudi applies a log record to only one copy of a key.
        needs_rewrite |= state.has_several_copies(key);
        let (mut put, mut delete) = (None, false);
        state.apply(key, change, |merger, copy, outcome| {
            captured.record(copy.current.as_ref(), outcome);
            match outcome {
                Outcome::Late => late += 1,
                Outcome::Delete => delete |= copy.current.is_some(),
                Outcome::Put(version) => {
                    let needs_delete = needs_delete_first(merger, copy, version);
                    // A change feed would show the delete.
                    needs_rewrite |= !beats_base(merger, copy, version) || (needs_delete && output.cdc.is_some());
                    delete |= needs_delete;
                    put = Some(version.clone());
                }
            }
        });
        deletes.extend(delete.then_some(key));
        puts.extend(put);
    }
    // While a compaction is pending, the group's next base file is that compaction's to write.
    if needs_rewrite && slice.pending_compaction.is_none() {
        return Ok(false);
    }
    files.produced.late += late;
    if !captured.is_empty() {
        let mut stat = write(files, slice, &state, &deletes, &puts)?;
        captured.count_in(&mut stat);
        files.produced.stats.push(stat);
    }
    Ok(true)
}

/// Hudi merges the logs first, and then their result with the base row, even one that the logs have deleted.
fn beats_base(merger: &Merger, copy: &Copy, version: &Version) -> bool {
    let beats = |(_, base): &(u64, Version)| merger.supersedes(version, base) && !merger.has_null_rank(base);
    !merger.has_null_rank(version) && copy.base.as_ref().is_none_or(beats)
}

/// Hudi 0.15 keeps the larger of two log rows under every rule; a delete between them makes the later one win.
fn needs_delete_first(merger: &Merger, copy: &Copy, version: &Version) -> bool {
    copy.current.as_ref().is_some_and(|current| {
        !merger.supersedes(version, current) || (!copy.is_as_in_base() && merger.compare(version, current).is_lt())
    })
}

fn write(
    files: &mut Files,
    slice: &FileSlice,
    state: &SliceState,
    deletes: &[u32],
    puts: &[Version],
) -> Result<WriteStat> {
    let output = files.output.clone();
    let schema = output.reader.schema().reshaped(&output.file_columns())?;
    let mut blocks = Vec::new();
    if !deletes.is_empty() {
        let keys = StringArray::from_iter_values(deletes.iter().map(|key| state.keys().key(*key)));
        let encoding = if output.old_blocks { DeleteEncoding::Kryo } else { DeleteEncoding::Avro };
        blocks.push(delete_block(output.instant(), &schema, &slice.partition, &keys, &[], encoding)?);
    }
    let (puts, columns) = (puts.iter().collect::<Vec<_>>(), output.row_columns());
    let mut batches = state.merger.take_batches(&puts, &columns).peekable();
    while let Some(rows) = batches.next_if(|_| output.old_blocks) {
        let rows = with_constants(files, slice, &output.stored_part(&rows?)?)?;
        blocks.push(avro_block(output.instant(), &schema, &rows)?);
    }
    while batches.peek().is_some() {
        let mut parquet = files.parquet(Vec::new(), &slice.partition, &slice.file_id, true)?;
        while let Some(rows) = batches.next_if(|_| parquet.size_estimate() < BLOCK_BYTES) {
            parquet.write(&output.stored_part(&rows?)?)?;
        }
        let (content, written) = parquet.finish(Vec::new())?;
        files.produced.count(&written);
        blocks.push(parquet_block(output.instant(), &schema, &content)?);
    }

    let name = output.namer.log_file(&files.env, slice, &files.attempt)?;
    let size = files.write_blocks(&files.path(&slice.partition, &name), &blocks)?;
    let parsed = LogFileName::parse(&name);
    Ok(WriteStat {
        file_id: slice.file_id.clone(),
        path: join(&slice.partition, &name),
        partition_path: slice.partition.clone(),
        prev_commit: parsed.as_ref().map(|parsed| parsed.instant.to_string()).unwrap_or_default(),
        num_writes: puts.len() as u64,
        total_write_bytes: size,
        file_size_in_bytes: size,
        log_version: parsed.map(|parsed| parsed.version as i32),
        log_offset: Some(0),
        base_file: Some(slice.base.as_ref().map(|base| base.name.clone()).unwrap_or_default()),
        log_files: Some(slice.logs.iter().map(|log| log.name.clone()).chain([name]).collect()),
        ..WriteStat::default()
    })
}

/// The rows with every column of a file, as an Avro block needs them.
fn with_constants(files: &Files, slice: &FileSlice, rows: &RecordBatch) -> Result<RecordBatch> {
    let constants = files.constants(&slice.partition, &slice.file_id, true).into_iter().map(|(column, text)| {
        (column, Arc::new(StringArray::from_iter_values(repeat_n(text, rows.num_rows()))) as ArrayRef)
    });
    let names = rows.schema_ref().fields().iter().map(|field| field.name().clone());
    let all = RecordBatch::try_from_iter(constants.chain(names.zip(rows.columns().iter().cloned())))?;
    Ok(parka_rewrite::conform(&all, &files.output.file_columns())?)
}
