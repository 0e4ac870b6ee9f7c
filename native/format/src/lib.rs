//! Hudi's bytes to structs and back. Nothing here does I/O.
#![deny(unsafe_code)]

pub mod archive;
pub mod avro;
pub mod bloom;
pub mod commit;
pub mod config;
mod error;
pub mod instant;
pub mod log;
pub mod names;
pub mod plans;
pub mod properties;
pub mod schema;
mod wire;

pub use error::{Error, Result};
