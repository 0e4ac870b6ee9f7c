//! The steps of one try at a write, as the driver takes them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bytes::Bytes;
use parka_format::commit::{self, CommitMetadata};
use parka_format::config::TableType;

use super::intake::{self, Batch};
use super::layout::{Layout, Sizing};
use super::moves::Move;
use super::output::{Output, Produced};
use super::plan::Plan;
use super::route::{OnMatch, Route};
use super::{Operation, Receipt, WriteRequest, bucketing, bulk, combine, nesting, replaced};
use crate::cluster::Cluster;
use crate::commit::{Begin, Checks, Outcome, Scope, Transaction, WriteKind};
use crate::flow::{Feed, Flow, Sent, Step};
use crate::index::{self, Located};
use crate::options::{files, index as index_option, write as option};
use crate::schema::history;
use crate::slice::SliceReader;
use crate::table::{FileSlice, Table};
use crate::task::Work;
use crate::{Env, Result};

/// A commit smaller than this says more about the size of footers than about that of rows.
const MEASURABLE_FILE_BYTES: u64 = 1 << 20;

/// A batch, kept from one try to the next for as long as the plan shapes it in the same way.
pub(super) struct Taken {
    shape: String,
    batch: Batch,
}

fn flow<'a>(env: &'a Env, cluster: &'a dyn Cluster, request: &WriteRequest, plan: &Plan) -> Flow<'a> {
    let label = format!("{} {}", plan.method.operation.recorded().to_lowercase(), plan.config.name());
    Flow { env, cluster, limits: request.limits, label }
}

/// Evaluates the DataFrame, unless its tasks are to write their own rows.
pub(super) fn take_in<'a>(
    env: &Env,
    cluster: &dyn Cluster,
    request: &WriteRequest,
    plan: &Plan,
    taken: &'a mut Option<Taken>,
) -> Result<Option<&'a Batch>> {
    let (method, parallelism) = (&plan.method, request.options.get(&option::BULK_INSERT_PARALLELISM)?);
    let is_direct = method.is_direct && !plan.only_defines(request)?;
    if is_direct && (parallelism == 0 || cluster.source_partitions()? <= parallelism.saturating_mul(2)) {
        return Ok(None);
    }
    let shape = serde_json::to_string(&plan.shape)?;
    if taken.as_ref().is_none_or(|taken| taken.shape != shape) {
        let flow = flow(env, cluster, request, plan);
        let mut batch = intake::take_in(&flow, &plan.shape, &method.survey)?;
        if method.combines_across_partitions() {
            batch = combine::across_partitions(&flow, &batch, &plan.shape, method)?;
        }
        nesting::check_not_nested(batch.partitions.keys())?;
        *taken = Some(Taken { shape, batch });
    }
    Ok(taken.as_ref().map(|taken| &taken.batch))
}

/// A write whose transaction has begun.
pub(super) struct Write<'a> {
    flow: Flow<'a>,
    request: &'a WriteRequest,
    plan: &'a Plan,
    /// `None` if tasks write their own rows.
    batch: Option<&'a Batch>,
    transaction: &'a Transaction,
    output: Arc<Output>,
    is_retry: bool,
}

/// The slices that the batch may go to, and where among them its keys are.
pub(super) struct Stored {
    slices: Vec<FileSlice>,
    located: Located,
}

/// Rows on their way to the tasks that write them.
pub(super) struct Routed {
    targets: Vec<Vec<Bytes>>,
    parcels: Vec<Sent>,
    file_bytes: u64,
}

pub(super) fn begin(env: &Env, request: &WriteRequest, plan: &Plan) -> Result<Transaction> {
    let action = if plan.method.operation.replaces_files() { WriteKind::Replace } else { WriteKind::Write };
    let begin = Begin { action, seen: plan.seen.as_ref(), new_config: plan.creates.then(|| plan.config.clone()) };
    Transaction::begin(env, &request.path, &request.options, begin)
}

fn reader(table: &Table, plan: &Plan) -> SliceReader {
    let (shape, visibility) = (&plan.shape, table.snapshot().visibility());
    SliceReader::with(table.base(), visibility, &shape.schema, shape.rule.clone(), plan.storing.clone())
}

impl<'a> Write<'a> {
    pub fn new(
        cluster: &'a dyn Cluster,
        request: &'a WriteRequest,
        plan: &'a Plan,
        batch: Option<&'a Batch>,
        transaction: &'a Transaction,
        is_retry: bool,
    ) -> Result<Self> {
        let table = transaction.table();
        let mut output =
            Output::new(table.env(), &plan.config, reader(table, plan), transaction.files(), &request.options)?;
        output.merging = plan.method.merging.clone();
        let flow = flow(table.env(), cluster, request, plan);
        Ok(Self { flow, request, plan, batch, transaction, output: Arc::new(output), is_retry })
    }

