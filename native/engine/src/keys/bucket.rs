//! The bucket index: a key's file group follows from its hash.
//!
//! Hudi hashes the values that it parses back out of the key's text, and its releases parse differently. They agree
//! unless a value holds `:` or `,`.

use serde::{Deserialize, Serialize};

use super::{EMPTY_PLACEHOLDER, KeyGenerator, NULL_PLACEHOLDER};
use crate::options::Options;
use crate::options::keys::{BUCKET_FIELDS, BUCKETS};
use crate::{Error, Result};

/// A file id starts with its bucket in this many digits.
const DIGITS: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buckets {
    count: u32,
    fields: Vec<String>,
    /// Whether Hudi 1.x, rather than 0.x, is the release that goes with the table's version.
    is_modern: bool,
}

impl Buckets {
    pub fn resolve(options: &Options, generator: &KeyGenerator, table_version: u32) -> Result<Self> {
        let count = options.get(&BUCKETS)?;
        if !(1..10u64.pow(DIGITS as u32)).contains(&count) {
            return Err(Error::invalid(format!("`{}` is {count}, but must be from 1 to 99999999", BUCKETS.key())));
        }
        let key_fields = &generator.key.fields;
        if key_fields.is_empty() {
            return Err(Error::invalid("the bucket index needs a record key, and the table has none"));
        }
        let key_field = |name: &String| {
            key_fields.iter().find(|field| field.eq_ignore_ascii_case(name)).cloned().ok_or_else(|| {
                let key = key_fields.join(",");
                Error::invalid(format!(
                    "`{}` has `{name}`, which is not in the record key `{key}`",
                    BUCKET_FIELDS.key()
                ))
            })
        };
        let named = options.given(&BUCKET_FIELDS)?.filter(|named| !named.is_empty());
        let fields = named.as_ref().unwrap_or(key_fields).iter().map(key_field).collect::<Result<_>>()?;
        Ok(Self { count: count as u32, fields, is_modern: table_version >= 8 })
    }

    pub fn count(&self) -> u32 {
        self.count
    }

    /// Where a new key goes.
    pub fn bucket(&self, key: &str) -> u32 {
        self.as_read_by(key, self.is_modern)
    }

    /// The distinct buckets in which some release may have put the key, [`Self::bucket`] first.
    pub fn candidates(&self, key: &str) -> impl Iterator<Item = u32> + use<> {
        let own = self.bucket(key);
        let other = key.contains(':').then(|| self.as_read_by(key, !self.is_modern));
        std::iter::once(own).chain(other.filter(|other| *other != own))
    }

    fn as_read_by(&self, key: &str, is_modern: bool) -> u32 {
        let hash = if is_modern { self.modern_hash(key) } else { self.older_hash(key) };
        (hash.unwrap_or_else(|| extend(1, string_hash(key))) & i32::MAX) as u32 % self.count
    }

    /// Splits at every comma, and keeps a piece without a colon whatever field it belongs to. `None` means that the
    /// whole key is the value.
    fn older_hash(&self, key: &str) -> Option<i32> {
        let value = |piece: &str| match piece.split_once(':') {
            None => Some(string_hash(piece)),
            Some((field, value)) => self.hashes(field).then(|| value_hash(value)),
        };
        key.contains(':').then(|| key.trim_end_matches(',').split(',').filter_map(value).fold(1, extend))
    }

    /// A value ends at the last comma before the next colon that follows a comma.
    fn modern_hash(&self, key: &str) -> Option<i32> {
        let (mut rest, mut hash) = (key.contains(',').then_some(key)?, None);
        while let Some((field, after)) = rest.split_once(':') {
            let next_colon = after.find(',').and_then(|comma| Some(comma + after[comma..].find(':')?));
            let end = next_colon.and_then(|colon| after[..colon].rfind(','));
            if self.hashes(field) {
                hash = Some(extend(hash.unwrap_or(1), value_hash(&after[..end.unwrap_or(after.len())])));
            }
            rest = end.map_or("", |end| &after[end + 1..]);
        }
        hash
    }

    fn hashes(&self, field: &str) -> bool {
        self.fields.iter().any(|hashed| hashed == field)
    }
}

/// One step of `hashCode`, for Java's strings and lists alike.
fn extend(hash: i32, item: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(item)
}

fn string_hash(text: &str) -> i32 {
    text.encode_utf16().map(i32::from).fold(0, extend)
}

fn value_hash(value: &str) -> i32 {
    if value == NULL_PLACEHOLDER || value == EMPTY_PLACEHOLDER { 0 } else { string_hash(value) }
}

/// A random file id with its first characters replaced by the bucket.
pub fn file_id(bucket: u32, random_id: &str) -> String {
    format!("{bucket:0DIGITS$}{}", random_id.get(DIGITS..).unwrap_or_default())
}

pub fn of_file_id(file_id: &str) -> Option<u32> {
    file_id.get(..DIGITS)?.parse().ok()
}
