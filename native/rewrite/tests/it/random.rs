//! Random schemas and rows.

use std::sync::Arc;

use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};
use fastrand::Rng;

pub fn schema(rng: &mut Rng) -> SchemaRef {
    Arc::new(Schema::new(fields(rng, 3, 6)))
}

fn fields(rng: &mut Rng, depth: usize, most: usize) -> Fields {
    (0..rng.usize(1..=most)).map(|index| field(rng, &format!("c{index}"), depth)).collect()
}

fn field(rng: &mut Rng, name: &str, depth: usize) -> Field {
    let data_type = match rng.usize(..if depth == 0 { 12 } else { 17 }) {
        0 => DataType::Boolean,
        1 => DataType::Int32,
        2 => DataType::Int64,
        3 => DataType::Float32,
        4 => DataType::Float64,
        5 | 6 => DataType::Utf8,
        7 => DataType::Binary,
        8 => DataType::FixedSizeBinary(rng.i32(1..24)),
        9 => DataType::Decimal128(rng.u8(2..=38), 2),
        10 => DataType::Date32,
        11 => DataType::Timestamp(TimeUnit::Microsecond, rng.bool().then(|| "UTC".into())),
        12 | 13 => DataType::Struct(fields(rng, depth - 1, 3)),
        14 | 15 => DataType::List(field(rng, "element", depth - 1).into()),
        _ => {
            let pair = vec![Field::new("key", DataType::Utf8, false), field(rng, "value", depth - 1)];
            DataType::Map(Field::new_struct("key_value", pair, false).into(), false)
        }
    };
    Field::new(name, data_type, rng.u8(..4) > 0)
}

pub fn rows(rng: &mut Rng, schema: &SchemaRef, count: usize) -> RecordBatch {
    // Slices of longer arrays, since offsets are easy to forget.
    let columns = schema.fields().iter().map(|field| array(rng, field, count + 5).slice(3, count)).collect();
    RecordBatch::try_new(schema.clone(), columns).unwrap()
}

/// Numbers that are all alike, few, ascending, in runs, narrow or anything.
fn numbers(rng: &mut Rng, count: usize) -> Vec<i64> {
    let (style, start) = (rng.u8(..7), rng.i64(-50..50));
    let number = |index| match style {
        0 => start,
        1 => rng.i64(-2..3),
        2 => start + index,
        3 => start + index / 40,
        4 => rng.i64(..) >> 44,
        5 if rng.u8(..10) > 0 => start,
        _ => rng.i64(..),
    };
    (0..count as i64).map(number).collect()
}

fn array(rng: &mut Rng, field: &Field, count: usize) -> ArrayRef {
    let null_share = if field.is_nullable() { [0.0, 0.0, 0.1, 0.5, 0.97, 1.0][rng.usize(..6)] } else { 0.0 };
    let nulls = Some((0..count).map(|_| rng.f64() >= null_share).collect::<NullBuffer>());
    let (numbers, odd) = (numbers(rng, count).into_iter(), rng.u8(..3) == 0);
    let float = |number: i64| match number.rem_euclid(23) {
        0 => 0.0,
        1 => -0.0,
        2 if odd => f64::NAN,
        3 => f64::NEG_INFINITY,
        _ => number as f64 / 4.0,
    };
    let text = |number: i64| match number.rem_euclid(19) {
        0 => String::new(),
        1 => format!("{}{number}", "é\u{10ffff}".repeat(30)),
        2 => "\u{10ffff}".repeat(20),
        3 => format!("{number}\0"),
        _ if odd => format!("a beginning that all have {number}"),
        _ => format!("{number:x}"),
    };
    let mut offsets = || OffsetBuffer::<i32>::from_lengths((0..count).map(|_| [0, 1, 1, 2, 5][rng.usize(..5)]));
    let values: ArrayRef = match field.data_type() {
        DataType::Boolean => Arc::new(numbers.map(|number| Some(number % 2 == 0)).collect::<BooleanArray>()),
        DataType::Int32 | DataType::Date32 => Arc::new(numbers.map(|number| number as i32).collect::<Int32Array>()),
        DataType::Float32 => Arc::new(numbers.map(|number| float(number) as f32).collect::<Float32Array>()),
        DataType::Float64 => Arc::new(numbers.map(float).collect::<Float64Array>()),
        DataType::Utf8 | DataType::Binary => Arc::new(StringArray::from_iter_values(numbers.map(text))),
        &DataType::FixedSizeBinary(width) => {
            let bytes = numbers.flat_map(|number| number.to_be_bytes().into_iter().cycle().take(width as usize));
            Arc::new(FixedSizeBinaryArray::new(width, bytes.collect::<Vec<_>>().into(), None))
        }
        &DataType::Decimal128(precision, _) => {
            let decimal = |number| i128::from(number).pow(2) * i128::from(number % 3) % 10i128.pow(precision.into());
            Arc::new(numbers.map(|number| decimal(number / 2)).collect::<Decimal128Array>())
        }
        DataType::Struct(fields) => {
            let children = fields.iter().map(|field| array(rng, field, count)).collect();
            Arc::new(StructArray::new(fields.clone(), children, None))
        }
        DataType::List(element) => {
            let offsets = offsets();
            let elements = array(rng, element, offsets[count] as usize);
            Arc::new(ListArray::new(element.clone(), offsets, elements, None))
        }
        DataType::Map(entry, _) => {
            let offsets = offsets();
            let entries = array(rng, entry, offsets[count] as usize).to_data().into();
            Arc::new(MapArray::new(entry.clone(), offsets, entries, None, false))
        }
        _ => Arc::new(numbers.collect::<Int64Array>()),
    };
    make_array(values.to_data().into_builder().data_type(field.data_type().clone()).nulls(nulls).build().unwrap())
}
