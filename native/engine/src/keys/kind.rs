//! The names of Hudi's key generators.

use serde::{Deserialize, Serialize};

use crate::options::keys::{GENERATOR_CLASS, GENERATOR_TYPE};
use crate::options::{Options, choices};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum GeneratorKind {
    Simple,
    Complex,
    Nonpartitioned,
    TimestampBased,
    Custom,
    /// Hudi's wrappers and its generator for deletes, which leave the choice to the table or to the fields.
    Implied,
}

choices!(GeneratorKind {
    Simple = "SIMPLE" | "SIMPLE_AVRO",
    Complex = "COMPLEX" | "COMPLEX_AVRO",
    Nonpartitioned = "NON_PARTITION" | "NON_PARTITION_AVRO",
    TimestampBased = "TIMESTAMP" | "TIMESTAMP_AVRO",
    Custom = "CUSTOM" | "CUSTOM_AVRO",
    Implied = "GLOBAL_DELETE" | "GLOBAL_DELETE_AVRO" | "AUTO_RECORD" | "AUTO_RECORD_AVRO" | "SPARK_SQL"
        | "SPARK_SQL_MERGE_INTO",
});

/// Each with the stem of its class and its name as a type.
const NAMES: [(GeneratorKind, &str, &str); 9] = [
    (GeneratorKind::Simple, "Simple", "SIMPLE"),
    (GeneratorKind::Complex, "Complex", "COMPLEX"),
    (GeneratorKind::Nonpartitioned, "Nonpartitioned", "NON_PARTITION"),
    (GeneratorKind::TimestampBased, "TimestampBased", "TIMESTAMP"),
    (GeneratorKind::Custom, "Custom", "CUSTOM"),
    (GeneratorKind::Implied, "GlobalDelete", ""),
    (GeneratorKind::Implied, "AutoRecordGenWrapper", ""),
    (GeneratorKind::Implied, "Sql", ""),
    (GeneratorKind::Implied, "MergeInto", ""),
];

const PACKAGES: [&str; 4] = ["org.apache.hudi.keygen", "org.apache.hudi", "org.apache.spark.sql.hudi.command", ""];

impl GeneratorKind {
    /// The generator that the options name, if they name a particular one.
    pub(super) fn named_in(options: &Options) -> Result<Option<Self>> {
        let kind = match options.given(&GENERATOR_CLASS)?.filter(|class| !class.is_empty()) {
            Some(class) => Some(Self::of_class(&class).ok_or_else(|| {
                Error::unsupported(format!(
                    "the key generator `{class}` (`{}`) is not supported; use one of Hudi's own, and compute the key \
                     or the partition as a column",
                    GENERATOR_CLASS.key()
                ))
            })?),
            None => options.given(&GENERATOR_TYPE)?,
        };
        Ok(kind.filter(|kind| *kind != Self::Implied))
    }

    fn of_class(class: &str) -> Option<Self> {
        let class = class.to_ascii_lowercase();
        let (package, name) = class.rsplit_once('.').unwrap_or(("", &class));
        let stem = name.strip_suffix("keygenerator").filter(|_| PACKAGES.contains(&package))?.replace("avro", "");
        NAMES.iter().find(|(_, known, _)| known.eq_ignore_ascii_case(&stem)).map(|(kind, ..)| *kind)
    }

    pub(super) fn inferred(key_fields: usize, partition_fields: &[String]) -> Self {
        match partition_fields {
            [] => Self::Nonpartitioned,
            _ if partition_fields.iter().any(|field| field.contains(':')) => Self::Custom,
            [_] if key_fields <= 1 => Self::Simple,
            _ => Self::Complex,
        }
    }

    pub(super) fn class(self) -> String {
        format!("{}.{}KeyGenerator", PACKAGES[0], self.names().0)
    }

    pub(super) fn type_name(self) -> &'static str {
        self.names().1
    }

    fn names(self) -> (&'static str, &'static str) {
        NAMES.iter().find(|(kind, ..)| *kind == self).map(|(_, stem, name)| (*stem, *name)).unwrap_or_default()
    }
}
