//! Hudi's bytes to structs and back. Nothing here does I/O.
#![deny(unsafe_code)]

mod error;

pub use error::{Error, Result};
