//! Tests that drive the engine as the JVM does, on storage in memory.

mod harness;
mod model;
mod writes;
