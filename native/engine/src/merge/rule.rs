//! A table's merge rule: what it is, where it comes from, and how a new table records it.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{DataType, Schema};
use parka_format::config::{self, TableConfig, TableType};
use serde::{Deserialize, Serialize};

use super::{MergeMode, Payload};
use crate::options::{Options, Value, merge as option};
use crate::schema::FieldPath;
use crate::{Error, Result};

/// The boolean column that marks a row as a delete under every rule.
pub const DELETE_FLAG: &str = "_hoodie_is_deleted";

const LEGACY_PAYLOAD: &str = "hoodie.table.legacy.payload.class";
const STRATEGY: &str = "hoodie.record.merge.strategy.id";
const OLD_STRATEGY: &str = "hoodie.compaction.record.merger.strategy";
const PARTIAL_MODE: &str = "hoodie.table.partial.update.mode";
const UNAVAILABLE_VALUE: &str = "hoodie.record.merge.property.hoodie.write.partial.update.unavailable.value";
const DELETE_FIELD: &str = "hoodie.record.merge.property.hoodie.payload.delete.field";
const DELETE_MARKER: &str = "hoodie.record.merge.property.hoodie.payload.delete.marker";

const DEBEZIUM_OPERATION: &str = "_change_operation_type";
const DEBEZIUM_UNAVAILABLE: &str = "__debezium_unavailable_value";
const POSTGRES_POSITION: &str = "_event_lsn";
/// `<file number>.<offset>`, compared as two numbers.
const MYSQL_POSITION: &str = "_event_seq";
const MYSQL_FILE_AND_OFFSET: [&str; 2] = ["_event_bin_file", "_event_pos"];

/// Which values of the winning row are gaps, to be filled from the row that it beat.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fill {
    #[default]
    Nothing,
    Nulls,
    /// Values equal to their column's default, which is null unless the schema names another.
    Defaults,
    /// Text or bytes equal to this marker.
    Unavailable(String),
}

impl Fill {
    pub(super) fn applies_within_batch(&self) -> bool {
        matches!(self, Self::Nulls | Self::Unavailable(_))
    }

