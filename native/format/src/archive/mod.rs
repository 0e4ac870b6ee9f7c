//! Where instants go when they leave the active timeline.

pub mod log;
pub mod lsm;
