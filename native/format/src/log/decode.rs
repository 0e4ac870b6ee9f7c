//! Avro records straight into Arrow columns.

use std::sync::Arc;

use arrow_array::types::{
    ArrowPrimitiveType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type,
    TimestampMicrosecondType, TimestampMillisecondType,
};
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, FixedSizeBinaryArray, ListArray, MapArray, PrimitiveArray, RecordBatch,
    RecordBatchOptions, StringArray, StructArray,
};
use arrow_buffer::{NullBuffer, NullBufferBuilder, OffsetBuffer};
use arrow_schema::{ArrowError, DataType, Schema, TimeUnit};

use super::Block;
use crate::Result;
use crate::schema::avro::{Kind, Type};
use crate::wire::{Input, signed};

/// The encoded records of an Avro or CDC block.
pub fn raw_records(block: &Block) -> Result<Vec<&[u8]>> {
    let mut input = Input(&block.content);
    let mut read = || {
        let (_version, count) = (input.java_int()?, input.java_int()?);
        (0..count).map(|_| input.java_bytes()).collect::<Option<Vec<_>>>()
    };
    read().filter(|_| input.0.is_empty()).ok_or_else(|| block.malformed("its records do not add up to its length"))
}

/// The records of an Avro or CDC block, with the top-level columns that are `wanted`, as the block's own schema
/// orders and types them.
pub fn avro_records(block: &Block, wanted: impl Fn(&str) -> bool) -> Result<RecordBatch> {
    let (schema, records) = (block.schema()?, raw_records(block)?);
    let fields = &schema.record().fields;
    let mut columns: Vec<_> =
        fields.iter().map(|field| wanted(&field.name).then(|| Column::new(&field.datum))).collect();
    // Each record has its length, so what follows the last wanted field need not be walked.
    columns.truncate(columns.iter().rposition(Option::is_some).map_or(0, |last| last + 1));

    for (number, record) in records.iter().enumerate() {
        let mut input = Input(record);
        for (field, column) in fields.iter().zip(&mut columns) {
            let read = match column {
                Some(column) => column.read(&mut input),
                None => skip(&field.datum, &mut input),
            };
            read.ok_or_else(|| block.malformed(format!("`{}` of record {number} cannot be read", field.name)))?;
        }
    }

    let build = || {
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for (field, column) in schema.arrow().fields().iter().zip(columns) {
            let Some(column) = column else { continue };
            arrays.push(column.finish(field.data_type())?);
            fields.push(field.clone());
        }
        let options = RecordBatchOptions::new().with_row_count(Some(records.len()));
        RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), arrays, &options)
    };
    build().map_err(|error| block.malformed(error))
}

/// Reads the branch of a union, if the type is one: `None` for null, else a position among the other branches.
#[inline]
fn branch(datum: &Type, input: &mut Input) -> Option<Option<usize>> {
    let members = if let Kind::Union(members) = &datum.kind { members.len() } else { 1 };
    let member = match datum.null_branch {
        None if members == 1 => 0,
        None => input.index()?,
        Some(null) => match input.index()? {
            branch if branch == null => return Some(None),
            branch => branch - usize::from(branch > null),
        },
    };
    (member < members).then_some(Some(member))
}

fn skip(datum: &Type, input: &mut Input) -> Option<()> {
    let Some(member) = branch(datum, input)? else { return Some(()) };
    match &datum.kind {
        Kind::Int | Kind::Long | Kind::Date | Kind::Timestamp { .. } | Kind::Enum { .. } => input.varint().map(drop),
        Kind::Boolean => input.take(1).map(drop),
        Kind::Float => input.take(4).map(drop),
        Kind::Double => input.take(8).map(drop),
        Kind::Fixed(fixed) | Kind::Decimal { fixed: Some(fixed), .. } => input.take(fixed.size).map(drop),
        Kind::Bytes | Kind::String | Kind::Decimal { fixed: None, .. } => input.bytes().map(drop),
        Kind::Array(items) => input.items(|input| skip(items, input)),
        Kind::Map(values) => input.items(|input| input.bytes().and_then(|_| skip(values, input))),
        Kind::Record(record) => record.fields.iter().try_for_each(|field| skip(&field.datum, input)),
        Kind::Union(members) => skip(&members[member], input),
    }
}

