use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use parka_rewrite::{conform, conform_array, float_text};

use crate::files::{batch, longs, texts};

fn widened(array: impl Array + 'static, to: DataType) -> ArrayRef {
    conform_array(&(Arc::new(array) as ArrayRef), &Field::new("c", to, true)).unwrap()
}

#[test]
fn columns_are_matched_by_name_in_any_case_at_every_depth_and_absent_ones_are_null() {
    let point = |fields: Vec<(&str, ArrayRef)>| {
        Arc::new(StructArray::from(
            RecordBatch::try_from_iter_with_nullable(fields.into_iter().map(|(name, array)| (name, array, true)))
                .unwrap(),
        ))
    };
    let given = batch([
        ("extra", longs([0])),
        ("P", point(vec![("Y", longs([2])), ("x", Arc::new(Int32Array::from(vec![1])))])),
    ]);
    let null = new_null_array(&DataType::Utf8, 1);
    let wanted =
        batch([("p", point(vec![("x", longs([1])), ("y", longs([2])), ("z", null.clone())])), ("added", null)]);
    assert_eq!(conform(&given, &wanted.schema()).unwrap(), wanted);
}

#[test]
fn a_column_that_one_name_spells_exactly_serves_no_other() {
    let wanted = batch([("A", new_null_array(&DataType::Int64, 1)), ("a", longs([1]))]);
    assert_eq!(conform(&batch([("a", longs([1]))]), &wanted.schema()).unwrap(), wanted);
}

#[test]
fn types_widen_as_in_hudi() {
    assert_eq!(&widened(Int8Array::from(vec![-3]), DataType::Int64), &longs([-3]));
    assert_eq!(
        widened(Float32Array::from(vec![0.1]), DataType::Float64).as_primitive(),
        &Float64Array::from(vec![0.1])
    );
    assert_eq!(&widened(Float64Array::from(vec![1e10, 12.0]), DataType::Utf8), &texts(["1.0E10", "12.0"]));
    assert_eq!(&widened(Date32Array::from(vec![19_724]), DataType::Utf8), &texts(["2024-01-02"]));
    assert_eq!(&widened(BinaryArray::from(vec![&b"x"[..]]), DataType::Utf8), &texts(["x"]));
    let decimal = |value, precision, scale| {
        Decimal128Array::from(vec![value]).with_precision_and_scale(precision, scale).unwrap()
    };
    assert_eq!(widened(decimal(-125, 5, 2), DataType::Decimal128(20, 4)).as_primitive(), &decimal(-12_500, 20, 4));
}

#[test]
fn timestamps_keep_their_instant_and_round_down() {
    let micros = TimestampMicrosecondArray::from(vec![-1_000]).with_timezone("UTC");
    assert_eq!(widened(TimestampMillisecondArray::from(vec![-1]), micros.data_type().clone()).as_primitive(), &micros);
    let millis = widened(TimestampMicrosecondArray::from(vec![-1]), DataType::Timestamp(TimeUnit::Millisecond, None));
    assert_eq!(millis.as_primitive(), &TimestampMillisecondArray::from(vec![-1]));
}

#[test]
fn floats_are_spelled_as_in_java() {
    let spelled = [0.0, -0.0, 0.001, 0.0001, 9_999_999.0, 1e7, -1.5e300, f64::NAN, f64::NEG_INFINITY].map(float_text);
    assert_eq!(spelled, ["0.0", "-0.0", "0.001", "1.0E-4", "9999999.0", "1.0E7", "-1.5E300", "NaN", "-Infinity"]);
    assert_eq!(float_text(0.1f32), "0.1");
}

#[test]
fn what_cannot_be_conformed_is_an_error_that_names_the_column() {
    let refusal =
        |given: &RecordBatch, field| conform(given, &Arc::new(Schema::new(vec![field]))).unwrap_err().to_string();
    let list = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1), None])]);
    let given = batch([("n", longs([1 << 40])), ("s", texts(["1"])), ("l", Arc::new(list))]);
    assert!(refusal(&given, Field::new("gone", DataType::Int64, false)).starts_with("column `gone`: it is required"));
    let element = Field::new("element", DataType::Int32, false);
    assert!(refusal(&given, Field::new_list("l", element, true)).starts_with("column `l.element`: it is required"));
    assert!(refusal(&given, Field::new("s", DataType::Int64, true)).starts_with("column `s`"));
    assert!(refusal(&given, Field::new("n", DataType::Int32, true)).starts_with("column `n`"));
}
