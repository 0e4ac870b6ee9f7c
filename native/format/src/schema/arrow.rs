//! Between Avro types and Arrow types.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Float32Array, Float64Array, Int32Array, Int64Array, StringArray,
};
use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field as ArrowField, FieldRef, Fields, TimeUnit};
use serde_json::Value;

use super::MAX_NESTING;
use super::avro::{Field, Fixed, Kind, Record, Type, is_valid_name};
use crate::{Error, Result};

/// The zone of every timestamp column that is an instant.
pub const UTC: &str = "UTC";

/// A list with the element name that Hudi needs.
pub fn list_of(element: DataType, nullable: bool) -> DataType {
    DataType::List(Arc::new(ArrowField::new("element", element, nullable)))
}

/// A map from strings with the field names that Hudi needs.
pub fn map_of(value: DataType, nullable: bool) -> DataType {
    let pair = vec![ArrowField::new("key", DataType::Utf8, false), ArrowField::new("value", value, nullable)];
    DataType::Map(Arc::new(ArrowField::new_struct("key_value", pair, false)), false)
}

/// The value field among a map's entries, if the keys are strings.
pub fn map_value(entries: &ArrowField) -> Option<&FieldRef> {
    match entries.data_type() {
        DataType::Struct(pair) if pair.len() == 2 && pair[0].data_type() == &DataType::Utf8 => Some(&pair[1]),
        _ => None,
    }
}

pub(super) fn fields(record: &Record) -> Fields {
    let convert = |field: &Field| ArrowField::new(&field.name, field.datum.arrow(), field.datum.null_branch.is_some());
    record.fields.iter().map(convert).collect()
}

impl Type {
    pub fn arrow(&self) -> DataType {
        match &self.kind {
            Kind::Boolean => DataType::Boolean,
            Kind::Int => DataType::Int32,
            Kind::Long => DataType::Int64,
            Kind::Float => DataType::Float32,
            Kind::Double => DataType::Float64,
            Kind::Bytes => DataType::Binary,
            Kind::String | Kind::Enum { .. } => DataType::Utf8,
            Kind::Date => DataType::Date32,
            Kind::Timestamp { unit, local } => DataType::Timestamp(*unit, (!local).then(|| UTC.into())),
            Kind::Decimal { precision, scale, .. } => DataType::Decimal128(*precision, *scale),
            Kind::Fixed(fixed) => DataType::FixedSizeBinary(fixed.size as i32),
            Kind::Array(items) => list_of(items.arrow(), items.null_branch.is_some()),
            Kind::Map(values) => map_of(values.arrow(), values.null_branch.is_some()),
            Kind::Record(record) => DataType::Struct(fields(record)),
            Kind::Union(members) => {
                let member = |(n, member): (usize, &Type)| ArrowField::new(format!("member{n}"), member.arrow(), true);
                DataType::Struct(members.iter().enumerate().map(member).collect())
            }
        }
    }
}

pub(super) fn scalar(kind: &Kind, value: &Value) -> Option<ArrayRef> {
    Some(match kind {
        Kind::Boolean => Arc::new(BooleanArray::from(vec![value.as_bool()?])),
        Kind::Int => Arc::new(Int32Array::from(vec![i32::try_from(value.as_i64()?).ok()?])),
        Kind::Date => Arc::new(Date32Array::from(vec![i32::try_from(value.as_i64()?).ok()?])),
        Kind::Long => Arc::new(Int64Array::from(vec![value.as_i64()?])),
        Kind::Float => Arc::new(Float32Array::from(vec![value.as_f64()? as f32])),
        Kind::Double => Arc::new(Float64Array::from(vec![value.as_f64()?])),
        Kind::String | Kind::Enum { .. } => Arc::new(StringArray::from(vec![value.as_str()?])),
        _ => return None,
    })
}

pub(super) fn reshape(old: &Record, columns: &Fields) -> Result<Record> {
    record(old, columns, &Place { column: "", type_name: &old.name, depth: 0 })
}

struct Place<'a> {
    /// The dotted path, for messages.
    column: &'a str,
    /// What Hudi would call a record here.
    type_name: &'a str,
    depth: usize,
}

impl Place<'_> {
    fn refuse(&self, problem: &str) -> Error {
        Error::Invalid(format!("the column `{}` {problem}", self.column))
    }

    fn deeper(&self) -> Result<Self> {
        if self.depth == MAX_NESTING {
            return Err(self.refuse(&format!("is nested more than {MAX_NESTING} levels deep; flatten it")));
        }
        Ok(Self { depth: self.depth + 1, ..*self })
    }
}

