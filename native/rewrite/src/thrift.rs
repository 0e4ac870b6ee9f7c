//! Thrift's compact protocol, as far as page headers, page indexes and footers need it. The `parquet` crate keeps
//! its own private.

use crate::encoding::{Input, put_signed, put_varint};
use crate::error::ensure;
use crate::{Error, Result};

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
const I32: u8 = 5;
const I64: u8 = 6;
const DOUBLE: u8 = 7;
const BINARY: u8 = 8;
const LIST: u8 = 9;
const STRUCT: u8 = 12;

/// Parquet's own structures nest four deep.
const MAX_DEPTH: u8 = 16;

pub struct Reader<'a> {
    input: Input<'a>,
    /// The wire type of the value that is next.
    wire: u8,
    depth: u8,
}

impl<'a> Reader<'a> {
    /// A reader in front of a struct.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { input: Input(bytes), wire: STRUCT, depth: 0 }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.input.0
    }

    /// Calls `field` with each field's id. It must read the field or skip it.
    pub fn fields(&mut self, mut field: impl FnMut(&mut Self, i64) -> Result<()>) -> Result<()> {
        self.enter(STRUCT)?;
        let mut id = 0i64;
        while let head @ 1.. = self.input.byte()? {
            id = if head >> 4 == 0 { self.input.signed()? } else { id.wrapping_add(i64::from(head >> 4)) };
            self.wire = head & 15;
            field(self, id)?;
        }
        self.depth -= 1;
        Ok(())
    }

    pub fn list<T>(&mut self, mut element: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.enter(LIST)?;
        let head = self.input.byte()?;
        let count = if head >> 4 == 15 { self.input.varint()? } else { u64::from(head >> 4) };
        let elements = (0..count).map(|_| {
            self.wire = match head & 15 {
                TRUE | FALSE if self.input.byte()? == TRUE => TRUE,
                TRUE | FALSE => FALSE,
                wire => wire,
            };
            element(self)
        });
        let elements = elements.collect();
        self.depth -= 1;
        elements
    }

    pub fn bool(&mut self) -> Result<bool> {
        self.expect(matches!(self.wire, TRUE | FALSE)).map(|()| self.wire == TRUE)
    }

    pub fn int(&mut self) -> Result<i64> {
        self.expect(matches!(self.wire, I16 | I32 | I64))?;
        self.input.signed()
    }

    /// A count or a length, which Parquet keeps in 31 bits.
    pub fn size(&mut self) -> Result<usize> {
        let size = self.int()?;
        ensure((0..=i64::from(i32::MAX)).contains(&size), "a size is out of range").map(|()| size as usize)
    }

    pub fn binary(&mut self) -> Result<&'a [u8]> {
        self.expect(self.wire == BINARY)?;
        let length = self.input.varint()?;
        self.input.take(length as usize)
    }

    pub fn skip(&mut self) -> Result<()> {
        match self.wire {
            TRUE | FALSE => Ok(()),
            BYTE => self.input.take(1).map(drop),
            DOUBLE => self.input.take(8).map(drop),
            I16 | I32 | I64 => self.int().map(drop),
            BINARY => self.binary().map(drop),
            LIST => self.list(Self::skip).map(drop),
            STRUCT => self.fields(|reader, _| reader.skip()),
            _ => Err(Error::damaged("metadata has a field of an unknown type")),
        }
    }

    fn enter(&mut self, wire: u8) -> Result<()> {
        self.depth += 1;
        self.expect(self.wire == wire && self.depth <= MAX_DEPTH)
    }

    fn expect(&self, sound: bool) -> Result<()> {
        ensure(sound, "metadata has a field of the wrong type")
    }
}

/// Writes the fields of one struct, whose ids must ascend in steps of at most 15.
pub struct Writer<'a> {
    out: &'a mut Vec<u8>,
    last: u8,
}

pub fn write_struct(out: &mut Vec<u8>, fields: impl FnOnce(&mut Writer)) {
    fields(&mut Writer { out, last: 0 });
    out.push(0);
}

impl Writer<'_> {
    pub fn bool(&mut self, id: u8, value: bool) {
        self.field(id, if value { TRUE } else { FALSE });
    }

    pub fn i32(&mut self, id: u8, value: i32) {
        self.field(id, I32);
        put_signed(self.out, value.into());
    }

    pub fn i64(&mut self, id: u8, value: u64) {
        self.field(id, I64);
        put_signed(self.out, value as i64);
    }

    pub fn binary(&mut self, id: u8, value: impl AsRef<[u8]>) {
        self.field(id, BINARY);
        put_binary(self.out, value.as_ref());
    }

    pub fn nested(&mut self, id: u8, fields: impl FnOnce(&mut Writer)) {
        self.field(id, STRUCT);
        write_struct(self.out, fields);
    }

    pub fn bools(&mut self, id: u8, values: impl ExactSizeIterator<Item = bool>) {
        self.list(id, TRUE, values, |out, value| out.push(if value { TRUE } else { FALSE }));
    }

    pub fn i32s(&mut self, id: u8, values: impl ExactSizeIterator<Item = i32>) {
        self.list(id, I32, values, |out, value| put_signed(out, value.into()));
    }

    pub fn i64s(&mut self, id: u8, values: impl ExactSizeIterator<Item = u64>) {
        self.list(id, I64, values, |out, value| put_signed(out, value as i64));
    }

    pub fn binaries(&mut self, id: u8, values: impl ExactSizeIterator<Item: AsRef<[u8]>>) {
        self.list(id, BINARY, values, |out, value| put_binary(out, value.as_ref()));
    }

    pub fn structs<I: ExactSizeIterator>(&mut self, id: u8, values: I, mut fields: impl FnMut(&mut Writer, I::Item)) {
        self.list(id, STRUCT, values, |out, value| write_struct(out, |writer| fields(writer, value)));
    }

    fn list<I: ExactSizeIterator>(&mut self, id: u8, wire: u8, values: I, mut put: impl FnMut(&mut Vec<u8>, I::Item)) {
        self.field(id, LIST);
        self.out.push((values.len().min(15) as u8) << 4 | wire);
        if values.len() >= 15 {
            put_varint(self.out, values.len() as u64);
        }
        values.for_each(|value| put(self.out, value));
    }

    fn field(&mut self, id: u8, wire: u8) {
        self.out.push((id - self.last) << 4 | wire);
        self.last = id;
    }
}

fn put_binary(out: &mut Vec<u8>, value: &[u8]) {
    put_varint(out, value.len() as u64);
    out.extend_from_slice(value);
}
