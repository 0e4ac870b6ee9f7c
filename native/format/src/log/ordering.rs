//! The ordering value of a deleted key. It carries its own type, which need not be the column's.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType,
    TimestampMillisecondType,
};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, PrimitiveArray, StringArray, new_null_array,
};
use arrow_schema::{DataType, TimeUnit};

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Ordering {
    Null,
    Boolean(bool),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Bytes(Vec<u8>),
    String(String),
    Date(i32),
    Decimal {
        unscaled: i128,
        scale: i32,
    },
    Micros(i64),
    /// One value for each ordering field.
    Several(Vec<Ordering>),
}

impl Ordering {
    /// What Hudi writes for a delete that ignores ordering.
    pub const REGARDLESS: Self = Self::Int(0);

    pub fn of_row(columns: &[ArrayRef], row: usize) -> Result<Self> {
        match columns {
            [] => Ok(Self::REGARDLESS),
            // Hudi's readers fail on a null.
            [column] if column.is_null(row) => Ok(Self::REGARDLESS),
            [column] => Self::of_cell(column, row),
            _ => columns.iter().map(|column| Self::of_cell(column, row)).collect::<Result<_>>().map(Self::Several),
        }
    }

    /// Hudi compares values of one Java class only, and by default takes a timestamp from a row as a `Long`.
    fn of_cell(column: &dyn Array, row: usize) -> Result<Self> {
        Ok(match column.data_type() {
            _ if column.is_null(row) => Self::Null,
            DataType::Boolean => Self::Boolean(column.as_boolean().value(row)),
            DataType::Int32 => Self::Int(column.as_primitive::<Int32Type>().value(row)),
            DataType::Int64 => Self::Long(column.as_primitive::<Int64Type>().value(row)),
            DataType::Float32 => Self::Float(column.as_primitive::<Float32Type>().value(row)),
            DataType::Float64 => Self::Double(column.as_primitive::<Float64Type>().value(row)),
            DataType::Binary => Self::Bytes(column.as_binary::<i32>().value(row).to_vec()),
            DataType::Utf8 => Self::String(column.as_string::<i32>().value(row).to_owned()),
            DataType::Date32 => Self::Date(column.as_primitive::<Date32Type>().value(row)),
            DataType::Decimal128(_, scale) => {
                Self::Decimal { unscaled: column.as_primitive::<Decimal128Type>().value(row), scale: (*scale).into() }
            }
            DataType::Timestamp(TimeUnit::Millisecond, _) => {
                Self::Long(column.as_primitive::<TimestampMillisecondType>().value(row))
            }
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                Self::Long(column.as_primitive::<TimestampMicrosecondType>().value(row))
            }
            other => {
                return Err(Error::Unsupported(format!("an ordering field of the type {other} in a delete block")));
            }
        })
    }

    /// The value for the ordering field at `position`, unless the delete ignores ordering.
    pub fn field(&self, position: usize) -> Option<&Self> {
        match self {
            Self::Several(values) => values.get(position),
            _ => (position == 0 && *self != Self::REGARDLESS).then_some(self),
        }
    }

    fn integer(&self) -> Option<i64> {
        match *self {
            Self::Int(value) | Self::Date(value) => Some(value.into()),
            Self::Long(value) => Some(value),
            _ => None,
        }
    }

    fn real(&self) -> Option<f64> {
        match *self {
            Self::Float(value) => Some(value.into()),
            Self::Double(value) => Some(value),
            _ => self.integer().map(|value| value as f64),
        }
    }

    fn timestamp(&self, micros_per_unit: i64) -> Option<i64> {
        if let Self::Micros(micros) = self { Some(micros.div_euclid(micros_per_unit)) } else { self.integer() }
    }

    /// The unscaled value at another scale, if that loses nothing.
    pub fn decimal(&self, to_scale: i32) -> Option<i128> {
        let (unscaled, scale) = match *self {
            Self::Decimal { unscaled, scale } => (unscaled, scale),
            _ => (self.integer()?.into(), 0),
        };
        let factor = 10i128.checked_pow(scale.abs_diff(to_scale))?;
        if scale <= to_scale {
            unscaled.checked_mul(factor)
        } else {
            (unscaled % factor == 0).then(|| unscaled / factor)
        }
    }
}

/// The values as a column, widened if the column has been since. Those of an unrelated type become null.
pub(super) fn column<'a>(
    values: impl ExactSizeIterator<Item = Option<&'a Ordering>>,
    data_type: &DataType,
) -> ArrayRef {
    fn primitive<'a, T: ArrowPrimitiveType>(
        values: impl Iterator<Item = Option<&'a Ordering>>,
        data_type: &DataType,
        convert: impl Fn(&Ordering) -> Option<T::Native>,
    ) -> ArrayRef {
        let array: PrimitiveArray<T> = values.map(|value| convert(value?)).collect();
        Arc::new(array.with_data_type(data_type.clone()))
    }

    let int = |value: &Ordering| value.integer()?.try_into().ok();
    match data_type {
        DataType::Int32 => primitive::<Int32Type>(values, data_type, int),
        DataType::Date32 => primitive::<Date32Type>(values, data_type, int),
        DataType::Int64 => primitive::<Int64Type>(values, data_type, Ordering::integer),
        DataType::Float32 => primitive::<Float32Type>(values, data_type, |value| Some(value.real()? as f32)),
        DataType::Float64 => primitive::<Float64Type>(values, data_type, Ordering::real),
        DataType::Decimal128(_, scale) => {
            primitive::<Decimal128Type>(values, data_type, |value| value.decimal((*scale).into()))
        }
        DataType::Timestamp(TimeUnit::Millisecond, _) => {
            primitive::<TimestampMillisecondType>(values, data_type, |value| value.timestamp(1000))
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            primitive::<TimestampMicrosecondType>(values, data_type, |value| value.timestamp(1))
        }
        DataType::Boolean => {
            let flag = |value| if let Some(&Ordering::Boolean(flag)) = value { Some(flag) } else { None };
            Arc::new(values.map(flag).collect::<BooleanArray>())
        }
        DataType::Utf8 => {
            let text =
                |value: Option<&'a Ordering>| if let Ordering::String(text) = value? { Some(text) } else { None };
            Arc::new(values.map(text).collect::<StringArray>())
        }
        DataType::Binary => {
            let bytes =
                |value: Option<&'a Ordering>| if let Ordering::Bytes(bytes) = value? { Some(bytes) } else { None };
            Arc::new(values.map(bytes).collect::<BinaryArray>())
        }
        _ => new_null_array(data_type, values.len()),
    }
}
