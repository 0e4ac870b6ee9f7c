//! How the table's columns are found in a file: under older names, in the partition path, or from the key's fields.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow_schema::{Schema, SchemaRef};
use arrow_select::take::take;
use parka_format::config::{self, TableConfig};
use parka_format::schema::internal::{self, History};
use parka_format::schema::{RECORD_KEY, TableSchema};
use serde::{Deserialize, Serialize};

use super::{SliceReader, select};
use crate::keys::{KeyGenerator, PathReader};
use crate::options::Options;
use crate::schema::history;
use crate::table::Table;
use crate::{Env, Result};

/// The ways in which a table's files may differ from its schema.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Storing {
    has_meta_values: bool,
    /// Makes the record keys of a table whose files lack them.
    keys: Option<KeyGenerator>,
    paths: PathReader,
    /// The partition columns that files lack.
    dropped: Vec<String>,
    history: Option<Arc<History>>,
}

impl Storing {
    pub fn of(table: &Table, schema: &TableSchema, options: &Options) -> Result<Self> {
        let (env, config) = (table.env(), table.config());
        let keys = (!config.populates_meta_fields())
            .then(|| KeyGenerator::resolve(options, config, &schema.arrow(), &env.zone, None));
        Ok(Self::new(env, config, keys.transpose()?, history::load(table)?))
    }

    pub fn new(env: &Env, config: &TableConfig, keys: Option<KeyGenerator>, history: Option<History>) -> Self {
        let has_meta_values = config.populates_meta_fields();
        let dropped = config.partition_fields().into_iter().filter(|_| config.flag(config::DROP_PARTITION_COLUMNS));
        Self {
            has_meta_values,
            keys: keys.filter(|_| !has_meta_values),
            paths: PathReader::new(config, &env.zone),
            dropped: dropped.map(str::to_owned).collect(),
            history: history.map(Arc::new),
        }
    }

    pub fn is_plain(&self) -> bool {
        self.dropped.is_empty() && self.history.as_ref().is_none_or(|history| history.is_by_name())
    }

    pub fn has_meta_values(&self) -> bool {
        self.has_meta_values
    }

    pub fn has_column(&self, name: &str) -> bool {
        !self.dropped.iter().any(|dropped| dropped.eq_ignore_ascii_case(name))
    }

    /// The partition columns among `columns` whose values the path gives, each repeated `rows` times.
    pub fn partition_values(&self, columns: &Schema, partition: &str, rows: usize) -> Result<Vec<(String, ArrayRef)>> {
        let values = self.paths.values(partition, columns)?;
        let first = UInt32Array::from(vec![0; rows]);
        let named = values.schema_ref().fields().iter().zip(values.columns());
        named.map(|(field, value)| Ok((field.name().clone(), take(value, &first, None)?))).collect()
    }
}

/// A file or a log block, by where and when it was written.
#[derive(Clone)]
pub(super) struct Origin {
    storing: Storing,
    schema: SchemaRef,
    partition: String,
    instant: String,
}

impl Origin {
    pub fn new(reader: &SliceReader, partition: &str, instant: &str) -> Self {
        let (storing, schema) = (reader.storing.clone(), reader.schema.arrow());
        Self { storing, schema, partition: partition.to_owned(), instant: instant.to_owned() }
    }

    pub fn stores_keys(&self) -> bool {
        self.storing.keys.is_none()
    }

    pub fn has_current_names(&self) -> bool {
        self.as_stored(&self.schema) == self.schema
    }

    fn as_stored(&self, columns: &SchemaRef) -> SchemaRef {
        self.storing
            .history
            .as_ref()
            .map_or_else(|| columns.clone(), |history| history.as_stored(&self.instant, columns))
    }

    /// Those of `columns` that a block with the columns `stored` can give.
    pub fn available(&self, columns: &SchemaRef, stored: &Schema) -> SchemaRef {
        let names = self.as_stored(columns);
        let is_there = |name: &str| {
            let stored_name = columns.index_of(name).map_or(name, |index| names.field(index).name());
            name == RECORD_KEY || crate::schema::find_field(stored.fields(), stored_name).is_some()
        };
        select(columns, is_there)
    }

    pub fn view(&self, wanted: &SchemaRef) -> View {
        let keys = self.storing.keys.clone().filter(|_| wanted.fields().find(RECORD_KEY).is_some());
        let key_columns = keys.iter().flat_map(KeyGenerator::key_columns).collect::<Vec<_>>();
        let is_needed = |name: &str| {
            let is_for_key = key_columns.iter().any(|column| column.eq_ignore_ascii_case(name));
            is_for_key || (wanted.fields().find(name).is_some() && (keys.is_none() || name != RECORD_KEY))
        };
        let read = select(&self.schema, |name| is_needed(name) && self.storing.has_column(name));
        let from_path = select(&self.schema, |name| is_needed(name) && !self.storing.has_column(name));
        View { origin: self.clone(), stored: self.as_stored(&read), read, from_path, keys, wanted: wanted.clone() }
    }
}

/// What to read from a file to get some columns, and how to make those of it.
pub(super) struct View {
    origin: Origin,
    stored: SchemaRef,
    /// `stored`, under today's names.
    read: SchemaRef,
    from_path: SchemaRef,
    keys: Option<KeyGenerator>,
    wanted: SchemaRef,
}

impl View {
    pub fn stored(&self) -> &SchemaRef {
        &self.stored
    }

    pub fn complete(&self, stored: &RecordBatch) -> Result<RecordBatch> {
        let rows = if self.stored == self.read { stored.clone() } else { internal::rename(stored, &self.read)? };
        if self.read == self.wanted {
            return Ok(rows);
        }
        let names = self.read.fields().iter().map(|field| field.name().clone());
        let mut columns: Vec<(String, ArrayRef)> = names.zip(rows.columns().iter().cloned()).collect();
        if !self.from_path.fields().is_empty() {
            let values =
                self.origin.storing.partition_values(&self.origin.schema, &self.origin.partition, rows.num_rows())?;
            columns.extend(values.into_iter().filter(|(name, _)| self.from_path.fields().find(name).is_some()));
        }
        if let Some(generator) = self.keys.as_ref().filter(|_| !columns.is_empty())
            && let Some(keys) = generator.keys(&RecordBatch::try_from_iter(columns.clone())?)?
        {
            columns.push((RECORD_KEY.to_owned(), Arc::new(keys)));
        }
        let pick = |field: &arrow_schema::FieldRef| match columns.iter().find(|(name, _)| name == field.name()) {
            Some((_, column)) => column.clone(),
            None => arrow_array::new_null_array(field.data_type(), rows.num_rows()),
        };
        let options = RecordBatchOptions::new().with_row_count(Some(rows.num_rows()));
        Ok(RecordBatch::try_new_with_options(
            self.wanted.clone(),
            self.wanted.fields().iter().map(pick).collect(),
            &options,
        )?)
    }
}
