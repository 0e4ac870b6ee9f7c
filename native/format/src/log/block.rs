//! The frame around each block, and its header.

use bytes::Bytes;

use crate::schema::TableSchema;
use crate::wire::{Input, put_java_bytes};
use crate::{Error, Result};

const MAGIC: &[u8] = b"#HUDI#";
const FORMAT_VERSION: i32 = 1;
/// The only command there is.
const ROLLBACK: &str = "0";

/// Numbered as in the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Command = 0,
    Delete = 1,
    /// A stretch that is no whole block: what a crashed writer left, or damage.
    Corrupt = 2,
    Avro = 3,
    HFile = 4,
    Parquet = 5,
    Cdc = 6,
}

impl BlockKind {
    const ALL: [Self; 7] =
        [Self::Command, Self::Delete, Self::Corrupt, Self::Avro, Self::HFile, Self::Parquet, Self::Cdc];
}

/// The header keys that matter to a reader that merges by key, numbered as in the file.
#[derive(Clone, Copy)]
pub(super) enum Key {
    Instant = 0,
    TargetInstant = 1,
    Schema = 2,
    Command = 3,
    CompactedInstants = 4,
    IsPartial = 7,
}

#[derive(Clone, Debug)]
pub struct Block {
    pub kind: BlockKind,
    /// Where the block starts in its file.
    pub offset: u64,
    /// Of a corrupt stretch, all its bytes.
    pub content: Bytes,
    header: Vec<(i32, String)>,
}

impl Block {
    /// The instant of the write. A corrupt stretch has one if that much of its header is left.
    pub fn instant(&self) -> Option<&str> {
        self.get(Key::Instant)
    }

    /// For a rollback command, the instant whose earlier blocks it cancels.
    pub fn rollback_target(&self) -> Option<&str> {
        self.get(Key::TargetInstant).filter(|_| self.kind == BlockKind::Command)
    }

    /// For a block that log compaction wrote, the instants whose blocks it replaces.
    pub fn compacted_instants(&self) -> impl Iterator<Item = &str> {
        self.get(Key::CompactedInstants).unwrap_or_default().split(',').filter(|instant| !instant.is_empty())
    }

    /// Whether columns that the block lacks keep their older values.
    pub fn is_partial(&self) -> bool {
        self.get(Key::IsPartial).is_some_and(|flag| flag.eq_ignore_ascii_case("true"))
    }

    pub fn schema_json(&self) -> Result<&str> {
        self.get(Key::Schema).ok_or_else(|| self.malformed("it has no schema"))
    }

    /// The schema of the block's records, meta columns included.
    pub fn schema(&self) -> Result<TableSchema> {
        self.schema_json()?.to_owned().try_into()
    }

    fn get(&self, key: Key) -> Option<&str> {
        self.header.iter().find(|(number, _)| *number == key as i32).map(|(_, text)| text.as_str())
    }

    pub(super) fn malformed(&self, detail: impl std::fmt::Display) -> Error {
        Error::malformed("log block", format!("at byte {}, {detail}", self.offset))
    }
}

/// The blocks of a log file. Every byte belongs to one of them, so damage shows as [`BlockKind::Corrupt`]. An error is
/// a whole block that Parka cannot interpret.
pub fn blocks(file: Bytes) -> impl Iterator<Item = Result<Block>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (offset, rest) = (next as u64, file.slice(next..));
        if rest.is_empty() {
            return None;
        }
        let (length, block) = match body(&rest) {
            Some((length, body)) => (length, parse(&rest.slice_ref(body), offset)),
            None => {
                let length = rest[1..].windows(MAGIC.len()).position(|w| w == MAGIC).map_or(rest.len(), |at| at + 1);
                (length, Ok(corrupt(rest.slice(..length), offset)))
            }
        };
        next += length;
        Some(block)
    })
}

