//! A field of a simple type that may lie inside structs, named as `outer.inner`.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, make_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Schema};

use super::find_field;
use super::spark::sql_name;
use crate::{Error, Result};

pub struct FieldPath {
    /// As the schema spells them.
    names: Vec<String>,
    /// Of each field after the first, among its siblings.
    positions: Vec<usize>,
    data_type: DataType,
}

impl FieldPath {
    /// Finds `name` in any letter case. `role` says in an error what the field is for.
    pub fn resolve(schema: &Schema, name: &str, role: &str) -> Result<Self> {
        let mut path =
            Self { names: Vec::new(), positions: Vec::new(), data_type: DataType::Struct(schema.fields.clone()) };
        let mut siblings = schema.fields.clone();
        for part in name.split('.') {
            let found = if let DataType::Struct(fields) = &path.data_type {
                siblings = fields.clone();
                find_field(&siblings, part)
            } else {
                None
            };
            let (position, field) = found.ok_or_else(|| {
                let known = siblings.iter().map(|field| field.name().as_str()).collect::<Vec<_>>().join(", ");
                Error::invalid(format!("the {role} field `{name}` is not among the DataFrame's columns ({known})"))
            })?;
            path.positions.extend(path.names.first().map(|_| position));
            path.names.push(field.name().clone());
            path.data_type = field.data_type().clone();
        }
        if path.data_type.is_nested() {
            return Err(Error::invalid(format!(
                "the {role} field `{name}` is {}, but must have a simple type; name a struct's field as `{name}.field`",
                sql_name(&path.data_type)
            )));
        }
        Ok(path)
    }

    pub fn name(&self) -> String {
        self.names.join(".")
    }

    /// The top-level column.
    pub fn column(&self) -> &str {
        &self.names[0]
    }

    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// The field's values, which are null where a struct around it is.
    pub fn values(&self, rows: &RecordBatch) -> Result<ArrayRef> {
        let mut array = rows.column(rows.schema_ref().index_of(self.column())?);
        let mut outer_nulls = None;
        for position in &self.positions {
            outer_nulls = NullBuffer::union(outer_nulls.as_ref(), array.nulls());
            array = array.as_struct().column(*position);
        }
        if outer_nulls.is_none() || array.data_type().is_null() {
            return Ok(array.clone());
        }
        let nulls = NullBuffer::union(outer_nulls.as_ref(), array.nulls());
        Ok(make_array(array.to_data().into_builder().nulls(nulls).build()?))
    }
}
