//! Tests that drive the engine as the JVM does, on storage in memory.

mod commits;
mod harness;
mod model;
mod queries;
mod services;
mod simulation;
mod snapshots;
mod sync;
mod table_files;
mod writes;
