//! Deleted keys as Hudi serialized them before 0.14: the part of Kryo 4 that an array of them uses.

use jiff::civil::{Date, date};
use jiff::{SignedDuration, Span};

use super::ordering::Ordering;
use crate::wire::{Input, put_long, put_varint, signed, signed_length, unzigzag, zigzag};
use crate::{Error, Result};

const ARRAY: &str = "[Lorg.apache.hudi.common.model.DeleteRecord;";
const RECORD: &str = "org.apache.hudi.common.model.DeleteRecord";
const KEY: &str = "org.apache.hudi.common.model.HoodieKey";
const BIG_DECIMAL: &str = "java.math.BigDecimal";
const LOCAL_DATE: &str = "java.time.LocalDate";
const TIMESTAMP: &str = "java.sql.Timestamp";

// What precedes an object of unknown class. Kryo registers the first few classes itself.
const NULL: u8 = 0;
const NAMED: u8 = 1;
const INT: u8 = 2;
const STRING: u8 = 3;
const FLOAT: u8 = 4;
const BOOLEAN: u8 = 5;
const LONG: u8 = 9;
const DOUBLE: u8 = 10;
/// Of the classes that Hudi registers, under numbers that vary by release, only Avro's `Utf8` is comparable.
const FIRST_OF_HUDI: u8 = 12;

/// What precedes an object that is not null, and not a reference to an earlier one.
const NEW: u8 = 1;
/// How many times its own size a block may grow when references are replaced by what they refer to.
const MAX_EXPANSION: usize = 64;

const EPOCH: Date = date(1970, 1, 1);

/// Calls `each` with every key. Without `with_ordering` the array holds bare keys.
pub(super) fn read(data: &[u8], with_ordering: bool, mut each: impl FnMut(&str, Ordering)) -> Option<()> {
    let budget = data.len().saturating_mul(MAX_EXPANSION).min(i32::MAX as usize);
    let mut reader = Reader { input: Input(data), classes: Vec::new(), objects: Vec::new(), budget };
    reader.open()?;
    for _ in 1..reader.input.varint()? {
        if with_ordering {
            reader.open()?;
        }
        reader.open()?;
        let (_partition, key) = (reader.object(Reader::string)?, reader.object(Reader::string)?);
        let Ordering::String(key) = key else { return None };
        each(&key, if with_ordering { reader.ordering()? } else { Ordering::REGARDLESS });
    }
    Some(())
}

struct Reader<'a> {
    input: Input<'a>,
    classes: Vec<String>,
    /// By reference number. An array, record or key holds its place with a null.
    objects: Vec<Ordering>,
    /// The bytes of text that may yet be produced.
    budget: usize,
}

impl Reader<'_> {
    /// Reads up to the content of an array, record or key.
    fn open(&mut self) -> Option<()> {
        (self.input.byte()? == NAMED).then(|| self.class_name())??;
        self.objects.push(Ordering::Null);
        (self.input.byte()? == NEW).then_some(())
    }

    fn class_name(&mut self) -> Option<&str> {
        let number = usize::try_from(self.input.varint()?).ok()?;
        if number == self.classes.len() {
            let name = self.text()?;
            self.classes.push(name);
        }
        self.classes.get(number).map(String::as_str)
    }

    fn object(&mut self, content: fn(&mut Self) -> Option<Ordering>) -> Option<Ordering> {
        let value = match self.input.varint()? {
            0 => Ordering::Null,
            1 => content(self).inspect(|value| self.objects.push(value.clone()))?,
            reference => self.objects.get(usize::try_from(reference - 2).ok()?)?.clone(),
        };
        if let Ordering::String(text) = &value {
            self.budget = self.budget.checked_sub(text.len())?;
        }
        Some(value)
    }

    fn ordering(&mut self) -> Option<Ordering> {
        match self.input.byte()? {
            NULL => Some(Ordering::Null),
            INT => self.input.int().map(Ordering::Int),
            LONG => self.long().map(|value| Ordering::Long(unzigzag(value))),
            FLOAT => self.input.array().map(|bytes| Ordering::Float(f32::from_be_bytes(bytes))),
            DOUBLE => self.input.array().map(|bytes| Ordering::Double(f64::from_be_bytes(bytes))),
            BOOLEAN => self.input.byte().map(|byte| Ordering::Boolean(byte != 0)),
            STRING => self.object(Self::string),
            FIRST_OF_HUDI.. => self.object(|reader| String::from_utf8(reader.bytes()?).ok().map(Ordering::String)),
            NAMED => match self.class_name()? {
                BIG_DECIMAL => self.object(Self::decimal),
                LOCAL_DATE => self.object(Self::date),
                TIMESTAMP => self.object(|reader| (reader.long()? as i64).checked_mul(1000).map(Ordering::Micros)),
                _ => None,
            },
            _ => None,
        }
    }

    /// Unlike Avro's, Kryo's long ends with its ninth byte, which has eight bits.
    fn long(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..56).step_by(7) {
            let byte = self.input.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        Some(value | u64::from(self.input.byte()?) << 56)
    }

    fn bytes(&mut self) -> Option<Vec<u8>> {
        let length = self.input.varint()?.checked_sub(1)?.try_into().ok()?;
        self.input.take(length).map(<[u8]>::to_vec)
    }

    fn decimal(&mut self) -> Option<Ordering> {
        Some(Ordering::Decimal { unscaled: signed(&self.bytes()?)?, scale: self.input.int()? })
    }

    fn date(&mut self) -> Option<Ordering> {
        let (year, [month, day]) = ((self.input.varint()? as i32).try_into().ok()?, self.input.array()?);
        let since_epoch = Date::new(year, month as i8, day as i8).ok()?.duration_since(EPOCH);
        Some(Ordering::Date((since_epoch.as_secs() / SignedDuration::from_hours(24).as_secs()) as i32))
    }

    fn string(&mut self) -> Option<Ordering> {
        self.text().map(Ordering::String)
    }

    /// Either ASCII whose last byte has its top bit set, or a count of UTF-16 units that are each encoded like UTF-8.
    fn text(&mut self) -> Option<String> {
        if *self.input.0.first()? < 0x80 {
            let length = self.input.0.iter().position(|byte| *byte >= 0x80)? + 1;
            return Some(self.input.take(length)?.iter().map(|byte| char::from(byte & 0x7f)).collect());
        }
        let first = u64::from(self.input.byte()?);
        let count = first & 0x3f | if first & 0x40 == 0 { 0 } else { self.input.varint()? << 6 };
        let unit = |_| {
            let lead = u16::from(self.input.byte()?);
            let (bits, following) = match lead {
                ..0x80 => (lead, 0),
                0x80..0xe0 => (lead & 0x1f, 1),
                _ => (lead & 0x0f, 2),
            };
            Some(self.input.take(following)?.iter().fold(bits, |unit, byte| unit << 6 | u16::from(byte & 0x3f)))
        };
        String::from_utf16(&(1..count).map(unit).collect::<Option<Vec<_>>>()?).ok()
    }
}

