use std::sync::Arc;

use apache_avro::types::Value as Avro;
use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{
    Array, ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array, Int32Array, Int64Array,
    RecordBatch, StringArray, StructArray, TimestampMicrosecondArray,
};
use arrow_schema::DataType;
use bytes::Bytes;
use serde_json::json;

use super::block::{Key, frame};
use super::*;
use crate::schema::TableSchema;

fn only_block(bytes: Vec<u8>) -> Block {
    let [block] = blocks(bytes.into()).map(Result::unwrap).collect::<Vec<_>>().try_into().unwrap();
    block
}

fn schema() -> TableSchema {
    let point = json!({"type": "record", "name": "point", "fields": [{"name": "x", "type": "double"}]});
    let money = json!({"type": "fixed", "name": "money", "size": 5, "logicalType": "decimal", "precision": 10});
    let fields = json!([
        {"name": "points", "type": ["null", {"type": "array", "items": [point, "null"]}]},
        {"name": "tags", "type": {"type": "map", "values": ["null", "long"]}},
        {"name": "suit", "type": {"type": "enum", "name": "suit", "symbols": ["A", "B"]}},
        {"name": "price", "type": money},
        {"name": "either", "type": ["int", "null", "boolean"]},
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "id", "type": "string"},
    ]);
    TableSchema::parse(&json!({"type": "record", "name": "n.r", "fields": fields}).to_string()).unwrap()
}

/// Two records, encoded by another implementation of Avro.
fn foreign_records() -> [Vec<u8>; 2] {
    let union = |branch, value| Avro::Union(branch, Box::new(value));
    let point = union(0, Avro::Record(vec![("x".into(), Avro::Double(0.5))]));
    let full = [
        union(1, Avro::Array(vec![point, union(1, Avro::Null)])),
        Avro::Map([("k".into(), union(1, Avro::Long(i64::MIN)))].into()),
        Avro::Enum(1, "B".into()),
        Avro::Decimal(apache_avro::Decimal::new([0xff, 0xff, 0xff, 0xff, 0x83]).unwrap()),
        union(2, Avro::Boolean(true)),
        Avro::TimestampMillis(-1),
        "Zoë".into(),
    ];
    let mut sparse = full.clone();
    (sparse[0], sparse[1], sparse[4]) = (union(0, Avro::Null), Avro::Map([].into()), union(1, Avro::Null));
    let avro = apache_avro::Schema::parse_str(&schema().to_json()).unwrap();
    let writer = apache_avro::writer::datum::GenericDatumWriter::builder(&avro).build().unwrap();
    [full, sparse].map(|values| {
        let names = schema().arrow().fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>();
        writer.write_value_to_vec(Avro::Record(names.into_iter().zip(values).collect())).unwrap()
    })
}

fn foreign_block() -> Vec<u8> {
    raw_avro_block(&schema().to_json(), &foreign_records()).unwrap()
}

#[test]
fn foreign_avro_records_decode_and_encode_to_the_same_bytes() {
    let rows = avro_records(&only_block(foreign_block()), |_| true).unwrap();
    assert_eq!(rows.schema(), schema().arrow());
    assert_eq!(rows["suit"].as_string::<i32>().value(0), "B");
    assert_eq!(rows["price"].as_any().downcast_ref::<Decimal128Array>().unwrap().value(0), -125);
    assert_eq!(rows["tags"].as_map().values().as_primitive::<Int64Type>().values(), &[i64::MIN]);
    assert_eq!((rows["points"].null_count(), rows["points"].as_list::<i32>().values().null_count()), (1, 1));

    let block = only_block(avro_block("1", &schema(), &rows).unwrap());
    assert_eq!((block.kind, block.instant()), (BlockKind::Avro, Some("1")));
    assert_eq!(raw_records(&block).unwrap(), foreign_records());
}

#[test]
fn projection_gives_the_same_columns_as_reading_all() {
    let block = only_block(foreign_block());
    let all = avro_records(&block, |_| true).unwrap();
    for (position, field) in all.schema().fields().iter().enumerate() {
        assert_eq!(avro_records(&block, |name| name == field.name()).unwrap(), all.project(&[position]).unwrap());
    }
    assert_eq!(avro_records(&block, |_| false).unwrap().num_rows(), 2);
}

