//! The values that a partial-update rule treats as not given.

use arrow_array::{Array, ArrayRef, BinaryArray, Datum, Scalar, StringArray};
use arrow_buffer::BooleanBuffer;
use arrow_ord::cmp::not_distinct;
use arrow_schema::DataType;
use parka_format::schema::{TableSchema, is_meta_column};

use super::Fill;
use crate::Result;

/// Which values of the top-level column `name` are gaps. `None` if it can have none.
pub(super) fn find(fill: &Fill, table: &TableSchema, name: &str, column: &ArrayRef) -> Result<Option<BooleanBuffer>> {
    let nulls = || Ok(column.logical_nulls().map(|nulls| !nulls.inner()));
    let equal_to = |marker: &dyn Datum| Ok(Some(not_distinct(column, marker)?.values().clone()));
    match fill {
        _ if is_meta_column(name) => Ok(None),
        Fill::Nothing => Ok(None),
        Fill::Nulls => nulls(),
        Fill::Defaults => table.default_of(name).map_or_else(nulls, |default| equal_to(&Scalar::new(default))),
        Fill::Unavailable(marker) => match column.data_type() {
            DataType::Utf8 => equal_to(&StringArray::new_scalar(marker)),
            DataType::Binary => equal_to(&BinaryArray::new_scalar(marker)),
            _ => Ok(None),
        },
    }
}
