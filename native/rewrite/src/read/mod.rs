//! Reads stored files.

mod batches;
mod fetch;
mod file;
mod find;
mod key_set;
mod pages;
mod rebase;
mod schema;
mod source;

pub use batches::{Batches, GroupReader};
pub use fetch::Fetched;
pub use file::{ParquetFile, check_rows};
pub use key_set::KeySet;
pub use rebase::SPARK_VERSION_KEY;
pub use source::Source;