#[test]
fn changes_hold_images_of_the_tables_rows() {
    let image: ArrayRef = Arc::new(StructArray::from(avro_records(&only_block(foreign_block()), |_| true).unwrap()));
    let text: ArrayRef = Arc::new(StringArray::from(vec!["u", "d"]));
    let after = arrow_array::new_null_array(image.data_type(), 2);
    let cdc = cdc_schema(CdcMode::DataBeforeAfter, &schema());
    apache_avro::Schema::parse_str(&cdc.to_json()).unwrap();
    let changes = RecordBatch::try_new(cdc.arrow(), vec![text.clone(), text, image, after]).unwrap();
    let block = only_block(cdc_block("1", &cdc, &changes).unwrap());
    assert_eq!((block.kind, avro_records(&block, |_| true).unwrap()), (BlockKind::Cdc, changes));
}

#[test]
fn a_block_cut_anywhere_is_reported_and_its_neighbours_are_read() {
    let (before, after) = (rollback_block("2", "1").unwrap(), parquet_block("4", &schema(), b"PAR1").unwrap());
    let cut = rollback_block("3", "1").unwrap();
    for length in 6..cut.len() {
        let file = Bytes::from([&before, &cut[..length], &after].concat());
        let found: Vec<_> = blocks(file).map(Result::unwrap).collect();
        let kinds: Vec<_> = found.iter().map(|block| block.kind).collect();
        assert_eq!(kinds, [BlockKind::Command, BlockKind::Corrupt, BlockKind::Parquet]);
        assert_eq!(
            (found[0].rollback_target(), found[1].content.len(), &found[2].content[..]),
            (Some("1"), length, &b"PAR1"[..])
        );
        assert_eq!(found[1].instant(), (length >= 35).then_some("3"));
    }
}

#[test]
fn damage_to_any_byte_causes_no_panic_and_damage_to_the_frame_is_noticed() {
    let keys = StringArray::from(vec!["a", "é"]);
    let ordering: ArrayRef = Arc::new(Date32Array::from(vec![1, 2]));
    let delete =
        |encoding| delete_block("1", &schema(), "p", &keys, std::slice::from_ref(&ordering), encoding).unwrap();
    for whole in [foreign_block(), delete(DeleteEncoding::Avro), delete(DeleteEncoding::Kryo)] {
        for (position, flip) in (0..whole.len()).flat_map(|position| [(position, 0x01), (position, 0xff)]) {
            let mut file = whole.clone();
            file[position] ^= flip;
            let is_whole = |block: Block| match block.kind {
                BlockKind::Delete => deletes(&block).is_ok(),
                BlockKind::Avro => avro_records(&block, |_| true).is_ok(),
                _ => false,
            };
            let readable = blocks(file.into()).flatten().any(is_whole);
            assert!(!readable || (18..whole.len() - 8).contains(&position), "byte {position}");
        }
    }
}

#[test]
fn headers_of_log_compaction_and_partial_updates_are_read() {
    let block =
        only_block(frame(BlockKind::Avro, &[(Key::CompactedInstants, "1,2"), (Key::IsPartial, "true")], &[]).unwrap());
    assert!(block.is_partial() && block.compacted_instants().eq(["1", "2"]));
    let plain = only_block(foreign_block());
    assert!(!plain.is_partial() && plain.compacted_instants().next().is_none());
}

fn deletes_of(content: &[u8]) -> Deletes {
    deletes(&only_block(frame(BlockKind::Delete, &[], content).unwrap())).unwrap()
}

fn decimals(values: Vec<Option<i128>>) -> ArrayRef {
    Arc::new(Decimal128Array::from(values).with_precision_and_scale(10, 2).unwrap())
}

#[test]
fn hudis_avro_deletes_give_ordering_values_that_fit_the_column() {
    // Hudi 0.15.0: `new HoodieDeleteBlock(records, header).getContentBytes(null)`, with the ordering values 0, 7L,
    // "s" and BigDecimal -1.5.
    let found = deletes_of(
        b"\0\0\0\x03\0\0\x002\x08\x02\x04k1\x02\x04eu\x04\0\x02\x04k2\x02\x04eu\x06\x0e\x02\x04k3\x02\x04eu\x0e\x02s\
          \x02\x04k4\x02\x04eu\x12\x0e\xfa\xab\xc2\x08\xd6@\0\0",
    );
    assert_eq!(found.keys, StringArray::from(vec!["k1", "k2", "k3", "k4"]));
    assert_eq!(*found.ordering(0, &DataType::Int64), Int64Array::from(vec![None, Some(7), None, None]));
    assert_eq!(&found.ordering(0, &DataType::Decimal128(10, 2)), &decimals(vec![None, Some(700), None, Some(-150)]));
}

