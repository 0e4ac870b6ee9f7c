//! How a schema is laid out in Parquet.
//!
//! The forms are those that every reader of Spark's and Avro's files takes: decimals of fixed and least size, lists
//! of three levels with an `element`, and maps with a `key_value`.

use arrow_schema::{DataType, Field, FieldRef, Schema, TimeUnit};
use parquet::basic::{ConvertedType, Repetition};

use crate::column::{Kind, Leaf};
use crate::thrift::Writer;
use crate::{Error, Result, WriteOptions};

/// Levels are held in bytes, and each step of a path adds at most one to them.
const MAX_PATH: usize = 250;

pub struct Layout {
    pub columns: Vec<Column>,
    /// The nodes below the root, depth first.
    nodes: Vec<Node>,
}

/// A top-level column.
pub struct Column {
    pub field: FieldRef,
    pub leaves: Vec<Leaf>,
    /// The text that it has in every row.
    pub constant: Option<String>,
}

impl Column {
    /// The leaves that are encoded row by row.
    pub fn encoded_leaves(&self) -> &[Leaf] {
        if self.constant.is_some() { &[] } else { &self.leaves }
    }
}

struct Node {
    name: String,
    repetition: Repetition,
    /// Absent for the repeated group inside a list or map.
    data_type: Option<DataType>,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    Values(Kind),
    Children(usize),
}

impl Layout {
    pub fn new(schema: &Schema, options: &WriteOptions) -> Result<Self> {
        let mut layout = Self { columns: Vec::new(), nodes: Vec::new() };
        for field in schema.fields() {
            let constant =
                options.constants.iter().find(|(name, _)| name == field.name()).map(|(_, text)| text.clone());
            let unique = options.unique.contains(field.name());
            let mut leaves = Vec::new();
            let root = Leaf { unique, without_deltas: !options.deltas, ..Leaf::default() };
            layout.add(field.name(), field, &root, &mut leaves)?;
            layout.columns.push(Column { field: field.clone(), leaves, constant });
        }
        let is_text = |name| schema.field_with_name(name).is_ok_and(|field| *field.data_type() == DataType::Utf8);
        match options.constants.iter().find(|(name, _)| !is_text(name)) {
            Some((name, _)) => Err(Error::column(name, "a constant must be a text column of the schema")),
            None => Ok(layout),
        }
    }

    pub fn leaves(&self) -> impl Iterator<Item = &Leaf> {
        self.columns.iter().flat_map(|column| &column.leaves)
    }

    /// `parent` holds the path and the levels that lead to the field.
    fn add(&mut self, name: &str, field: &Field, parent: &Leaf, leaves: &mut Vec<Leaf>) -> Result<()> {
        let repetition = if field.is_nullable() { Repetition::OPTIONAL } else { Repetition::REQUIRED };
        let data_type = field.data_type();
        let refuse = |why| Error::column(&[&parent.path[..], &[name.to_owned()]].concat().join("."), why);
        if parent.path.len() >= MAX_PATH {
            return Err(refuse("it is nested too deeply".to_owned()));
        }
        let content = match data_type {
            DataType::Struct(fields) if !fields.is_empty() => Content::Children(fields.len()),
            DataType::List(_) | DataType::Map(..) => Content::Children(1),
            other => Content::Values(kind_of(other).ok_or_else(|| refuse(format!("{other} cannot be stored")))?),
        };
        let here =
            self.enter(parent, Node { name: name.into(), repetition, data_type: Some(data_type.clone()), content });
        let repeated = |name: &str, children| Node {
            name: name.into(),
            repetition: Repetition::REPEATED,
            data_type: None,
            content: Content::Children(children),
        };
        match (data_type, content) {
            (_, Content::Values(kind)) => leaves.push(Leaf { kind, ..here }),
            (DataType::Struct(fields), _) => fields.iter().try_for_each(|it| self.add(it.name(), it, &here, leaves))?,
            (DataType::List(element), _) => {
                let list = self.enter(&here, repeated("list", 1));
                self.add("element", element, &list, leaves)?;
            }
            (DataType::Map(entry, _), _) => match entry.data_type() {
                DataType::Struct(pair) if pair.len() == 2 && !entry.is_nullable() => {
                    let entries = self.enter(&here, repeated("key_value", 2));
                    self.add("key", &pair[0], &entries, leaves)?;
                    self.add("value", &pair[1], &entries, leaves)?;
                }
                _ => return Err(refuse("a map's entries must be pairs".to_owned())),
            },
            _ => {}
        }
        Ok(())
    }

