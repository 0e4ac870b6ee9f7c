//! The tree into Avro's JSON.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::avro::{Attributes, Field, Fixed, Kind, LOGICAL, PRIMITIVES, Record, Type, namespace_of};

pub(super) fn record(record: &Record) -> Value {
    let mut printer = Printer::default();
    printer.defined.insert(record.name.clone(), None);
    printer.record(record, &record.name)
}

/// Avro allows one definition of each name.
#[derive(Default)]
struct Printer<'t> {
    defined: HashMap<String, Option<&'t Kind>>,
}

impl<'t> Printer<'t> {
    fn datum(&mut self, datum: &'t Type) -> Value {
        let mut branches = match &datum.kind {
            Kind::Union(members) => members.iter().map(|member| self.datum(member)).collect(),
            _ if datum.null_branch.is_none() => return self.branch(datum),
            _ => vec![self.branch(datum)],
        };
        if let Some(position) = datum.null_branch {
            branches.insert(position, json!("null"));
        }
        Value::Array(branches)
    }

    fn branch(&mut self, datum: &'t Type) -> Value {
        let kind = &datum.kind;
        let value = match kind {
            Kind::Array(items) => json!({"type": "array", "items": self.datum(items)}),
            Kind::Map(values) => json!({"type": "map", "values": self.datum(values)}),
            Kind::Record(record) => self.named(kind, &record.name, |printer, name| printer.record(record, name)),
            Kind::Enum { name, symbols } => {
                self.named(kind, name, |_, name| extend(definition("enum", name), json!({"symbols": symbols})))
            }
            Kind::Fixed(fixed) => self.fixed(kind, fixed),
            Kind::Decimal { precision, scale, fixed } => {
                let stored = fixed.as_ref().map_or_else(|| json!({"type": "bytes"}), |fixed| self.fixed(kind, fixed));
                extend(stored, json!({"logicalType": "decimal", "precision": precision, "scale": scale}))
            }
            _ => match LOGICAL.iter().find(|(.., logical)| logical == kind) {
                Some((name, stored, _)) => json!({"type": stored, "logicalType": name}),
                None => {
                    let name = PRIMITIVES.iter().find(|(_, primitive)| primitive == kind).map(|(name, _)| name);
                    if datum.attributes.is_empty() { json!(name) } else { json!({"type": name}) }
                }
            },
        };
        with_attributes(value, &datum.attributes)
    }

    fn fixed(&mut self, kind: &'t Kind, fixed: &Fixed) -> Value {
        self.named(kind, &fixed.name, |_, name| extend(definition("fixed", name), json!({"size": fixed.size})))
    }

    /// A reference if the same type has been defined. Uses of one type that have since evolved apart get new names.
    fn named(&mut self, kind: &'t Kind, name: &str, define: impl FnOnce(&mut Self, &str) -> Value) -> Value {
        let mut free = name.to_owned();
        let mut suffix = 1;
        while let Some(earlier) = self.defined.get(&free) {
            if *earlier == Some(kind) {
                return json!(free);
            }
            suffix += 1;
            free = format!("{name}_{suffix}");
        }
        self.defined.insert(free.clone(), Some(kind));
        define(self, &free)
    }

    fn record(&mut self, record: &'t Record, name: &str) -> Value {
        let field = |field: &'t Field| {
            with_attributes(json!({"name": field.name, "type": self.datum(&field.datum)}), &field.attributes)
        };
        let fields: Vec<_> = record.fields.iter().map(field).collect();
        extend(with_attributes(definition("record", name), &record.attributes), json!({"fields": fields}))
    }
}

fn definition(kind: &str, full_name: &str) -> Value {
    json!({"type": kind, "name": full_name.rsplit('.').next(), "namespace": namespace_of(full_name)})
}

/// Adds to a definition, and leaves a reference as it is.
fn extend(mut value: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut value, more) {
        object.extend(more);
    }
    value
}

fn with_attributes(value: Value, attributes: &Attributes) -> Value {
    extend(value, Value::Object(attributes.clone()))
}
