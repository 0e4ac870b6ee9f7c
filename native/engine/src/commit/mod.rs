//! Changing a table safely, whoever crashes or writes beside you. `docs/guarantees.md` explains the protocol.
//!
//! A write is a [`Transaction`], inside [`retry`]. A table service that writes no data files works under a [`TableLock`].

mod begin;
mod checkpoint;
mod conflict;
mod files;
mod hudi_lock;
mod intent;
mod leftovers;
mod lock;
mod markers;
mod metadata_table;
mod overwrite;
mod recovery;
mod retry;
mod rollback;
mod settings;
mod table_lock;
mod transaction;

pub(crate) use begin::check_writable;
pub use begin::{Begin, WriteKind, create_table};
pub use checkpoint::Checkpoint;
pub use conflict::{Checks, NewKeys, Scope};
pub use files::FileNamer;
pub use intent::Intent;
pub(crate) use recovery::has_heartbeat;
pub use retry::retry;
pub use table_lock::TableLock;
pub use transaction::{Outcome, Transaction};

/// For tidying up that a later writer repeats if it fails now.
fn or_warn(result: crate::Result<()>, what: impl std::fmt::Display) {
    if let Err(error) = result {
        log::warn!("Could not {what}; a later write will. {error}");
    }
}
