//! Which version of a row wins.
//!
//! This one piece of code serves a batch's own duplicates, the rewrite of a file, reads of merge-on-read slices and
//! compaction. It works on references to rows, and copies values only when the winners are taken.

mod gaps;
mod groups;
mod payload;
mod rank;
mod rule;

use std::cmp::Ordering;

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, new_empty_array};
use arrow_buffer::BooleanBuffer;
use arrow_schema::SchemaRef;
use arrow_select::interleave::interleave;
pub use groups::KeyGroups;
use parka_format::log::Deletes;
use parka_format::schema::{TableSchema, is_meta_column};
pub use payload::{MergeMode, Payload};
use rank::{Ranker, Ranks};
pub use rule::{DELETE_FLAG, Fill, MergeRule};

use crate::{Error, Result};

pub const ROWS_PER_BATCH: usize = 8192;

/// A row of one of a [`Merger`]'s sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowId {
    source: u32,
    row: u32,
}

/// Rows that were added to a [`Merger`].
#[derive(Clone, Copy, Debug)]
pub struct SourceId(u32);

impl SourceId {
    pub fn row(self, row: usize) -> RowId {
        RowId { source: self.0, row: row as u32 }
    }
}

/// A row as merging left it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    /// The change that made this version.
    origin: RowId,
    /// The row that gave the ordering values.
    rank: RowId,
    /// The row that gave each column, if not all come from `origin`.
    cells: Option<Box<[RowId]>>,
}

impl From<RowId> for Version {
    fn from(row: RowId) -> Self {
        Self { origin: row, rank: row, cells: None }
    }
}

impl Version {
    /// The change that made this version: its source, counted in the order of adding, and its row there.
    pub fn origin(&self) -> (usize, usize) {
        (self.origin.source as usize, self.origin.row as usize)
    }

    fn cell(&self, column: usize) -> RowId {
        self.cells.as_ref().map_or(self.origin, |cells| cells[column])
    }
}

/// What a change does to a key.
#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    Put(Version),
    Delete,
    /// The change is older than the row, which stays as it is.
    Late,
}

/// How the rows of a source act.
#[derive(Default)]
pub struct Role {
    /// The rows that delete their key.
    pub deletes: Option<BooleanBuffer>,
    /// The rows that take effect whole, whatever their ordering values.
    pub forced: Option<BooleanBuffer>,
    /// Whether a column that the source lacks keeps its older value.
    pub partial: bool,
}

struct Source {
    /// In the order of the merger's schema.
    columns: Vec<Option<ArrayRef>>,
    /// For each column, the values that the rule fills in from another version.
    gaps: Vec<Option<BooleanBuffer>>,
    ranks: Option<Ranks>,
    role: Role,
}

pub struct Merger {
    rule: MergeRule,
    table: TableSchema,
    schema: SchemaRef,
    ranker: Option<Ranker>,
    sources: Vec<Source>,
}

impl Merger {
    /// A merger of rows that have the columns of `schema`, or some of them.
    pub fn new(rule: &MergeRule, table: &TableSchema, schema: SchemaRef) -> Result<Self> {
        let ranker = Ranker::new(rule, &schema)?;
        Ok(Self { rule: rule.clone(), table: table.clone(), schema, ranker, sources: Vec::new() })
    }

    /// Adds rows, which need only the columns that will be compared or taken.
    pub fn add(&mut self, batch: &RecordBatch, role: Role) -> Result<SourceId> {
        let ranks = self.ranker.as_ref().map(|ranker| ranker.rank_rows(batch)).transpose()?.flatten();
        let columns: Vec<_> = self.schema.fields().iter().map(|f| batch.column_by_name(f.name()).cloned()).collect();
        let gaps = self.schema.fields().iter().zip(&columns).map(|(field, column)| match column {
            Some(column) => gaps::find(&self.rule.fill, &self.table, field.name(), column),
            None => Ok(None),
        });
        let gaps = gaps.collect::<Result<_>>()?;
        Ok(self.push(Source { columns, gaps, ranks, role }))
    }

