//! The bytes of a message between tasks: Arrow IPC for the rows, then a JSON header, then the header's length.
//!
//! The rows come first so that their buffers stay aligned and decode without a copy.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use arrow_schema::Schema;
use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

const LENGTH_BYTES: usize = size_of::<u32>();

/// A message whose header may depend on the encoded rows, as a digest does.
pub fn encode_with<H: Serialize>(rows: &RecordBatch, header: impl FnOnce(&[u8]) -> H) -> Result<Bytes> {
    let mut body = Vec::with_capacity(size_of_rows(rows) + 512 * rows.num_columns() + 1024);
    let mut writer = StreamWriter::try_new(&mut body, rows.schema_ref())?;
    writer.write(rows)?;
    writer.finish()?;
    let header = serde_json::to_vec(&header(&body))?;
    body.extend_from_slice(&header);
    body.extend_from_slice(&(header.len() as u32).to_le_bytes());
    Ok(body.into())
}

pub fn encode<H: Serialize>(header: &H, rows: &RecordBatch) -> Result<Bytes> {
    encode_with(rows, |_| header)
}

pub fn encode_header<H: Serialize>(header: &H) -> Result<Bytes> {
    encode(header, &RecordBatch::new_empty(Schema::empty().into()))
}

/// Columns without names, for messages whose two ends agree on their order.
pub fn columns<const N: usize>(arrays: [ArrayRef; N]) -> Result<RecordBatch> {
    Ok(RecordBatch::try_from_iter(arrays.map(|array| ("", array)))?)
}

pub fn decode<H: DeserializeOwned>(body: &Bytes) -> Result<(H, RecordBatch)> {
    let damaged = || Error::internal("a message between tasks is cut short");
    let (rest, length) = body.split_last_chunk::<LENGTH_BYTES>().ok_or_else(damaged)?;
    let start = rest.len().checked_sub(u32::from_le_bytes(*length) as usize).ok_or_else(damaged)?;
    let header = serde_json::from_slice(&rest[start..])?;
    let rows = StreamDecoder::new().decode(&mut Buffer::from(body.slice(..start)))?.ok_or_else(damaged)?;
    Ok((header, rows))
}

/// The bytes that the rows take, not counting what a slice shares with its parent.
pub fn size_of_rows(rows: &RecordBatch) -> usize {
    let size = |column: &ArrayRef| column.to_data().get_slice_memory_size();
    rows.columns().iter().map(|column| size(column).unwrap_or_else(|_| column.get_buffer_memory_size())).sum()
}
