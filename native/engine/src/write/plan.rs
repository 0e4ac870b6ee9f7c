//! Checks a write's options and schema against the table, before anything is written.

use arrow_schema::{DataType, Schema};
use parka_format::config::{self, TableConfig};
use parka_format::schema::{RECORD_KEY, TableSchema};

use super::block::DELETE_COLUMN;
use super::method::Method;
use super::shape::Shape;
use super::{Operation, SaveMode, WriteRequest, table_config};
use crate::keys::{DEFAULT_PARTITION, KeyGenerator, Sample, Stored};
use crate::merge::MergeRule;
use crate::options::{Options, keys as key_option, table as table_option, write as option};
use crate::schema::{evolve, find_field, history, spark};
use crate::services::finish_restore;
use crate::slice::{SliceReader, Storing, select};
use crate::table::Table;
use crate::{Env, Error, ErrorKind, Result};

pub(super) struct Plan {
    /// The table that is there, even if the write replaces it.
    pub seen: Option<Table>,
    /// The table's properties after the write.
    pub config: TableConfig,
    /// Whether the write makes the table anew.
    pub creates: bool,
    pub changes_schema: bool,
    pub shape: Shape,
    pub storing: Storing,
    pub method: Method,
}

impl Plan {
    /// `None` if the save mode says to leave an existing table alone, or the table has this streaming batch.
    pub fn new(env: &Env, request: &WriteRequest) -> Result<Option<Self>> {
        let options = &with_partitioning(request)?;
        let named = Method::named_operation(options)?;
        let seen = Table::open(env, &request.path)?.map(|table| finish_restore(&table, options)).transpose()?;
        let kept = match (request.mode, &seen) {
            (SaveMode::Ignore, Some(_)) => return Ok(None),
            (_, Some(table)) if request.stream.as_ref().is_some_and(|batch| batch.is_committed(table)) => {
                return Ok(None);
            }
            (SaveMode::Error, Some(_)) => {
                let message = "it already exists; use `mode(\"append\")` or `mode(\"overwrite\")`";
                return Err(Error::new(ErrorKind::AlreadyExists, message));
            }
            (SaveMode::Overwrite, _) if named != Some(Operation::InsertOverwriteTable) => None,
            _ => seen.as_ref(),
        };
        let puts_rows = named.is_none_or(Operation::puts_rows);
        if !puts_rows && kept.is_none() {
            let cause =
                if seen.is_some() { "a delete needs `mode(\"append\")`" } else { "there is no table to delete from" };
            return Err(Error::invalid(cause));
        }
        let mut config = match kept {
            Some(table) => table_config::check(table.config(), options).map(|()| table.config().clone())?,
            None => table_config::create(options, seen.as_ref().map(Table::config))?,
        };

        let batch = spark::to_arrow(&request.schema.to_string())?;
        let own = select(&batch, |name| name != DELETE_COLUMN || request.statement.is_none());
        let old = kept.map(Table::schema).transpose()?.flatten();
        let schema = match &old {
            Some(old) if !puts_rows => old.clone(),
            _ => evolve(old.as_ref(), &own, config.name(), options)?,
        };
        let columns = schema.arrow();
        let keys = resolve_keys(env, options, &config, &columns, kept.zip(old.as_ref()))?;
        let rule = if kept.is_some() {
            let rule = MergeRule::for_writing(&config, options)?;
            if puts_rows { rule.bound_to(&columns)? } else { rule }
        } else {
            keys.record_in(&mut config);
            config.set(config::CREATE_SCHEMA, schema.to_json());
            MergeRule::for_new_table(&mut config, options, &columns)?
        };
        check_storable(&config, &keys)?;

        let has_stored_keys = kept.is_some() && batch.fields().find(RECORD_KEY).is_some();
        let mut method = Method::new(request, named, &config, &keys, has_stored_keys)?;
        method.merging.key_column = key_column(&keys, &columns);
        let has_partitions = keys.partition_columns().iter().all(|name| find_field(batch.fields(), name).is_some());
        let shape = Shape {
            puts_rows,
            needs_keys: method.operation != Operation::DeletePartition,
            needs_partitions: has_partitions || !(method.is_global && method.operation == Operation::Delete),
            keeps_generated_keys: method.on_match.is_some(),
            is_statement: request.statement.is_some(),
            schema,
            keys,
            rule,
        };
        let history = kept.map(history::load).transpose()?.flatten();
        let storing = Storing::new(env, &config, Some(shape.keys.clone()), history);
        let (creates, changes_schema) = (kept.is_none(), old.as_ref() != Some(&shape.schema));
        Ok(Some(Self { seen, config, creates, changes_schema, shape, storing, method }))
    }

