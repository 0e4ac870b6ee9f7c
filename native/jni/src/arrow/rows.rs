//! Spark's `UnsafeRow` bytes, transposed into Arrow columns.
//!
//! A row or a struct is a null bit set in 8-byte words, an 8-byte slot for each field, and then the values of variable
//! size. An array is its count, a null bit set, slots as wide as its element, and the values of variable size. The slot
//! of such a value holds its size and its offset from the start of the container. A map is the size of its array of
//! keys, that array, and its array of values.

use std::sync::Arc;

use arrow_array::types::{Decimal128Type, Int8Type, Int16Type, Int32Type, Int64Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, ListArray, MapArray, NullArray, PrimitiveArray,
    RecordBatch, StructArray, make_array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef, Fields, SchemaRef};
use parka_engine::Result;

use super::{batch, checked_bytes, mismatch, unexpected};

const WORD: usize = 8;

/// Spark keeps a decimal of up to this many digits as a long, and a longer one as big-endian bytes.
const LONG_DIGITS: u8 = 18;

/// Where a value is: the start of its container, and its slot. `None` is a null.
type Cell = Option<(u32, u32)>;

/// `buffer` holds whole rows, each after a word that gives its size.
pub fn to_batch(buffer: &[u8], schema: &SchemaRef) -> Result<RecordBatch> {
    let rows = Rows(buffer);
    let mut starts = Vec::new();
    let mut at = 0;
    while at < buffer.len() {
        starts.push(Some(at + WORD));
        at += WORD + rows.word(at);
    }
    batch(schema, rows.fields(&starts, schema.fields(), "")?, starts.len())
}

/// The one field of the rows that begin at `starts`.
pub fn to_column(buffer: &[u8], starts: &[u32], field: &Field) -> Result<ArrayRef> {
    let rows = Rows(buffer);
    let cell = |&start: &u32| rows.cell(start as usize, start as usize, 0, start as usize + WORD);
    rows.column(&starts.iter().map(cell).collect::<Vec<_>>(), field.data_type(), field.name())
}

fn bit_set_size(count: usize) -> usize {
    count.div_ceil(64) * WORD
}

fn nulls(cells: &[Cell]) -> Option<NullBuffer> {
    cells.contains(&None).then(|| BooleanBuffer::collect_bool(cells.len(), |row| cells[row].is_some()).into())
}

#[derive(Clone, Copy)]
struct Rows<'a>(&'a [u8]);

impl<'a> Rows<'a> {
    fn read<const N: usize>(self, at: usize) -> [u8; N] {
        let mut value = [0; N];
        value.copy_from_slice(&self.0[at..at + N]);
        value
    }

    fn word(self, at: usize) -> usize {
        u64::from_le_bytes(self.read(at)) as usize
    }

    /// The cell at `slot`, unless bit `index` of the bit set at `bits` says that it is null.
    fn cell(self, start: usize, bits: usize, index: usize, slot: usize) -> Cell {
        (self.0[bits + index / 8] >> (index % 8) & 1 == 0).then_some((start as u32, slot as u32))
    }

    /// The start and the size of a value of variable size.
    fn span(self, cell: Cell) -> Option<(usize, usize)> {
        let (start, slot) = cell?;
        let word = self.word(slot as usize);
        Some((start as usize + (word >> 32), word & 0xffff_ffff))
    }