#[test]
fn hudis_kryo_deletes_are_read_with_their_references() {
    // Hudi 0.12.2: `SerializationUtils.serialize` of the records ("k1", "eu", value) and ("ü", "eu", value).
    let head: &[u8] = b"\x01\0[Lorg.apache.hudi.common.model.DeleteRecord\xbb\x01\x03\
        \x01\x01org.apache.hudi.common.model.DeleteRecor\xe4\x01\
        \x01\x02org.apache.hudi.common.model.HoodieKe\xf9\x01\x01e\xf5\x01k\xb1";
    let middle = b"\x01\x01\x01\x01\x02\x01\x05\x01\x82\xc3\xbc";
    let cases: [(&[u8], &[u8], ArrayRef); 8] = [
        (b"\x02\0", b"\x02\0", Arc::new(Int32Array::new_null(2))),
        (b"\x09\x0e", b"\x09\x0e", Arc::new(Int64Array::from(vec![7; 2]))),
        (b"\x04?\xc0\0\0", b"\x04?\xc0\0\0", Arc::new(Float32Array::from(vec![1.5; 2]))),
        (b"\x03\x01\x82\xc3\xa9", b"\x03\x07", Arc::new(StringArray::from(vec!["é"; 2]))),
        (b"\x0c\x01\x03uu", b"\x0c\x07", Arc::new(StringArray::from(vec!["uu"; 2]))),
        (b"\x01\x03java.math.BigDecima\xec\x01\x03\x04\xce\x04", b"\x01\x03\x07", decimals(vec![Some(1230); 2])),
        (
            b"\x01\x03java.time.LocalDat\xe5\x01\xe8\x0f\x01\x02",
            b"\x01\x03\x07",
            Arc::new(Date32Array::from(vec![19724; 2])),
        ),
        (
            b"\x01\x03java.sql.Timestam\xf0\x01\xe8\x07",
            b"\x01\x03\x07",
            Arc::new(TimestampMicrosecondArray::from(vec![1_000_000; 2])),
        ),
    ];
    for (first, second, expected) in cases {
        let data = [head, first, middle, second].concat();
        let found = deletes_of(&[&2i32.to_be_bytes()[..], &(data.len() as i32).to_be_bytes(), &data].concat());
        assert_eq!(found.keys, StringArray::from(vec!["k1", "ü"]));
        assert_eq!(&found.ordering(0, expected.data_type()), &expected);
    }
}

#[test]
fn written_deletes_come_back_in_both_encodings() {
    let keys = StringArray::from(vec!["k", &"Zoë 東京 🙂".repeat(20)]);
    let columns: [ArrayRef; 7] = [
        Arc::new(Int64Array::from(vec![i64::MIN, i64::MAX / 2])),
        Arc::new(Int32Array::from(vec![Some(-1), None])),
        Arc::new(Float64Array::from(vec![0.0, -2.5])),
        Arc::new(BooleanArray::from(vec![true, false])),
        Arc::new(Date32Array::from(vec![-800_000, 19724])),
        Arc::new(keys.clone()),
        decimals(vec![Some(-128), Some(128)]),
    ];
    let round_trip = |ordering: &[ArrayRef], encoding| {
        let found = deletes(&only_block(delete_block("1", &schema(), "", &keys, ordering, encoding).unwrap())).unwrap();
        assert_eq!(found.keys, keys);
        for (position, column) in ordering.iter().enumerate() {
            assert_eq!(&found.ordering(position, column.data_type()), column);
        }
        assert_eq!(found.ordering(ordering.len(), &DataType::Int32).null_count(), 2);
    };
    for encoding in [DeleteEncoding::Avro, DeleteEncoding::Kryo] {
        round_trip(&[], encoding);
        columns.chunks(1).for_each(|column| round_trip(column, encoding));
    }
    round_trip(&columns, DeleteEncoding::Avro);
}
