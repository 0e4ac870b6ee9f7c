//! Clustering: rewriting file groups into fewer, larger and perhaps sorted ones.

mod plan;

use std::collections::BTreeMap;

use parka_format::avro;
use parka_format::commit::{CommitMetadata, operation};
use parka_format::instant::{Action, Instant, State};
use parka_format::plans::{ClusteringGroup, RequestedReplace};
use plan::{Group, Reach, Strategy};

use super::{Effect, Mode, count, history};
use crate::cluster::Cluster;
use crate::commit::{Begin, Checks, TableLock, Transaction, WriteKind};
use crate::index::IndexType;
use crate::options::index::INDEX_TYPE;
use crate::options::{Options, services as option};
use crate::schema::{self, FieldPath};
use crate::table::Table;
use crate::write::{self, Order};
use crate::{Error, Result};

const NOTHING_QUALIFIES: &str = "no file qualifies";

pub(super) struct Settings {
    mode: Mode,
    commits: usize,
    strategy: Strategy,
}

impl Settings {
    pub fn new(options: &Options) -> Result<Self> {
        let mode = Mode::new(options, &option::CLUSTER_INLINE, &option::CLUSTER_SCHEDULE_INLINE, Mode::Off)?;
        if mode != Mode::Off && options.get(&INDEX_TYPE)? == IndexType::Bucket {
            return Err(plan::has_buckets().context(format_args!("turn `{}` off", option::CLUSTER_INLINE.key())));
        }
        Ok(Self { mode, commits: options.get(&option::CLUSTER_COMMITS)?, strategy: Strategy::new(options)? })
    }

    /// The number of commits from one clustering to the next, or 0 if writes do none.
    pub fn interval(&self) -> usize {
        if self.mode == Mode::Off { 0 } else { self.commits }
    }
}

pub(super) fn inline(table: &Table, cluster: &dyn Cluster, options: &Options) -> Result<Option<Effect<String>>> {
    let settings = Settings::new(options)?;
    if settings.mode == Mode::Off {
        return Ok(None);
    }
    let mut last_run = None;
    for plan in pending(table).filter(|_| settings.mode == Mode::Run) {
        last_run = Some(execute(table, cluster, options, plan)?);
    }
    let table = &if last_run.is_some() { table.reopen()? } else { table.clone() };

    let last = history::last_commit_by(table, operation::CLUSTER).into_iter().chain(pending(table));
    let commits = history::commits_after(table, last.max_by_key(|last| &last.time)).count();
    let effect = match settings.mode {
        _ if commits < settings.commits => Err(format!("{commits} of {} commits", settings.commits)),
        Mode::Run => {
            run_with(table, cluster, options, &settings.strategy, Reach::WrittenSinceLast)?.map(|run| run.summary)
        }
        _ => schedule_with(table, options, &settings.strategy, Reach::WrittenSinceLast)?
            .map(|plan| format!("scheduled as {}", plan.time)),
    };
    Ok(Some(effect.or_else(|reason| last_run.map(|run| run.summary).ok_or(reason))))
}

/// A clustering that has committed.
pub struct Clustered {
    pub instant: Instant,
    summary: String,
}

/// The clusterings that are scheduled, oldest first.
pub fn pending(table: &Table) -> impl Iterator<Item = &Instant> {
    table.pending_plans().iter().filter(|plan| !plan.is_compaction()).map(|plan| &plan.instant)
}

/// Schedules a clustering for a later run. Until then no write can change its file groups.
pub fn schedule(table: &Table, options: &Options) -> Result<Effect<Instant>> {
    schedule_with(table, options, &Strategy::new(options)?, Reach::All)
}

/// Clusters now, without scheduling. So it holds up no writer, even if it dies; it is a conflict if one gets in first.
pub fn run(table: &Table, cluster: &dyn Cluster, options: &Options) -> Result<Effect<Clustered>> {
    run_with(table, cluster, options, &Strategy::new(options)?, Reach::All)
}

