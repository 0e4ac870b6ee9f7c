//! Hudi's bytes to structs and back. Nothing here does I/O.
#![deny(unsafe_code)]

pub mod archive;
pub mod avro;
mod error;
pub mod plans;

pub use error::{Error, Result};
