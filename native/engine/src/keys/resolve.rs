//! From a job's options and a table's properties to one key generator, and back into the properties.

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Schema};
use jiff::tz::TimeZone;
use parka_format::config::{self, TableConfig};

use super::partition::{PartitionField, Partitioner};
use super::text::TimeSpelling;
use super::timestamp::TimeFormat;
use super::{GeneratorKind, KeyFormat, KeyGenerator, Zone};
use crate::options::keys::{
    BARE_COMPLEX_KEY, CONSISTENT_TIMESTAMPS, GENERATOR_CLASS, HIVE_STYLE, INPUT_FORMAT_DELIMITER, INPUT_FORMATS,
    INPUT_ZONE, OUTPUT_FORMAT, OUTPUT_ZONE, PARTITION_PATH, RECORD_KEY, SCALAR_UNIT, TIMESTAMP_TYPE, URL_ENCODE, ZONE,
};
use crate::options::{Opt, Options, Spec, Value};
use crate::schema::FieldPath;
use crate::schema::spark::sql_name;
use crate::{Error, Result};

/// The Custom generator's fields with their types. Before version 8, Hudi's own property must not have the types.
pub(super) const TYPED_PARTITION_FIELDS: &str = "hoodie.parka.partition.fields";

const TIMESTAMP_OPTIONS: [&Spec; 8] = [
    &TIMESTAMP_TYPE.spec,
    &SCALAR_UNIT.spec,
    &INPUT_FORMATS.spec,
    &INPUT_FORMAT_DELIMITER.spec,
    &OUTPUT_FORMAT.spec,
    &INPUT_ZONE.spec,
    &OUTPUT_ZONE.spec,
    &ZONE.spec,
];

/// What an existing table holds.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    /// Before this write.
    pub schema: &'a Schema,
    /// Some rows with the given top-level columns, or `None` if the table has no rows.
    /// Called only where Hudi has more than one spelling.
    pub sample: &'a dyn Fn(&[String]) -> Result<Option<Sample>>,
}

/// Stored rows of one partition.
pub struct Sample {
    pub partition: String,
    pub rows: RecordBatch,
}

impl KeyGenerator {
    /// `schema` is the table's after this write. Options that contradict `config` are refused, and those that the job
    /// leaves out are taken from it.
    pub fn resolve(
        job: &Options,
        config: &TableConfig,
        schema: &Schema,
        zone: &TimeZone,
        stored: Option<Stored>,
    ) -> Result<Self> {
        let table = Options::new(config.properties().iter());
        let options = job.clone().or(config.properties().iter());
        let (named, recorded) = (GeneratorKind::named_in(job)?, GeneratorKind::named_in(&table)?);
        if let Some((named, recorded)) = named.zip(recorded).filter(|(named, recorded)| named != recorded) {
            return Err(differs(GENERATOR_CLASS.key(), &named.class(), &recorded.class()));
        }
        // A table that records no generator and no fields is new, or older than Hudi 0.9.
        let is_settled = recorded.is_some() || config.get(config::RECORD_KEY_FIELDS).is_some();
        let settled = |fields| is_settled.then_some(fields);
        let key_fields = fields(&RECORD_KEY, job.given(&RECORD_KEY)?, settled(config.list(config::RECORD_KEY_FIELDS)))?;
        let recorded_partitioning = [TYPED_PARTITION_FIELDS, config::PARTITION_FIELDS].map(|key| config.list(key));
        let recorded_partitioning = recorded_partitioning.into_iter().find(|fields| !fields.is_empty());
        let partition_fields = match named.or(recorded) {
            Some(GeneratorKind::Nonpartitioned) if named.is_some() => Vec::new(),
            Some(GeneratorKind::Nonpartitioned) => {
                fields(&PARTITION_PATH, job.given(&PARTITION_PATH)?, Some(Vec::new()))?
            }
            _ => fields(&PARTITION_PATH, job.given(&PARTITION_PATH)?, recorded_partitioning.or(settled(Vec::new())))?,
        };
        let kind = named.or(recorded).unwrap_or_else(|| GeneratorKind::inferred(key_fields.len(), &partition_fields));
        check_field_counts(kind, &key_fields, &partition_fields)?;

        let spelled =
            |name: &str, role| if is_settled { Ok(name.to_owned()) } else { as_in_schema(schema, name, role) };
        let time = if options.get(&CONSISTENT_TIMESTAMPS)? { TimeSpelling::Clock } else { TimeSpelling::Ticks };
        let labels_one =
            kind == GeneratorKind::Complex && (config.version() >= 9 || !options.get(&BARE_COMPLEX_KEY)?);
        let key = KeyFormat {
            fields: key_fields.iter().map(|name| spelled(name, "record key")).collect::<Result<_>>()?,
            labelled: key_fields.len() > 1 || labels_one,
            time,
        };
        let partition_field = |field: &String| {
            let (name, is_time) = split_type(field, kind)?;
            let format = is_time.then(|| time_format(job, &table, &options)).transpose()?;
            Ok(PartitionField { name: spelled(name, "partition")?, format })
        };
        let partitioner = Partitioner {
            fields: partition_fields.iter().map(partition_field).collect::<Result<_>>()?,
            hive_style: options.get(&HIVE_STYLE)?,
            url_encode: options.get(&URL_ENCODE)?,
            is_read_back: config.flag(config::DROP_PARTITION_COLUMNS),
            time,
        };
        if !partition_fields.is_empty() {
            agree(job, &table, &HIVE_STYLE)?;
            agree(job, &table, &URL_ENCODE)?;
        }
        let timestamp_options =
            TIMESTAMP_OPTIONS.iter().filter_map(|spec| Some((spec.key.to_owned(), text(job, spec)?)));
        let mut generator =
            Self { kind, key, partitioner, zone: Zone(zone.clone()), timestamp_options: timestamp_options.collect() };
        if let Some(stored) = stored {
            generator.check_types_keep_their_text(stored.schema, schema)?;
            let types_are_guessed =
                kind == GeneratorKind::Custom && partition_fields.iter().any(|field| !field.contains(':'));
            generator.follow_stored_spelling(stored, recorded.is_none(), types_are_guessed)?;
        }
        Ok(generator)
    }

