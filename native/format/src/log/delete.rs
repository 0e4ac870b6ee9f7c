//! Delete blocks, and their Avro encoding.

use arrow_array::builder::StringBuilder;
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::DataType;

use super::block::frame_data;
use super::ordering::{self, Ordering};
use super::{Block, BlockKind, CONTENT_VERSION, kryo};
use crate::schema::TableSchema;
use crate::wire::{Input, put_bytes, put_decimal, put_index, put_java_bytes, put_long, signed};
use crate::{Error, Result};

/// An array of keys, without ordering values.
const KRYO_KEYS_VERSION: i32 = 1;
const KRYO_VERSION: i32 = 2;

/// The Avro encoding gives every decimal this scale.
const DECIMAL_SCALE: i32 = 15;
/// The branch of the ordering value's union that holds several values. In their own union it is a date.
const SEVERAL: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeleteEncoding {
    Avro,
    /// The only one that Hudi reads before 0.14, so the one for tables of version 5.
    Kryo,
}

#[derive(Clone, Debug)]
pub struct Deletes {
    pub keys: StringArray,
    ordering: Vec<Ordering>,
}

impl Deletes {
    /// The values of the ordering field at `position`, as `data_type`. Null means that the key is deleted whatever the
    /// stored row's value: the block has int 0 or null for it, or a value that cannot be compared with the column.
    pub fn ordering(&self, position: usize, data_type: &DataType) -> ArrayRef {
        ordering::column(self.ordering.iter().map(|value| value.field(position)), data_type)
    }
}

pub fn deletes(block: &Block) -> Result<Deletes> {
    let unreadable = || block.malformed("its deleted keys cannot be read");
    let mut input = Input(&block.content);
    let (version, data) = input.java_int().zip(input.java_bytes()).ok_or_else(unreadable)?;
    let (mut keys, mut ordering) = (StringBuilder::new(), Vec::new());
    let mut push = |key: &str, value| {
        keys.append_value(key);
        ordering.push(value);
    };
    match version {
        KRYO_KEYS_VERSION | KRYO_VERSION => kryo::read(data, version == KRYO_VERSION, push),
        CONTENT_VERSION => Input(data).items(|input| {
            let (key, _partition) = (optional_text(input)??, optional_text(input)?);
            read_ordering(input, true).map(|value| push(key, value))
        }),
        _ => return Err(Error::Unsupported(format!("version {version} of delete blocks"))),
    }
    .ok_or_else(unreadable)?;
    Ok(Deletes { keys: keys.finish(), ordering })
}

/// `ordering` has a column for each ordering field, or none if the keys are deleted whatever their stored values.
/// A null or an int 0 in a single column means the same.
pub fn delete_block(
    instant: &str,
    schema: &TableSchema,
    partition: &str,
    keys: &StringArray,
    ordering: &[ArrayRef],
    encoding: DeleteEncoding,
) -> Result<Vec<u8>> {
    let records = (0..keys.len()).map(|row| Ok((keys.value(row), Ordering::of_row(ordering, row)?)));
    let records = records.collect::<Result<Vec<_>>>()?;
    let (version, data) = match encoding {
        DeleteEncoding::Avro => (CONTENT_VERSION, write_avro(partition, &records)?),
        DeleteEncoding::Kryo => (KRYO_VERSION, kryo::write(partition, &records)?),
    };
    let mut content = version.to_be_bytes().to_vec();
    put_java_bytes(&mut content, &data);
    frame_data(BlockKind::Delete, instant, schema, &content)
}

fn optional_text<'a>(input: &mut Input<'a>) -> Option<Option<&'a str>> {
    match input.index()? {
        0 => Some(None),
        1 => input.text().map(Some),
        _ => None,
    }
}

fn read_ordering(input: &mut Input, outermost: bool) -> Option<Ordering> {
    Some(match input.index()? {
        0 => Ordering::Null,
        1 => Ordering::Boolean(input.byte()? != 0),
        2 => Ordering::Int(input.int()?),
        3 | 10 => Ordering::Long(input.long()?),
        4 => Ordering::Float(f32::from_le_bytes(input.array()?)),
        5 => Ordering::Double(f64::from_le_bytes(input.array()?)),
        6 => Ordering::Bytes(input.bytes()?.to_vec()),
        7 => Ordering::String(input.text()?.to_owned()),
        9 => Ordering::Decimal { unscaled: signed(input.bytes()?)?, scale: DECIMAL_SCALE },
        11 => Ordering::Micros(input.long()?),
        SEVERAL if outermost => {
            let mut values = Vec::new();
            if input.index()? == 1 {
                input.items(|input| read_ordering(input, false).map(|value| values.push(value)))?;
            }
            Ordering::Several(values)
        }
        8 | SEVERAL => Ordering::Date(input.int()?),
        _ => return None,
    })
}

fn write_avro(partition: &str, records: &[(&str, Ordering)]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    if !records.is_empty() {
        put_index(&mut out, records.len());
    }
    for (key, value) in records {
        for text in [key, partition] {
            put_bytes(branch(&mut out, 1), text);
        }
        put_ordering(&mut out, value).ok_or_else(|| {
            Error::Invalid(format!(
                "the ordering value of the deleted key `{key}` does not fit a delete block's decimal"
            ))
        })?;
    }
    put_index(&mut out, 0);
    Ok(out)
}

fn branch(out: &mut Vec<u8>, position: usize) -> &mut Vec<u8> {
    put_index(out, position);
    out
}

fn put_ordering(out: &mut Vec<u8>, value: &Ordering) -> Option<()> {
    match value {
        Ordering::Null => put_index(out, 0),
        Ordering::Boolean(value) => branch(out, 1).push((*value).into()),
        Ordering::Int(value) => put_long(branch(out, 2), *value),
        Ordering::Long(value) => put_long(branch(out, 3), *value),
        Ordering::Float(value) => branch(out, 4).extend(value.to_le_bytes()),
        Ordering::Double(value) => branch(out, 5).extend(value.to_le_bytes()),
        Ordering::Bytes(value) => put_bytes(branch(out, 6), value),
        Ordering::String(value) => put_bytes(branch(out, 7), value),
        Ordering::Date(value) => put_long(branch(out, 8), *value),
        Ordering::Decimal { .. } => put_decimal(branch(out, 9), value.decimal(DECIMAL_SCALE)?),
        Ordering::Micros(value) => put_long(branch(out, 11), *value),
        Ordering::Several(values) => {
            put_index(branch(branch(out, SEVERAL), 1), values.len());
            values.iter().try_for_each(|value| put_ordering(out, value))?;
            put_index(out, 0);
        }
    }
    Some(())
}
