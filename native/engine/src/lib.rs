//! Every rule of Parka, written once and testable without a JVM.
#![forbid(unsafe_code)]

pub mod api;
pub mod cluster;
pub mod commit;
pub mod env;
pub mod error;
pub mod flow;
pub mod index;
pub mod keys;
pub mod local;
pub mod merge;
pub mod options;
pub mod read;
pub mod schema;
pub mod services;
pub mod slice;
pub mod sql;
pub mod storage;
pub mod sync;
pub mod table;
pub mod task;
pub mod write;

pub use env::Env;
pub use error::{Error, ErrorKind, Result};
