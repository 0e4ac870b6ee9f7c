//! From a partition path back to its columns, for tables whose files leave them out.

use std::sync::Arc;

use arrow_array::{ArrayRef, BinaryArray, Int64Array, RecordBatch, RecordBatchOptions, StringArray, new_null_array};
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_schema::{DataType, Schema, TimeUnit};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use parka_format::config::{self, TableConfig};
use serde::{Deserialize, Serialize};

use super::partition::url_decode;
use super::{DEFAULT_PARTITION, Zone};
use crate::schema::find_field;
use crate::schema::spark::sql_name;
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PathReader {
    fields: Vec<String>,
    hive_style: bool,
    url_encoded: bool,
    zone: Zone,
}

impl PathReader {
    pub fn new(config: &TableConfig, zone: &TimeZone) -> Self {
        Self {
            fields: config.partition_fields().into_iter().map(str::to_owned).collect(),
            hive_style: config.flag(config::HIVE_STYLE_PARTITIONING),
            url_encoded: config.flag(config::URL_ENCODE_PARTITIONING),
            zone: Zone(zone.clone()),
        }
    }

    /// One row with those of the partition columns that `schema` has. The default partition gives null.
    pub fn values(&self, path: &str, schema: &Schema) -> Result<RecordBatch> {
        let texts = self.split(path).ok_or_else(|| {
            Error::invalid(format!(
                "the partition `{path}` does not have one value for each of `{}`",
                self.fields.join(",")
            ))
        })?;
        let (mut fields, mut columns) = (Vec::new(), Vec::new());
        for (name, text) in self.fields.iter().zip(texts) {
            let Some((_, field)) = find_field(schema.fields(), name) else { continue };
            columns.push(self.value(text, field.data_type()).ok_or_else(|| {
                let data_type = sql_name(field.data_type());
                Error::invalid(format!(
                    "the partition `{path}` has `{text}` for the column `{name}`, which is {data_type}"
                ))
            })?);
            fields.push(field.as_ref().clone().with_nullable(true));
        }
        let options = RecordBatchOptions::new().with_row_count(Some(1));
        Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &options)?)
    }

    /// The text of each field's value, if the path tells them apart. The default partition gives `None`.
    pub fn texts(&self, path: &str) -> Option<Vec<Option<String>>> {
        let decoded = |text: &str| if self.url_encoded { url_decode(text) } else { text.to_owned() };
        Some(self.split(path)?.into_iter().map(|text| (text != DEFAULT_PARTITION).then(|| decoded(text))).collect())
    }

    /// A value may hold slashes if it is the only one, or if labels show where it ends.
    fn split<'p>(&self, path: &'p str) -> Option<Vec<&'p str>> {
        let Some((first, others)) = self.fields.split_first() else { return Some(Vec::new()) };
        let label = |field: &str| if self.hive_style { format!("{field}=") } else { String::new() };
        let (mut rest, mut texts) = (path.strip_prefix(&label(first))?, Vec::new());
        for field in others {
            let (text, after) = rest.split_once(&format!("/{}", label(field)))?;
            texts.push(text);
            rest = after;
        }
        texts.push(rest);
        (self.hive_style || others.is_empty() || !rest.contains('/')).then_some(texts)
    }

    fn value(&self, text: &str, data_type: &DataType) -> Option<ArrayRef> {
        match data_type {
            _ if text == DEFAULT_PARTITION => Some(new_null_array(data_type, 1)),
            DataType::Timestamp(unit, _) => {
                let ticks = text.parse().ok().or_else(|| {
                    let clock: DateTime = url_decode(text).parse().ok()?;
                    let instant = self.zone.0.to_timestamp(clock).ok()?;
                    Some(if *unit == TimeUnit::Millisecond {
                        instant.as_millisecond()
                    } else {
                        instant.as_microsecond()
                    })
                })?;
                cast(&Int64Array::from(vec![ticks]), data_type).ok()
            }
            DataType::Binary | DataType::FixedSizeBinary(_) => {
                let byte = |at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
                let bytes = (0..text.len()).step_by(2).map(byte).collect::<Option<Vec<_>>>()?;
                cast(&BinaryArray::from_iter_values([bytes]), data_type).ok()
            }
            _ => {
                let text = if self.url_encoded { url_decode(text) } else { text.to_owned() };
                let strict = CastOptions { safe: false, ..CastOptions::default() };
                cast_with_options(&StringArray::from(vec![text]), data_type, &strict).ok()
            }
        }
    }
}
