//! A column's values as Java's `toString` spells them.

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Float32Type, Float64Type, Int64Type};
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, RecordBatch, StringArray};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use arrow_cast::cast;
use arrow_schema::{DataType, TimeUnit};
use jiff::tz::TimeZone;
use parka_rewrite::write_float;
use serde::{Deserialize, Serialize};

use super::zone::{MILLIS_PER_DAY, Moment, Zone};
use crate::Result;
use crate::schema::FieldPath;

/// Hudi's write paths disagree about timestamps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum TimeSpelling {
    /// The stored number: upsert and insert.
    Ticks,
    /// `2024-01-02 03:04:05.12` in the JVM's zone: `bulk_insert`, or any write with consistent timestamps.
    Clock,
    /// `2024-01-02 03%3A04%3A05` in the JVM's zone: partition paths written by SQL statements.
    Sql,
}

pub(super) struct Cells<'z> {
    pub values: Values,
    nulls: Option<NullBuffer>,
    time: TimeSpelling,
    zone: &'z TimeZone,
}

pub(super) enum Values {
    Text(StringArray),
    Binary(BinaryArray),
    Boolean(BooleanArray),
    Integer(ScalarBuffer<i64>),
    Float(ScalarBuffer<f32>),
    Double(ScalarBuffer<f64>),
    Decimal(ScalarBuffer<i128>, i8),
    Date(ScalarBuffer<i64>),
    Instant { ticks: ScalarBuffer<i64>, per_milli: i64 },
}

impl<'z> Cells<'z> {
    pub fn of(batch: &RecordBatch, name: &str, role: &str, time: TimeSpelling, zone: &'z Zone) -> Result<Self> {
        let array = FieldPath::resolve(batch.schema_ref(), name, role)?.values(batch)?;
        Ok(Self { values: Values::of(&array)?, nulls: array.logical_nulls(), time, zone: &zone.0 })
    }

    pub fn strings(&self) -> Option<&StringArray> {
        if let Values::Text(strings) = &self.values { Some(strings) } else { None }
    }

    pub fn has_nulls(&self) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.null_count() > 0)
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Appends the value's text. Returns `false` for null.
    pub fn write(&self, row: usize, out: &mut String) -> bool {
        if self.is_null(row) {
            return false;
        }
        match &self.values {
            Values::Text(values) => out.push_str(values.value(row)),
            Values::Binary(values) => {
                let digits = values.value(row).iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
                out.extend(digits.filter_map(|digit| char::from_digit(digit.into(), 16)));
            }
            Values::Boolean(values) => out.push_str(if values.value(row) { "true" } else { "false" }),
            Values::Integer(values) => write_padded(out, values[row], 0),
            Values::Float(values) => write_float(out, values[row]),
            Values::Double(values) => write_float(out, values[row]),
            Values::Decimal(values, scale) => write_decimal(out, values[row], *scale),
            Values::Date(days) => {
                let day = Moment::at(days[row] * MILLIS_PER_DAY, &TimeZone::UTC);
                out.push_str(if day.year() > 9999 { "+" } else { "" });
                write_date(out, &day);
            }
            Values::Instant { ticks, .. } if self.time == TimeSpelling::Ticks => write_padded(out, ticks[row], 0),
            Values::Instant { ticks, per_milli } => {
                write_clock(out, &Moment::at(ticks[row] / per_milli, self.zone), self.time);
            }
        }
        true
    }
}

impl Values {
    fn of(array: &ArrayRef) -> Result<Self> {
        let longs = || cast(array, &DataType::Int64).map(|longs| longs.as_primitive::<Int64Type>().values().clone());
        Ok(match array.data_type() {
            DataType::Utf8 => Self::Text(array.as_string().clone()),
            DataType::Binary | DataType::FixedSizeBinary(_) => {
                Self::Binary(cast(array, &DataType::Binary)?.as_binary().clone())
            }
            DataType::Boolean => Self::Boolean(array.as_boolean().clone()),
            DataType::Float32 => Self::Float(array.as_primitive::<Float32Type>().values().clone()),
            DataType::Float64 => Self::Double(array.as_primitive::<Float64Type>().values().clone()),
            DataType::Decimal128(_, scale) => {
                Self::Decimal(array.as_primitive::<Decimal128Type>().values().clone(), *scale)
            }
            DataType::Date32 => Self::Date(longs()?),
            DataType::Timestamp(unit, Some(_)) => {
                Self::Instant { ticks: longs()?, per_milli: if *unit == TimeUnit::Millisecond { 1 } else { 1000 } }
            }
            _ => Self::Integer(longs()?),
        })
    }
}

/// With zeros in front, up to `width` digits.
pub(super) fn write_padded(out: &mut String, value: impl Into<i64>, width: usize) {
    let (value, mut buffer) = (value.into(), itoa::Buffer::new());
    let digits = buffer.format(value.unsigned_abs());
    if value < 0 {
        out.push('-');
    }
    (digits.len()..width).for_each(|_| out.push('0'));
    out.push_str(digits);
}

fn write_date(out: &mut String, moment: &Moment) {
    write_padded(out, moment.year(), 4);
    for part in [moment.clock.month(), moment.clock.day()] {
        out.push('-');
        write_padded(out, part, 2);
    }
}

fn write_clock(out: &mut String, moment: &Moment, spelling: TimeSpelling) {
    let (clock, colon) = (moment.clock, if spelling == TimeSpelling::Sql { "%3A" } else { ":" });
    write_date(out, moment);
    for (separator, part) in [(" ", clock.hour()), (colon, clock.minute()), (colon, clock.second())] {
        out.push_str(separator);
        write_padded(out, part, 2);
    }
    if spelling == TimeSpelling::Clock {
        out.push('.');
        write_padded(out, clock.millisecond(), 3);
        out.truncate(out.trim_end_matches('0').len().max(out.len() - 2));
    }
}

/// `BigDecimal` turns to an exponent below a millionth.
fn write_decimal(out: &mut String, unscaled: i128, scale: i8) {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(unscaled.unsigned_abs());
    let whole = digits.len() as i64 - i64::from(scale);
    if unscaled < 0 {
        out.push('-');
    }
    if scale <= 0 {
        out.push_str(digits);
    } else if whole > 0 {
        out.extend([&digits[..whole as usize], ".", &digits[whole as usize..]]);
    } else if whole > -6 {
        out.extend([&"0.00000"[..(2 - whole) as usize], digits]);
    } else {
        out.extend([&digits[..1], if digits.len() > 1 { "." } else { "" }, &digits[1..], "E"]);
        write_padded(out, whole - 1, 0);
    }
}
