//! Parquet in, edits, Parquet out. Knows nothing of Hudi.
#![forbid(unsafe_code)]

mod conform;
mod edits;
mod error;
mod file;
mod key_set;
mod options;
mod source;
mod writer;

pub use conform::{conform, conform_array, float_text};
pub use edits::Edits;
pub use error::{Error, Result};
pub use file::{Batches, ParquetFile};
pub use key_set::KeySet;
pub use options::{Cancel, Codec, WriteOptions};
pub use source::Source;
pub use writer::{FileWriter, Written};
