//! Spark's column vectors, lent as Arrow C Data for one call. The JVM reuses the memory, so it is copied.
//!
//! Columns start at offset zero. A string or binary column may come as a dictionary. A nested one comes as binaries,
//! each an `UnsafeRow` of one field.

use std::sync::Arc;

use arrow_array::ffi::FFI_ArrowArray;
use arrow_array::{ArrayRef, BinaryArray, BooleanArray, NullArray, RecordBatch, make_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, OffsetBuffer};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field, SchemaRef};
use parka_engine::Result;

use super::{batch, check_utf8, checked_bytes, rows, typed_bytes, unexpected};

/// Values up to this long are copied by one move of fixed size, which is several times quicker than `memcpy`.
const SHORT: usize = 16;

/// An array whose buffers are known to be as long as its type and length say.
#[derive(Clone, Copy)]
struct Lent<'a>(&'a FFI_ArrowArray);

/// # Safety
/// `array` must be a struct array whose children have the types of `schema`, laid out as the module says.
pub unsafe fn to_batch(array: &FFI_ArrowArray, schema: &SchemaRef) -> Result<RecordBatch> {
    let columns = schema.fields().iter().enumerate().map(|(index, field)| Lent(array.child(index)).copy(field));
    batch(schema, columns.collect::<Result<_>>()?, array.len())
}

impl<'a> Lent<'a> {
    fn buffer<T>(self, index: usize, length: usize) -> &'a [T] {
        // SAFETY: the JVM's buffers are aligned and never null, and each caller asks for what the layout promises.
        unsafe { std::slice::from_raw_parts(self.0.buffer(index).cast(), length) }
    }

    fn bits(self, index: usize) -> BooleanBuffer {
        BooleanBuffer::new(Buffer::from(self.buffer::<u8>(index, self.0.len().div_ceil(8))), 0, self.0.len())
    }

    fn nulls(self) -> Option<NullBuffer> {
        (self.0.null_count() > 0).then(|| NullBuffer::new(self.bits(0)))
    }

    fn binary(self) -> BinaryArray {
        let offsets = self.buffer::<i32>(1, self.0.len() + 1);
        let data = self.buffer::<u8>(2, offsets[self.0.len()] as usize);
        BinaryArray::new(OffsetBuffer::new(offsets.to_vec().into()), Buffer::from(data), self.nulls())
    }

    fn copy(self, field: &Field) -> Result<ArrayRef> {
        let (data_type, rows) = (field.data_type(), self.0.len());
        match (data_type, self.0.dictionary()) {
            (DataType::Null, _) => Ok(Arc::new(NullArray::new(rows))),
            (DataType::Boolean, _) => Ok(Arc::new(BooleanArray::new(self.bits(1), self.nulls()))),
            (DataType::Utf8 | DataType::Binary, None) => checked_bytes(self.binary(), data_type, field.name()),
            (DataType::Utf8 | DataType::Binary, Some(dictionary)) => {
                let dictionary = Lent(dictionary).binary();
                if *data_type == DataType::Utf8 {
                    check_utf8(&dictionary, field.name())?;
                }
                // SAFETY: every value is one of the dictionary's, which were checked just above.
                Ok(unsafe { typed_bytes(expand(&dictionary, self.buffer(1, rows), self.nulls()), data_type) })
            }
            _ if data_type.is_nested() => {
                let offsets = self.buffer::<u32>(1, rows + 1);
                rows::to_column(self.buffer(2, offsets[rows] as usize), &offsets[..rows], field)
            }
            _ => {
                let width = data_type.primitive_width().ok_or_else(|| unexpected(data_type, field.name()))?;
                let values = Buffer::from(self.buffer::<u8>(1, rows * width));
                let data = ArrayData::builder(data_type.clone()).len(rows).add_buffer(values).nulls(self.nulls());
                Ok(make_array(data.build()?))
            }
        }
    }
}

/// The dictionary's value for each key. Null rows have valid keys too.
fn expand(dictionary: &BinaryArray, keys: &[u32], nulls: Option<NullBuffer>) -> BinaryArray {
    let spans: Vec<(usize, usize)> =
        dictionary.offsets().windows(2).map(|pair| (pair[0] as usize, (pair[1] - pair[0]) as usize)).collect();
    let source = [dictionary.value_data(), &[0; SHORT]].concat();
    let offsets = OffsetBuffer::<i32>::from_lengths(keys.iter().map(|&key| spans[key as usize].1));
    let total = offsets[keys.len()] as usize;
    let mut data = vec![0; total + SHORT];
    for (&key, &to) in keys.iter().zip(offsets.iter()) {
        let ((from, length), to) = (spans[key as usize], to as usize);
        if length <= SHORT {
            data[to..to + SHORT].copy_from_slice(&source[from..from + SHORT]);
        } else {
            data[to..to + length].copy_from_slice(&source[from..from + length]);
        }
    }
    data.truncate(total);
    BinaryArray::new(offsets, data.into(), nulls)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dictionary_expands_to_short_long_and_null_values() {
        let long = [b'x'; SHORT + 1];
        let dictionary = BinaryArray::from_vec(vec![b"", b"ab", &long]);
        let nulls = NullBuffer::from(vec![true, true, false, true]);
        let expected = BinaryArray::from_opt_vec(vec![Some(b"ab"), Some(&long), None, Some(b"ab")]);
        assert_eq!(expand(&dictionary, &[1, 2, 0, 1], Some(nulls)), expected);
    }
}