    /// Sets the properties by which Hudi and later writes make the same keys and paths.
    pub fn record_in(&self, config: &mut TableConfig) {
        let partitioner = &self.partitioner;
        let typed = |field: &PartitionField| {
            format!("{}:{}", field.name, if field.format.is_some() { "TIMESTAMP" } else { "SIMPLE" })
        };
        let typed = partitioner.fields.iter().map(typed).collect::<Vec<_>>().join(",");
        let plain = partitioner.fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(",");
        let (is_custom, is_modern) = (self.kind == GeneratorKind::Custom, config.version() >= 8);

        if self.has_keys() {
            config.set(config::RECORD_KEY_FIELDS, self.key.fields.join(","));
        }
        if !partitioner.fields.is_empty() {
            config.set(config::PARTITION_FIELDS, if is_custom && is_modern { &typed } else { &plain });
        }
        if is_modern {
            config.set(config::KEY_GENERATOR_TYPE, self.kind.type_name());
        } else {
            config.set(config::KEY_GENERATOR_CLASS, self.kind.class());
        }
        if is_custom && !is_modern {
            config.set(TYPED_PARTITION_FIELDS, typed);
        }
        config.set(config::HIVE_STYLE_PARTITIONING, partitioner.hive_style);
        config.set(config::URL_ENCODE_PARTITIONING, partitioner.url_encode);
        if partitioner.fields.iter().any(|field| field.format.is_some()) {
            self.timestamp_options.iter().for_each(|(key, value)| config.set(key, value));
        }
    }

    /// A key `1` would become `1.0`, and never be found again.
    fn check_types_keep_their_text(&self, before: &Schema, after: &Schema) -> Result<()> {
        let plain_partitions = self.partitioner.fields.iter().filter(|field| field.format.is_none());
        for name in self.key.fields.iter().chain(plain_partitions.map(|field| &field.name)) {
            let Some((before, after)) = type_of(before, name).zip(type_of(after, name)) else { continue };
            let keeps_text = match (&before, &after) {
                (DataType::Decimal128(_, before), DataType::Decimal128(_, after)) => before == after,
                (DataType::Int32, DataType::Int64) | (_, DataType::Utf8) => true,
                _ => before == after,
            };
            if !keeps_text {
                let (before, after) = (sql_name(&before), sql_name(&after));
                return Err(Error::invalid(format!(
                    "`{name}` is part of the record key or the partition path, whose text would change if its type \
                     were widened from {before} to {after}; cast it to {before}"
                )));
            }
        }
        Ok(())
    }
}

pub(super) fn type_of(schema: &Schema, name: &str) -> Option<DataType> {
    Some(FieldPath::resolve(schema, name, "").ok()?.data_type().clone())
}

