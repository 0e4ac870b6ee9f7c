//! Tests that drive the engine as the JVM does, on storage in memory.

mod commits;
mod harness;
mod model;
mod services;
mod snapshots;
mod table_files;
mod writes;
