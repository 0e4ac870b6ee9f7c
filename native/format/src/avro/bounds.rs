//! Checks that a container file holds the bytes that its lengths and counts promise.
//!
//! `apache_avro` allocates what a length says before it reads, so one damaged byte could cost hundreds of megabytes.

use apache_avro::Schema;
use apache_avro::schema::{DecimalSchema, InnerDecimalSchema, NamesRef, ResolvedSchema, UuidSchema};

use crate::wire::Input;

const MAGIC_BYTES: usize = 4;
const SYNC_BYTES: usize = 16;

/// Far beyond Hudi's records, and what a stack can bear.
const MAX_DEPTH: usize = 64;
/// Nulls and records take no bytes of their own, but Hudi's schemas have only a few of them for each byte.
const VALUES_PER_BYTE: usize = 8;

/// The content of the file's first block.
pub(super) fn first_block(file: &[u8]) -> Option<&[u8]> {
    let mut input = Input(file);
    input.take(MAGIC_BYTES)?;
    input.items(|input| input.bytes().and(input.bytes()).map(drop))?;
    input.take(SYNC_BYTES)?;
    let _records = input.index()?;
    input.bytes()
}

/// Whether `block` starts with a whole, uncompressed value of `schema`.
pub(super) fn holds(block: &[u8], schema: &Schema) -> bool {
    ResolvedSchema::new(schema).is_ok_and(|resolved| {
        let mut walk = Walk { names: resolved.get_names(), values_left: (block.len() + 1) * VALUES_PER_BYTE };
        walk.skip(schema, &mut Input(block), 0).is_some()
    })
}

struct Walk<'s> {
    names: &'s NamesRef<'s>,
    values_left: usize,
}

impl Walk<'_> {
    fn skip(&mut self, schema: &Schema, input: &mut Input, depth: usize) -> Option<()> {
        self.values_left = self.values_left.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
        let depth = depth + 1;
        match schema {
            Schema::Null => Some(()),
            Schema::Float => input.take(4).map(drop),
            Schema::Double => input.take(8).map(drop),
            Schema::Fixed(fixed)
            | Schema::Duration(fixed)
            | Schema::Uuid(UuidSchema::Fixed(fixed))
            | Schema::Decimal(DecimalSchema { inner: InnerDecimalSchema::Fixed(fixed), .. }) => {
                input.take(fixed.size).map(drop)
            }
            Schema::Bytes | Schema::String | Schema::Decimal(_) | Schema::Uuid(_) => input.bytes().map(drop),
            // It has a length within its bytes, and Hudi does not use it.
            Schema::BigDecimal => None,
            Schema::Array(array) => input.items(|input| self.skip(&array.items, input, depth)),
            Schema::Map(map) => input.items(|input| input.bytes().and_then(|_| self.skip(&map.types, input, depth))),
            Schema::Union(union) => self.skip(union.variants().get(input.index()?)?, input, depth),
            Schema::Record(record) => record.fields.iter().try_for_each(|field| self.skip(&field.schema, input, depth)),
            Schema::Ref { name } => self.skip(self.names.get(name)?, input, depth),
            _ => input.varint().map(drop),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::avro::{read, write};
    use crate::plans::SavepointMetadata;
    use crate::wire::put_long;

    #[test]
    fn a_count_that_the_file_cannot_hold_is_refused_before_it_is_decoded() {
        let file = write(&SavepointMetadata::default()).unwrap();
        let block = super::first_block(&file).unwrap();
        let schema = apache_avro::Schema::parse_str(r#"{"type": "array", "items": "null"}"#).unwrap();
        for (count, is_held) in [(3, true), (10_000_000, false)] {
            let mut array = Vec::new();
            [count, 0].into_iter().for_each(|number| put_long(&mut array, number));
            assert_eq!(super::holds(&array, &schema), is_held);
        }
        let cut = &file[..file.len() - super::SYNC_BYTES - block.len() / 2];
        assert!(read::<SavepointMetadata>(cut).unwrap_err().to_string().contains("shorter than it says"));
    }
}
