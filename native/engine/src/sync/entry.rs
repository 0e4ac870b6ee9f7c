//! A table's entry in a Hive metastore, as Hudi writes it.

use std::collections::BTreeMap;

use arrow_schema::{DataType, Field, FieldRef, Schema};
use parka_format::schema::{TableSchema, map_value};
use serde::{Deserialize, Serialize};

use super::Session;
use crate::options::{Opt, Options, read, sync};
use crate::schema::spark;
use crate::{Error, Result};

const BASE_FORMAT: &str = "org.apache.hudi.hadoop.HoodieParquetInputFormat";
const REALTIME_FORMAT: &str = "org.apache.hudi.hadoop.realtime.HoodieParquetRealtimeInputFormat";
const OUTPUT_FORMAT: &str = "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat";
const SERDE: &str = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe";
const PROVIDER: &str = "spark.sql.sources.provider";
const SPARK_SCHEMA: &str = "spark.sql.sources.schema";
/// The longest value that a metastore's table of properties holds.
const PROPERTY_LENGTH: usize = 4000;

pub(super) type Properties = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub location: String,
    pub input_format: String,
    pub output_format: String,
    pub serde: String,
    pub is_managed: bool,
    pub columns: Vec<Column>,
    pub partition_columns: Vec<Column>,
    pub properties: Properties,
    pub serde_properties: Properties,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub hive_type: String,
    pub comment: String,
}

impl Column {
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.name == other.name
            && self.hive_type.replace(' ', "").eq_ignore_ascii_case(&other.hive_type.replace(' ', ""))
    }
}

/// Which rows an entry shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum View {
    CopyOnWrite,
    ReadOptimized,
    Realtime,
}

/// What all entries of a table are made from.
pub(super) struct Definition<'a> {
    pub location: &'a str,
    pub schema: &'a TableSchema,
    pub partition_fields: &'a [String],
    pub options: &'a Options,
    pub session: &'a Session,
}

impl Entry {
    /// With the properties of `template`, and its comments on columns that are new.
    pub(super) fn amended_by(&self, template: &Self) -> Self {
        let mut entry = self.clone();
        entry.properties.extend(template.properties.clone());
        entry.columns = [&template.columns[..], &self.columns].concat();
        entry
    }

    pub(super) fn is_hudi(&self) -> bool {
        let provider = self.properties.get(PROVIDER).map(|name| name.to_lowercase()).unwrap_or_default();
        self.input_format.contains(".Hoodie") || provider.contains("hudi") || provider.contains("parka")
    }
}

