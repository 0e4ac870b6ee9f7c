//! Lets the targets start without a corpus: an input is read as a file, and also as damage to a valid one.

use std::sync::LazyLock;

use parka_format::schema::TableSchema;

/// Has every kind of Avro type.
pub const SCHEMA_JSON: &str = r#"{"type":"record","name":"r","namespace":"n","fields":[
{"name":"id","type":"string"},
{"name":"n","type":["int","null"],"default":7},
{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
{"name":"price","type":{"type":"fixed","name":"f","size":3,"logicalType":"decimal","precision":5,"scale":2}},
{"name":"suit","type":{"type":"enum","name":"e","symbols":["A","B"]}},
{"name":"either","type":["null","boolean","bytes","float"]},
{"name":"points","type":{"type":"array","items":{"type":"record","name":"p","fields":[{"name":"x","type":"double"}]}}},
{"name":"named","type":["null",{"type":"map","values":["null","p"]}]}]}"#;

pub static SCHEMA: LazyLock<TableSchema> = LazyLock::new(|| TableSchema::parse(SCHEMA_JSON).unwrap());

/// Which of `count` valid files the input's first byte picks.
pub fn choice(input: &[u8], count: usize) -> usize {
    input.first().map_or(0, |byte| usize::from(*byte) % count)
}

/// The input itself, and one of the `valid` files with the edits that the input spells.
///
/// Each edit is a position (two bytes), how many bytes to remove and to insert (four
/// bits each), and the bytes to insert.
pub fn variants(input: &[u8], valid: &[impl AsRef<[u8]>]) -> [Vec<u8>; 2] {
    let mut edits = input.get(1..).unwrap_or_default();
    let mut file = valid[choice(input, valid.len())].as_ref().to_vec();
    while let Some((&[high, low, lengths], rest)) = edits.split_first_chunk() {
        let (inserted, rest) = rest.split_at(usize::from(lengths & 0xf).min(rest.len()));
        let start = usize::from(u16::from_be_bytes([high, low])) % (file.len() + 1);
        let end = (start + usize::from(lengths >> 4)).min(file.len());
        file.splice(start..end, inserted.iter().copied());
        edits = rest;
    }
    [input.to_vec(), file]
}
