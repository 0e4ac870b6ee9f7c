//! A stored file's columns in Arrow's terms.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use parquet::arrow::parquet_to_arrow_schema;
use parquet::basic::{ConvertedType, Repetition, Type as Physical};
use parquet::schema::types::{ColumnDescPtr, SchemaDescriptor, Type, TypePtr};

use crate::Result;
use crate::error::ensure;

pub struct StoredSchema {
    /// The file's own, but with every list in three levels. The leaves and their levels are the same.
    pub parquet: SchemaDescriptor,
    pub arrow: SchemaRef,
    /// The leaves of each top-level column.
    pub leaves: Vec<Range<usize>>,
}

impl StoredSchema {
    pub fn new(stored: &SchemaDescriptor) -> Result<Self> {
        let parquet = SchemaDescriptor::new(with_three_levels(&stored.root_schema_ptr())?);
        let arrow = parquet_to_arrow_schema(&parquet, None)?;
        let roots: Vec<_> = (0..parquet.num_columns()).map(|leaf| parquet.get_column_root_idx(leaf)).collect();
        let mut leaves: Vec<Range<usize>> = Vec::new();
        for same in roots.chunk_by(usize::eq) {
            let start = leaves.last().map_or(0, |before| before.end);
            leaves.push(start..start + same.len());
        }
        ensure(leaves.len() == arrow.fields().len(), "its schema has a column without values")?;
        let mut columns = parquet.columns().iter();
        let fields: Vec<_> = arrow.fields().iter().map(|field| int96_as_micros(field, &mut columns)).collect();
        Ok(Self { arrow: Arc::new(Schema::new(fields)), parquet, leaves })
    }
}

/// In a list of two levels the repeated field is the element. The `parquet` crate knows only some of those forms: it
/// refuses parquet-avro's list of maps, for one.
fn with_three_levels(node: &TypePtr) -> Result<TypePtr> {
    let Type::GroupType { basic_info, fields } = node.as_ref() else { return Ok(node.clone()) };
    let mut fields: Vec<_> = fields.iter().map(with_three_levels).collect::<Result<_>>()?;
    if let (ConvertedType::LIST, [repeated]) = (basic_info.converted_type(), &mut fields[..])
        && repeated.get_basic_info().repetition() == Repetition::REPEATED
        && is_element(repeated, node.name())
    {
        let list = Type::group_type_builder("list").with_repetition(Repetition::REPEATED);
        *repeated = Arc::new(list.with_fields(vec![as_element(repeated)?.into()]).build()?);
    }
    Ok(Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields }))
}

/// Parquet's rules for telling the two forms apart.
fn is_element(repeated: &Type, list: &str) -> bool {
    let is_plain_group = repeated.is_group() && repeated.get_basic_info().converted_type() == ConvertedType::NONE;
    let has_legacy_name = repeated.name() == "array" || repeated.name().strip_suffix("_tuple") == Some(list);
    !is_plain_group || repeated.get_fields().len() != 1 || has_legacy_name
}

fn as_element(repeated: &Type) -> Result<Type> {
    let info = repeated.get_basic_info();
    let (converted, logical) = (info.converted_type(), info.logical_type_ref().cloned());
    Ok(match repeated {
        Type::GroupType { fields, .. } => Type::group_type_builder("element")
            .with_repetition(Repetition::REQUIRED)
            .with_converted_type(converted)
            .with_logical_type(logical)
            .with_fields(fields.clone())
            .build()?,
        &Type::PrimitiveType { physical_type, type_length, scale, precision, .. } => {
            Type::primitive_type_builder("element", physical_type)
                .with_repetition(Repetition::REQUIRED)
                .with_converted_type(converted)
                .with_logical_type(logical)
                .with_length(type_length)
                .with_precision(precision)
                .with_scale(scale)
                .build()?
        }
    })
}

/// INT96 would be read as nanoseconds, which reach back only to 1677.
fn int96_as_micros<'a>(field: &FieldRef, leaves: &mut impl Iterator<Item = &'a ColumnDescPtr>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(|field| int96_as_micros(field, leaves)).collect())
        }
        DataType::List(element) => DataType::List(int96_as_micros(element, leaves)),
        DataType::Map(entry, sorted) => DataType::Map(int96_as_micros(entry, leaves), *sorted),
        other => match leaves.next().map(|leaf| leaf.physical_type()) {
            Some(Physical::INT96) => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            _ => other.clone(),
        },
    };
    Arc::new(Field::new(field.name(), data_type, field.is_nullable()))
}
