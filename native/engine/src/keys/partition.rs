//! Partition paths.

use std::fmt::Write;

use ahash::AHashMap;
use arrow_array::RecordBatch;
use parka_format::config::META_DIR;
use serde::{Deserialize, Serialize};

use super::text::{Cells, TimeSpelling, Values};
use super::timestamp::TimeFormat;
use super::zone::Zone;
use crate::options::keys::URL_ENCODE;
use crate::{Error, Result};

/// The directory for null and for the empty text.
pub const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// What file systems allow for one name.
const MAX_NAME_BYTES: usize = 255;
/// Object stores allow 1024 for a key, which also holds the table's path and a marker's name.
const MAX_PATH_BYTES: usize = 768;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Partitioner {
    pub fields: Vec<PartitionField>,
    pub hive_style: bool,
    pub url_encode: bool,
    /// Whether the files leave the values out, so that the path is their only record.
    pub is_read_back: bool,
    pub time: TimeSpelling,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct PartitionField {
    pub name: String,
    /// For a field whose values are turned into dates.
    pub format: Option<TimeFormat>,
}

impl Partitioner {
    pub fn paths(&self, batch: &RecordBatch, zone: &Zone) -> Result<(Vec<String>, Vec<u32>)> {
        if self.fields.is_empty() {
            return Ok((vec![String::new(); batch.num_rows().min(1)], vec![0; batch.num_rows()]));
        }
        let cells = |field: &PartitionField| Cells::of(batch, &field.name, "partition", self.time, zone);
        let columns = self.fields.iter().map(cells).collect::<Result<Vec<_>>>()?;
        let (mut paths, mut positions) = (Vec::<String>::new(), AHashMap::new());
        let (mut path, mut value, mut position) = (String::new(), String::new(), 0);
        let mut rows = Vec::with_capacity(batch.num_rows());
        for row in 0..batch.num_rows() {
            path.clear();
            for (level, (field, cells)) in self.fields.iter().zip(&columns).enumerate() {
                value.clear();
                match &field.format {
                    Some(format) => format.write(&field.name, cells, row, &zone.0, &mut value)?,
                    None => _ = cells.write(row, &mut value),
                }
                if level > 0 {
                    path.push('/');
                }
                self.write_level(field, cells, &value, &mut path);
            }
            // Neighbouring rows mostly share a partition.
            if paths.get(position) != Some(&path) {
                position = positions.get(&path).copied().unwrap_or_else(|| {
                    positions.insert(path.clone(), paths.len());
                    paths.push(path.clone());
                    paths.len() - 1
                });
            }
            rows.push(position as u32);
        }
        Ok((paths, rows))
    }

    pub fn check(&self, path: &str) -> Result<()> {
        if self.is_read_back && self.fields.len() > 1 && path.split('/').count() > self.fields.len() {
            return Err(Error::invalid(format!(
                "the partition path `{path}` has a slash within a value, so it cannot stand for the columns that the \
                 table drops; set `{}` to `true` on a new table, or change the value",
                URL_ENCODE.key()
            )));
        }
        check_partition_path(path)
    }

    fn write_level(&self, field: &PartitionField, cells: &Cells, value: &str, path: &mut String) {
        if self.hive_style {
            path.extend([&field.name, "="]);
        }
        let is_encoded_already =
            self.time == TimeSpelling::Sql && field.format.is_none() && matches!(cells.values, Values::Instant { .. });
        if value.is_empty() {
            path.push_str(DEFAULT_PARTITION);
        } else if self.url_encode && !is_encoded_already {
            url_encode(value, path);
        } else {
            path.push_str(value);
        }
    }
}

/// Hive's encoding, which leaves spaces and all that is not ASCII.
fn url_encode(value: &str, out: &mut String) {
    for character in value.chars() {
        match character {
            ..' ' | '\x7f' | '"' | '#' | '%' | '\'' | '*' | '/' | ':' | '=' | '?' | '\\' | '{' | '[' | ']' | '^' => {
                _ = write!(out, "%{:02X}", character as u8);
            }
            _ => out.push(character),
        }
    }
}

/// Leaves a `%` that starts no code as it is.
pub fn url_decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut decoded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let code = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        decoded.push(code.map_or('%', char::from));
        decoded.push_str(if code.is_some() { &piece[2..] } else { piece });
    }
    decoded
}

/// Refuses a path that would leave the table, reach its metadata, or come back from a listing as another.
pub fn check_partition_path(path: &str) -> Result<()> {
    if path.is_empty() {
        return Ok(());
    }
    let encode = format!("set `{}` to `true` on a new table, or change the value", URL_ENCODE.key());
    let has_name = |is_bad: fn(&str) -> bool| path.split('/').any(is_bad);
    let problem = if path.len() > MAX_PATH_BYTES || has_name(|name| name.len() > MAX_NAME_BYTES) {
        format!("is longer than {MAX_PATH_BYTES} bytes, or {MAX_NAME_BYTES} for one directory; shorten the value")
    } else if path.chars().any(|character| character.is_ascii_control()) {
        format!("holds a control character; {encode}")
    } else if has_name(str::is_empty) {
        format!("starts or ends with a slash, or has two in a row; {encode}")
    } else if has_name(|name| name == "." || name == ".." || name.starts_with(META_DIR)) {
        format!("has a directory called `.`, `..` or `{META_DIR}`; change the value")
    } else {
        return Ok(());
    };
    let shown: String = path.chars().take(100).collect();
    Err(Error::invalid(format!("the partition path `{}` {problem}", shown.escape_debug())))
}