pub(super) fn write(partition: &str, records: &[(&str, Ordering)]) -> Result<Vec<u8>> {
    let mut writer = Writer::default();
    writer.open(ARRAY);
    put_varint(&mut writer.out, records.len() as u64 + 1);
    for (key, value) in records {
        writer.open(RECORD);
        writer.open(KEY);
        writer.string(partition);
        writer.string(key);
        writer.ordering(value).ok_or_else(|| {
            Error::Unsupported(format!("the ordering value of the deleted key `{key}`, in a table of version 5,"))
        })?;
    }
    Ok(writer.out)
}

#[derive(Default)]
struct Writer {
    out: Vec<u8>,
    classes: Vec<&'static str>,
}

impl Writer {
    fn open(&mut self, class: &'static str) {
        let known = self.classes.iter().position(|known| *known == class);
        self.out.extend([NAMED, known.unwrap_or(self.classes.len()) as u8]);
        if known.is_none() {
            self.classes.push(class);
            self.text(class);
        }
        self.out.push(NEW);
    }

    fn registered(&mut self, class: u8) -> &mut Vec<u8> {
        self.out.push(class);
        &mut self.out
    }

    fn ordering(&mut self, value: &Ordering) -> Option<()> {
        match value {
            Ordering::Boolean(value) => self.registered(BOOLEAN).push((*value).into()),
            Ordering::Int(value) => put_long(self.registered(INT), *value),
            Ordering::Float(value) => self.registered(FLOAT).extend(value.to_be_bytes()),
            Ordering::Double(value) => self.registered(DOUBLE).extend(value.to_be_bytes()),
            Ordering::Long(value) => {
                put_varint(self.registered(LONG), zigzag(*value));
                // A tenth byte would hold the top bit, which the ninth has already as its continuation mark.
                self.out.truncate(self.out.len() - (zigzag(*value) >> 63) as usize);
            }
            Ordering::String(text) => {
                self.registered(STRING);
                self.string(text);
            }
            Ordering::Decimal { unscaled, scale } => {
                self.open(BIG_DECIMAL);
                let length = signed_length(*unscaled);
                self.out.push(length as u8 + 1);
                self.out.extend_from_slice(&unscaled.to_be_bytes()[16 - length..]);
                put_long(&mut self.out, *scale);
            }
            Ordering::Date(days) => {
                let date = EPOCH.checked_add(Span::new().try_days(*days).ok()?).ok()?;
                self.open(LOCAL_DATE);
                put_varint(&mut self.out, (i32::from(date.year()) as u32).into());
                self.out.extend([date.month() as u8, date.day() as u8]);
            }
            Ordering::Null | Ordering::Bytes(_) | Ordering::Micros(_) | Ordering::Several(_) => return None,
        }
        Some(())
    }

    fn string(&mut self, text: &str) {
        self.out.push(NEW);
        self.text(text);
    }

    fn text(&mut self, text: &str) {
        let count = text.encode_utf16().count() as u64 + 1;
        self.out.push(0x80 | if count < 0x40 { 0 } else { 0x40 } | (count & 0x3f) as u8);
        if count >= 0x40 {
            put_varint(&mut self.out, count >> 6);
        }
        for unit in text.encode_utf16() {
            let low = |shift: u16| 0x80 | (unit >> shift & 0x3f) as u8;
            match unit {
                ..0x80 => self.out.push(unit as u8),
                0x80..0x800 => self.out.extend([0xc0 | (unit >> 6) as u8, low(0)]),
                _ => self.out.extend([0xe0 | (unit >> 12) as u8, low(6), low(0)]),
            }
        }
    }
}
