//! What a directory's path says about the rows below it, so that a query can pass it by.
//!
//! A path is an ambiguous record of its values: null and the empty text share a name, and a slash may be a value's or
//! the path's. So a path has several readings, and may be passed by only if a filter rules out all of them.

use std::collections::BTreeMap;

use arrow_schema::{DataType, Schema, TimeUnit};
use jiff::Timestamp;
use jiff::civil::Date;
use parka_format::config::{HIVE_STYLE_PARTITIONING, TableConfig, URL_ENCODE_PARTITIONING};
use parka_format::schema::PARTITION_PATH;
use serde::{Deserialize, Serialize};

use super::selection::segments;
use crate::keys::{DEFAULT_PARTITION, url_decode, verbatim_fields};

/// The names of the partition for null and the empty text, since table version 5 and before it.
const NULL_NAMES: [&str; 2] = [DEFAULT_PARTITION, "default"];
/// Deeper paths have too many readings to list, and are never passed by.
const MAX_DEPTH: usize = 12;

/// Values that a column may have, as text that Spark casts to its type.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Candidate {
    Null,
    Is(String),
    /// Any text that starts with this.
    StartsWith(String),
}

/// One way to read a path. A column that is left out may have any value.
pub type Reading = BTreeMap<String, Vec<Candidate>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    fields: Vec<(String, Spelling)>,
    /// Old tables do not record these two.
    hive_style: Option<bool>,
    url_encoded: Option<bool>,
    /// Whether each row has its partition's path in a meta column.
    has_path_column: bool,
}

/// How a partition field's values appear in the path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Spelling {
    Text,
    Number,
    Boolean,
    Date,
    Micros,
    /// In a form that is not read back, such as a timestamp generator's.
    Opaque,
}

impl Layout {
    pub(super) fn new(config: &TableConfig, schema: &Schema) -> Self {
        let flag = |key| config.get(key).map(|_| config.flag(key));
        let field = |(name, verbatim): (&str, bool)| {
            let column = schema.field_with_name(name).ok().filter(|_| verbatim);
            let spelling = match column.map(|column| column.data_type()) {
                Some(DataType::Utf8) => Spelling::Text,
                Some(DataType::Int32 | DataType::Int64 | DataType::Decimal128(..)) => Spelling::Number,
                Some(DataType::Boolean) => Spelling::Boolean,
                Some(DataType::Date32) => Spelling::Date,
                Some(DataType::Timestamp(TimeUnit::Microsecond, Some(_))) => Spelling::Micros,
                _ => Spelling::Opaque,
            };
            (name.to_owned(), spelling)
        };
        Self {
            fields: verbatim_fields(config).into_iter().map(field).collect(),
            hive_style: flag(HIVE_STYLE_PARTITIONING),
            url_encoded: flag(URL_ENCODE_PARTITIONING),
            has_path_column: config.populates_meta_fields(),
        }
    }

    /// The columns that [`Self::readings`] may speak of.
    pub fn columns(&self) -> Vec<String> {
        let known = self.fields.iter().filter(|(_, spelling)| *spelling != Spelling::Opaque);
        known.map(|(name, _)| name.clone()).chain([PARTITION_PATH.to_owned()]).collect()
    }

    /// Every reading of `path`. Unless it `is_partition`, longer paths may lie below it.
    pub fn readings(&self, path: &str, is_partition: bool) -> Vec<Reading> {
        let parts: Vec<_> = segments(path).collect();
        let mut readings = if parts.len() > MAX_DEPTH { Vec::new() } else { self.split(0, &parts, is_partition) };
        if readings.is_empty() {
            readings.push(Reading::new());
        }
        if self.has_path_column && !parts.is_empty() {
            for reading in &mut readings {
                reading.insert(PARTITION_PATH.to_owned(), with_slashes(path, !is_partition).into());
            }
        }
        readings
    }

    /// The ways to share `parts` among the fields from `index` on.
    fn split(&self, index: usize, parts: &[&str], is_partition: bool) -> Vec<Reading> {
        let Some((name, spelling)) = self.fields.get(index).filter(|_| !parts.is_empty()) else {
            let fits = parts.is_empty() && (index == self.fields.len() || !is_partition);
            return if fits { vec![Reading::new()] } else { Vec::new() };
        };
        let holds_slashes = match spelling {
            Spelling::Text => self.url_encoded != Some(true),
            other => *other == Spelling::Opaque,
        };
        let next_label = self.fields.get(index + 1).filter(|_| self.hive_style == Some(true));
        let lengths = match next_label {
            _ if !holds_slashes => 1..=1,
            Some((next, _)) => {
                let length = 1 + parts[1..].iter().take_while(|part| unlabelled(part, next).is_none()).count();
                length..=length
            }
            None => 1..=parts.len(),
        };
        let mut readings = Vec::new();
        for length in lengths {
            let is_open = length == parts.len() && !is_partition;
            let candidates = self.candidates(name, *spelling, &parts[..length].join("/"), is_open);
            for mut reading in self.split(index + 1, &parts[length..], is_partition) {
                reading.extend(candidates.clone().map(|candidates| (name.clone(), candidates)));
                readings.push(reading);
            }
        }
        readings
    }

