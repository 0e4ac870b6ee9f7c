//! Files in the forms that parquet-avro and Spark write, made slot by slot.

use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::*;
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field};
use bytes::Bytes;
use parka_rewrite::{Edits, WriteOptions, conform_array};
use parquet::column::writer::ColumnWriter;
use parquet::data_type::Int96;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::audit::audit;
use crate::files::{batch, open, read, texts, upsert};

/// A leaf's values, definition levels and repetition levels. Text is a number's digits, and INT96 is in seconds.
type Slots<'a> = (&'a [i64], &'a [i16], &'a [i16]);

fn file(columns: &str, leaves: &[Slots], footer: &[(&str, &str)]) -> Bytes {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {columns} }}")).unwrap());
    let footer = footer.iter().map(|(key, value)| KeyValue::new(key.to_string(), value.to_string())).collect();
    let properties = WriterProperties::builder().set_key_value_metadata(Some(footer)).build();
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, properties.into()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for &(values, defs, reps) in leaves {
        let (mut column, values, defs, reps) =
            (group.next_column().unwrap().unwrap(), values.iter(), Some(defs), Some(reps));
        let int96 = |second: &i64| {
            let nanos = second.rem_euclid(86_400) as u64 * 1_000_000_000;
            Int96::from(vec![nanos as u32, (nanos >> 32) as u32, (second.div_euclid(86_400) + 2_440_588) as u32])
        };
        match column.untyped() {
            ColumnWriter::Int32ColumnWriter(it) => {
                it.write_batch(&Vec::from_iter(values.map(|n| *n as i32)), defs, reps)
            }
            ColumnWriter::Int64ColumnWriter(it) => it.write_batch(values.as_slice(), defs, reps),
            ColumnWriter::Int96ColumnWriter(it) => it.write_batch(&Vec::from_iter(values.map(int96)), defs, reps),
            ColumnWriter::ByteArrayColumnWriter(it) => {
                it.write_batch(&Vec::from_iter(values.map(|n| n.to_string().as_str().into())), defs, reps)
            }
            _ => unreachable!(),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap().into()
}

/// The file reads as `expected`, and so does what a splice makes of it. Returns the bytes that the splice copied.
fn check(file: &Bytes, expected: &RecordBatch) -> u64 {
    assert_eq!(&read(&open(file), &expected.schema(), None), expected);
    let (spliced, written) = upsert(file, &expected.schema(), &Edits::default(), None, &WriteOptions::default());
    audit(&spliced, expected);
    assert_eq!(&read(&open(&spliced), &expected.schema(), None), expected);
    written.bytes_copied
}

fn list_of(elements: ArrayRef, nullable: bool, lengths: &[usize]) -> ArrayRef {
    let element = Field::new("element", elements.data_type().clone(), nullable);
    Arc::new(ListArray::new(element.into(), OffsetBuffer::from_lengths(lengths.iter().copied()), elements, None))
}

fn ints(values: &[i32]) -> ArrayRef {
    Arc::new(Int32Array::from(values.to_vec()))
}

fn seconds(values: &[i64]) -> ArrayRef {
    Arc::new(
        TimestampMicrosecondArray::from_iter_values(values.iter().map(|second| second * 1_000_000))
            .with_timezone("UTC"),
    )
}

#[test]
fn two_level_lists_are_copied_if_their_elements_stay_required_and_else_re_encoded() {
    let stored = file("optional group l (LIST) { repeated int32 array; }", &[(&[1, 2], &[2, 2, 1], &[0, 1, 0])], &[]);
    assert!(check(&stored, &batch([("l", list_of(ints(&[1, 2]), false, &[2, 0]))])) > 0);
    assert_eq!(check(&stored, &batch([("l", list_of(ints(&[1, 2]), true, &[2, 0]))])), 0);
}

#[test]
fn legacy_lists_of_one_field_structs_and_of_lists_keep_their_shape() {
    let columns = "optional group structs (LIST) { repeated group array { optional int32 x; } }
        optional group lists (LIST) { repeated group array (LIST) { repeated int32 array; } }
        optional group bags (LIST) { repeated group bag { optional int32 array; } }";
    let stored =
        file(columns, &[(&[1, 2], &[3, 3], &[0, 1]), (&[1, 2], &[3, 3], &[0, 2]), (&[1, 2], &[3, 3], &[0, 1])], &[]);
    let structs = Arc::new(StructArray::from(batch([("x", ints(&[1, 2]))])));
    let lists = list_of(list_of(ints(&[1, 2]), true, &[2]), true, &[1]);
    let bags = list_of(ints(&[1, 2]), true, &[2]);
    check(&stored, &batch([("structs", list_of(structs, true, &[2])), ("lists", lists), ("bags", bags)]));
}

#[test]
fn legacy_maps_are_copied_also_from_two_level_lists() {
    let entries = "{ repeated group map (MAP_KEY_VALUE) { required binary key (UTF8); optional int32 value; } }";
    let mut builder = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    builder.keys().extend([Some("7"), Some("8")]);
    builder.values().extend([Some(1), None]);
    builder.append(true).unwrap();
    let (key, value) = (Field::new("key", DataType::Utf8, false), Field::new("value", DataType::Int32, true));
    let field = Field::new_map("m", "key_value", key, value, false, true);
    let map = conform_array(&(Arc::new(builder.finish()) as ArrayRef), &field).unwrap();

    let columns = format!("optional group m (MAP) {entries}");
    let stored = file(&columns, &[(&[7, 8], &[2, 2], &[0, 1]), (&[1], &[3, 2], &[0, 1])], &[]);
    assert!(check(&stored, &batch([("m", map.clone())])) > 0);

    let columns = format!("optional group l (LIST) {{ repeated group array (MAP) {entries} }}");
    let stored = file(&columns, &[(&[7, 8], &[3, 3], &[0, 2]), (&[1], &[4, 3], &[0, 2])], &[]);
    assert!(check(&stored, &batch([("l", list_of(map, false, &[1]))])) > 0);
}

#[test]
fn other_physical_types_are_re_encoded() {
    let columns = "optional int32 a (DECIMAL(5,2)); optional int64 b (DECIMAL(12,2)); optional int32 tiny (INT_8);
        optional binary suit (ENUM); optional int64 millis (TIMESTAMP_MILLIS); optional int96 first;";
    let year_1 = -62_135_596_800;
    let values = [[-125], [-125], [-3], [4], [-5000], [year_1]];
    let stored = file(columns, &values.each_ref().map(|value| (&value[..], &[1][..], &[0][..])), &[]);
    let decimal =
        |precision| Arc::new(Decimal128Array::from(vec![-125]).with_precision_and_scale(precision, 2).unwrap());
    let expected = batch([
        ("a", decimal(5)),
        ("b", decimal(12)),
        ("tiny", ints(&[-3])),
        ("suit", texts(["4"])),
        ("millis", seconds(&[-5])),
        ("first", seconds(&[year_1])),
    ]);
    assert_eq!(check(&stored, &expected), 0);
}

/// The values are those that Spark 3.5's `RebaseDateTime` gives for America/Los_Angeles.
#[test]
fn dates_and_timestamps_in_sparks_legacy_calendar_do_not_drift() {
    let columns = "optional group days (LIST) { repeated int32 array (DATE); } optional int64 at (TIMESTAMP_MICROS);";
    // 1 January of the years 1 and 1000, 4 and 15 October 1582; and midnight on 1 January 1000, 1800 and 2000.
    let (julian, gregorian) = ([-719_164, -354_280, -141_428, -141_427], [-719_162, -354_285, -141_438, -141_427]);
    let (legacy, modern) =
        ([-30_609_763_200, -5_364_633_600, 946_713_600], [-30_610_195_622, -5_364_634_022, 946_713_600]);
    let leaves: [Slots; 2] =
        [(&julian, &[2; 4], &[0, 1, 0, 0]), (&legacy.map(|second| second * 1_000_000), &[1; 3], &[0; 3])];
    let rows = |days: [i64; 4], at: [i64; 3]| {
        let days = Arc::new(Date32Array::from_iter_values(days.map(|day| day as i32)));
        batch([("days", list_of(days, false, &[2, 1, 1])), ("at", seconds(&at))])
    };
    let (version, zone) = ("org.apache.spark.version", ("org.apache.spark.timeZone", "America/Los_Angeles"));
    let marked = ("org.apache.spark.legacyDateTime", "");
    check(&file(columns, &leaves, &[(version, "3.5.6"), marked, zone]), &rows(gregorian, modern));
    check(&file(columns, &leaves, &[(version, "2.4.8"), zone]), &rows(gregorian, modern));
    assert!(check(&file(columns, &leaves, &[(version, "3.5.6"), zone]), &rows(julian, legacy)) > 0);

    let int96 = |footer: &[_]| file("optional int96 at;", &[(&legacy, &[1; 3], &[0; 3])], footer);
    check(
        &int96(&[(version, "3.5.6"), ("org.apache.spark.legacyINT96", ""), zone]),
        &batch([("at", seconds(&modern))]),
    );
    check(&int96(&[(version, "3.5.6"), marked, zone]), &batch([("at", seconds(&legacy))]));
}
