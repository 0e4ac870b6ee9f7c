use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_schema::{DataType, Field, TimeUnit};
use serde_json::json;

use super::*;

fn parse(fields: Value) -> Result<TableSchema> {
    TableSchema::parse(&json!({"type": "record", "name": "r", "namespace": "n", "fields": fields}).to_string())
}

fn field_json(schema: &TableSchema, position: usize) -> Value {
    serde_json::from_str::<Value>(&schema.to_json()).unwrap()["fields"][position].clone()
}

fn one_column(name: &str, data_type: DataType) -> Result<TableSchema> {
    TableSchema::from_arrow("t", &Schema::new(vec![Field::new(name, data_type, true)]))
}

fn foreign() -> TableSchema {
    let point = json!({"type": "record", "name": "point", "fields": [{"name": "x", "type": "int"}]});
    parse(json!([
        {"name": "_hoodie_commit_time", "type": ["null", "string"]},
        {"name": "count", "type": "int", "default": 7, "doc": "how many"},
        {"name": "from", "type": point},
        {"name": "to", "type": ["point", "null"]},
        {"name": "suit", "type": {"type": "enum", "name": "suit", "symbols": ["A", "B"]}},
        {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "clock", "type": {"type": "int", "logicalType": "time-millis"}},
        {"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2}},
        {"name": "hash", "type": {"type": "fixed", "name": "hash", "size": 4}},
        {"name": "either", "type": ["int", "null", "string"]},
    ]))
    .unwrap()
}

#[test]
fn types_that_only_avro_has_get_sparks_view_and_survive_printing() {
    let schema = foreign();
    let point = DataType::Struct(vec![Field::new("x", DataType::Int32, false)].into());
    let members = vec![Field::new("member0", DataType::Int32, true), Field::new("member1", DataType::Utf8, true)];
    let expected = [
        DataType::Int32,
        point.clone(),
        point,
        DataType::Utf8,
        DataType::Timestamp(TimeUnit::Millisecond, Some(UTC.into())),
        DataType::Int32,
        DataType::Decimal128(5, 2),
        DataType::FixedSizeBinary(4),
        DataType::Struct(members.into()),
    ];
    assert!(schema.arrow().fields().iter().map(|field| field.data_type()).eq(&expected));
    assert_eq!(TableSchema::parse(&schema.to_json()).unwrap(), schema);
    assert_eq!(field_json(&schema, 2)["type"], json!(["n.point", "null"]));
    apache_avro::Schema::parse_str(&schema.with_meta_columns().to_json()).unwrap();
}

#[test]
fn reshaping_keeps_defaults_and_documentation_and_renames_types_that_evolved_apart() {
    let old = foreign();
    let mut columns: Vec<Field> = old.arrow().fields().iter().map(|field| field.as_ref().clone()).collect();
    columns[0] = Field::new("count", DataType::Int64, true);
    columns[2] = Field::new_struct("to", vec![Field::new("x", DataType::Int64, false)], true);
    let new = old.reshaped(&Schema::new(columns.clone())).unwrap();

    assert_eq!(
        field_json(&new, 0),
        json!({"name": "count", "type": ["long", "null"], "default": 7, "doc": "how many"})
    );
    assert_eq!(new.default_of("count").unwrap().as_primitive::<Int64Type>().value(0), 7);
    assert_eq!(new.doc_of("count"), Some("how many"));
    assert!(new.default_of("to").is_none());
    (3..8).for_each(|position| assert_eq!(field_json(&new, position), field_json(&old, position)));
    assert_eq!(*TableSchema::parse(&new.to_json()).unwrap().arrow(), Schema::new(columns));
    apache_avro::Schema::parse_str(&new.to_json()).unwrap();
}

#[test]
fn decimals_take_the_fewest_bytes_under_hudis_names() {
    for (precision, size) in [(1, 1), (2, 1), (3, 2), (9, 4), (10, 5), (18, 8), (19, 9), (38, 16)] {
        let datum = field_json(&one_column("d", DataType::Decimal128(precision, 0)).unwrap(), 0)["type"][1].clone();
        assert_eq!((&datum["size"], &datum["namespace"]), (&json!(size), &json!("hoodie.t.t_record.d")));
    }
}

#[test]
fn meta_columns_come_first_and_survive_serialization() {
    let schema = one_column("größe", DataType::Int8).unwrap().with_meta_columns().with_meta_columns();
    assert!(schema.arrow().fields().iter().map(|field| field.name()).eq(META_COLUMNS.iter().chain(&["größe"])));
    assert_eq!(serde_json::from_value::<TableSchema>(json!(schema)).unwrap(), schema);
}

#[test]
fn what_avro_cannot_express_is_refused_by_name() {
    let nested = DataType::Struct(vec![Field::new("5xx", DataType::Int32, true)].into());
    for (name, data_type, named) in [
        ("unit price", DataType::Int32, "`unit price`"),
        ("stats", list_of(nested, true), "`stats.5xx`"),
        ("nothing", DataType::Null, "`nothing`"),
        ("span", DataType::Duration(TimeUnit::Microsecond), "`span`"),
    ] {
        assert!(one_column(name, data_type).unwrap_err().to_string().contains(named));
    }
}

#[test]
fn nesting_works_up_to_the_limit() {
    let nest = |depth| {
        (0..depth).fold(DataType::Date32, |inner, _| DataType::Struct(vec![Field::new("s", inner, true)].into()))
    };
    let deepest = one_column("c", nest(MAX_NESTING)).unwrap();
    assert_eq!(TableSchema::parse(&deepest.to_json()).unwrap(), deepest);
    assert!(one_column("c", nest(MAX_NESTING + 1)).unwrap_err().to_string().contains("25 levels"));
}

#[test]
fn recursive_and_exploding_references_are_refused() {
    assert!(parse(json!([{"name": "next", "type": ["null", "r"]}])).unwrap_err().to_string().contains("recursion"));
    let level = |n: usize| {
        let inner = if n == 0 { "int".to_owned() } else { format!("t{}", n - 1) };
        let fields: Vec<_> = (0..10).map(|i| json!({"name": format!("f{i}"), "type": inner})).collect();
        json!({"name": format!("c{n}"), "type": {"type": "record", "name": format!("t{n}"), "fields": fields}})
    };
    assert!(parse((0..20).map(level).collect()).unwrap_err().to_string().contains("of this size"));
}
