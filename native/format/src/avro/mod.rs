//! The Avro records of the timeline: plans, results and commit metadata, each one record in a container file.
//!
//! [`record!`] declares a struct together with its schema. Every field is written as nullable, which Avro resolves
//! against whatever Hudi's reader expects. Reading goes by field name, so any release's schema will do: unknown fields
//! are skipped, and absent or null ones take their type's default.

mod bounds;

use std::collections::{BTreeMap, HashSet};

pub(crate) use apache_avro::types::Value;
use apache_avro::writer::datum::GenericDatumWriter;
use apache_avro::{Reader, Schema, Writer};
pub(crate) use serde_json::Value as Json;
use serde_json::json;

use crate::{Error, Result};

/// Hudi matches the records in a union by their full names.
const NAMESPACE: &str = "org.apache.hudi.avro.model";

/// A file has one block and nobody splits it, so the marker need not be random.
const SYNC_MARKER: [u8; 16] = *b"parka.avro.block";

/// The records that a schema has spelled out so far. Avro wants later uses by name.
pub(crate) type Defined = HashSet<&'static str>;

/// A type with an Avro form.
pub trait Avro: Default {
    fn schema(defined: &mut Defined) -> Json;

    /// `Value::Null` only for `None`.
    fn to_value(&self) -> Value;

    /// `value` is neither null nor a union.
    fn from_value(value: Value) -> Result<Self>;
}

/// The first record of a container file.
pub fn read<T: Avro>(bytes: &[u8]) -> Result<T> {
    let too_short = || malformed("it is shorter than it says");
    let block = bounds::first_block(bytes).ok_or_else(too_short)?;
    let mut records = Reader::new(bytes).map_err(malformed)?;
    if !bounds::holds(block, records.writer_schema()) {
        return Err(too_short());
    }
    field(records.next().ok_or_else(|| malformed("it holds no record"))?.map_err(malformed)?)
}

/// A container file that holds `record`.
pub fn write<T: Avro>(record: &T) -> Result<Vec<u8>> {
    let schema = Schema::parse(schema_of::<T>()).map_err(unwritable)?;
    let mut file =
        Writer::builder().schema(&schema).writer(Vec::new()).marker(SYNC_MARKER).build().map_err(unwritable)?;
    file.unvalidated_append_value(record.to_value()).map_err(unwritable)?;
    file.into_inner().map_err(unwritable)
}

/// The schema's text, and each record's bare encoding.
pub(crate) fn encode<T: Avro>(records: &[T]) -> Result<(String, Vec<Vec<u8>>)> {
    let json = schema_of::<T>();
    let text = json.to_string();
    let schema = Schema::parse(json).map_err(unwritable)?;
    let writer = GenericDatumWriter::builder(&schema).validate(false).build().map_err(unwritable)?;
    let encoded = records.iter().map(|record| writer.write_value_to_vec(record.to_value()).map_err(unwritable));
    Ok((text, encoded.collect::<Result<_>>()?))
}

fn schema_of<T: Avro>() -> Json {
    T::schema(&mut Defined::new())
}

fn malformed(detail: impl ToString) -> Error {
    Error::malformed("Avro file", detail)
}

fn unwritable(error: apache_avro::Error) -> Error {
    Error::Invalid(format!("a record cannot be written as Avro: {error}"))
}

pub(crate) fn mismatch(expected: &str) -> Error {
    malformed(format!("a value is not of type {expected}"))
}

pub(crate) fn field<T: Avro>(value: Value) -> Result<T> {
    match value {
        Value::Null => Ok(T::default()),
        Value::Union(_, branch) => field(*branch),
        value => T::from_value(value),
    }
}

pub(crate) fn nullable(name: &str, value: Value) -> (String, Value) {
    let branch = u32::from(!matches!(value, Value::Null));
    (name.to_owned(), Value::Union(branch, Box::new(value)))
}