struct Column<'t> {
    datum: &'t Type,
    nulls: NullBufferBuilder,
    values: Values<'t>,
}

enum Values<'t> {
    Boolean(Vec<bool>),
    Int(Vec<i32>),
    Long(Vec<i64>),
    Float(Vec<f32>),
    Double(Vec<f64>),
    Decimal(Vec<i128>, Option<usize>),
    Bytes(ByteStrings),
    Enum(ByteStrings, &'t [String]),
    Fixed(Vec<u8>, usize),
    /// An array, or with `keys` a map.
    Items {
        offsets: Vec<i32>,
        keys: Option<ByteStrings>,
        items: Box<Column<'t>>,
    },
    Record(Vec<Column<'t>>),
    Union(Vec<Column<'t>>),
}

impl<'t> Column<'t> {
    fn new(datum: &'t Type) -> Self {
        let items = |keys, items| Values::Items { offsets: vec![0], keys, items: Box::new(Self::new(items)) };
        let values = match &datum.kind {
            Kind::Boolean => Values::Boolean(Vec::new()),
            Kind::Int | Kind::Date => Values::Int(Vec::new()),
            Kind::Long | Kind::Timestamp { .. } => Values::Long(Vec::new()),
            Kind::Float => Values::Float(Vec::new()),
            Kind::Double => Values::Double(Vec::new()),
            Kind::Decimal { fixed, .. } => Values::Decimal(Vec::new(), fixed.as_ref().map(|fixed| fixed.size)),
            Kind::Bytes | Kind::String => Values::Bytes(ByteStrings::new()),
            Kind::Enum { symbols, .. } => Values::Enum(ByteStrings::new(), symbols),
            Kind::Fixed(fixed) => Values::Fixed(Vec::new(), fixed.size),
            Kind::Array(elements) => items(None, elements),
            Kind::Map(values) => items(Some(ByteStrings::new()), values),
            Kind::Record(record) => Values::Record(record.fields.iter().map(|field| Self::new(&field.datum)).collect()),
            Kind::Union(members) => Values::Union(members.iter().map(Self::new).collect()),
        };
        Self { datum, nulls: NullBufferBuilder::new(0), values }
    }

    fn read(&mut self, input: &mut Input) -> Option<()> {
        let Some(member) = branch(self.datum, input)? else { return self.push_null() };
        self.nulls.append_non_null();
        match &mut self.values {
            Values::Boolean(values) => values.push(input.byte()? != 0),
            Values::Int(values) => values.push(input.int()?),
            Values::Long(values) => values.push(input.long()?),
            Values::Float(values) => values.push(f32::from_le_bytes(input.array()?)),
            Values::Double(values) => values.push(f64::from_le_bytes(input.array()?)),
            Values::Decimal(values, Some(size)) => values.push(signed(input.take(*size)?)?),
            Values::Decimal(values, None) => values.push(signed(input.bytes()?)?),
            Values::Bytes(values) => values.push(input.bytes()?)?,
            Values::Enum(values, symbols) => values.push(symbols.get(input.index()?)?.as_bytes())?,
            Values::Fixed(values, size) => values.extend_from_slice(input.take(*size)?),
            Values::Items { offsets, keys, items } => {
                input.items(|input| {
                    keys.as_mut().map_or(Some(()), |keys| keys.push(input.bytes()?))?;
                    items.read(input)
                })?;
                offsets.push(items.nulls.len().try_into().ok()?);
            }
            Values::Record(fields) => fields.iter_mut().try_for_each(|field| field.read(input))?,
            Values::Union(members) => {
                for (position, column) in members.iter_mut().enumerate() {
                    if position == member { column.read(input)? } else { column.push_null()? }
                }
            }
        }
        Some(())
    }

    /// Arrow lets a required field be null where its struct is.
    fn push_null(&mut self) -> Option<()> {
        self.nulls.append_null();
        match &mut self.values {
            Values::Boolean(values) => values.push(false),
            Values::Int(values) => values.push(0),
            Values::Long(values) => values.push(0),
            Values::Float(values) => values.push(0.0),
            Values::Double(values) => values.push(0.0),
            Values::Decimal(values, _) => values.push(0),
            Values::Bytes(values) | Values::Enum(values, _) => values.push(&[])?,
            Values::Fixed(values, size) => values.resize(values.len() + *size, 0),
            Values::Items { offsets, .. } => offsets.push(*offsets.last()?),
            Values::Record(fields) | Values::Union(fields) => fields.iter_mut().try_for_each(Self::push_null)?,
        }
        Some(())
    }

    fn finish(mut self, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
        let nulls = self.nulls.finish();
        let mismatch = || ArrowError::SchemaError(format!("a column was not decoded as {data_type}"));
        Ok(match (self.values, data_type) {
            (Values::Boolean(values), _) => Arc::new(BooleanArray::new(values.into(), nulls)),
            (Values::Int(values), DataType::Date32) => primitive::<Date32Type>(values, nulls, data_type),
            (Values::Int(values), _) => primitive::<Int32Type>(values, nulls, data_type),
            (Values::Long(values), DataType::Timestamp(TimeUnit::Millisecond, _)) => {
                primitive::<TimestampMillisecondType>(values, nulls, data_type)
            }
            (Values::Long(values), DataType::Timestamp(..)) => {
                primitive::<TimestampMicrosecondType>(values, nulls, data_type)
            }
            (Values::Long(values), _) => primitive::<Int64Type>(values, nulls, data_type),
            (Values::Float(values), _) => primitive::<Float32Type>(values, nulls, data_type),
            (Values::Double(values), _) => primitive::<Float64Type>(values, nulls, data_type),
            (Values::Decimal(values, _), _) => primitive::<Decimal128Type>(values, nulls, data_type),
            (Values::Bytes(values), DataType::Binary) => Arc::new(values.binary(nulls)?),
            (Values::Bytes(values) | Values::Enum(values, _), _) => values.strings(nulls)?,
            (Values::Fixed(values, size), _) => {
                Arc::new(FixedSizeBinaryArray::try_new(size as i32, values.into(), nulls)?)
            }
            (Values::Items { offsets, keys: None, items }, DataType::List(element)) => {
                let items = items.finish(element.data_type())?;
                Arc::new(ListArray::try_new(element.clone(), OffsetBuffer::new(offsets.into()), items, nulls)?)
            }
            (Values::Items { offsets, keys: Some(keys), items }, DataType::Map(entries, _)) => {
                let DataType::Struct(pair) = entries.data_type() else { return Err(mismatch()) };
                let arrays = vec![keys.strings(None)?, items.finish(pair[1].data_type())?];
                let pairs = StructArray::try_new(pair.clone(), arrays, None)?;
                Arc::new(MapArray::try_new(entries.clone(), OffsetBuffer::new(offsets.into()), pairs, nulls, false)?)
            }
            (Values::Record(columns) | Values::Union(columns), DataType::Struct(fields)) => {
                let arrays = columns.into_iter().zip(fields).map(|(column, field)| column.finish(field.data_type()));
                Arc::new(StructArray::try_new(fields.clone(), arrays.collect::<Result<_, _>>()?, nulls)?)
            }
            _ => return Err(mismatch()),
        })
    }
}

fn primitive<T: ArrowPrimitiveType>(
    values: Vec<T::Native>,
    nulls: Option<NullBuffer>,
    data_type: &DataType,
) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(data_type.clone()))
}

/// Unlike Arrow's builder, this refuses an overflow without a panic, and checks UTF-8 once for the whole column.
struct ByteStrings {
    offsets: Vec<i32>,
    data: Vec<u8>,
}

impl ByteStrings {
    fn new() -> Self {
        Self { offsets: vec![0], data: Vec::new() }
    }

    #[inline]
    fn push(&mut self, bytes: &[u8]) -> Option<()> {
        self.data.extend_from_slice(bytes);
        self.offsets.push(self.data.len().try_into().ok()?);
        Some(())
    }

    fn binary(self, nulls: Option<NullBuffer>) -> Result<BinaryArray, ArrowError> {
        BinaryArray::try_new(OffsetBuffer::new(self.offsets.into()), self.data.into(), nulls)
    }

    fn strings(self, nulls: Option<NullBuffer>) -> Result<ArrayRef, ArrowError> {
        Ok(Arc::new(StringArray::try_from_binary(self.binary(nulls)?)?))
    }
}
