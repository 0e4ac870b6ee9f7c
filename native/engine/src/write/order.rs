//! The orders into which clustering sorts rows.

use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_row::{RowConverter, SortField};
use arrow_select::concat::concat;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::schema::FieldPath;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Order {
    /// By the first column, then the second, and so on.
    Linear(Vec<String>),
    /// Along a Z-order curve, which keeps rows close in all of the columns.
    ZOrder(Vec<String>),
}

impl Order {
    /// Every row of `batches`, as its batch and its row there, in this order.
    pub(super) fn sort(&self, batches: &[RecordBatch]) -> Result<Vec<(usize, usize)>> {
        let (Self::Linear(names) | Self::ZOrder(names)) = self;
        let rows: Vec<_> =
            (0..batches.len()).flat_map(|batch| (0..batches[batch].num_rows()).map(move |row| (batch, row))).collect();
        if rows.is_empty() || names.is_empty() {
            return Ok(rows);
        }
        let columns = names.iter().map(|name| column(batches, name)).collect::<Result<Vec<_>>>()?;
        let order = match self {
            Self::Linear(_) => linear(&columns)?.into_iter().flatten().collect(),
            Self::ZOrder(_) => z_order(&columns)?,
        };
        Ok(order.into_iter().map(|index| rows[index]).collect())
    }
}

fn column(batches: &[RecordBatch], name: &str) -> Result<ArrayRef> {
    let path = FieldPath::resolve(batches[0].schema_ref(), name, "sort")?;
    let parts = batches.iter().map(|batch| path.values(batch)).collect::<Result<Vec<_>>>()?;
    Ok(concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

/// The rows in ascending order, those with equal values grouped.
fn linear(columns: &[ArrayRef]) -> Result<Vec<Vec<usize>>> {
    let fields = columns.iter().map(|column| SortField::new(column.data_type().clone()));
    let values = RowConverter::new(fields.collect())?.convert_columns(columns)?;
    let mut order: Vec<usize> = (0..values.num_rows()).collect();
    order.sort_by_key(|row| values.row(*row));
    Ok(order.chunk_by(|a, b| values.row(*a) == values.row(*b)).map(<[usize]>::to_vec).collect())
}

/// Ranks stand in for values, so that every column has an equal say whatever its type and spread.
fn z_order(columns: &[ArrayRef]) -> Result<Vec<usize>> {
    let (count, width) = (columns[0].len(), columns.len());
    let mut ranks = vec![0u32; count * width];
    for (index, column) in columns.iter().enumerate() {
        let mut before = 0;
        for equal in linear(std::slice::from_ref(column))? {
            equal.iter().for_each(|row| ranks[row * width + index] = ((before << 32) / count as u64) as u32);
            before += equal.len() as u64;
        }
    }
    let mut order: Vec<usize> = (0..count).collect();
    // The column that differs in the highest bit decides, as it would among interleaved bits.
    order.sort_by(|a, b| {
        let pairs = ranks[a * width..][..width].iter().zip(&ranks[b * width..][..width]);
        pairs.min_by_key(|(a, b)| (*a ^ *b).leading_zeros()).map_or(std::cmp::Ordering::Equal, |(a, b)| a.cmp(b))
    });
    Ok(order)
}
