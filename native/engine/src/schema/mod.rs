//! Schemas as Spark sends them, and how a batch changes a table's.

mod evolve;
mod field_path;
pub mod history;
pub mod spark;

use arrow_schema::{FieldRef, Fields};
pub use evolve::evolve;
pub use field_path::FieldPath;

/// The field called `name`, or else the one so called in another letter case, and its position.
pub fn find_field<'a>(fields: &'a Fields, name: &str) -> Option<(usize, &'a FieldRef)> {
    fields.find(name).or_else(|| fields.iter().enumerate().find(|(_, field)| field.name().eq_ignore_ascii_case(name)))
}
