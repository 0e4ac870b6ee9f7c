//! One version of the schema, as Hudi writes it in JSON.

use arrow_schema::TimeUnit;
use serde::{Deserialize, Serialize};

use crate::schema::avro::{Kind, LOGICAL, PRIMITIVES, Record, Type};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename = "record")]
pub(super) struct Version {
    /// Ids of dropped columns are not given out again.
    max_column_id: i32,
    pub version_id: i64,
    pub fields: Vec<Column>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Column {
    pub id: i32,
    pub name: String,
    optional: bool,
    #[serde(rename = "type")]
    pub node: Node,
    #[serde(skip_serializing_if = "Option::is_none")]
    doc: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Node {
    Primitive(String),
    Nested(Nested),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum Nested {
    Record { fields: Vec<Column> },
    Array { element_id: i32, element: Box<Node>, element_optional: bool },
    Map { key_id: i32, key: String, value_id: i32, value: Box<Node>, value_optional: bool },
}

impl Version {
    /// Columns keep the ids that they have here by name, and others get new ones.
    pub fn evolved(&self, record: &Record) -> Result<Self> {
        let mut ids = Ids(self.max_column_id);
        let fields = ids.columns(record, &self.fields)?;
        Ok(Self { max_column_id: ids.0, version_id: self.version_id, fields })
    }
}

/// The highest id given out.
struct Ids(i32);

impl Ids {
    fn keep_or_take(&mut self, old: Option<i32>) -> i32 {
        old.unwrap_or_else(|| {
            self.0 = self.0.saturating_add(1);
            self.0
        })
    }

    fn columns(&mut self, record: &Record, old: &[Column]) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        for field in &record.fields {
            let old = old.iter().find(|old| old.name == field.name);
            columns.push(Column {
                id: self.keep_or_take(old.map(|old| old.id)),
                name: field.name.clone(),
                optional: field.datum.null_branch.is_some(),
                node: self.node(&field.name, &field.datum, old.map(|old| &old.node))?,
                doc: old.and_then(|old| old.doc.clone()),
            });
        }
        Ok(columns)
    }

    fn node(&mut self, column: &str, datum: &Type, old: Option<&Node>) -> Result<Node> {
        let (key_id, item_id, item) = match old {
            Some(Node::Nested(Nested::Array { element_id, element, .. })) => {
                (None, Some(*element_id), Some(&**element))
            }
            Some(Node::Nested(Nested::Map { key_id, value_id, value, .. })) => {
                (Some(*key_id), Some(*value_id), Some(&**value))
            }
            _ => (None, None, None),
        };
        Ok(Node::Nested(match &datum.kind {
            Kind::Record(record) => Nested::Record { fields: self.columns(record, old.map_or(&[], Node::columns))? },
            Kind::Array(items) => Nested::Array {
                element_id: self.keep_or_take(item_id),
                element: self.node(column, items, item)?.into(),
                element_optional: items.null_branch.is_some(),
            },
            Kind::Map(values) => Nested::Map {
                key_id: self.keep_or_take(key_id),
                key: "string".into(),
                value_id: self.keep_or_take(item_id),
                value: self.node(column, values, item)?.into(),
                value_optional: values.null_branch.is_some(),
            },
            kind => {
                let unsupported =
                    || Error::Unsupported(format!("the type of the column `{column}`, with schema on read,"));
                let name = primitive_name(kind).ok_or_else(unsupported)?;
                return Ok(match old {
                    Some(old @ Node::Primitive(old_name)) if !was_widened(old_name, &name) => old.clone(),
                    _ => Node::Primitive(name),
                });
            }
        }))
    }
}

fn primitive_name(kind: &Kind) -> Option<String> {
    let logical = LOGICAL.iter().map(|(name, _, kind)| (name, kind));
    let mut named = PRIMITIVES.iter().map(|(name, kind)| (name, kind)).chain(logical);
    Some(match kind {
        Kind::Bytes => "binary".into(),
        Kind::Enum { .. } => "string".into(),
        Kind::Timestamp { unit: TimeUnit::Microsecond, local: false } => "timestamp".into(),
        Kind::Decimal { precision, scale, .. } => format!("decimal({precision}, {scale})"),
        Kind::Fixed(fixed) => format!("fixed[{}]", fixed.size),
        _ => (*named.find(|(_, known)| *known == kind)?.0).into(),
    })
}

/// A write widens only numbers. Any other difference is in how a release names the same type.
fn was_widened(old: &str, new: &str) -> bool {
    match new.strip_prefix("decimal") {
        Some(digits) => !old.contains(digits),
        None => matches!(old, "int" | "long" | "float" | "double"),
    }
}