impl Definition<'_> {
    /// The entry for `view`. It keeps what others added to the `existing` one: properties and comments.
    pub fn entry(&self, view: View, existing: Option<&Entry>) -> Result<Entry> {
        let mut entry = match existing {
            Some(existing) => existing.clone(),
            None => Entry { is_managed: self.options.get(&sync::MANAGED)?, ..Entry::default() },
        };
        let (data, partition) = self.fields()?;
        entry.location = self.location.into();
        entry.input_format = if view == View::Realtime { REALTIME_FORMAT } else { BASE_FORMAT }.into();
        entry.output_format = OUTPUT_FORMAT.into();
        entry.serde = SERDE.into();
        entry.columns = self.columns(&data, &entry.columns)?;
        entry.partition_columns = self.columns(&partition, &entry.partition_columns)?;

        entry.properties.entry(PROVIDER.into()).or_insert_with(|| self.session.provider.clone());
        entry.properties.entry("spark.sql.create.version".into()).or_insert_with(|| self.session.spark_version.clone());
        entry.properties.retain(|key, _| !key.starts_with(SPARK_SCHEMA));
        let comments: Vec<_> = entry.columns.iter().chain(&entry.partition_columns).map(|one| &one.comment).collect();
        entry.properties.extend(spark_properties(&data, &partition, &comments));
        entry.properties.extend(parse_properties(self.options, &sync::TABLE_PROPERTIES)?);

        entry.serde_properties.extend(parse_properties(self.options, &sync::SERDE_PROPERTIES)?);
        entry.serde_properties.extend([
            ("path".into(), self.location.into()),
            ("serialization.format".into(), "1".into()),
            (read::AS_READ_OPTIMIZED.key().into(), (view == View::ReadOptimized).to_string()),
        ]);
        Ok(entry)
    }

    /// The data columns and the partition columns. A partition column that the table lacks is text.
    fn fields(&self) -> Result<(Vec<FieldRef>, Vec<FieldRef>)> {
        let omit = self.options.get(&sync::OMIT_META_COLUMNS)?;
        let schema = if omit { self.schema.arrow() } else { self.schema.with_meta_columns().arrow() };
        let mut data = schema.fields().to_vec();
        let take = |name: &String| match data.iter().position(|field| field.name().eq_ignore_ascii_case(name)) {
            Some(index) => data.remove(index),
            None => Field::new(name, DataType::Utf8, false).into(),
        };
        let partition = self.partition_fields.iter().map(take).collect();
        Ok((data, partition))
    }

    fn columns(&self, fields: &[FieldRef], existing: &[Column]) -> Result<Vec<Column>> {
        let timestamp = if self.options.get(&sync::SUPPORT_TIMESTAMP)? { "timestamp" } else { "bigint" };
        let mut comments: Properties = existing.iter().map(|one| (one.name.clone(), one.comment.clone())).collect();
        let copies_comments = self.options.get(&sync::COMMENTS)?;
        let column = |field: &FieldRef| {
            let name = field.name().to_lowercase();
            let own = self.schema.doc_of(field.name()).filter(|_| copies_comments).map(str::to_owned);
            let comment = own.or_else(|| comments.remove(&name)).unwrap_or_default();
            Column { name, hive_type: hive_type(field.data_type(), timestamp), comment }
        };
        Ok(fields.iter().map(column).collect())
    }
}

fn hive_type(data_type: &DataType, timestamp: &str) -> String {
    let of = |field: &FieldRef| hive_type(field.data_type(), timestamp);
    match data_type {
        DataType::Timestamp(..) => timestamp.into(),
        DataType::List(element) => format!("array<{}>", of(element)),
        DataType::Struct(fields) => {
            let members: Vec<_> = fields.iter().map(|field| format!("{}:{}", field.name(), of(field))).collect();
            format!("struct<{}>", members.join(","))
        }
        DataType::Map(entries, _) => format!("map<string,{}>", map_value(entries).map(of).unwrap_or_default()),
        _ => spark::sql_name(data_type),
    }
}

/// The schema in the form in which Spark keeps that of a data source table.
fn spark_properties(data: &[FieldRef], partition: &[FieldRef], comments: &[&String]) -> Properties {
    let mut schema = spark::from_arrow(&Schema::new([data, partition].concat()));
    for (field, comment) in schema["fields"].as_array_mut().into_iter().flatten().zip(comments) {
        if !comment.is_empty() {
            field["metadata"]["comment"] = comment.as_str().into();
        }
    }
    let letters: Vec<char> = schema.to_string().chars().collect();
    let parts: Vec<String> = letters.chunks(PROPERTY_LENGTH).map(String::from_iter).collect();
    let names = partition.iter().map(|field| field.name().clone()).collect();
    let mut properties = Properties::new();
    for (count, prefix, values) in [("numParts", "part", parts), ("numPartCols", "partCol", names)] {
        if !values.is_empty() {
            properties.insert(format!("{SPARK_SCHEMA}.{count}"), values.len().to_string());
        }
        properties
            .extend(values.into_iter().zip(0..).map(|(value, n)| (format!("{SPARK_SCHEMA}.{prefix}.{n}"), value)));
    }
    properties
}

pub(super) fn parse_properties(options: &Options, option: &Opt<String>) -> Result<Properties> {
    let pair = |line: &str| match line.split_once('=') {
        Some((key, value)) => Ok((key.trim().to_owned(), value.trim().to_owned())),
        None => Err(Error::invalid(format!("`{}` has the line `{line}`, which is not `key=value`", option.key()))),
    };
    options.get(option)?.lines().filter(|line| !line.trim().is_empty()).map(pair).collect()
}