    pub fn locate(&self) -> Result<Stored> {
        let (method, env, snapshot) = (&self.plan.method, self.flow.env, self.transaction.snapshot());
        let has_use_for_slices = method.on_match.is_some() || method.merging.bucketed || self.fills_small_files();
        let Some(batch) =
            self.batch.filter(|batch| batch.rows() > 0 && has_use_for_slices && !method.operation.replaces_files())
        else {
            return Ok(Stored { slices: Vec::new(), located: Located::default() });
        };
        let is_global = method.is_global && method.on_match.is_some();
        let mut slices =
            if is_global { snapshot.all_slices(env)? } else { snapshot.slices_of(env, batch.partitions.keys())? };
        if let Some(buckets) = &method.survey.buckets {
            bucketing::check(env, &self.output.reader, batch, &slices, buckets)?;
            slices.retain(|slice| is_global || bucketing::is_wanted(slice, batch));
        }
        let located = match method.on_match {
            Some(_) => index::locate(&self.flow, &self.output.reader, batch, &slices, is_global)?,
            None => Located::default(),
        };
        let adds_keys = method.operation.puts_rows() && located.hits.values().sum::<u64>() < batch.rows();
        if adds_keys && self.request.options.given(&index_option::INDEX_TYPE)?.is_none() {
            bucketing::check_none(&slices)?;
        }
        Ok(Stored { slices, located })
    }

    fn fills_small_files(&self) -> bool {
        matches!(self.plan.method.operation, Operation::Upsert | Operation::Insert)
    }

    pub fn route(&self, stored: &Stored) -> Result<Option<Routed>> {
        let (flow, method) = (&self.flow, &self.plan.method);
        let Some(batch) = self.batch else { return Ok(None) };
        let layout = Layout::plan(flow, batch, &stored.slices, &stored.located.hits, self.sizing()?)?;
        let (tasks, count) = layout.tasks(flow);
        let mut shares = vec![BTreeMap::new(); count];
        for ((number, target), task) in (0u32..).zip(&layout.targets).zip(&tasks) {
            shares[*task as usize].insert(number, target);
        }
        let targets =
            shares.iter().map(|share| Ok(vec![serde_json::to_vec(share)?.into()])).collect::<Result<Vec<_>>>()?;

        let with_partition =
            |(number, target): (&u32, &u32)| (*number, (*target, stored.slices[*number as usize].partition.clone()));
        let route = Route {
            on_match: method.on_match.unwrap_or(OnMatch::Merge),
            sends_moves: false,
            slices: layout.of_slice.iter().map(with_partition).collect(),
            inserts: layout.inserts.clone(),
            buckets: method.survey.buckets.clone(),
            tasks: tasks.clone(),
            digests: batch.digests.clone(),
            buffer_bytes: flow.limits.buffer_bytes,
        };
        let send = |route: Route| {
            let feeds = vec![Feed::Shuffled(&stored.located.matches), Feed::Kept(&batch.blocks)];
            flow.defer(Step::light(Work::Route(route), if count == 0 { 0 } else { batch.blocks.senders() }, feeds))
        };
        let (mut parcels, file_bytes) = (vec![send(route.clone())?], layout.file_bytes());
        if route.on_match == OnMatch::MergeAndMove && method.operation.puts_rows() && !stored.located.hits.is_empty() {
            let movers = send(Route { sends_moves: true, ..route })?;
            let work = Work::Move(Move { output: self.output.clone(), tasks });
            let feeds = vec![Feed::Given(targets.clone()), Feed::Shuffled(&movers)];
            parcels.push(flow.defer(Step { work, tasks: count, feeds, file_bytes })?);
        }
        Ok(Some(Routed { targets, parcels, file_bytes }))
    }