    pub(super) fn takes_late_values(&self) -> bool {
        matches!(self, Self::Nulls | Self::Defaults)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MergeRule {
    /// The fields that rank the rows of a key. Within a batch they decide under every rule.
    pub ordering: Vec<String>,
    /// Whether they also decide between a change and the stored row. If not, the last write wins.
    pub by_event_time: bool,
    pub fill: Fill,
    /// A column, and the text in it that marks a delete.
    marker: Option<(String, String)>,
    payload: Option<Payload>,
}

impl MergeRule {
    /// The rule by which readers merge a table's logs.
    pub fn for_reading(config: &TableConfig, options: &Options) -> Result<Self> {
        match config.table_type() {
            TableType::CopyOnWrite => Ok(Self::default()),
            TableType::MergeOnRead => Self::recorded(config)?.with_marker_of(options),
        }
    }

    /// The rule of a write to an existing table: the one that it names, else the one that the table records.
    pub fn for_writing(config: &TableConfig, options: &Options) -> Result<Self> {
        let recorded_fields: Vec<String> = config.ordering_fields().into_iter().map(str::to_owned).collect();
        let named_fields = options.given(&option::ORDERING_FIELDS)?.unwrap_or_default();
        let is_readers_rule = config.table_type() == TableType::MergeOnRead;
        let mut rule = match named_payload(options)? {
            Some(payload) if !is_readers_rule => Self::of(payload, recorded_fields.clone()),
            Some(payload) => {
                let (named, recorded) = (Self::of(payload, recorded_fields.clone()), Self::recorded(config)?);
                if !named.acts_like(&recorded) {
                    let recorded = recorded.payload.unwrap_or(Payload::OverwriteWithLatest).class();
                    return Err(Error::invalid(format!(
                        "the write names the merge rule of `{}`, but readers merge this table's logs by `{recorded}`; \
                         leave the payload class and merge mode out",
                        payload.class()
                    )));
                }
                recorded
            }
            None => Self::recorded(config)?,
        };
        let same = |named: &[String]| named.join(",").eq_ignore_ascii_case(&recorded_fields.join(","));
        if rule.ordering.is_empty() {
            // Readers know no ordering field that the table does not record.
            rule.by_event_time &= !is_readers_rule;
            rule.ordering = named_fields;
        } else if !named_fields.is_empty() && !same(&named_fields) && !rule.has_own_ordering() {
            return Err(Error::invalid(format!(
                "`{}` is `{}`, but the table is ordered by `{}`",
                option::ORDERING_FIELDS.key(),
                named_fields.join(","),
                recorded_fields.join(",")
            )));
        }
        rule.with_marker_of(options)
    }

    /// Chooses the rule of a new table, whose columns are `schema`, and records it in `config`.
    pub fn for_new_table(config: &mut TableConfig, options: &Options, schema: &Schema) -> Result<Self> {
        let fields = options.given(&option::ORDERING_FIELDS)?.unwrap_or_default();
        let default = if fields.is_empty() { Payload::OverwriteWithLatest } else { Payload::Default };
        let payload = named_payload(options)?.unwrap_or(default);
        let mut rule = Self::of(payload, fields).with_marker_of(options)?;
        if payload == Payload::MySqlDebezium && config.version() >= 9 {
            rule.ordering = MYSQL_FILE_AND_OFFSET.map(str::to_owned).into();
        }
        let rule = rule.bound_to(schema)?;
        if rule.ordering.len() > 1 && config.version() < 8 {
            let (key, fields) = (option::ORDERING_FIELDS.key(), rule.ordering.join(","));
            return Err(Error::unsupported(format!(
                "`{key}` is `{fields}`, but several ordering fields need `hoodie.write.table.version` 8 or 9"
            )));
        }
        rule.record(payload, config);
        Ok(rule)
    }

    /// The rule with its fields spelled as in `schema`. Fails if one is absent or cannot be ordered.
    pub fn bound_to(mut self, schema: &Schema) -> Result<Self> {
        for name in &mut self.ordering {
            *name = FieldPath::resolve(schema, name, "ordering")?.name();
        }
        Ok(self)
    }

    /// Whether merging has to read the top-level column `name`.
    pub fn needs(&self, name: &str) -> bool {
        let ordering = self.ordering.iter().filter_map(|field| field.split('.').next());
        let marker = self.marker.iter().map(|(column, _)| column.as_str());
        ordering.chain(marker).chain([DELETE_FLAG]).any(|needed| needed.eq_ignore_ascii_case(name))
    }

    /// The rows that are marked as deletes, if `rows` has a column that can mark them.
    pub fn deletes(&self, rows: &RecordBatch) -> Result<Option<BooleanBuffer>> {
        let column = |name: &str| {
            let position = rows.schema_ref().fields().iter().position(|field| field.name().eq_ignore_ascii_case(name));
            position.map(|position| rows.column(position))
        };
        let flagged = match column(DELETE_FLAG) {
            Some(flags) if flags.null_count() == flags.len() => None,
            Some(flags) => {
                let not_boolean = || Error::invalid(format!("`{DELETE_FLAG}` must be boolean; cast it"));
                let flags = flags.as_boolean_opt().ok_or_else(not_boolean)?;
                Some(flags.nulls().map_or_else(|| flags.values().clone(), |nulls| flags.values() & nulls.inner()))
            }
            None => None,
        };
        let Some((values, marker)) = self.marker.as_ref().and_then(|(name, text)| Some((column(name)?, text))) else {
            return Ok(flagged);
        };
        let texts = arrow_cast::cast(values, &DataType::Utf8)?;
        let is_marker = |text: Option<&str>| text.is_some_and(|text| text.eq_ignore_ascii_case(marker));
        let marked: BooleanBuffer = texts.as_string::<i32>().iter().map(is_marker).collect();
        Ok(Some(flagged.map_or_else(|| marked.clone(), |flagged| &flagged | &marked)))
    }

    /// Whether the one ordering field is a binlog position, two numbers in a text.
    pub(super) fn ranks_by_binlog(&self) -> bool {
        self.payload == Some(Payload::MySqlDebezium) && self.ordering.len() == 1
    }

    /// A binlog position names one event, so an equal one is that event again.
    pub(super) fn ties_keep_stored(&self) -> bool {
        self.ranks_by_binlog()
    }

    fn of(payload: Payload, ordering: Vec<String>) -> Self {
        let marker = |column: &str, text: &str| Some((column.to_owned(), text.to_owned()));
        let by_event_time = payload.mode() == MergeMode::EventTime;
        let plain = Self { ordering, by_event_time, payload: Some(payload), ..Self::default() };
        let debezium = Self { marker: marker(DEBEZIUM_OPERATION, "d"), ..plain.clone() };
        match payload {
            Payload::OverwriteNonDefaults => Self { fill: Fill::Defaults, ..plain },
            Payload::PartialUpdate => Self { fill: Fill::Nulls, ..plain },
            Payload::AwsDms => Self { marker: marker("Op", "D"), ..plain },
            Payload::MySqlDebezium if plain.ordering == MYSQL_FILE_AND_OFFSET => debezium,
            Payload::MySqlDebezium => Self { ordering: vec![MYSQL_POSITION.into()], ..debezium },
            Payload::PostgresDebezium => {
                let fill = Fill::Unavailable(DEBEZIUM_UNAVAILABLE.into());
                Self { ordering: vec![POSTGRES_POSITION.into()], fill, ..debezium }
            }
            _ => plain,
        }
    }

    fn has_own_ordering(&self) -> bool {
        matches!(self.payload, Some(Payload::MySqlDebezium | Payload::PostgresDebezium))
    }

    fn acts_like(&self, recorded: &Self) -> bool {
        let ranks = |rule: &Self| rule.by_event_time && !rule.ordering.is_empty();
        ranks(self) == ranks(recorded)
            && self.fill == recorded.fill
            && (self.marker.is_none() || self.marker == recorded.marker)
    }

    fn with_marker_of(mut self, options: &Options) -> Result<Self> {
        if let Some(column) = options.given(&option::DELETE_FIELD)?.filter(|column| !column.is_empty()) {
            self.marker = Some((column, options.get(&option::DELETE_MARKER)?));
        }
        Ok(self)
    }

    /// A table that records no rule was made by a Hudi in which the last write wins.
    fn recorded(config: &TableConfig) -> Result<Self> {
        let mode = config.get(config::MERGE_MODE).and_then(MergeMode::parse);
        let is_built_in = |id: &str| {
            [MergeMode::EventTime, MergeMode::CommitTime, MergeMode::Custom].iter().any(|mode| mode.strategy_id() == id)
        };
        if let Some(id) = config.get(STRATEGY).or(config.get(OLD_STRATEGY)).filter(|id| !is_built_in(id)) {
            return Err(Error::unsupported(format!("the table has a record merger of its own, with the id `{id}`")));
        }
        let class = config.get(config::PAYLOAD_CLASS).or(config.get(LEGACY_PAYLOAD));
        let unknown = |class| Error::unsupported(format!("the table merges by `{class}`, which Parka cannot run"));
        let payload = class.map(|class| Payload::parse(class).ok_or_else(|| unknown(class))).transpose()?;
        let of_mode = mode.and_then(MergeMode::payload);
        let payload = payload.filter(|payload| !payload.is_plain()).or(of_mode).or(payload);
        let ordering = config.ordering_fields().into_iter().map(str::to_owned).collect();
        let mut rule = Self::of(payload.unwrap_or(Payload::OverwriteWithLatest), ordering);
        if of_mode.is_some() {
            rule.by_event_time = mode == Some(MergeMode::EventTime);
        }
        match config.get(PARTIAL_MODE) {
            Some("IGNORE_DEFAULTS") if rule.fill == Fill::Nothing => rule.fill = Fill::Defaults,
            Some("FILL_UNAVAILABLE") => {
                rule.fill = Fill::Unavailable(config.get(UNAVAILABLE_VALUE).unwrap_or(DEBEZIUM_UNAVAILABLE).into());
            }
            None | Some("IGNORE_DEFAULTS" | "NONE") => {}
            Some(other) => return Err(Error::unsupported(format!("the table's `{PARTIAL_MODE}` is `{other}`"))),
        }
        if let (Some(column), Some(text)) = (config.get(DELETE_FIELD), config.get(DELETE_MARKER)) {
            rule.marker = Some((column.into(), text.into()));
        }
        Ok(rule)
    }

    fn record(&self, payload: Payload, config: &mut TableConfig) {
        let version = config.version();
        if !self.ordering.is_empty() {
            config.set(
                if version >= 9 { config::ORDERING_FIELDS } else { config::PRECOMBINE_FIELD },
                self.ordering.join(","),
            );
        }
        if version < 9 {
            config.set(config::PAYLOAD_CLASS, payload.class());
        }
        if version == 8 {
            let is_mode = payload.mode().payload() == Some(payload);
            let mode = if is_mode { payload.mode() } else { MergeMode::Custom };
            config.set(config::MERGE_MODE, mode.name());
            config.set(STRATEGY, mode.strategy_id());
        } else if version >= 9 {
            config.set(config::MERGE_MODE, payload.mode().name());
            if !payload.is_plain() {
                config.set(LEGACY_PAYLOAD, payload.class());
            }
            match &self.fill {
                Fill::Nothing => {}
                Fill::Nulls | Fill::Defaults => config.set(PARTIAL_MODE, "IGNORE_DEFAULTS"),
                Fill::Unavailable(marker) => {
                    config.set(PARTIAL_MODE, "FILL_UNAVAILABLE");
                    config.set(UNAVAILABLE_VALUE, marker);
                }
            }
            if let Some((column, text)) = &self.marker {
                config.set(DELETE_FIELD, column);
                config.set(DELETE_MARKER, text);
            }
        }
    }
}

/// The rule that the write names, by a payload class or a merge mode. The empty payload names none.
fn named_payload(options: &Options) -> Result<Option<Payload>> {
    let payload = options.given(&option::PAYLOAD)?.or(options.given(&option::TABLE_PAYLOAD)?);
    let payload = payload.filter(|payload| *payload != Payload::Empty);
    let Some(mode) = options.given(&option::MERGE_MODE)? else { return Ok(payload) };
    match payload {
        Some(payload) if mode != MergeMode::Custom && mode != payload.mode() => Err(Error::invalid(format!(
            "`{}` is `{}`, which is not how `{}` merges; set only one of them",
            option::MERGE_MODE.key(),
            mode.name(),
            payload.class()
        ))),
        _ => Ok(payload.or(mode.payload())),
    }
}