    fn bytes(self, cell: Cell) -> &'a [u8] {
        self.span(cell).map_or(&[], |(start, size)| &self.0[start..start + size])
    }

    fn starts(self, cells: &[Cell]) -> Vec<Option<usize>> {
        cells.iter().map(|&cell| self.span(cell).map(|(start, _)| start)).collect()
    }

    fn fields(self, starts: &[Option<usize>], fields: &Fields, prefix: &str) -> Result<Vec<ArrayRef>> {
        let slots = bit_set_size(fields.len());
        let mut cells = Vec::with_capacity(starts.len());
        let column = |(index, field): (usize, &FieldRef)| {
            cells.clear();
            cells.extend(starts.iter().map(|&start| self.cell(start?, start?, index, start? + slots + index * WORD)));
            self.column(&cells, field.data_type(), &format!("{prefix}{}", field.name()))
        };
        fields.iter().enumerate().map(column).collect()
    }

    /// The elements of the arrays at `starts`, and the offsets that part them.
    fn elements(self, starts: &[Option<usize>], element: &Field, name: &str) -> Result<(OffsetBuffer<i32>, ArrayRef)> {
        let width = element.data_type().primitive_width().map_or(WORD, |width| width.min(WORD));
        let width = if *element.data_type() == DataType::Boolean { 1 } else { width };
        let mut cells = Vec::new();
        for &start in starts.iter().flatten() {
            let (count, bits) = (self.word(start), start + WORD);
            let slots = bits + bit_set_size(count);
            cells.extend((0..count).map(|index| self.cell(start, bits, index, slots + index * width)));
        }
        let offsets = OffsetBuffer::from_lengths(starts.iter().map(|start| start.map_or(0, |start| self.word(start))));
        Ok((offsets, self.column(&cells, element.data_type(), name)?))
    }

    fn primitive<T: ArrowPrimitiveType, const N: usize>(
        self,
        cells: &[Cell],
        decode: impl Fn([u8; N]) -> T::Native,
    ) -> PrimitiveArray<T> {
        let value = |cell: &Cell| cell.map_or_else(Default::default, |(_, slot)| decode(self.read(slot as usize)));
        PrimitiveArray::new(cells.iter().map(value).collect::<Vec<_>>().into(), nulls(cells))
    }

    /// Any type of fixed size. Only the size matters: the bits are the same in Spark and in Arrow.
    fn fixed(self, cells: &[Cell], data_type: &DataType, name: &str) -> Result<ArrayRef> {
        let data = match (data_type, data_type.primitive_width()) {
            (DataType::Decimal128(digits, _), _) if *digits > LONG_DIGITS => {
                let value = |&cell: &Cell| {
                    let bytes = self.bytes(cell);
                    let sign = bytes.first().map_or(0, |&first| i128::from(first as i8 >> 7));
                    bytes.iter().fold(sign, |value, &byte| value << 8 | i128::from(byte))
                };
                PrimitiveArray::<Decimal128Type>::new(cells.iter().map(value).collect(), nulls(cells)).into_data()
            }
            (DataType::Decimal128(..), _) => {
                self.primitive::<Decimal128Type, 8>(cells, |bytes| i64::from_le_bytes(bytes).into()).into_data()
            }
            (_, Some(1)) => self.primitive::<Int8Type, 1>(cells, i8::from_le_bytes).into_data(),
            (_, Some(2)) => self.primitive::<Int16Type, 2>(cells, i16::from_le_bytes).into_data(),
            (_, Some(4)) => self.primitive::<Int32Type, 4>(cells, i32::from_le_bytes).into_data(),
            (_, Some(8)) => self.primitive::<Int64Type, 8>(cells, i64::from_le_bytes).into_data(),
            _ => return Err(unexpected(data_type, name)),
        };
        Ok(make_array(data.into_builder().data_type(data_type.clone()).build()?))
    }

    fn binary(self, cells: &[Cell]) -> BinaryArray {
        let offsets = OffsetBuffer::<i32>::from_lengths(cells.iter().map(|&cell| self.bytes(cell).len()));
        let mut data = Vec::with_capacity(offsets[cells.len()] as usize);
        for &cell in cells {
            data.extend_from_slice(self.bytes(cell));
        }
        BinaryArray::new(offsets, data.into(), nulls(cells))
    }

    fn map(self, cells: &[Cell], entry: &FieldRef, name: &str) -> Result<ArrayRef> {
        let DataType::Struct(pair) = entry.data_type() else { return Err(unexpected(entry.data_type(), name)) };
        let starts = self.starts(cells);
        let keys: Vec<_> = starts.iter().map(|&start| Some(start? + WORD)).collect();
        let values: Vec<_> = starts.iter().map(|&start| Some(start? + WORD + self.word(start?))).collect();
        let (offsets, keys) = self.elements(&keys, &pair[0], name)?;
        let (_, values) = self.elements(&values, &pair[1], name)?;
        let entries = StructArray::try_new(pair.clone(), vec![keys, values], None).map_err(mismatch)?;
        Ok(Arc::new(MapArray::try_new(entry.clone(), offsets, entries, nulls(cells), false).map_err(mismatch)?))
    }

    fn column(self, cells: &[Cell], data_type: &DataType, name: &str) -> Result<ArrayRef> {
        Ok(match data_type {
            DataType::Null => Arc::new(NullArray::new(cells.len())),
            DataType::Boolean => {
                let is_set = |row: usize| cells[row].is_some_and(|(_, slot)| self.0[slot as usize] != 0);
                Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(cells.len(), is_set), nulls(cells)))
            }
            DataType::Utf8 | DataType::Binary => checked_bytes(self.binary(cells), data_type, name)?,
            DataType::Struct(fields) => {
                let children = self.fields(&self.starts(cells), fields, &format!("{name}."))?;
                let array = StructArray::try_new_with_length(fields.clone(), children, nulls(cells), cells.len());
                Arc::new(array.map_err(|error| mismatch(error).context(format!("column `{name}`")))?)
            }
            DataType::List(element) => {
                let (offsets, values) = self.elements(&self.starts(cells), element, name)?;
                let array = ListArray::try_new(element.clone(), offsets, values, nulls(cells));
                Arc::new(array.map_err(|error| mismatch(error).context(format!("column `{name}`")))?)
            }
            DataType::Map(entry, _) => self.map(cells, entry, name)?,
            _ => self.fixed(cells, data_type, name)?,
        })
    }
}