/// Runs a pending clustering, whoever scheduled it.
pub fn execute(table: &Table, cluster: &dyn Cluster, options: &Options, plan: &Instant) -> Result<Clustered> {
    let locked = TableLock::acquire(table, options)?;
    history::ensure_no_restore(locked.table())?;
    let transaction = Transaction::resume(locked, plan)?;
    let table = transaction.table();
    let request: RequestedReplace = table.read_record(plan, State::Requested)?;
    let planned = request.clustering.unwrap_or_default();
    let partitions = history::pending_plan(table, plan)?.groups.keys();
    let slices = table.snapshot().slices_of(table.env(), partitions)?.into_iter();
    let mut slices: BTreeMap<_, _> =
        slices.map(|slice| ((slice.partition.clone(), slice.file_id.clone()), slice)).collect();

    let mut groups = Vec::new();
    for ClusteringGroup { slices: inputs, output_files, .. } in planned.groups {
        let inputs: Vec<_> =
            inputs.into_iter().filter_map(|input| slices.remove(&(input.partition, input.file_id))).collect();
        let outputs = usize::try_from(output_files).unwrap_or(0).max(1);
        groups.extend(inputs.chunk_by(|a, b| a.partition == b.partition).map(|inputs| (inputs.to_vec(), outputs)));
    }
    // Hudi's plans name the sort columns, and leave the curve to the job that runs them.
    let layout = options.pairs().into_iter().filter(|(key, _)| *key == option::CLUSTER_LAYOUT.key());
    let order = plan::order(&Options::new(&planned.strategy.parameters).or(layout))?;
    rewrite(transaction, cluster, options, groups, order)
}

fn schedule_with(seen: &Table, options: &Options, strategy: &Strategy, reach: Reach) -> Result<Effect<Instant>> {
    let mut groups = select(seen, strategy, reach)?;
    if groups.is_empty() {
        return Ok(Err(NOTHING_QUALIFIES.into()));
    }
    let mut locked = TableLock::acquire(seen, options)?;
    drop_changed(&mut groups, seen, locked.table())?;
    let request = plan::request(seen, &groups, strategy.order.as_ref());
    locked.schedule(Action::clustering(seen.config().layout()), avro::write(&request)?).map(Ok)
}

fn run_with(
    seen: &Table,
    cluster: &dyn Cluster,
    options: &Options,
    strategy: &Strategy,
    reach: Reach,
) -> Result<Effect<Clustered>> {
    let mut groups = select(seen, strategy, reach)?;
    if groups.is_empty() {
        return Ok(Err(NOTHING_QUALIFIES.into()));
    }
    let begin = Begin { action: WriteKind::Replace, seen: Some(seen), new_config: None };
    let mut transaction = Transaction::begin(seen.env(), seen.base(), options, begin)?;
    drop_changed(&mut groups, seen, transaction.table())?;
    transaction.record_plan(avro::write(&plan::request(seen, &groups, strategy.order.as_ref()))?);
    rewrite(transaction, cluster, options, groups, strategy.order.clone()).map(Ok)
}

fn select(table: &Table, strategy: &Strategy, reach: Reach) -> Result<Vec<Group>> {
    if let (Some(Order::Linear(columns) | Order::ZOrder(columns)), Some(schema)) = (&strategy.order, table.schema()?) {
        let schema = schema.with_meta_columns().arrow();
        columns.iter().try_for_each(|column| FieldPath::resolve(&schema, column, "sort").map(drop))?;
    }
    strategy.select(table, reach)
}

/// Leaves out the file groups that others have written or planned for since `seen`.
fn drop_changed(groups: &mut Vec<Group>, seen: &Table, now: &Table) -> Result<()> {
    history::ensure_continues(seen, now)?;
    let taken = history::taken_since(seen, now);
    groups.retain_mut(|(slices, _)| {
        slices.retain(|slice| !taken.contains(&(&slice.partition, &slice.file_id)));
        !slices.is_empty()
    });
    if groups.is_empty() {
        return Err(Error::conflict("another process has just changed the files to cluster"));
    }
    Ok(())
}

fn rewrite(
    transaction: Transaction,
    cluster: &dyn Cluster,
    options: &Options,
    groups: Vec<Group>,
    order: Option<Order>,
) -> Result<Clustered> {
    let (table, time) = (transaction.table().clone(), transaction.instant().clone());
    let mut replaced = BTreeMap::<String, Vec<String>>::new();
    for slice in groups.iter().flat_map(|(slices, _)| slices) {
        replaced.entry(slice.partition.clone()).or_default().push(slice.file_id.clone());
    }
    let write = || {
        let stats = write::cluster(table.env(), cluster, &table, &transaction.files(), options, groups, order)?;
        let mut metadata = CommitMetadata::new(operation::CLUSTER, stats);
        metadata.partition_to_replace_file_ids = replaced;
        schema::history::carry_forward(&table, &time, None, &mut metadata)?;
        Ok(metadata)
    };
    let metadata = match write() {
        Ok(metadata) => metadata,
        Err(error) => return Err(transaction.fail(error)),
    };
    let (inputs, outputs) = (metadata.replaced().count(), metadata.stats().count());
    transaction.commit(metadata, Checks::default())?;
    let summary = format!("rewrote {} as {outputs}", count(inputs, "file group"));
    Ok(Clustered { instant: Instant::new(time, Action::Replace, State::Completed), summary })
}