    fn sizing(&self) -> Result<Sizing> {
        let (options, method) = (&self.request.options, &self.plan.method);
        let recent = self.transaction.table().commits().rev().flat_map(|(_, commit)| commit.stats());
        let mut measurable =
            recent.filter(|stat| stat.log_version.is_none() && stat.file_size_in_bytes >= MEASURABLE_FILE_BYTES);
        let measured = measurable.find_map(|stat| stat.file_size_in_bytes.checked_div(stat.num_writes));
        let small_file_bytes = u64::try_from(options.get(&files::SMALL_FILE_LIMIT)?).unwrap_or(0);
        Ok(Sizing {
            max_file_bytes: self.output.max_file_bytes,
            small_file_bytes: if self.fills_small_files() { small_file_bytes } else { 0 },
            row_bytes: measured.or(options.given(&files::RECORD_SIZE)?),
            merge_on_read: self.plan.config.table_type() == TableType::MergeOnRead,
            // Writers that all fill the same small file would only lose to each other again.
            fills_untouched: !self.is_retry,
            by_key_range: method.survey.samples_keys,
            by_bucket: method.merging.bucketed,
            inserts: method.operation.puts_rows(),
        })
    }

    pub fn rewrite(&self, routed: Option<Routed>) -> Result<Produced> {
        let Some(Routed { targets, parcels, file_bytes }) = routed else {
            return bulk::insert(&self.flow, &self.plan.shape, self.output.clone());
        };
        let tasks = targets.len();
        let feeds = [Feed::Given(targets)].into_iter().chain(parcels.iter().map(Feed::Shuffled)).collect();
        let step = Step { work: Work::WriteGroups(self.output.clone()), tasks, feeds, file_bytes };
        Ok(Produced::sum(self.flow.run("write files", step)?.1))
    }

    /// What the commit will record.
    pub fn describe(&self, produced: &mut Produced) -> Result<CommitMetadata> {
        let (options, schema) = (&self.request.options, &self.plan.shape.schema);
        let mut metadata =
            CommitMetadata::new(self.plan.method.operation.recorded(), std::mem::take(&mut produced.stats));
        nesting::check_not_nested(metadata.partition_to_write_stats.keys())?;
        metadata.partition_to_replace_file_ids =
            replaced::file_groups(self.request, self.plan, self.batch, self.transaction)?;
        let prefix = options.get(&option::COMMIT_METADATA_PREFIX)?;
        let own = options
            .as_given()
            .filter(|(key, _)| !prefix.is_empty() && key.starts_with(&prefix) && !key.starts_with("__"));
        metadata.extra_metadata.extend(own.map(|(key, value)| (key.to_owned(), value.to_owned())));
        metadata.extra_metadata.insert(commit::SCHEMA.to_owned(), schema.to_json());
        let evolved = self.plan.changes_schema.then_some(schema);
        history::carry_forward(self.transaction.table(), self.transaction.instant(), evolved, &mut metadata)?;
        Ok(metadata)
    }
}

/// Commits, unless a write that the snapshot lacked has changed something that this one relied on.
pub(super) fn commit(
    cluster: &dyn Cluster,
    request: &WriteRequest,
    plan: &Plan,
    batch: Option<&Batch>,
    transaction: Transaction,
    (stored, produced, metadata): (Stored, Produced, CommitMetadata),
) -> Result<Receipt> {
    let mut receipt = Receipt { operation: metadata.operation_type.to_lowercase(), ..Receipt::default() };
    let is_empty = metadata.touched().next().is_none() && !plan.changes_schema && !plan.creates;
    if is_empty && !request.options.get(&option::ALLOW_EMPTY_COMMIT)? {
        return Ok(receipt);
    }
    receipt.count(&produced, &metadata);
    let method = &plan.method;
    let has_new_key = |table: &Table, slices: &[FileSlice]| {
        let flow = flow(table.env(), cluster, request, plan);
        let look = |batch| index::locate(&flow, &reader(table, plan), batch, slices, method.is_global);
        Ok(batch.map(look).transpose()?.is_some_and(|located| !located.hits.is_empty()))
    };
    let read_at = request.statement.as_ref().and_then(|statement| statement.read_at.as_ref());
    let read_groups = stored.located.hits.keys().map(|number| &stored.slices[*number as usize]);
    let checks = Checks {
        read_groups: read_groups.map(|slice| (slice.partition.clone(), slice.file_id.clone())).collect(),
        read: match batch.filter(|_| read_at.is_some()) {
            Some(_) if method.is_global => Scope::Table,
            Some(batch) => Scope::Partitions(batch.partitions.keys().cloned().collect::<BTreeSet<_>>()),
            None => Scope::Nothing,
        },
        since: read_at.map(|snapshot| snapshot.visibility()),
        has_buckets: method.merging.bucketed,
        new_keys: method.on_match.map(|_| &has_new_key as _),
        checkpoint: request.stream.clone(),
    };
    Ok(match transaction.commit(metadata, checks)? {
        Outcome::Committed(instant) => Receipt { instant: Some(instant.time.to_string()), ..receipt },
        Outcome::Replayed => Receipt::default(),
    })
}
