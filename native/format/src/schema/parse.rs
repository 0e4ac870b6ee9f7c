//! Avro's JSON into the tree.

use std::collections::HashMap;

use arrow_schema::DECIMAL128_MAX_PRECISION;
use serde_json::Value;

use super::MAX_NESTING;
use super::avro::{Attributes, Field, Fixed, Kind, LOGICAL, PRIMITIVES, Record, Type, namespace_of};
use crate::{Error, Result};

/// References let a short text describe a huge tree. This bounds the bytes of JSON that they stand for.
const MAX_REFERENCED_BYTES: usize = 16 << 20;
/// Far above any real use. A null of a fixed type takes this much memory, although it takes one byte in a file.
const MAX_FIXED_SIZE: u64 = 1 << 12;
/// The top record, and the one that change data capture wraps around it.
const MAX_DEPTH: usize = MAX_NESTING + 2;

pub(super) fn record(json: &str) -> Result<Record> {
    let value = serde_json::from_str(json).map_err(malformed)?;
    match Parser::default().datum(&value, Scope { namespace: "", field: "", depth: 0 })? {
        Type { kind: Kind::Record(record), null_branch: None, .. } => Ok(record),
        _ => Err(malformed("it is not a record")),
    }
}

fn malformed(detail: impl ToString) -> Error {
    Error::malformed("Avro schema", detail)
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    namespace: &'a str,
    /// The innermost field, for messages.
    field: &'a str,
    depth: usize,
}

