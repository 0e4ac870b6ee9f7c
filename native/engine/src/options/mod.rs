//! The one registry of options, and a job's values for them.

mod check;
pub mod concurrency;
mod declare;
pub mod files;
pub mod index;
pub mod keys;
pub mod merge;
pub mod read;
#[cfg(test)]
mod reference;
pub mod schema;
pub mod services;
pub mod sql;
pub mod sync;
pub mod table;
mod unused;
pub mod write;

use std::collections::BTreeMap;

pub use check::matches;
pub use declare::{Opt, Spec, Value};
pub(crate) use declare::{choices, options};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The sections of `docs/options.md`, and the options that each honours.
pub const SECTIONS: &[(&str, &[&Spec])] = &[
    ("Table", table::ALL),
    ("Writes", write::ALL),
    ("Merge rule", merge::ALL),
    ("Index", index::ALL),
    ("Files", files::ALL),
    ("Keys and partitions", keys::ALL),
    ("Schema", schema::ALL),
    ("Table services", services::ALL),
    ("Queries and streams", read::ALL),
    ("Catalog sync", sync::ALL),
    ("SQL", sql::ALL),
    ("Concurrency and failed writes", concurrency::ALL),
];

/// A job's options, in layers: the first layer that sets an option, by any spelling, decides.
///
/// Keys match in any letter case. Values are trimmed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<BTreeMap<String, String>>", into = "Vec<BTreeMap<String, String>>")]
pub struct Options {
    layers: Vec<BTreeMap<String, String>>,
    /// How the job spelled each key.
    spellings: BTreeMap<String, String>,
}

impl Options {
    pub fn new<K: AsRef<str>, V: AsRef<str>>(pairs: impl IntoIterator<Item = (K, V)>) -> Self {
        Self::default().or(pairs)
    }

    /// Adds a layer below the others.
    #[must_use]
    pub fn or<K: AsRef<str>, V: AsRef<str>>(mut self, pairs: impl IntoIterator<Item = (K, V)>) -> Self {
        let clean = |(key, value): (K, V)| {
            let key = key.as_ref().trim();
            self.spellings.entry(key.to_lowercase()).or_insert_with(|| key.to_owned());
            (key.to_lowercase(), value.as_ref().trim().to_owned())
        };
        self.layers.push(pairs.into_iter().map(clean).collect());
        self
    }

    /// Adds a layer above the others, which sets one key.
    #[must_use]
    pub fn with(self, key: &str, value: impl AsRef<str>) -> Self {
        let mut options = self.or([(key, value)]);
        options.layers.rotate_right(1);
        options
    }

    /// Every key as the job spelled it, with the value that decides.
    pub fn as_given(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pairs().into_iter().map(|(key, value)| (self.spellings[key].as_str(), value))
    }

    /// The value that the job gave, if any. An empty text counts only for a type that can be empty.
    pub fn given<T: Value>(&self, option: &Opt<T>) -> Result<Option<T>> {
        let spec = &option.spec;
        for layer in &self.layers {
            let mut found: Option<(&str, &str, T)> = None;
            for key in std::iter::once(&spec.key).chain(spec.aliases) {
                let Some(text) = layer.get(&key.to_lowercase()) else { continue };
                let value = match T::parse(text) {
                    Some(value) => value,
                    None if text.is_empty() => continue,
                    None => return Err(check::wrong_value(key, text, &T::expected())),
                };
                match &found {
                    Some((other, other_text, first)) if *first != value => {
                        return Err(Error::invalid(format!(
                            "`{other}` is `{other_text}` and `{key}` is `{text}`, but they are one option; set only one"
                        )));
                    }
                    _ => found = Some((key, text, value)),
                }
            }
            if let Some((_, _, value)) = found {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// The value that the job gave, or else the option's default.
    pub fn get<T: Value>(&self, option: &Opt<T>) -> Result<T> {
        let default = || option.spec.default.and_then(T::parse);
        self.given(option)?.or_else(default).ok_or_else(|| Error::invalid(format!("`{}` must be set", option.key())))
    }

    /// Every key, in lower case, with the value that decides.
    pub fn pairs(&self) -> BTreeMap<&str, &str> {
        self.layers.iter().rev().flatten().map(|(key, value)| (key.as_str(), value.as_str())).collect()
    }
}

impl From<Vec<BTreeMap<String, String>>> for Options {
    fn from(layers: Vec<BTreeMap<String, String>>) -> Self {
        layers.into_iter().fold(Self::default(), Self::or)
    }
}

impl From<Options> for Vec<BTreeMap<String, String>> {
    fn from(options: Options) -> Self {
        options.layers
    }
}
