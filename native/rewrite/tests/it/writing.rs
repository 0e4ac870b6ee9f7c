use std::sync::Arc;

use arrow_array::{Decimal128Array, RecordBatch};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use fastrand::Rng;
use parka_rewrite::{FileWriter, WriteOptions};
use parquet::schema::parser::parse_message_type;
use parquet::schema::printer::print_schema;

use crate::audit::audit;
use crate::files::{batch, group_rows, longs, metadata, open, texts, write};

#[test]
fn types_take_the_forms_that_hudi_can_rewrite() {
    let (key, value) = (Field::new("keys", DataType::Utf8, false), Field::new("values", DataType::Date32, true));
    let schema = Schema::new(vec![
        Field::new("small", DataType::Decimal128(2, 1), true),
        Field::new("price", DataType::Decimal128(10, 2), true),
        Field::new("wide", DataType::Decimal128(38, 0), false),
        Field::new("at", DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())), true),
        Field::new_list("list", Field::new("item", DataType::Int32, true), true),
        Field::new_map("map", "entries", key, value, false, true),
    ]);
    let expected = "message schema {
        optional fixed_len_byte_array(1) small (DECIMAL(2,1));
        optional fixed_len_byte_array(5) price (DECIMAL(10,2));
        required fixed_len_byte_array(16) wide (DECIMAL(38,0));
        optional int64 at (TIMESTAMP(MICROS,true));
        optional group list (LIST) { repeated group list { optional int32 element; } }
        optional group map (MAP) { repeated group key_value { required binary key (STRING); optional int32 value (DATE); } }
    }";
    let writer = FileWriter::new(Vec::new(), Arc::new(schema), WriteOptions::default()).unwrap();
    let file = writer.finish(vec![("key".into(), "value".into())]).unwrap().0.into();
    let [mut written, mut wanted] = [Vec::new(), Vec::new()];
    print_schema(&mut written, metadata(&file).file_metadata().schema());
    print_schema(&mut wanted, &parse_message_type(expected).unwrap());
    assert_eq!(String::from_utf8(written), String::from_utf8(wanted));
    assert_eq!(
        (open(&file).footer("key"), open(&file).footer("ARROW:schema"), open(&file).num_rows()),
        (Some("value"), None, 0)
    );
}

#[test]
fn only_values_that_repeat_get_a_dictionary_and_constants_take_no_room_per_row() {
    let (rng, count) = (&mut Rng::with_seed(4), 40_000);
    let few = || texts((0..count).map(|row| (row % 7).to_string()));
    let given = batch([("few", few()), ("many", longs((0..count).map(|_| rng.i64(..)))), ("marked", few())]);
    let all = batch([
        ("few", few()),
        ("many", given.column(1).clone()),
        ("marked", few()),
        ("file", texts(vec!["f"; count])),
    ]);
    let options = WriteOptions {
        unique: vec!["marked".into()],
        constants: vec![("file".into(), "f".into())],
        ..Default::default()
    };
    let mut writer = FileWriter::new(Vec::new(), all.schema(), options).unwrap();
    writer.write(&given).unwrap();
    let estimate = writer.size_estimate();
    let file: bytes::Bytes = writer.finish(Vec::new()).unwrap().0.into();

    let chunks = metadata(&file).row_group(0).columns().to_vec();
    assert!(chunks.iter().map(|chunk| chunk.dictionary_page_offset().is_some()).eq([true, false, false, true]));
    assert!(chunks[3].compressed_size() < 100);
    assert!(estimate.abs_diff(file.len() as u64) < estimate / 20);
    audit(&file, &all);
}

#[test]
fn a_dictionary_is_given_up_when_the_values_stop_repeating() {
    let rows = batch([("n", texts((0..3000).map(|row| format!("{:0>1000}", if row < 1000 { row % 3 } else { row }))))]);
    let file = write(&rows, &WriteOptions::default());
    assert!(metadata(&file).row_group(0).column(0).uncompressed_size() < 2_100_000);
    audit(&file, &rows);
}

#[test]
fn long_values_make_short_pages_row_groups_and_batches() {
    let rng = &mut Rng::with_seed(5);
    let mut noise = || (0..10_000).map(|_| rng.alphanumeric()).collect::<String>();
    let varied = batch([("body", texts((0..1000).map(|_| noise())))]);
    let file = write(&varied, &WriteOptions { row_group_bytes: 3 << 20, ..WriteOptions::default() });
    assert_eq!(group_rows(&file).len(), 3);
    assert!(metadata(&file).page_index_for_row_group(0).page_locations(0).unwrap()[1].first_row_index < 30);

    // One dictionary entry: the file is tiny, and its rows are not.
    let repeated = batch([("body", texts(vec![noise(); 4000]))]);
    let batches = open(&write(&repeated, &WriteOptions::default())).read(&repeated.schema(), None).unwrap();
    let sizes: Vec<_> = batches.map(|batch| batch.unwrap().num_rows()).collect();
    assert!(sizes.iter().sum::<usize>() == 4000 && sizes.iter().all(|rows| *rows < 2000));
}

#[test]
fn what_cannot_be_stored_is_refused_by_name() {
    let refusal = |rows: RecordBatch| {
        let written =
            FileWriter::new(Vec::new(), rows.schema(), WriteOptions::default()).and_then(|mut it| it.write(&rows));
        written.unwrap_err().to_string()
    };
    let too_long = Decimal128Array::from(vec![1000]).with_precision_and_scale(2, 0).unwrap();
    assert_eq!(refusal(batch([("price", Arc::new(too_long))])), "column `price`: a value exceeds Decimal128(2, 0)");
    let unsigned = arrow_array::UInt8Array::from(vec![1]);
    assert_eq!(refusal(batch([("n", Arc::new(unsigned))])), "column `n`: UInt8 cannot be stored");
}
