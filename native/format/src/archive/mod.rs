//! Where instants go when they leave the active timeline.

pub mod lsm;