/// The length of the block that `bytes` start with, and what lies between its two lengths, if they agree.
fn body(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let mut input = Input(bytes.strip_prefix(MAGIC)?);
    let length = usize::try_from(input.java_long()?).ok()?;
    let body = input.take(length.checked_sub(8)?)?;
    let agree = input.java_long()? == (length + MAGIC.len()) as i64;
    // A crash can cut the next block within its magic, which is no fault of this one.
    let followed = MAGIC.starts_with(&input.0[..input.0.len().min(MAGIC.len())]);
    (agree && followed).then_some((bytes.len() - input.0.len(), body))
}

fn parse(body: &Bytes, offset: u64) -> Result<Block> {
    let mut block = Block { kind: BlockKind::Corrupt, offset, content: Bytes::new(), header: Vec::new() };
    let mut input = Input(body);
    let numbers = input.java_int().zip(input.java_int());
    let (version, kind) = numbers.ok_or_else(|| block.malformed("it is too short"))?;
    if version != FORMAT_VERSION {
        return Err(Error::Unsupported(format!("log format version {version}")));
    }
    let known = BlockKind::ALL.into_iter().find(|known| *known as i32 == kind);
    block.kind = known.ok_or_else(|| Error::Unsupported(format!("log block type {kind}")))?;
    read_header(&mut input, &mut block.header).ok_or_else(|| block.malformed("its header cannot be read"))?;
    let content = input.java_long().and_then(|length| input.take(length.try_into().ok()?));
    block.content = body.slice_ref(content.ok_or_else(|| block.malformed("its content runs past its end"))?);
    if block.kind == BlockKind::Command && block.get(Key::Command) != Some(ROLLBACK) {
        return Err(Error::Unsupported("a log command other than rollback".into()));
    }
    Ok(block)
}

fn corrupt(stretch: Bytes, offset: u64) -> Block {
    let mut header = Vec::new();
    // The length, the format version and the kind come before the header.
    if let Some(rest) = stretch.strip_prefix(MAGIC).and_then(|rest| rest.get(16..)) {
        read_header(&mut Input(rest), &mut header);
    }
    Block { kind: BlockKind::Corrupt, offset, content: stretch, header }
}

fn read_header(input: &mut Input, header: &mut Vec<(i32, String)>) -> Option<()> {
    for _ in 0..input.java_int()? {
        header.push((input.java_int()?, str::from_utf8(input.java_bytes()?).ok()?.to_owned()));
    }
    Some(())
}

/// A data block around a whole Parquet file, whose types must be those of `schema`, meta columns included.
pub fn parquet_block(instant: &str, schema: &TableSchema, parquet: &[u8]) -> Result<Vec<u8>> {
    frame_data(BlockKind::Parquet, instant, schema, parquet)
}

/// The command by which the rollback at `instant` cancels the blocks of `target`.
pub fn rollback_block(instant: &str, target: &str) -> Result<Vec<u8>> {
    frame(BlockKind::Command, &[(Key::Instant, instant), (Key::TargetInstant, target), (Key::Command, ROLLBACK)], &[])
}

pub(super) fn frame_data(kind: BlockKind, instant: &str, schema: &TableSchema, content: &[u8]) -> Result<Vec<u8>> {
    frame(kind, &[(Key::Instant, instant), (Key::Schema, &schema.to_json())], content)
}

pub(super) fn frame(kind: BlockKind, header: &[(Key, &str)], content: &[u8]) -> Result<Vec<u8>> {
    let mut head = [FORMAT_VERSION, kind as i32, header.len() as i32].map(i32::to_be_bytes).concat();
    for (key, text) in header {
        head.extend((*key as i32).to_be_bytes());
        put_java_bytes(&mut head, text.as_bytes());
    }
    head.extend((content.len() as i64).to_be_bytes());
    let empty_footer = 0i32.to_be_bytes();
    let length = head.len() + content.len() + empty_footer.len() + 8;
    if i32::try_from(length).is_err() {
        return Err(Error::Invalid(format!("a log block of {length} bytes is too large; Hudi reads up to 2 GiB")));
    }
    let [leading, trailing] = [length, length + MAGIC.len()].map(|length| (length as i64).to_be_bytes());
    Ok([MAGIC, &leading, &head, content, &empty_footer, &trailing].concat())
}