fn record(old: &Record, columns: &Fields, place: &Place) -> Result<Record> {
    let known: HashMap<_, _> = old.fields.iter().map(|field| (&field.name, field)).collect();
    let mut seen = HashSet::new();
    let mut fields = Vec::with_capacity(columns.len());
    for column in columns {
        let name = column.name();
        let path = if place.depth == 0 { name.clone() } else { format!("{}.{name}", place.column) };
        let place = Place { column: &path, type_name: &format!("{}.{name}", old.name), depth: place.depth };
        let old = known.get(name).copied();
        if old.is_none() && !is_valid_name(name) {
            return Err(place.refuse(
                "has a name that Avro forbids; use letters, digits and `_` only, and do not start with a digit",
            ));
        }
        if !seen.insert(name) {
            return Err(place.refuse("appears twice; rename or drop one"));
        }
        fields.push(field(old, column, &place)?);
    }
    Ok(old.with_fields(fields))
}

fn field(old: Option<&Field>, column: &ArrowField, place: &Place) -> Result<Field> {
    let mut datum = datum(old.map(|old| &old.datum), column, place)?;
    let Some(old) = old else { return Ok(Field::new(column.name(), datum)) };
    let mut attributes = old.attributes.clone();
    let is_number = |kind: &Kind| matches!(kind, Kind::Int | Kind::Long | Kind::Float | Kind::Double);
    let default_fits = datum.kind == old.datum.kind || (is_number(&datum.kind) && is_number(&old.datum.kind));
    attributes
        .retain(|key, value| key != "default" || if value.is_null() { column.is_nullable() } else { default_fits });
    // A default has the type of its union's first branch.
    if column.is_nullable() && attributes.entry("default").or_insert(Value::Null).is_null() {
        datum.null_branch = Some(0);
    } else if datum.null_branch == Some(0) {
        datum.null_branch = Some(1);
    }
    Ok(Field { name: old.name.clone(), datum, attributes })
}

fn datum(old: Option<&Type>, column: &ArrowField, place: &Place) -> Result<Type> {
    let null_branch = column.is_nullable().then(|| old.and_then(|old| old.null_branch).unwrap_or(0));
    if let Some(old) = old.filter(|old| &old.arrow() == column.data_type()) {
        return Ok(Type { null_branch, ..old.clone() });
    }
    let old = old.map(|old| &old.kind);
    let inner = if let Some(Kind::Array(inner) | Kind::Map(inner)) = old { Some(inner.as_ref()) } else { None };
    let fixed = |size| Fixed { name: format!("{}.fixed", place.type_name), size };
    let kind = match column.data_type() {
        DataType::Boolean => Kind::Boolean,
        DataType::Int8 | DataType::Int16 | DataType::Int32 => Kind::Int,
        DataType::Int64 => Kind::Long,
        DataType::Float32 => Kind::Float,
        DataType::Float64 => Kind::Double,
        DataType::Binary => Kind::Bytes,
        DataType::Utf8 => Kind::String,
        DataType::Date32 => Kind::Date,
        DataType::Timestamp(unit @ (TimeUnit::Millisecond | TimeUnit::Microsecond), zone) => {
            Kind::Timestamp { unit: *unit, local: zone.is_none() }
        }
        &DataType::Decimal128(precision @ 1..=DECIMAL128_MAX_PRECISION, scale @ 0..) if scale as u8 <= precision => {
            Kind::Decimal { precision, scale, fixed: Some(fixed(decimal_size(precision))) }
        }
        DataType::FixedSizeBinary(size @ 1..) => Kind::Fixed(fixed(*size as usize)),
        DataType::List(element) => Kind::Array(datum(inner, element, &place.deeper()?)?.into()),
        DataType::Map(entries, _) => {
            let value = map_value(entries).ok_or_else(|| place.refuse("is a map whose keys are not strings"))?;
            Kind::Map(datum(inner, value, &place.deeper()?)?.into())
        }
        DataType::Struct(fields) if fields.is_empty() => return Err(place.refuse("is a struct without fields")),
        DataType::Struct(fields) => {
            let new = Record::new(place.type_name.to_owned(), Vec::new());
            let old = if let Some(Kind::Record(old)) = old { old } else { &new };
            Kind::Record(record(old, fields, &place.deeper()?)?)
        }
        DataType::Null => return Err(place.refuse("has the type void; cast it to the type that it should have")),
        other => return Err(place.refuse(&format!("has the type {other}, which a Hudi table cannot hold"))),
    };
    Ok(Type { null_branch, ..Type::new(kind, false) })
}

/// The fewest bytes that hold every decimal of a precision.
fn decimal_size(precision: u8) -> usize {
    let bits = 10u128.pow(precision.into()).ilog2() + 2;
    bits.div_ceil(8) as usize
}