/// Hudi matches names exactly, so a new table records them as its schema has them.
fn as_in_schema(schema: &Schema, name: &str, role: &str) -> Result<String> {
    Ok(FieldPath::resolve(schema, name, role)?.name())
}

fn differs(key: &str, given: &str, recorded: &str) -> Error {
    let recorded = if recorded.is_empty() { "none".into() } else { format!("`{recorded}`") };
    Error::invalid(format!(
        "`{key}` is `{given}`, but the table has {recorded}; this cannot change, so leave the option out or write to a \
         new table"
    ))
}

/// The table's fields, once the job is known to mean the same. A type that only the job gives is kept.
fn fields(option: &Opt<Vec<String>>, given: Option<Vec<String>>, recorded: Option<Vec<&str>>) -> Result<Vec<String>> {
    let Some(recorded) = recorded else { return Ok(given.unwrap_or_default()) };
    let Some(given) = given.filter(|given| !given.is_empty()) else {
        return Ok(recorded.into_iter().map(str::to_owned).collect());
    };
    let merge = |(given, recorded): (&String, &&str)| {
        let ((name, kind), (recorded_name, recorded_kind)) = (split(given), split(recorded));
        let is_same = name.eq_ignore_ascii_case(recorded_name)
            && kind.zip(recorded_kind).is_none_or(|(a, b)| a.eq_ignore_ascii_case(b));
        is_same.then(|| kind.map_or_else(|| (*recorded).to_owned(), |kind| format!("{recorded_name}:{kind}")))
    };
    let merged =
        given.iter().zip(&recorded).map(merge).collect::<Option<_>>().filter(|_| given.len() == recorded.len());
    merged.ok_or_else(|| differs(option.key(), &given.join(","), &recorded.join(",")))
}

fn split(field: &str) -> (&str, Option<&str>) {
    field.split_once(':').map_or((field, None), |(name, kind)| (name.trim(), Some(kind.trim())))
}

/// A partition field's name, and whether its values are turned into dates.
fn split_type(field: &str, kind: GeneratorKind) -> Result<(&str, bool)> {
    match (split(field), kind) {
        ((name, None), _) => Ok((name, kind == GeneratorKind::TimestampBased)),
        ((name, Some(given)), GeneratorKind::Custom) if given.eq_ignore_ascii_case("SIMPLE") => Ok((name, false)),
        ((name, Some(given)), GeneratorKind::Custom) if given.eq_ignore_ascii_case("TIMESTAMP") => Ok((name, true)),
        _ => Err(Error::invalid(format!(
            "`{}` has `{field}`, but only the Custom key generator takes a type, which is `SIMPLE` or `TIMESTAMP`",
            PARTITION_PATH.key()
        ))),
    }
}

fn check_field_counts(kind: GeneratorKind, key_fields: &[String], partition_fields: &[String]) -> Result<()> {
    let takes_one_of_each = matches!(kind, GeneratorKind::Simple | GeneratorKind::TimestampBased);
    if takes_one_of_each && (key_fields.len() > 1 || partition_fields.len() != 1) {
        return Err(Error::invalid(format!(
            "`{}` takes one field in `{}` and one in `{}`, but they are `{}` and `{}`; name no generator, or the \
             Custom one",
            kind.class(),
            RECORD_KEY.key(),
            PARTITION_PATH.key(),
            key_fields.join(","),
            partition_fields.join(",")
        )));
    }
    Ok(())
}

/// Input formats may change, because the same time still goes to the same partition.
fn time_format(job: &Options, table: &Options, options: &Options) -> Result<TimeFormat> {
    agree(job, table, &TIMESTAMP_TYPE)?;
    agree(job, table, &SCALAR_UNIT)?;
    agree(job, table, &OUTPUT_FORMAT)?;
    [&INPUT_ZONE, &OUTPUT_ZONE, &ZONE].into_iter().try_for_each(|zone| agree(job, table, zone))?;
    TimeFormat::from_options(options)
}

fn agree<T: Value>(job: &Options, table: &Options, option: &Opt<T>) -> Result<()> {
    if job.given(option)?.zip(table.given(option)?).is_some_and(|(given, recorded)| given != recorded) {
        let [given, recorded] = [job, table].map(|options| text(options, &option.spec).unwrap_or_default());
        return Err(differs(option.key(), &given, &recorded));
    }
    Ok(())
}

fn text(options: &Options, spec: &Spec) -> Option<String> {
    let pairs = options.pairs();
    std::iter::once(&spec.key).chain(spec.aliases).find_map(|key| pairs.get(key)).map(|text| (*text).to_owned())
}