impl Scope<'_> {
    fn deeper(self) -> Result<Self> {
        if self.depth == MAX_DEPTH {
            return Err(self.unsupported(&format!("recursion, or nesting deeper than {MAX_NESTING} levels,")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    fn unsupported(self, what: &str) -> Error {
        Error::Unsupported(format!("{what} in the field `{}`", self.field))
    }
}

#[derive(Default)]
struct Parser<'j> {
    /// By full name: the definition, and the length of its JSON once something has referred to it.
    named: HashMap<String, (&'j Attributes, Option<usize>)>,
    referenced_bytes: usize,
}

impl<'j> Parser<'j> {
    fn datum(&mut self, value: &'j Value, scope: Scope) -> Result<Type> {
        match value {
            Value::String(name) => self.by_name(name, scope),
            Value::Array(branches) => self.union(branches, scope),
            Value::Object(object) => self.object(object, scope),
            _ => Err(malformed(format!("`{value}` is not a type"))),
        }
    }

    fn by_name(&mut self, name: &str, scope: Scope) -> Result<Type> {
        if let Some((_, kind)) = PRIMITIVES.iter().find(|(primitive, _)| *primitive == name) {
            return Ok(Type::new(kind.clone(), false));
        }
        if name == "null" {
            return Err(scope.unsupported("the type `null`"));
        }
        let qualified = qualify(name, scope.namespace);
        let name = if self.named.contains_key(&qualified) { &qualified } else { name };
        let (definition, bytes) =
            self.named.get_mut(name).ok_or_else(|| malformed(format!("unknown type `{name}`")))?;
        let definition = *definition;
        self.referenced_bytes += *bytes.get_or_insert_with(|| Value::Object(definition.clone()).to_string().len());
        if self.referenced_bytes > MAX_REFERENCED_BYTES {
            return Err(scope.unsupported("a schema of this size"));
        }
        self.object(definition, Scope { namespace: namespace_of(name), ..scope })
    }

    fn union(&mut self, branches: &'j [Value], scope: Scope) -> Result<Type> {
        if branches.iter().any(Value::is_array) {
            return Err(malformed("a union holds a union"));
        }
        let is_null = |branch: &Value| branch == "null" || branch["type"] == "null";
        let null_branch = branches.iter().position(is_null);
        let others = branches.iter().enumerate().filter(|(position, _)| Some(*position) != null_branch);
        let others: Vec<_> = others.map(|(_, branch)| branch).collect();
        match others[..] {
            [only] if null_branch.is_some() => Ok(Type { null_branch, ..self.datum(only, scope)? }),
            [] | [_] => Err(scope.unsupported("a union of one type")),
            _ => {
                let scope = scope.deeper()?;
                let members = others.iter().map(|member| self.datum(member, scope)).collect::<Result<_>>()?;
                Ok(Type { null_branch, ..Type::new(Kind::Union(members), false) })
            }
        }
    }

    fn object(&mut self, object: &'j Attributes, scope: Scope) -> Result<Type> {
        let stored = text(object, "type")?;
        let (kind, read): (_, &[&str]) = match stored {
            "record" | "error" => return Ok(Type::new(Kind::Record(self.record(object, scope)?), false)),
            "array" => (Kind::Array(self.datum(get(object, "items")?, scope.deeper()?)?.into()), &["items"]),
            "map" => (Kind::Map(self.datum(get(object, "values")?, scope.deeper()?)?.into()), &["values"]),
            "enum" => {
                let symbols = serde_json::from_value(get(object, "symbols")?.clone()).map_err(malformed)?;
                (Kind::Enum { name: self.define(object, scope)?, symbols }, &["name", "namespace", "symbols"])
            }
            "fixed" => {
                let size = get(object, "size")?.as_u64().filter(|size| (1..=MAX_FIXED_SIZE).contains(size));
                let size = size.ok_or_else(|| scope.unsupported("a fixed type of this size"))? as usize;
                (Kind::Fixed(Fixed { name: self.define(object, scope)?, size }), &["name", "namespace", "size"])
            }
            name if PRIMITIVES.iter().any(|(primitive, _)| *primitive == name) => {
                (self.by_name(name, scope)?.kind, &[])
            }
            name => return self.by_name(name, scope),
        };
        let mut datum = Type { kind, null_branch: None, attributes: remainder(object, read) };
        apply_logical_type(&mut datum, stored, scope)?;
        Ok(datum)
    }

    fn record(&mut self, object: &'j Attributes, scope: Scope) -> Result<Record> {
        let name = self.define(object, scope)?;
        let scope = Scope { namespace: namespace_of(&name), ..scope.deeper()? };
        let mut fields = Vec::new();
        for field in get(object, "fields")?.as_array().ok_or_else(|| malformed("`fields` is not an array"))? {
            let field = field.as_object().ok_or_else(|| malformed("a field is not an object"))?;
            let name = text(field, "name")?;
            let datum = self.datum(get(field, "type")?, Scope { field: name, ..scope })?;
            fields.push(Field { name: name.to_owned(), datum, attributes: remainder(field, &["name"]) });
        }
        // Parquet cannot store one, and any number of them could be decoded from no bytes. A commit that only
        // deleted may have an empty schema, though.
        if fields.is_empty() && scope.depth > 1 {
            return Err(scope.unsupported("a record without fields"));
        }
        Ok(Record { name, fields, attributes: remainder(object, &["name", "namespace", "fields"]) })
    }

    fn define(&mut self, object: &'j Attributes, scope: Scope) -> Result<String> {
        let namespace = object.get("namespace").and_then(Value::as_str).unwrap_or(scope.namespace);
        let name = qualify(text(object, "name")?, namespace);
        self.named.entry(name.clone()).or_insert((object, None));
        Ok(name)
    }
}

/// A logical type that Spark does not know stays among the attributes, and the stored type stands for it.
fn apply_logical_type(datum: &mut Type, stored: &str, scope: Scope) -> Result<()> {
    let Some(logical) = datum.attributes.get("logicalType").and_then(Value::as_str) else { return Ok(()) };
    if let Some((.., kind)) = LOGICAL.iter().find(|(name, base, _)| *name == logical && *base == stored) {
        datum.kind = kind.clone();
    } else if logical == "decimal" && matches!(stored, "bytes" | "fixed") {
        let mut take = |key| datum.attributes.shift_remove(key).and_then(|number| number.as_u64()).unwrap_or(0);
        let (precision, scale) = (take("precision"), take("scale"));
        if !(1..=u64::from(DECIMAL128_MAX_PRECISION)).contains(&precision) || scale > precision {
            return Err(scope.unsupported(&format!("decimal({precision},{scale})")));
        }
        let fixed = if let Kind::Fixed(fixed) = &datum.kind { Some(fixed.clone()) } else { None };
        datum.kind = Kind::Decimal { precision: precision as u8, scale: scale as i8, fixed };
    } else {
        return Ok(());
    }
    datum.attributes.shift_remove("logicalType");
    Ok(())
}

fn get<'j>(object: &'j Attributes, key: &str) -> Result<&'j Value> {
    object.get(key).ok_or_else(|| malformed(format!("`{key}` is missing")))
}

fn text<'j>(object: &'j Attributes, key: &str) -> Result<&'j str> {
    get(object, key)?.as_str().ok_or_else(|| malformed(format!("`{key}` is not text")))
}

fn remainder(object: &Attributes, read: &[&str]) -> Attributes {
    let unread = object.iter().filter(|(key, _)| *key != "type" && !read.contains(&key.as_str()));
    unread.map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn qualify(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() { name.to_owned() } else { format!("{namespace}.{name}") }
}
