//! Schemas as Spark sends them, and how a batch changes a table's.

pub mod spark;
