//! A row as the JSON text of a before or after image.
//!
//! As in Hudi, dates and timestamps are the numbers that are stored. Decimals are numbers and bytes are Base64, the
//! forms that Spark's `from_json` reads.

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef, StructArray};
use arrow_schema::DataType;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use parka_rewrite::float_text;
use serde_json::Value;

use crate::Result;

/// The image of one of `rows`, or none if that row is null.
pub(super) fn image(rows: &StructArray, row: usize) -> Result<Option<String>> {
    if rows.is_null(row) {
        return Ok(None);
    }
    let mut json = String::new();
    write(&mut json, rows, row)?;
    Ok(Some(json))
}

fn write(json: &mut String, array: &dyn Array, row: usize) -> Result<()> {
    let text = match array.data_type() {
        _ if array.is_null(row) => "null".to_owned(),
        DataType::Struct(fields) => {
            let members = fields.iter().zip(array.as_struct().columns());
            return enclose(
                json,
                ['{', '}'],
                members.map(|(field, column)| (Some(field.name().as_str()), column, row)),
            );
        }
        DataType::List(_) => {
            let elements = array.as_list::<i32>().value(row);
            return enclose(json, ['[', ']'], (0..elements.len()).map(|index| (None, &elements, index)));
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let keys = entries.column(0).as_string::<i32>().iter().enumerate();
            return enclose(json, ['{', '}'], keys.map(|(index, key)| (key, entries.column(1), index)));
        }
        DataType::Utf8 => quote(array.as_string::<i32>().value(row)),
        DataType::Boolean => array.as_boolean().value(row).to_string(),
        DataType::Int32 => array.as_primitive::<Int32Type>().value(row).to_string(),
        DataType::Date32 => array.as_primitive::<Date32Type>().value(row).to_string(),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).to_string(),
        DataType::Float32 => float(float_text(array.as_primitive::<Float32Type>().value(row))),
        DataType::Float64 => float(float_text(array.as_primitive::<Float64Type>().value(row))),
        DataType::Decimal128(..) => array.as_primitive::<Decimal128Type>().value_as_string(row),
        DataType::Binary => quote(&BASE64_STANDARD.encode(array.as_binary::<i32>().value(row))),
        DataType::FixedSizeBinary(_) => quote(&BASE64_STANDARD.encode(array.as_fixed_size_binary().value(row))),
        _ => return write(json, &arrow_cast::cast(&array.slice(row, 1), &DataType::Int64)?, 0),
    };
    json.push_str(&text);
    Ok(())
}

fn enclose<'a>(
    json: &mut String,
    [open, close]: [char; 2],
    members: impl Iterator<Item = (Option<&'a str>, &'a ArrayRef, usize)>,
) -> Result<()> {
    json.push(open);
    for (index, (name, values, row)) in members.enumerate() {
        if index > 0 {
            json.push(',');
        }
        if let Some(name) = name {
            json.push_str(&quote(name));
            json.push(':');
        }
        write(json, values, row)?;
    }
    json.push(close);
    Ok(())
}

fn quote(text: &str) -> String {
    Value::from(text).to_string()
}

/// JSON has no number for NaN and the infinities.
fn float(text: String) -> String {
    if text.ends_with(|last: char| last.is_ascii_digit()) { text } else { quote(&text) }
}