    fn enter(&mut self, parent: &Leaf, node: Node) -> Leaf {
        let mut here = parent.clone();
        here.path.push(node.name.clone());
        here.max_def += u8::from(node.repetition != Repetition::REQUIRED);
        here.max_rep += u8::from(node.repetition == Repetition::REPEATED);
        self.nodes.push(node);
        here
    }

    /// Writes the list of `SchemaElement`s as field `id`.
    pub fn write(&self, footer: &mut Writer, id: u8) {
        footer.structs(id, 0..self.nodes.len() + 1, |element, index| match index.checked_sub(1) {
            Some(index) => self.nodes[index].write(element),
            None => {
                element.binary(4, "schema");
                element.i32(5, self.columns.len() as i32);
            }
        });
    }
}

fn kind_of(data_type: &DataType) -> Option<Kind> {
    Some(match *data_type {
        DataType::Boolean => Kind::Boolean,
        DataType::Int32 | DataType::Date32 => Kind::Int32,
        DataType::Int64 => Kind::Int64,
        DataType::Timestamp(unit, _) if unit != TimeUnit::Second => Kind::Int64,
        DataType::Float32 => Kind::Float,
        DataType::Float64 => Kind::Double,
        DataType::Utf8 => Kind::Text,
        DataType::Binary => Kind::Binary,
        DataType::FixedSizeBinary(width @ 1..) => Kind::Fixed(width as usize),
        DataType::Decimal128(precision @ 1..=38, scale @ 0..) if scale as u8 <= precision => {
            let digit_bits = 10u128.pow(precision.into()).ilog2() + 1;
            Kind::Decimal((digit_bits + 1).div_ceil(8) as usize)
        }
        _ => return None,
    })
}

impl Node {
    fn write(&self, element: &mut Writer) {
        if let Content::Values(kind) = self.content {
            element.i32(1, kind.physical() as i32);
            if let Kind::Fixed(width) | Kind::Decimal(width) = kind {
                element.i32(2, width as i32);
            }
        }
        element.i32(3, self.repetition as i32);
        element.binary(4, &self.name);
        if let Content::Children(children) = self.content {
            element.i32(5, children as i32);
        }
        self.data_type.iter().for_each(|data_type| annotate(element, data_type));
    }
}

/// Writes the logical type, and the converted type that older readers go by.
fn annotate(element: &mut Writer, data_type: &DataType) {
    let mut simple = |converted: ConvertedType, logical| {
        element.i32(6, converted as i32);
        element.nested(10, |union| union.nested(logical, |_| {}));
    };
    match *data_type {
        DataType::Utf8 => simple(ConvertedType::UTF8, 1),
        DataType::Map(..) => simple(ConvertedType::MAP, 2),
        DataType::List(_) => simple(ConvertedType::LIST, 3),
        DataType::Date32 => simple(ConvertedType::DATE, 6),
        DataType::Decimal128(precision, scale) => {
            let digits = |fields: &mut Writer, first| {
                fields.i32(first, scale.into());
                fields.i32(first + 1, precision.into());
            };
            element.i32(6, ConvertedType::DECIMAL as i32);
            digits(element, 7);
            element.nested(10, |union| union.nested(5, |decimal| digits(decimal, 1)));
        }
        DataType::Timestamp(unit, ref zone) => {
            let (converted, unit) = match unit {
                TimeUnit::Millisecond => (Some(ConvertedType::TIMESTAMP_MILLIS), 1),
                TimeUnit::Microsecond => (Some(ConvertedType::TIMESTAMP_MICROS), 2),
                _ => (None, 3),
            };
            converted.into_iter().for_each(|converted| element.i32(6, converted as i32));
            element.nested(10, |union| {
                union.nested(8, |timestamp| {
                    timestamp.bool(1, zone.is_some());
                    timestamp.nested(2, |units| units.nested(unit, |_| {}));
                });
            });
        }
        _ => {}
    }
}
