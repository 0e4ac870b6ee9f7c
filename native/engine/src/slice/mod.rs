//! Reads a file slice: its base file, with its logs merged in.

mod base;
mod logs;
mod state;
mod view;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{BooleanArray, RecordBatch};
use arrow_schema::{Field, Schema, SchemaRef};
use arrow_select::filter::filter_record_batch;
pub(crate) use base::{BaseFile, open_parquet};
use parka_format::schema::{RECORD_KEY, TableSchema};
use parka_rewrite::KeySet;
use serde::{Deserialize, Serialize};
pub(crate) use state::{Copy, Depth, Logged, SliceState, Tracked};
pub(crate) use view::Storing;

use crate::index::Position;
use crate::merge::MergeRule;
use crate::options::Options;
use crate::table::{FileSlice, Snapshot, Table, Visibility};
use crate::{Env, Error, Result};

pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// All that a task needs to know about a table to read its slices.
#[derive(Clone, Serialize, Deserialize)]
pub struct SliceReader {
    base: String,
    /// With the meta columns.
    schema: TableSchema,
    rule: MergeRule,
    visibility: Visibility,
    storing: Storing,
}

pub type RowTest = dyn Fn(&RecordBatch) -> Result<BooleanArray> + Send + Sync;

/// A test on merged rows, which gets just the columns that it names.
#[derive(Clone)]
pub struct RowFilter {
    pub columns: Vec<String>,
    pub test: Arc<RowTest>,
}

/// A copy of a key in a slice.
pub(crate) struct Found {
    pub key: u32,
    pub position: Position,
    /// False if the logs have deleted it.
    pub live: bool,
}

impl SliceReader {
    /// A reader of `snapshot` that gives rows the columns of `schema`.
    pub fn new(table: &Table, snapshot: &Snapshot, schema: &TableSchema, options: &Options) -> Result<Self> {
        let rule = MergeRule::for_reading(table.config(), options)?;
        let storing = Storing::of(table, schema, options)?;
        Ok(Self::with(table.base(), snapshot.visibility(), schema, rule, storing))
    }

    pub(crate) fn with(
        base: &str,
        visibility: Visibility,
        schema: &TableSchema,
        rule: MergeRule,
        storing: Storing,
    ) -> Self {
        Self { base: base.to_owned(), schema: schema.with_meta_columns(), rule, visibility, storing }
    }

    /// Whether base files hold every column under its present name.
    pub fn is_plain(&self) -> bool {
        self.storing.is_plain()
    }

    pub(crate) fn rule(&self) -> &MergeRule {
        &self.rule
    }

    pub(crate) fn storing(&self) -> &Storing {
        &self.storing
    }

    pub(crate) fn schema(&self) -> &TableSchema {
        &self.schema
    }

    /// The slice's rows, in no particular order.
    pub fn read(&self, env: &Env, slice: &FileSlice, columns: &[String]) -> Result<Batches> {
        self.read_where(env, slice, columns, None)
    }

    /// The slice's rows that pass `filter`. Of the others, the base file's remaining columns are not decoded.
    pub fn read_where(
        &self,
        env: &Env,
        slice: &FileSlice,
        columns: &[String],
        filter: Option<&RowFilter>,
    ) -> Result<Batches> {
        let tested = filter.map_or(&[][..], |filter| &filter.columns);
        let merged =
            self.columns(|name| self.rule.needs(name) || columns.iter().chain(tested).any(|each| each == name));
        let state = SliceState::load(self, env, slice, Tracked::logged(), merged, Depth::Winners)?;
        let wanted = self.named(columns)?;
        let Some(filter) = filter else { return state.rows(&wanted) };
        let tested = self.named(tested)?;
        let passing = state.base().map(|base| base.rows_where(&tested, filter.test.as_ref())).transpose()?;
        let changed = state.changed_rows(&tested)?.into_iter().zip(state.changed_rows(&wanted)?);
        let changed = changed.map(|(tested, rows)| Ok(filter_record_batch(&rows, &(filter.test)(&tested)?)?));
        Ok(Box::new(state.unchanged_rows(&wanted, passing)?.chain(changed.collect::<Vec<_>>())))
    }

    /// Every copy of `keys` in the slice.
    pub(crate) fn find(&self, env: &Env, slice: &FileSlice, keys: &KeySet) -> Result<Vec<Found>> {
        let base = BaseFile::open(self, env, slice)?;
        let in_base = base.as_ref().map(|base| base.find(keys)).transpose()?.unwrap_or_default();
        if slice.logs.is_empty() {
            return Ok(in_base
                .into_iter()
                .map(|(row, key)| Found { key, position: Position::At(row), live: true })
                .collect());
        }
        // Only the keys that the slice has are followed, so that the cost does not grow with the batch.
        let mut met = KeySet::default();
        let positions = Some(in_base.into_iter().map(|(row, key)| (row, met.insert(keys.key(key)))).collect());
        let tracked = Tracked { keys: met, positions, logged: Logged::Among(keys) };
        let state = SliceState::over(base, self, env, slice, tracked, self.ranking_columns(), Depth::Liveness)?;
        let found = |copy: &Copy| {
            let key = keys.position(state.keys().key(copy.key).as_bytes())?;
            Some(Found { key, position: copy.position(), live: copy.current.is_some() })
        };
        Ok(state.copies().filter_map(found).collect())
    }

    /// Visits every copy of every key in the slice, with its position and whether it is live.
    pub(crate) fn for_each_key(
        &self,
        env: &Env,
        slice: &FileSlice,
        mut visit: impl FnMut(&str, Position, bool),
    ) -> Result<()> {
        let state = SliceState::load(self, env, slice, Tracked::logged(), self.ranking_columns(), Depth::Liveness)?;
        for copy in state.copies() {
            visit(state.keys().key(copy.key), copy.position(), copy.current.is_some());
        }
        let Some(base) = state.base() else { return Ok(()) };
        let mut rows = 0..;
        for batch in base.read(&self.columns(|name| name == RECORD_KEY), None)? {
            for (key, row) in batch?.column(0).as_string::<i32>().iter().zip(&mut rows) {
                if let Some(key) = key.filter(|key| state.keys().position(key.as_bytes()).is_none()) {
                    visit(key, Position::At(row), true);
                }
            }
        }
        Ok(())
    }

    /// The table's columns that are `wanted`, in the table's order.
    pub(crate) fn columns(&self, wanted: impl Fn(&str) -> bool) -> SchemaRef {
        select(&self.schema.arrow(), wanted)
    }

    fn ranking_columns(&self) -> SchemaRef {
        self.columns(|name| self.rule.needs(name))
    }

    fn named(&self, columns: &[String]) -> Result<SchemaRef> {
        let schema = self.schema.arrow();
        let field = |name: &String| {
            schema
                .field_with_name(name)
                .cloned()
                .map_err(|_| Error::invalid(format!("the table has no column `{name}`")))
        };
        Ok(Schema::new(columns.iter().map(field).collect::<Result<Vec<Field>>>()?).into())
    }
}

/// The columns of `schema` that are `wanted`.
pub(crate) fn select(schema: &Schema, wanted: impl Fn(&str) -> bool) -> SchemaRef {
    Schema::new(schema.fields().iter().filter(|field| wanted(field.name())).cloned().collect::<Vec<_>>()).into()
}
