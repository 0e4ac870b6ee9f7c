//! Log files: series of blocks that hold records, deleted keys or commands.

mod block;
mod cdc;
mod decode;
mod delete;
mod encode;
mod kryo;
mod ordering;

pub use block::{Block, BlockKind, blocks, parquet_block, rollback_block};
pub use cdc::{CdcMode, cdc_block, cdc_schema};
pub use decode::{avro_records, raw_records};
pub use delete::{DeleteEncoding, Deletes, delete_block, deletes};
pub use encode::{avro_block, raw_avro_block};

/// Opens the content of Avro and delete blocks since Hudi 0.14. Older releases read Avro data under any version.
const CONTENT_VERSION: i32 = 3;

#[cfg(test)]
mod tests;