pub(crate) type FieldSchema = (&'static str, fn(&mut Defined) -> Json);

pub(crate) fn record_schema(name: &'static str, fields: &[FieldSchema], defined: &mut Defined) -> Json {
    if !defined.insert(name) {
        return json!(format!("{NAMESPACE}.{name}"));
    }
    let describe =
        |(name, schema): &FieldSchema| json!({"name": name, "type": ["null", schema(defined)], "default": null});
    let fields: Vec<_> = fields.iter().map(describe).collect();
    json!({"type": "record", "name": name, "namespace": NAMESPACE, "fields": fields})
}

/// Declares a struct with public fields, and its Avro form.
///
/// ```text
/// record! {
///     pub struct InstantInfo as "HoodieInstantInfo" {
///         time: String = "commitTime",
///     }
/// }
/// ```
macro_rules! record {
    ($($(#[$meta:meta])* $vis:vis struct $type:ident as $name:literal {
        $($(#[$field_meta:meta])* $field:ident: $field_type:ty = $key:literal,)+
    })+) => {$(
        #[derive(Clone, Debug, Default, PartialEq)]
        $(#[$meta])*
        $vis struct $type {
            $($(#[$field_meta])* pub $field: $field_type,)+
        }

        impl $crate::avro::Avro for $type {
            fn schema(defined: &mut $crate::avro::Defined) -> $crate::avro::Json {
                $crate::avro::record_schema($name, &[$(($key, <$field_type as $crate::avro::Avro>::schema)),+], defined)
            }

            fn to_value(&self) -> $crate::avro::Value {
                let fields = vec![$($crate::avro::nullable($key, $crate::avro::Avro::to_value(&self.$field))),+];
                $crate::avro::Value::Record(fields)
            }

            fn from_value(value: $crate::avro::Value) -> $crate::Result<Self> {
                let $crate::avro::Value::Record(fields) = value else { return Err($crate::avro::mismatch($name)) };
                let mut record = Self::default();
                for (key, value) in fields {
                    match key.as_str() {
                        $($key => record.$field = $crate::avro::field(value)?,)+
                        _ => {}
                    }
                }
                Ok(record)
            }
        }
    )+};
}

pub(crate) use record;

macro_rules! primitives {
    ($($type:ty: $schema:tt, $variant:ident;)+) => {$(
        impl Avro for $type {
            fn schema(_: &mut Defined) -> Json {
                json!($schema)
            }

            fn to_value(&self) -> Value {
                Value::$variant(self.to_owned())
            }

            fn from_value(value: Value) -> Result<Self> {
                let Value::$variant(value) = value else { return Err(mismatch(stringify!($variant))) };
                Ok(value)
            }
        }
    )+};
}

primitives! {
    bool: "boolean", Boolean;
    i32: "int", Int;
    i64: "long", Long;
    f64: "double", Double;
    // Without the property, Java's generic reader makes a `Utf8` where Hudi casts to `String`.
    String: {"type": "string", "avro.java.string": "String"}, String;
}

/// A size or a count. Hudi writes -1 for one that it does not know, which reads as 0.
impl Avro for u64 {
    fn schema(defined: &mut Defined) -> Json {
        i64::schema(defined)
    }

    fn to_value(&self) -> Value {
        Value::Long(i64::try_from(*self).unwrap_or(i64::MAX))
    }

    fn from_value(value: Value) -> Result<Self> {
        Ok(i64::from_value(value)?.try_into().unwrap_or(0))
    }
}

/// Only for a record's fields: the items of lists and maps are never null.
impl<T: Avro> Avro for Option<T> {
    fn schema(defined: &mut Defined) -> Json {
        T::schema(defined)
    }

    fn to_value(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_value)
    }

    fn from_value(value: Value) -> Result<Self> {
        T::from_value(value).map(Some)
    }
}

impl<T: Avro> Avro for Vec<T> {
    fn schema(defined: &mut Defined) -> Json {
        json!({"type": "array", "items": T::schema(defined)})
    }

    fn to_value(&self) -> Value {
        Value::Array(self.iter().map(T::to_value).collect())
    }

    fn from_value(value: Value) -> Result<Self> {
        let Value::Array(items) = value else { return Err(mismatch("array")) };
        items.into_iter().map(field).collect()
    }
}

impl<T: Avro> Avro for BTreeMap<String, T> {
    fn schema(defined: &mut Defined) -> Json {
        json!({"type": "map", "values": T::schema(defined)})
    }

    fn to_value(&self) -> Value {
        Value::Map(self.iter().map(|(key, value)| (key.clone(), value.to_value())).collect())
    }

    fn from_value(value: Value) -> Result<Self> {
        let Value::Map(entries) = value else { return Err(mismatch("map")) };
        entries.into_iter().map(|(key, value)| Ok((key, field(value)?))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    record! {
        struct Leaf as "Leaf" {
            size: u64 = "size",
        }

        struct Tree as "Tree" {
            name: String = "name",
            first: Option<Leaf> = "first",
            leaves: BTreeMap<String, Vec<Leaf>> = "leaves",
        }

        struct OtherRelease as "Tree" {
            added: f64 = "added",
            name: Option<String> = "name",
        }

        struct OtherType as "Tree" {
            name: i32 = "name",
        }
    }

    fn tree() -> Tree {
        Tree { name: "é".into(), first: None, leaves: [("a".into(), vec![Leaf { size: 7 }])].into() }
    }

    #[test]
    fn a_record_that_uses_a_type_twice_round_trips() {
        assert_eq!(read::<Tree>(&write(&tree()).unwrap()).unwrap(), tree());
    }

    #[test]
    fn unknown_fields_are_skipped_and_absent_or_null_ones_take_defaults() {
        let bytes = write(&OtherRelease { added: 1.5, name: None }).unwrap();
        assert_eq!(read::<Tree>(&bytes).unwrap(), Tree::default());
    }

    #[test]
    fn a_field_of_another_type_is_an_error() {
        let error = read::<Tree>(&write(&OtherType { name: 1 }).unwrap()).unwrap_err();
        assert!(error.to_string().contains("not of type String"), "{error}");
    }

    #[test]
    fn a_file_cut_anywhere_is_an_error() {
        let bytes = write(&tree()).unwrap();
        for length in 0..bytes.len() {
            assert!(read::<Tree>(&bytes[..length]).is_err(), "{length}");
        }
    }
}
