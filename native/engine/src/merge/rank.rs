//! Ordering values in a form that compares as bytes, with null lowest.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, Int64Array, RecordBatch};
use arrow_buffer::NullBuffer;
use arrow_row::{Row, RowConverter, Rows, SortField};
use arrow_schema::{DataType, Schema};

use super::MergeRule;
use crate::schema::FieldPath;
use crate::{Error, Result};

pub(super) struct Ranker {
    fields: Vec<FieldPath>,
    binlog: bool,
    converter: RowConverter,
}

pub(super) struct Ranks {
    rows: Rows,
    nulls: Option<NullBuffer>,
}

impl Ranks {
    pub fn get(&self, row: usize) -> Row<'_> {
        self.rows.row(row)
    }

    pub fn has_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }
}

impl Ranker {
    /// `None` if the rule has no ordering fields, or rows of `schema` lack them, as those of a delete do.
    pub fn new(rule: &MergeRule, schema: &Schema) -> Result<Option<Self>> {
        let fields = rule.ordering.iter().map(|name| FieldPath::resolve(schema, name, "ordering").ok());
        let Some(fields) = fields.collect::<Option<Vec<_>>>().filter(|fields| !fields.is_empty()) else {
            return Ok(None);
        };
        let binlog = rule.ranks_by_binlog();
        let types =
            if binlog { vec![DataType::Int64; 2] } else { fields.iter().map(|f| f.data_type().clone()).collect() };
        let converter = RowConverter::new(types.into_iter().map(SortField::new).collect())?;
        Ok(Some(Self { fields, binlog, converter }))
    }

    pub fn types(&self) -> impl Iterator<Item = &DataType> {
        self.fields.iter().map(FieldPath::data_type)
    }

    /// `None` if `rows` lacks an ordering field.
    pub fn rank_rows(&self, rows: &RecordBatch) -> Result<Option<Ranks>> {
        if self.fields.iter().any(|field| rows.column_by_name(field.column()).is_none()) {
            return Ok(None);
        }
        self.rank_values(&self.fields.iter().map(|field| field.values(rows)).collect::<Result<Vec<_>>>()?).map(Some)
    }

    pub fn rank_values(&self, values: &[ArrayRef]) -> Result<Ranks> {
        let values = if self.binlog { &split_binlog(&values[0])? } else { values };
        let nulls = values.iter().fold(None, |nulls, column| NullBuffer::union(nulls.as_ref(), column.nulls()));
        Ok(Ranks { rows: self.converter.convert_columns(values)?, nulls })
    }
}

fn split_binlog(positions: &ArrayRef) -> Result<[ArrayRef; 2]> {
    let parse = |text: &str| {
        let numbers = text.split_once('.').and_then(|(file, offset)| Some((file.parse().ok()?, offset.parse().ok()?)));
        numbers.ok_or_else(|| Error::invalid(format!("`_event_seq` is `{text}`, not `<file number>.<offset>`")))
    };
    let texts = arrow_cast::cast(positions, &DataType::Utf8)?;
    let pairs = texts.as_string::<i32>().iter().map(|text| text.map(parse).transpose());
    let pairs: Vec<Option<(i64, i64)>> = pairs.collect::<Result<_>>()?;
    let half = |pick: fn((i64, i64)) -> i64| Arc::new(pairs.iter().map(|pair| pair.map(pick)).collect::<Int64Array>());
    Ok([half(|pair| pair.0), half(|pair| pair.1)])
}
