//! The `parquet` crate's own reader and writer stand for other programs in these tests.

mod audit;
mod conforming;
mod damage;
mod files;
mod foreign;
mod lookup;
mod property;
mod random;
mod splicing;
mod writing;
