//! Arrow rows into Avro records.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType,
    TimestampMillisecondType,
};
use arrow_array::{Array, ArrowPrimitiveType, RecordBatch};
use arrow_schema::TimeUnit;

use super::block::{Key, frame, frame_data};
use super::{BlockKind, CONTENT_VERSION};
use crate::schema::TableSchema;
use crate::schema::avro::{Kind, Type};
use crate::wire::{put_bytes, put_decimal, put_index, put_java_bytes, put_long, signed_length};
use crate::{Error, Result};

/// A data block of the rows, which have the columns of `schema`, meta columns included.
pub fn avro_block(instant: &str, schema: &TableSchema, rows: &RecordBatch) -> Result<Vec<u8>> {
    frame_data(BlockKind::Avro, instant, schema, &content(schema, rows)?)
}

/// A block of records that are encoded already, as the archive of a version 6 table holds them.
pub fn raw_avro_block(schema_json: &str, records: &[impl AsRef<[u8]>]) -> Result<Vec<u8>> {
    let mut content = preamble(records.len());
    records.iter().for_each(|record| put_java_bytes(&mut content, record.as_ref()));
    frame(BlockKind::Avro, &[(Key::Schema, schema_json)], &content)
}

fn preamble(records: usize) -> Vec<u8> {
    [CONTENT_VERSION, records as i32].map(i32::to_be_bytes).concat()
}

pub(super) fn content(schema: &TableSchema, rows: &RecordBatch) -> Result<Vec<u8>> {
    let mut columns = Vec::new();
    for field in &schema.record().fields {
        let missing = || Error::Invalid(format!("the rows for a log block lack the column `{}`", field.name));
        columns.push((field, rows.column_by_name(&field.name).ok_or_else(missing)?));
    }
    let (mut content, mut record) = (preamble(rows.num_rows()), Vec::new());
    for row in 0..rows.num_rows() {
        record.clear();
        for (field, column) in &columns {
            put(&mut record, &field.datum, column.as_ref(), row).ok_or_else(|| {
                Error::Invalid(format!("a value in the column `{}` does not fit the column's Avro type", field.name))
            })?;
        }
        put_java_bytes(&mut content, &record);
    }
    Ok(content)
}

fn put(out: &mut Vec<u8>, datum: &Type, array: &dyn Array, row: usize) -> Option<()> {
    if array.is_null(row) {
        return datum.null_branch.map(|null| put_index(out, null));
    }
    let branch_of = |member: usize| member + usize::from(datum.null_branch.is_some_and(|null| null <= member));
    if datum.null_branch.is_some() && !matches!(datum.kind, Kind::Union(_)) {
        put_index(out, branch_of(0));
    }
    match &datum.kind {
        Kind::Boolean => out.push(array.as_boolean_opt()?.value(row).into()),
        Kind::Int => put_long(out, value::<Int32Type>(array, row)?),
        Kind::Date => put_long(out, value::<Date32Type>(array, row)?),
        Kind::Long => put_long(out, value::<Int64Type>(array, row)?),
        Kind::Timestamp { unit: TimeUnit::Millisecond, .. } => {
            put_long(out, value::<TimestampMillisecondType>(array, row)?);
        }
        Kind::Timestamp { .. } => put_long(out, value::<TimestampMicrosecondType>(array, row)?),
        Kind::Float => out.extend(value::<Float32Type>(array, row)?.to_le_bytes()),
        Kind::Double => out.extend(value::<Float64Type>(array, row)?.to_le_bytes()),
        Kind::Decimal { fixed: None, .. } => put_decimal(out, value::<Decimal128Type>(array, row)?),
        Kind::Decimal { fixed: Some(fixed), .. } => {
            let unscaled = value::<Decimal128Type>(array, row)?;
            let length = signed_length(unscaled);
            out.extend(std::iter::repeat_n((unscaled >> 127) as u8, fixed.size.checked_sub(length)?));
            out.extend_from_slice(&unscaled.to_be_bytes()[16 - length..]);
        }
        Kind::Bytes => put_bytes(out, array.as_binary_opt::<i32>()?.value(row)),
        Kind::String => put_bytes(out, array.as_string_opt::<i32>()?.value(row)),
        Kind::Enum { symbols, .. } => {
            let symbol = array.as_string_opt::<i32>()?.value(row);
            put_index(out, symbols.iter().position(|known| known == symbol)?);
        }
        Kind::Fixed(fixed) => {
            let bytes = array.as_fixed_size_binary_opt()?.value(row);
            out.extend_from_slice((bytes.len() == fixed.size).then_some(bytes)?);
        }
        Kind::Array(items) => {
            let list = array.as_list_opt::<i32>()?;
            put_items(out, &list.value_offsets()[row..], |out, item| put(out, items, list.values(), item))?;
        }
        Kind::Map(values) => {
            let map = array.as_map_opt()?;
            let keys = map.keys().as_string_opt::<i32>()?;
            put_items(out, &map.value_offsets()[row..], |out, item| {
                put_bytes(out, keys.value(item));
                put(out, values, map.values(), item)
            })?;
        }
        Kind::Record(record) => {
            let columns = array.as_struct_opt()?.columns();
            for (position, field) in record.fields.iter().enumerate() {
                put(out, &field.datum, columns.get(position)?, row)?;
            }
        }
        Kind::Union(members) => {
            let mut set =
                array.as_struct_opt()?.columns().iter().enumerate().filter(|(_, column)| column.is_valid(row));
            let (member, column) = set.next().filter(|_| set.next().is_none())?;
            put_index(out, branch_of(member));
            put(out, members.get(member)?, column, row)?;
        }
    }
    Some(())
}

fn value<T: ArrowPrimitiveType>(array: &dyn Array, row: usize) -> Option<T::Native> {
    Some(array.as_primitive_opt::<T>()?.value(row))
}

/// The items between the first two `offsets`.
fn put_items(
    out: &mut Vec<u8>,
    offsets: &[i32],
    mut item: impl FnMut(&mut Vec<u8>, usize) -> Option<()>,
) -> Option<()> {
    let mut items = offsets[0] as usize..offsets[1] as usize;
    if !items.is_empty() {
        put_index(out, items.len());
    }
    items.try_for_each(|position| item(out, position))?;
    put_index(out, 0);
    Some(())
}
