//! Gives rows the schema that is wanted: columns are matched by name, and types are widened.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, ListArray, MapArray, RecordBatch, RecordBatchOptions, StringArray, StructArray, make_array,
    new_null_array,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, Fields, SchemaRef, TimeUnit};

use crate::{Error, Result, float_text};

/// The batch as `schema`. Names match exactly or else in any letter case, at every depth; absent columns are null.
pub fn conform(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    let rows = batch.num_rows();
    let columns = conform_fields(batch.schema_ref().fields(), batch.columns(), schema.fields(), rows, None, "")?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
}

/// One column as `field`, by the rules of [`conform`].
pub fn conform_array(array: &ArrayRef, field: &Field) -> Result<ArrayRef> {
    conform_field(array, field, None, field.name())
}

/// The field called `name`, or else the one so called in another letter case.
pub(crate) fn position(fields: &Fields, name: &str) -> Option<usize> {
    let exact = fields.iter().position(|field| field.name() == name);
    exact.or_else(|| fields.iter().position(|field| field.name().eq_ignore_ascii_case(name)))
}

/// Where each of `wanted` is among `fields`. A field that one wanted name spells exactly serves no other.
pub(crate) fn positions(fields: &Fields, wanted: &Fields) -> Vec<Option<usize>> {
    let find = |(index, field): (usize, &Arc<Field>)| {
        if fields.get(index).is_some_and(|same_place| same_place.name() == field.name()) {
            return Some(index);
        }
        position(fields, field.name())
            .filter(|&found| fields[found].name() == field.name() || wanted.find(fields[found].name()).is_none())
    };
    wanted.iter().enumerate().map(find).collect()
}

fn conform_fields(
    fields: &Fields,
    columns: &[ArrayRef],
    wanted: &Fields,
    rows: usize,
    parent: Option<&NullBuffer>,
    prefix: &str,
) -> Result<Vec<ArrayRef>> {
    let conform_one = |(field, found): (&Arc<Field>, Option<usize>)| {
        let column = found.map_or_else(|| new_null_array(field.data_type(), rows), |index| columns[index].clone());
        conform_field(&column, field, parent, &format!("{prefix}{}", field.name()))
    };
    wanted.iter().zip(positions(fields, wanted)).map(conform_one).collect()
}

/// `parent` marks the rows where an enclosing struct is null, and where a required field may therefore be.
fn conform_field(array: &ArrayRef, field: &Field, parent: Option<&NullBuffer>, path: &str) -> Result<ArrayRef> {
    let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
    if !field.is_nullable() && nulls.is_some_and(|nulls| !parent.is_some_and(|parent| parent.contains(&nulls))) {
        return Err(Error::required(path));
    }
    let named = |error: ArrowError| Error::column(path, error);
    Ok(match (array.data_type(), field.data_type()) {
        // Nested columns are rebuilt even so: the `parquet` crate gives a required struct no nulls of its parent's,
        // and Arrow's kernels then refuse the nulls in its required fields.
        (from, to) if from == to && !to.is_nested() => array.clone(),
        (DataType::Null, to) => new_null_array(to, array.len()),
        (DataType::Struct(fields), DataType::Struct(wanted)) => {
            let (rows, nulls) = (array.len(), NullBuffer::union(array.nulls(), parent));
            let columns = array.as_struct().columns();
            let columns = conform_fields(fields, columns, wanted, rows, nulls.as_ref(), &format!("{path}."))?;
            Arc::new(StructArray::try_new_with_length(wanted.clone(), columns, nulls, rows).map_err(named)?)
        }
        (DataType::List(_), DataType::List(element)) => {
            let list = array.as_list::<i32>();
            let (offsets, values) = referenced(list.offsets(), list.values());
            let values = conform_field(&values, element, None, &format!("{path}.{}", element.name()))?;
            Arc::new(ListArray::try_new(element.clone(), offsets, values, list.nulls().cloned()).map_err(named)?)
        }
        (DataType::Map(..), DataType::Map(entry, sorted)) => {
            let (map, DataType::Struct(pair)) = (array.as_map(), entry.data_type()) else {
                return Err(Error::column(path, "a map's entries must be structs"));
            };
            let (offsets, entries) = referenced(map.offsets(), map.entries());
            // Writers call a map's key and value by various names, so these two go by position.
            let columns = pair.iter().zip(entries.as_struct().columns());
            let columns =
                columns.map(|(part, column)| conform_field(column, part, None, &format!("{path}.{}", part.name())));
            let entries = StructArray::try_new(pair.clone(), columns.collect::<Result<_>>()?, None).map_err(named)?;
            let nulls = map.nulls().cloned();
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls, *sorted).map_err(named)?)
        }
        (_, to) => widen(array, to).map_err(named)?,
    })
}

/// The part of `values` that a sliced list refers to, and the offsets into that part.
fn referenced(offsets: &OffsetBuffer<i32>, values: &dyn Array) -> (OffsetBuffer<i32>, ArrayRef) {
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    let values = values.slice(first as usize, (last - first) as usize);
    (if first == 0 { offsets.clone() } else { OffsetBuffer::from_lengths(offsets.lengths()) }, values)
}

fn widen(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    use DataType::*;
    let cast = |array: &dyn Array, to| cast_with_options(array, to, &CastOptions { safe: false, ..Default::default() });
    match (array.data_type(), to) {
        // Hudi goes through the text, so that 0.1 stays 0.1.
        (Float32, Float64 | Decimal128(..)) => cast(&cast(&cast(array, &Utf8)?, &Float64)?, to),
        (Float32, Utf8) => {
            let floats = array.as_primitive::<Float32Type>().iter();
            Ok(Arc::new(floats.map(|value| value.map(float_text)).collect::<StringArray>()))
        }
        (Float64, Utf8) => {
            let floats = array.as_primitive::<Float64Type>().iter();
            Ok(Arc::new(floats.map(|value| value.map(float_text)).collect::<StringArray>()))
        }
        // Arrow's own cast would move the instant between zones, and round times before 1970 up.
        (Timestamp(from, _), Timestamp(unit, _)) => {
            let (from, unit) = (ticks_per_second(*from), ticks_per_second(*unit));
            let ticks = cast(array, &Int64)?.as_primitive::<Int64Type>().try_unary::<_, Int64Type, _>(|ticks| {
                let scaled =
                    if from > unit { Some(ticks.div_euclid(from / unit)) } else { ticks.checked_mul(unit / from) };
                scaled.ok_or_else(|| ArrowError::CastError(format!("a timestamp is out of the range of {to}")))
            })?;
            Ok(make_array(ticks.into_data().into_builder().data_type(to.clone()).build()?))
        }
        (Decimal128(_, from), Decimal128(_, scale)) if from <= scale => cast(array, to),
        (from, Int32 | Int64 | Float32 | Float64 | Decimal128(..) | Utf8) if from.is_integer() => cast(array, to),
        (Decimal128(..) | Date32, Utf8)
        | (Utf8 | Binary | FixedSizeBinary(_), Utf8 | Binary | FixedSizeBinary(_))
        | (Utf8, Date32 | Decimal128(..))
        | (Float64, Decimal128(..))
        | (Int32, Date32)
        | (Date32 | Time32(_), Int32)
        | (Timestamp(..) | Time64(_), Int64) => cast(array, to),
        (Int64, Timestamp(..)) => Ok(make_array(array.to_data().into_builder().data_type(to.clone()).build()?)),
        (from, to) => Err(ArrowError::CastError(format!("{from} cannot be widened to {to}"))),
    }
}

pub(crate) fn ticks_per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    }
}
