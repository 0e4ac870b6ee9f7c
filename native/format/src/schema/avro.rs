//! Avro types as a tree, with references to named types replaced by their definitions.

use arrow_schema::TimeUnit;
use serde_json::{Map, Value};

/// The JSON attributes that Parka does not interpret, and writes back as they were.
pub(crate) type Attributes = Map<String, Value>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Type {
    pub kind: Kind,
    /// For a nullable type, the position of `null` in its union.
    pub null_branch: Option<usize>,
    pub attributes: Attributes,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Date,
    Timestamp {
        unit: TimeUnit,
        local: bool,
    },
    /// Stored as `bytes` unless `fixed` is given.
    Decimal {
        precision: u8,
        scale: i8,
        fixed: Option<Fixed>,
    },
    Fixed(Fixed),
    Enum {
        name: String,
        symbols: Vec<String>,
    },
    Array(Box<Type>),
    Map(Box<Type>),
    Record(Record),
    /// Two or more branches besides `null`. Spark and Parquet see a struct with a field for each.
    Union(Vec<Type>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fixed {
    pub name: String,
    pub size: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Record {
    /// With its namespace, as are the names of enums and fixed types.
    pub name: String,
    pub fields: Vec<Field>,
    pub attributes: Attributes,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub name: String,
    pub datum: Type,
    pub attributes: Attributes,
}

pub(super) const PRIMITIVES: [(&str, Kind); 7] = [
    ("boolean", Kind::Boolean),
    ("int", Kind::Int),
    ("long", Kind::Long),
    ("float", Kind::Float),
    ("double", Kind::Double),
    ("bytes", Kind::Bytes),
    ("string", Kind::String),
];

/// Logical types without parameters, each with the primitive that stores it.
pub(super) const LOGICAL: [(&str, &str, Kind); 5] = [
    ("date", "int", Kind::Date),
    ("timestamp-millis", "long", Kind::Timestamp { unit: TimeUnit::Millisecond, local: false }),
    ("timestamp-micros", "long", Kind::Timestamp { unit: TimeUnit::Microsecond, local: false }),
    ("local-timestamp-millis", "long", Kind::Timestamp { unit: TimeUnit::Millisecond, local: true }),
    ("local-timestamp-micros", "long", Kind::Timestamp { unit: TimeUnit::Microsecond, local: true }),
];

impl Type {
    pub fn new(kind: Kind, nullable: bool) -> Self {
        Self { kind, null_branch: nullable.then_some(0), attributes: Attributes::new() }
    }
}

impl Record {
    pub fn new(name: String, fields: Vec<Field>) -> Self {
        Self { name, fields, attributes: Attributes::new() }
    }

    pub fn with_fields(&self, fields: Vec<Field>) -> Self {
        Self { name: self.name.clone(), fields, attributes: self.attributes.clone() }
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }
}

impl Field {
    /// A nullable field defaults to null, which is what lets Hudi read files that lack it.
    pub fn new(name: &str, datum: Type) -> Self {
        let default = (datum.null_branch == Some(0)).then(|| ("default".to_owned(), Value::Null));
        Self { name: name.to_owned(), datum, attributes: default.into_iter().collect() }
    }
}

fn is_allowed(position: usize, character: char) -> bool {
    character == '_' || character.is_ascii_alphabetic() || (position > 0 && character.is_ascii_digit())
}

/// Java's Avro takes letters and digits of any script, and Hudi has tables with such names.
pub(super) fn is_valid_name(name: &str) -> bool {
    let allowed = |(position, character): (usize, char)| {
        is_allowed(position, character) || (character.is_alphabetic() && character.len_utf16() == 1)
    };
    !name.is_empty() && name.chars().enumerate().all(allowed)
}

/// A table's name as part of a record's name.
pub(super) fn sanitize(name: &str) -> String {
    let mut clean = String::new();
    for (position, character) in name.chars().enumerate() {
        if is_allowed(position, character) { clean.push(character) } else { clean.push_str("__") }
    }
    clean
}

pub(crate) fn namespace_of(full_name: &str) -> &str {
    full_name.rsplit_once('.').map_or("", |(namespace, _)| namespace)
}
