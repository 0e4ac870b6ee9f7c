//! Between the JSON of Spark's `StructType` and Arrow.

use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field, Fields, Schema, TimeUnit};
use parka_format::schema::{MAX_NESTING, UTC, list_of, map_of, map_value};
use serde_json::{Value, json};

use crate::{Error, Result};

/// The schema of the batches in which Spark sends rows of this `StructType`.
pub fn to_arrow(struct_type_json: &str) -> Result<Schema> {
    // Spark wrote the text, so nothing but its depth can be wrong with it.
    let value = serde_json::from_str(struct_type_json).map_err(|error| {
        Error::invalid(format!("cannot read the schema, in which a column may nest {MAX_NESTING} levels deep: {error}"))
    })?;
    fields(&value, "").map(Schema::new)
}

/// The `StructType` under which Spark reads these columns. Spark's timestamps are always in microseconds, and its
/// binary values of any length.
pub fn from_arrow(schema: &Schema) -> Value {
    struct_json(schema.fields())
}

/// A type as Spark SQL spells it, such as `array<struct<n:bigint>>`.
pub fn sql_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Int8 => "tinyint".into(),
        DataType::Int16 => "smallint".into(),
        DataType::Int32 => "int".into(),
        DataType::Int64 => "bigint".into(),
        DataType::List(element) => format!("array<{}>", sql_name(element.data_type())),
        DataType::Map(entries, _) => {
            format!("map<string,{}>", map_value(entries).map(|value| sql_name(value.data_type())).unwrap_or_default())
        }
        DataType::Struct(fields) => {
            let field = |field: &Field| format!("{}:{}", field.name(), sql_name(field.data_type()));
            format!("struct<{}>", fields.iter().map(|f| field(f)).collect::<Vec<_>>().join(","))
        }
        _ => primitive_name(data_type),
    }
}

fn primitives() -> [(&'static str, DataType); 13] {
    [
        ("boolean", DataType::Boolean),
        ("byte", DataType::Int8),
        ("short", DataType::Int16),
        ("integer", DataType::Int32),
        ("long", DataType::Int64),
        ("float", DataType::Float32),
        ("double", DataType::Float64),
        ("string", DataType::Utf8),
        ("binary", DataType::Binary),
        ("date", DataType::Date32),
        ("timestamp", DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into()))),
        ("timestamp_ntz", DataType::Timestamp(TimeUnit::Microsecond, None)),
        ("void", DataType::Null),
    ]
}

fn fields(struct_type: &Value, prefix: &str) -> Result<Fields> {
    let field = |field: &Value| {
        let name = field["name"].as_str().unwrap_or_default();
        Ok(Field::new(name, data_type(&field["type"], &format!("{prefix}{name}"))?, field["nullable"] != false))
    };
    let fields =
        struct_type["fields"].as_array().ok_or_else(|| Error::internal("a schema from Spark has no fields"))?;
    fields.iter().map(field).collect()
}

fn data_type(value: &Value, column: &str) -> Result<DataType> {
    let refuse = |what: String| {
        Error::invalid(format!("the column `{column}` {what}, which a Hudi table cannot hold; cast it or drop it"))
    };
    if let Some(name) = value.as_str() {
        return primitive(name).ok_or_else(|| refuse(format!("has the type {name}")));
    }
    match value["type"].as_str() {
        Some("struct") => match fields(value, &format!("{column}."))? {
            fields if fields.is_empty() => Err(refuse("is a struct without fields".into())),
            fields => Ok(DataType::Struct(fields)),
        },
        Some("array") => Ok(list_of(data_type(&value["elementType"], column)?, value["containsNull"] != false)),
        Some("map") => match data_type(&value["keyType"], column)? {
            DataType::Utf8 => Ok(map_of(data_type(&value["valueType"], column)?, value["valueContainsNull"] != false)),
            key => Err(refuse(format!("is a map with {} keys instead of strings", sql_name(&key)))),
        },
        _ => Err(refuse(format!("has the user-defined type {}", value["class"]))),
    }
}

fn primitive(name: &str) -> Option<DataType> {
    match name.strip_suffix(')').and_then(|name| name.split_once('(')) {
        None => primitives().into_iter().find(|(known, _)| *known == name).map(|(_, data_type)| data_type),
        Some(("char" | "varchar", _)) => Some(DataType::Utf8),
        Some(("decimal", arguments)) => {
            let (precision, scale) = arguments.split_once(',')?;
            let (precision, scale): (u8, u8) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
            let valid = (1..=DECIMAL128_MAX_PRECISION).contains(&precision) && scale <= precision;
            valid.then_some(DataType::Decimal128(precision, scale as i8))
        }
        Some(_) => None,
    }
}

fn primitive_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Decimal128(precision, scale) => format!("decimal({precision},{scale})"),
        DataType::FixedSizeBinary(_) => "binary".into(),
        DataType::Timestamp(_, Some(_)) => "timestamp".into(),
        DataType::Timestamp(_, None) => "timestamp_ntz".into(),
        _ => match primitives().into_iter().find(|(_, known)| known == data_type) {
            Some((name, _)) => name.into(),
            None => data_type.to_string(),
        },
    }
}

fn struct_json(fields: &Fields) -> Value {
    let fields = fields.iter().map(|field| {
        json!({"name": field.name(), "type": type_json(field.data_type()), "nullable": field.is_nullable(), "metadata": {}})
    });
    json!({"type": "struct", "fields": fields.collect::<Vec<_>>()})
}

fn type_json(data_type: &DataType) -> Value {
    match data_type {
        DataType::Struct(fields) => struct_json(fields),
        DataType::List(element) => {
            json!({"type": "array", "elementType": type_json(element.data_type()), "containsNull": element.is_nullable()})
        }
        DataType::Map(entries, _) => map_value(entries).map_or(Value::Null, |value| {
            let (data_type, nullable) = (type_json(value.data_type()), value.is_nullable());
            json!({"type": "map", "keyType": "string", "valueType": data_type, "valueContainsNull": nullable})
        }),
        _ => primitive_name(data_type).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(data_type: Value) -> Value {
        json!({"type": "struct", "fields": [{"name": "c", "type": data_type, "nullable": false, "metadata": {}}]})
    }

    #[test]
    fn every_type_comes_back_as_spark_wrote_it() {
        let names = primitives().map(|(name, _)| name);
        for name in names.iter().chain(&["decimal(38,10)"]) {
            let array = json!({"type": "array", "elementType": column(json!(name)), "containsNull": false});
            let spark =
                column(json!({"type": "map", "keyType": "string", "valueType": array, "valueContainsNull": true}));
            assert_eq!(from_arrow(&to_arrow(&spark.to_string()).unwrap()), spark);
        }
    }

    #[test]
    fn types_that_hudi_lacks_are_refused_by_name() {
        let int_keys = json!({"type": "map", "keyType": "integer", "valueType": "string", "valueContainsNull": true});
        for (data_type, words) in [
            (json!("interval day to second"), "`c.c` has the type interval day to second"),
            (json!("decimal(5,-2)"), "`c.c` has the type decimal(5,-2)"),
            (int_keys, "`c.c` is a map with int keys"),
            (json!({"type": "udt", "class": "VectorUDT"}), "VectorUDT"),
        ] {
            let message = to_arrow(&column(column(data_type)).to_string()).unwrap_err().to_string();
            assert!(message.contains(words), "{message}");
        }
    }
}
