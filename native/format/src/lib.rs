//! Hudi's bytes to structs and back. Nothing here does I/O.
#![deny(unsafe_code)]

pub mod archive;
pub mod avro;
pub mod bloom;
mod error;
pub mod log;
pub mod plans;
pub mod schema;

pub use error::{Error, Result};
