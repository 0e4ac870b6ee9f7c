//! Parquet in, edits, Parquet out. Knows nothing of Hudi.
//!
//! Rows are read through the `parquet` crate. Pages are encoded and files are written here, because a splice works
//! below that crate's writer: it mixes stored pages with new ones inside a column chunk.
#![forbid(unsafe_code)]

mod chunk;
mod column;
mod conform;
mod encoding;
mod error;
mod float;
mod page;
mod read;
mod thrift;
mod write;

pub use conform::{conform, conform_array};
pub use error::{Error, Result};
pub use float::{Float, float_text, write_float};
pub use read::{Batches, KeySet, ParquetFile, Source};
pub use write::{Cancel, Codec, Edits, FileWriter, WriteOptions, Written};