    /// Adds the keys of a delete block. Those without ordering values delete regardless.
    pub fn add_deletes(&mut self, block: &Deletes) -> Result<SourceId> {
        let all = BooleanBuffer::new_set(block.keys.len());
        let types = self.ranker.iter().flat_map(Ranker::types).enumerate();
        let ordering: Vec<_> = types.map(|(position, data_type)| block.ordering(position, data_type)).collect();
        let ranks = self.ranker.as_ref().map(|ranker| ranker.rank_values(&ordering)).transpose()?;
        let forced = ordering.first().map_or(Some(all.clone()), |first| first.nulls().map(|nulls| !nulls.inner()));
        let width = self.schema.fields().len();
        let role = Role { deletes: Some(all), forced, partial: false };
        Ok(self.push(Source { columns: vec![None; width], gaps: vec![None; width], ranks, role }))
    }

    fn push(&mut self, source: Source) -> SourceId {
        self.sources.push(source);
        SourceId(self.sources.len() as u32 - 1)
    }

    /// The one change that stands for several of a key in one batch, given in their order of arrival.
    pub fn combine(&self, rows: &mut [RowId]) -> Version {
        if !self.is_forced(rows[0]) {
            rows.sort_by(|a, b| self.compare_rows(*a, *b));
        }
        let last = rows[rows.len() - 1];
        if !self.rule.fill.applies_within_batch() || self.is_delete(last) || self.is_forced(last) {
            return last.into();
        }
        let since_delete = rows.rsplit(|row| self.is_delete(*row)).next().unwrap_or_default();
        let versions = since_delete.iter().map(|row| Version::from(*row));
        versions.reduce(|older, newer| self.overlay(&newer, &older)).unwrap_or_else(|| last.into())
    }

    /// What `change` does to a key whose row is `current`.
    pub fn apply(&self, current: Option<&Version>, change: &Version) -> Outcome {
        let (deletes, forced) = (self.is_delete(change.origin), self.is_forced(change.origin));
        match current {
            Some(current) if !self.prevails(change, current) => {
                if deletes {
                    Outcome::Late
                } else {
                    self.backfill(current, change)
                }
            }
            _ if deletes => Outcome::Delete,
            Some(current) if !forced => Outcome::Put(self.overlay(change, current)),
            _ => Outcome::Put(change.clone()),
        }
    }

    /// Whether a reader that merges `newer` over `older` by the rule gets `newer`, whole.
    pub fn supersedes(&self, newer: &Version, older: &Version) -> bool {
        self.wins(newer, older) && !(0..self.schema.fields().len()).any(|column| self.fills(newer, older, column))
    }

    pub fn compare(&self, a: &Version, b: &Version) -> Ordering {
        self.compare_rows(a.rank, b.rank)
    }

    pub fn has_null_rank(&self, version: &Version) -> bool {
        self.source(version.rank).ranks.as_ref().is_some_and(|ranks| ranks.has_null(version.rank.row as usize))
    }

    /// The values of `versions`, as the columns of `schema`.
    pub fn take(&self, versions: &[&Version], schema: &SchemaRef) -> Result<RecordBatch> {
        let locate = |id: RowId| (id.source as usize, id.row as usize);
        let mut cells: Vec<_> = versions.iter().map(|version| locate(version.origin)).collect();
        let mixed: Vec<_> = (0..versions.len()).filter(|&index| versions[index].cells.is_some()).collect();
        let mut columns = Vec::with_capacity(schema.fields().len());
        for field in schema.fields() {
            let column = self.schema.index_of(field.name())?;
            for &index in &mixed {
                cells[index] = locate(versions[index].cell(column));
            }
            let absent = new_empty_array(field.data_type());
            let arrays: Vec<&dyn Array> =
                self.sources.iter().map(|source| source.columns[column].as_deref().unwrap_or(&absent)).collect();
            if cells.iter().any(|&(source, row)| row >= arrays[source].len()) {
                return Err(Error::internal(format!("column `{}` was not read for a merged row", field.name())));
            }
            columns.push(if cells.is_empty() { absent.clone() } else { interleave(&arrays, &cells)? });
        }
        let options = RecordBatchOptions::new().with_row_count(Some(versions.len()));
        Ok(RecordBatch::try_new_with_options(schema.clone(), columns, &options)?)
    }