    /// Whether a batch without rows makes a table that has no commit, as `CREATE TABLE` does.
    pub fn only_defines(&self, request: &WriteRequest) -> Result<bool> {
        Ok(self.seen.is_none() && !request.options.get(&option::ALLOW_EMPTY_COMMIT)?)
    }
}

/// The options, with `partitionBy` standing in for the partition path's fields.
fn with_partitioning(request: &WriteRequest) -> Result<Options> {
    let (options, columns) = (request.options.clone(), &request.partition_by);
    let key = key_option::PARTITION_PATH.key();
    let fields = options.given(&key_option::PARTITION_PATH)?.unwrap_or_default();
    let names: Vec<_> = fields.iter().filter_map(|field| field.split(':').next()).collect();
    if columns.is_empty() || names.join(",").eq_ignore_ascii_case(&columns.join(",")) {
        return Ok(options);
    }
    if !fields.is_empty() {
        let (columns, fields) = (columns.join(","), fields.join(","));
        return Err(Error::invalid(format!(
            "`partitionBy` names `{columns}`, but `{key}` is `{fields}`; set only one"
        )));
    }
    Ok(options.with(key, columns.join(",")))
}

pub(crate) fn resolve_keys(
    env: &Env,
    options: &Options,
    config: &TableConfig,
    columns: &Schema,
    stored: Option<(&Table, &TableSchema)>,
) -> Result<KeyGenerator> {
    let Some((table, schema)) = stored else { return KeyGenerator::resolve(options, config, columns, &env.zone, None) };
    let sample = |names: &[String]| sample_rows(env, table, schema, options, names);
    KeyGenerator::resolve(
        options,
        config,
        columns,
        &env.zone,
        Some(Stored { schema: &schema.arrow(), sample: &sample }),
    )
}

/// Some stored rows. The partitions of the newest commits are tried first, which spares listing the table.
fn sample_rows(
    env: &Env,
    table: &Table,
    schema: &TableSchema,
    options: &Options,
    columns: &[String],
) -> Result<Option<Sample>> {
    let snapshot = table.snapshot();
    let reader = SliceReader::new(table, &snapshot, schema, options)?;
    let first_rows = |partitions: Vec<String>| -> Result<Option<Sample>> {
        for partition in partitions {
            let mut slices = snapshot.slices(env, &partition)?;
            slices.sort_by_key(|slice| (slice.logs.len(), slice.size()));
            for slice in slices {
                let mut batches = reader.read(env, &slice, columns)?;
                if let Some(rows) = batches.find(|rows| !matches!(rows, Ok(rows) if rows.num_rows() == 0)) {
                    return Ok(Some(Sample { partition, rows: rows? }));
                }
            }
        }
        Ok(None)
    };
    // A null shows no spelling.
    let has_null = |partition: &String| partition.contains(DEFAULT_PARTITION);
    let recent = table.commits().rev().flat_map(|(_, commit)| commit.stats()).map(|stat| stat.partition_path.clone());
    if let Some(sample) = first_rows(recent.filter(|partition| !has_null(partition)).take(8).collect())? {
        return Ok(Some(sample));
    }
    let mut partitions = snapshot.partitions(env)?;
    partitions.sort_by_key(has_null);
    first_rows(partitions)
}

fn check_storable(config: &TableConfig, keys: &KeyGenerator) -> Result<()> {
    if !config.populates_meta_fields() && !keys.has_keys() {
        let (meta, key) = (table_option::POPULATE_META_FIELDS.key(), key_option::RECORD_KEY.key());
        return Err(Error::invalid(format!("generated keys need the meta columns; set `{key}` or leave `{meta}` out")));
    }
    if config.flag(config::DROP_PARTITION_COLUMNS) && !keys.paths_give_values() {
        return Err(Error::invalid(format!(
            "`{}` would lose values, because the partition path does not hold them whole",
            table_option::DROP_PARTITION_COLUMNS.key()
        )));
    }
    Ok(())
}

/// The one column that the record key is made of, if equal keys mean equal values.
fn key_column(keys: &KeyGenerator, columns: &Schema) -> Option<String> {
    let [name] = &keys.key_columns()[..] else { return None };
    let (_, field) = find_field(columns.fields(), name)?;
    matches!(field.data_type(), DataType::Utf8 | DataType::Int32 | DataType::Int64).then(|| field.name().clone())
}
