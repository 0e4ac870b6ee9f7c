//! The plans and results of table services, which [`crate::avro`] reads and writes.

mod clean;
mod clustering;
mod compaction;
mod rollback;

pub use clean::*;
pub use clustering::*;
pub use compaction::*;
pub use rollback::*;

/// The last part of a path. Plans name files by their whole paths or by bare names, depending on their version.
pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