    fn candidates(&self, name: &str, spelling: Spelling, text: &str, is_open: bool) -> Option<Vec<Candidate>> {
        let texts = match unlabelled(text, name) {
            Some(value) if self.hive_style == Some(false) => vec![text, value],
            value => vec![value.unwrap_or(text)],
        };
        let mut candidates = Vec::new();
        for text in texts {
            if NULL_NAMES.contains(&text) && spelling != Spelling::Opaque {
                candidates.push(Candidate::Null);
                if spelling != Spelling::Text {
                    continue;
                }
                candidates.push(Candidate::Is(String::new()));
            }
            if spelling != Spelling::Text {
                candidates.push(Candidate::Is(spelling.value(text)?));
                continue;
            }
            if self.url_encoded != Some(true) {
                candidates.extend(with_slashes(text, is_open));
            }
            if self.url_encoded != Some(false) {
                candidates.push(Candidate::Is(url_decode(text)));
            }
        }
        Some(candidates)
    }
}

impl Spelling {
    fn value(self, text: &str) -> Option<String> {
        match self {
            Self::Number => text.parse::<f64>().is_ok().then(|| text.to_owned()),
            Self::Boolean => text.parse::<bool>().ok().map(|value| value.to_string()),
            // Hudi spells older dates in the Julian calendar.
            Self::Date => {
                Date::strptime("%Y-%m-%d", text).ok().filter(|day| day.year() > 1582).map(|day| day.to_string())
            }
            Self::Micros => Timestamp::from_microsecond(text.parse().ok()?).ok().map(|time| time.to_string()),
            Self::Text | Self::Opaque => None,
        }
    }
}

/// A file system drops a value's trailing slash.
fn with_slashes(text: &str, is_open: bool) -> [Candidate; 2] {
    let longer = if is_open { Candidate::StartsWith } else { Candidate::Is };
    [Candidate::Is(text.to_owned()), longer(format!("{text}/"))]
}

fn unlabelled<'a>(part: &'a str, field: &str) -> Option<&'a str> {
    part.split_once('=').filter(|(label, _)| label.eq_ignore_ascii_case(field)).map(|(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(fields: &[(&str, Spelling)], hive_style: bool, url_encoded: bool) -> Layout {
        let fields = fields.iter().map(|(name, spelling)| (name.to_string(), *spelling)).collect();
        Layout { fields, hive_style: Some(hive_style), url_encoded: Some(url_encoded), has_path_column: true }
    }

    /// Whether some reading allows the row; `None` is null.
    fn allows(layout: &Layout, path: &str, is_partition: bool, row: &[(&str, Option<&str>)]) -> bool {
        let fits = |candidate: &Candidate, value: Option<&str>| match candidate {
            Candidate::Null => value.is_none(),
            Candidate::Is(text) => value == Some(text),
            Candidate::StartsWith(start) => value.is_some_and(|value| value.starts_with(start)),
        };
        layout.readings(path, is_partition).iter().any(|reading| {
            row.iter().all(|(name, value)| reading.get(*name).is_none_or(|all| all.iter().any(|one| fits(one, *value))))
        })
    }

    #[test]
    fn the_default_partition_holds_null_and_empty_text() {
        let layout = layout(&[("p", Spelling::Text)], true, false);
        for (value, expected) in [(None, true), (Some(""), true), (Some("x"), false)] {
            assert_eq!(allows(&layout, "p=__HIVE_DEFAULT_PARTITION__", true, &[("p", value)]), expected);
        }
    }

    #[test]
    fn a_directory_may_be_the_start_of_a_value_with_slashes() {
        let raw = layout(&[("p", Spelling::Text)], false, false);
        assert!(allows(&raw, "americas", false, &[("p", Some("americas/brazil/sao_paulo"))]));
        assert!(!allows(&raw, "asia", false, &[("p", Some("americas/brazil/sao_paulo"))]));
        assert!(!allows(&raw, "americas", true, &[("p", Some("americas/brazil"))]));
        assert!(allows(&raw, "tea", true, &[("p", Some("tea/"))]));
    }

    #[test]
    fn escapes_are_decoded_only_where_the_table_encodes() {
        for encoded in [false, true] {
            let layout = layout(&[("p", Spelling::Text)], false, encoded);
            assert_eq!(allows(&layout, "a%2Fb", true, &[("p", Some("a/b"))]), encoded);
            assert_eq!(allows(&layout, "a%2Fb", true, &[("p", Some("a%2Fb"))]), !encoded);
        }
    }

    #[test]
    fn extra_levels_may_belong_to_any_text_field() {
        let layout = layout(&[("a", Spelling::Text), ("b", Spelling::Text)], false, false);
        for (a, b, expected) in [("x/y", "z", true), ("x", "y/z", true), ("x", "z", false)] {
            assert_eq!(allows(&layout, "x/y/z", true, &[("a", Some(a)), ("b", Some(b))]), expected);
        }
    }

    #[test]
    fn fields_beside_a_generated_one_are_still_read() {
        let layout = layout(&[("ts", Spelling::Opaque), ("n", Spelling::Number)], true, false);
        assert!(allows(&layout, "ts=2024/01/31/n=7", true, &[("ts", Some("anything")), ("n", Some("7"))]));
        assert!(!allows(&layout, "ts=2024/01/31/n=7", true, &[("n", Some("31"))]));
    }

    #[test]
    fn text_that_is_not_of_the_columns_type_rules_nothing_out() {
        let layout = layout(&[("day", Spelling::Date)], false, false);
        for path in ["19724", "2024/01/02", "1500-01-02"] {
            assert!(allows(&layout, path, true, &[("day", Some("2024-01-02"))]), "{path}");
        }
        assert!(!allows(&layout, "2024-01-03", true, &[("day", Some("2024-01-02"))]));
    }
}