    /// The same, in batches of a size that is safe for wide rows.
    pub fn take_batches(&self, versions: &[&Version], schema: &SchemaRef) -> impl Iterator<Item = Result<RecordBatch>> {
        versions.chunks(ROWS_PER_BATCH).map(|versions| self.take(versions, schema))
    }

    /// Whether `change` takes the place of `current`.
    pub fn prevails(&self, change: &Version, current: &Version) -> bool {
        self.is_forced(change.origin) || self.wins(change, current)
    }

    fn wins(&self, change: &Version, current: &Version) -> bool {
        !self.rule.by_event_time
            || match self.compare(change, current) {
                Ordering::Equal => !self.rule.ties_keep_stored() || self.has_null_rank(current),
                order => order == Ordering::Greater,
            }
    }

    /// `newer`, with its gaps filled from `older`.
    fn overlay(&self, newer: &Version, older: &Version) -> Version {
        let source = self.source(newer.origin);
        if self.rule.fill == Fill::Nothing && !source.role.partial {
            return newer.clone();
        }
        let pick = |column: usize| {
            let absent = source.role.partial && source.columns[column].is_none();
            if absent || self.fills(newer, older, column) { older.cell(column) } else { newer.cell(column) }
        };
        let rank = if self.source(newer.rank).ranks.is_some() { newer.rank } else { older.rank };
        Version { origin: newer.origin, rank, cells: Some((0..self.schema.fields().len()).map(pick).collect()) }
    }

    /// A late row may still fill gaps. The result counts as changed by it, so it has the late row's meta columns.
    fn backfill(&self, current: &Version, late: &Version) -> Outcome {
        let fields = self.schema.fields();
        if !self.rule.fill.takes_late_values() || !(0..fields.len()).any(|column| self.fills(current, late, column)) {
            return Outcome::Late;
        }
        let pick = |column: usize| {
            let from_late = is_meta_column(fields[column].name()) || self.fills(current, late, column);
            if from_late { late.cell(column) } else { current.cell(column) }
        };
        let cells = Some((0..fields.len()).map(pick).collect());
        Outcome::Put(Version { origin: late.origin, rank: current.rank, cells })
    }

    /// Whether `winner` has a gap in `column` for which `other` has a value.
    fn fills(&self, winner: &Version, other: &Version, column: usize) -> bool {
        let is_gap = |id: RowId| is_set(&self.source(id).gaps[column], id);
        let other = other.cell(column);
        is_gap(winner.cell(column)) && self.source(other).columns[column].is_some() && !is_gap(other)
    }

    /// Rows without ordering values tie with every other.
    fn compare_rows(&self, a: RowId, b: RowId) -> Ordering {
        match (&self.source(a).ranks, &self.source(b).ranks) {
            (Some(left), Some(right)) => left.get(a.row as usize).cmp(&right.get(b.row as usize)),
            _ => Ordering::Equal,
        }
    }

    fn is_delete(&self, id: RowId) -> bool {
        is_set(&self.source(id).role.deletes, id)
    }

    fn is_forced(&self, id: RowId) -> bool {
        is_set(&self.source(id).role.forced, id)
    }

    fn source(&self, id: RowId) -> &Source {
        &self.sources[id.source as usize]
    }
}

fn is_set(bits: &Option<BooleanBuffer>, id: RowId) -> bool {
    bits.as_ref().is_some_and(|bits| bits.value(id.row as usize))
}
