//! Parquet in, edits, Parquet out. Knows nothing of Hudi.
#![forbid(unsafe_code)]

mod error;

pub use error::{Error, Result};
