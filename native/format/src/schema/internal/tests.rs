use arrow_array::new_null_array;
use arrow_schema::Field;
use serde_json::{Value, json};

use super::*;
use crate::schema::META_COLUMNS;

fn column(id: i32, name: &str, node: Value) -> Value {
    json!({"id": id, "name": name, "optional": true, "type": node})
}

/// Has the meta columns, the column `note` under `note_id`, and `items`, an array of structs of one field.
fn version(version_id: i64, note_id: i32, inner: &str) -> Value {
    let record = json!({"type": "record", "fields": [column(8, inner, json!("decimal_fixed(5, 2)[3]"))]});
    let items = json!({"type": "array", "element_id": 7, "element": record, "element_optional": true});
    let mut fields: Vec<_> = (0..).zip(META_COLUMNS).map(|(id, name)| column(id, name, json!("string"))).collect();
    fields.extend([column(note_id, "note", json!("int")), column(6, "items", items)]);
    json!({"type": "record", "max_column_id": note_id.max(8), "version_id": version_id, "fields": fields})
}

fn columns(note: &str, inner: &str) -> SchemaRef {
    let record = DataType::Struct(vec![Field::new(inner, DataType::Decimal128(5, 2), true)].into());
    Arc::new(Schema::new(vec![
        Field::new(note, DataType::Int32, true),
        Field::new("items", list_of(record, true), true),
    ]))
}

/// At 20 `cost` became `price`. At 30 `note` was dropped and added again.
fn history() -> History {
    let file = json!({"schemas": [version(30, 9, "price"), version(20, 5, "price"), version(10, 5, "cost")]});
    History::parse(file.to_string().as_bytes()).unwrap()
}

#[test]
fn columns_are_found_by_id_in_the_version_of_each_file() {
    let (mut history, now) = (history(), columns("note", "price"));
    history.note_commit("15", &version(30, 9, "price").to_string()).unwrap();
    let gone = "note (added later)";
    for (instant, note, inner) in [
        ("5", gone, "cost"),
        ("19", gone, "cost"),
        ("20", gone, "price"),
        ("31", "note", "price"),
        ("15", "note", "price"),
    ] {
        assert_eq!(history.as_stored(instant, &now), columns(note, inner), "{instant}");
    }
    assert_eq!(history.clone().until("25").as_stored("10", &now), columns("note", "cost"));
    assert!(!history.is_by_name() && history.until("19").is_by_name());
}

#[test]
fn rows_get_their_present_names_back() {
    let nulls = |schema: SchemaRef| {
        let arrays = schema.fields().iter().map(|field| new_null_array(field.data_type(), 2)).collect();
        RecordBatch::try_new(schema, arrays).unwrap()
    };
    let now = columns("note", "price");
    assert_eq!(rename(&nulls(history().as_stored("10", &now)), &now).unwrap(), nulls(now));
}

#[test]
fn a_write_adds_a_version_only_if_it_changes_the_schema() {
    let (mut history, same) = (history(), TableSchema::from_arrow("t", &columns("note", "price")).unwrap());
    history.evolve("40", &same).unwrap();
    assert_eq!(history.latest_json().unwrap().parse::<Value>().unwrap(), version(30, 9, "price"));

    let added = Field::new("tags", map_of(DataType::Binary, true), true);
    let wider = Schema::new(vec![Field::new("note", DataType::Int64, true), same.arrow().field(1).clone(), added]);
    history.evolve("50", &same.reshaped(&wider).unwrap()).unwrap();
    let mut expected = version(50, 9, "price");
    let tags = json!({"type": "map", "key_id": 11, "key": "string", "value_id": 12, "value": "binary", "value_optional": true});
    (expected["max_column_id"], expected["fields"][5]["type"]) = (json!(12), json!("long"));
    expected["fields"].as_array_mut().unwrap().push(column(10, "tags", tags));
    assert_eq!(history.to_json().unwrap().parse::<Value>().unwrap()["schemas"][0], expected);
}
