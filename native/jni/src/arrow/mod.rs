//! Rows from Spark into Arrow, and Arrow batches out to Spark.

pub mod columns;
pub mod export;
pub mod rows;

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, RecordBatch, RecordBatchOptions, StringArray};
use arrow_schema::{DataType, SchemaRef};
use parka_engine::{Error, Result};

/// Spark lets strings hold any bytes. Repairing them could turn two keys into one, so they are refused.
fn check_utf8(values: &BinaryArray, column: &str) -> Result<()> {
    if values.values().is_ascii() {
        return Ok(());
    }
    StringArray::try_from_binary(values.clone()).map(drop).map_err(|_| {
        Error::invalid(format!(
            "column `{column}` holds a string that is not valid UTF-8; mend it, or store it as binary"
        ))
    })
}

/// `values` as an array of `data_type`, which is `Binary` or `Utf8`.
///
/// # Safety
/// If it is `Utf8`, every value must be one that passed [`check_utf8`].
unsafe fn typed_bytes(values: BinaryArray, data_type: &DataType) -> ArrayRef {
    if *data_type == DataType::Binary {
        return Arc::new(values);
    }
    let (offsets, data, nulls) = values.into_parts();
    // SAFETY: the parts come from a valid array, and the caller vouches for the encoding.
    Arc::new(unsafe { StringArray::new_unchecked(offsets, data, nulls) })
}

/// `values` as an array of `data_type`, which is `Binary` or `Utf8`.
fn checked_bytes(values: BinaryArray, data_type: &DataType, column: &str) -> Result<ArrayRef> {
    if *data_type == DataType::Utf8 {
        check_utf8(&values, column)?;
    }
    // SAFETY: checked just above.
    Ok(unsafe { typed_bytes(values, data_type) })
}

/// Spark does not enforce the nullability that a schema declares, so a mismatch is the job's.
fn mismatch(error: arrow_schema::ArrowError) -> Error {
    Error::invalid(format!("the rows do not fit their own schema: {error}"))
}

fn batch(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(schema.clone(), columns, &options).map_err(mismatch)
}

fn unexpected(data_type: &DataType, column: &str) -> Error {
    Error::internal(format!("column `{column}` cannot cross from Spark as {data_type}"))
}
