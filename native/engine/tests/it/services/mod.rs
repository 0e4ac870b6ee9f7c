//! Table services and procedures, on every table version.

mod archiving;
mod check;
mod cleaning;
mod clustering;
mod compaction;
mod crashes;
mod histories;
mod lab;
mod procedures;
mod undoing;
