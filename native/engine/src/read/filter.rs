//! The part of a query's filter that the engine applies itself.
//!
//! It is tested on merged rows, never on a base file or a log alone, so it cannot bring back an old version of a row.
//! Spark applies the whole filter again; this one only spares it, and the Parquet decoder, rows that would fail.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, Scalar, StringArray};
use arrow_buffer::BooleanBuffer;
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_ord::cmp;
use arrow_schema::{DataType, Field, Schema};
use parka_rewrite::conform_array;
use serde::Deserialize;

use crate::schema::find_field;
use crate::{Error, Result};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    /// Dates and timestamps are given as their numbers.
    Compare {
        column: String,
        operator: Operator,
        value: String,
    },
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Equal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Filter {
    pub(super) fn columns(&self) -> Vec<&str> {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::columns).collect(),
            Self::Compare { column, .. } => vec![column],
        }
    }

    /// The rows that pass. `query` has the types in which the query sees the columns.
    pub(super) fn test(&self, rows: &RecordBatch, query: &Schema) -> Result<BooleanBuffer> {
        let count = rows.num_rows();
        match self {
            Self::All(parts) => {
                parts.iter().try_fold(BooleanBuffer::new_set(count), |all, part| Ok(&all & &part.test(rows, query)?))
            }
            Self::Any(parts) => {
                parts.iter().try_fold(BooleanBuffer::new_unset(count), |any, part| Ok(&any | &part.test(rows, query)?))
            }
            Self::Compare { column, operator, value } => {
                let field = query.field_with_name(column)?;
                let found = find_field(rows.schema_ref().fields(), column);
                let (index, _) = found.ok_or_else(|| Error::internal(format!("`{column}` was not read")))?;
                let values = conform_array(rows.column(index), field)?;
                let compare = match operator {
                    Operator::Equal => cmp::eq,
                    Operator::Less => cmp::lt,
                    Operator::AtMost => cmp::lt_eq,
                    Operator::Greater => cmp::gt,
                    Operator::AtLeast => cmp::gt_eq,
                };
                Ok(true_rows(compare(&values, &Scalar::new(literal(value, field.data_type())?))?))
            }
        }
    }
}

fn literal(text: &str, data_type: &DataType) -> Result<ArrayRef> {
    let text: ArrayRef = Arc::new(StringArray::from(vec![text]));
    let parse = |to| cast_with_options(&text, to, &CastOptions { safe: false, ..CastOptions::default() });
    Ok(match data_type {
        DataType::Date32 => cast(&parse(&DataType::Int32)?, data_type)?,
        DataType::Timestamp(..) => conform_array(&parse(&DataType::Int64)?, &Field::new("", data_type.clone(), true))?,
        _ => parse(data_type)?,
    })
}

fn true_rows(results: BooleanArray) -> BooleanBuffer {
    match results.into_parts() {
        (values, Some(valid)) => &values & valid.inner(),
        (values, None) => values,
    }
}
