//! What a reader can learn from a partition's path.

use parka_format::config::{self, TableConfig};

use super::GeneratorKind;
use super::resolve::TYPED_PARTITION_FIELDS;
use crate::options::Options;

/// Each partition field, and whether the path surely spells its values as they are. A timestamp generator formats
/// them, and a user's own generator may do anything.
pub fn verbatim_fields(config: &TableConfig) -> Vec<(&str, bool)> {
    let kind = GeneratorKind::named_in(&Options::new(config.properties().iter())).ok().flatten();
    let typed = [config.list(TYPED_PARTITION_FIELDS), config.list(config::PARTITION_FIELDS)].concat();
    let is_verbatim = |name: &str| match kind {
        Some(GeneratorKind::Simple | GeneratorKind::Complex) => true,
        Some(GeneratorKind::Custom) => typed.iter().any(|field| field.eq_ignore_ascii_case(&format!("{name}:SIMPLE"))),
        _ => false,
    };
    config.partition_fields().into_iter().map(|name| (name, is_verbatim(name))).collect()
}
