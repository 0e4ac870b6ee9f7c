//! Which file slices a clustering rewrites together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use parka_format::commit::operation;
use parka_format::plans::{ClusteringGroup, ClusteringPlan, ClusteringSlice, ClusteringStrategy, RequestedReplace};
use regex_lite::Regex;

use crate::keys::bucket;
use crate::options::Options;
use crate::options::services::{self as option, Layout, PartitionFilter};
use crate::services::{at_least_one, compaction, history};
use crate::table::{DataFile, FileSlice, Table};
use crate::write::Order;
use crate::{Error, Result};

/// The class with which Hudi runs a plan, should it be the one to.
const HUDI_EXECUTOR: &str = "org.apache.hudi.client.clustering.run.strategy.SparkSortAndSizeExecutionStrategy";
/// Only a bucket index starts every file id with a number below this.
const MOST_BUCKETS: u32 = 100_000;

/// Slices of one partition, and how many files they become.
pub(super) type Group = (Vec<FileSlice>, usize);

/// Which partitions to look at, unless the options choose some.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    WrittenSinceLast,
    All,
}

pub(in crate::services) struct Strategy {
    pub order: Option<Order>,
    small_file: u64,
    target_file: u64,
    group_bytes: u64,
    groups: usize,
    takes_single_files: bool,
    partitions: Partitions,
}

impl Strategy {
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self {
            order: order(options)?,
            small_file: options.get(&option::CLUSTER_SMALL_FILE)?,
            target_file: at_least_one(options, &option::CLUSTER_TARGET_FILE)?,
            group_bytes: options.get(&option::CLUSTER_GROUP_BYTES)?,
            groups: options.get(&option::CLUSTER_GROUPS)?,
            takes_single_files: options.get(&option::CLUSTER_SINGLE_FILE)?,
            partitions: Partitions::new(options)?,
        })
    }

    pub(super) fn select(&self, table: &Table, reach: Reach) -> Result<Vec<Group>> {
        let mut slices = self.partitions.slices(table, reach)?;
        let is_bucket = |slice: &FileSlice| bucket::of_file_id(&slice.file_id).is_some_and(|n| n < MOST_BUCKETS);
        if !slices.is_empty() && slices.iter().all(is_bucket) {
            return Err(has_buckets());
        }
        slices.retain(|slice| {
            let is_small = slice.base.as_ref().map_or(0, |base| base.size) < self.small_file;
            is_small && history::is_free(slice)
        });
        slices.sort_by(|a, b| (&a.partition, b.size()).cmp(&(&b.partition, a.size())));

        let mut groups: Vec<(Vec<FileSlice>, u64)> = Vec::new();
        for slice in slices {
            let size = slice.size();
            match groups.last_mut() {
                Some((group, bytes)) if group[0].partition == slice.partition && *bytes + size <= self.group_bytes => {
                    group.push(slice);
                    *bytes += size;
                }
                _ => groups.push((vec![slice], size)),
            }
        }
        groups.retain(|(group, _)| group.len() > 1 || self.takes_single_files);
        // When not all fit, those with the most files gain the most, and after them those that have waited longest.
        groups.sort_by_key(|(group, _)| (Reverse(group.len()), group[0].base_instant.clone()));
        let outputs = |bytes: u64| bytes.div_ceil(self.target_file).max(1) as usize;
        Ok(groups.into_iter().take(self.groups).map(|(group, bytes)| (group, outputs(bytes))).collect())
    }
}

pub(super) fn has_buckets() -> Error {
    Error::invalid("a table with a bucket index cannot be clustered, since each bucket is one file group")
}

/// The order that a job's options ask for, or the parameters of a plan.
pub(super) fn order(options: &Options) -> Result<Option<Order>> {
    let (columns, layout) = (options.get(&option::CLUSTER_SORT_COLUMNS)?, options.get(&option::CLUSTER_LAYOUT)?);
    Ok(match layout {
        _ if columns.is_empty() => None,
        Layout::Linear => Some(Order::Linear(columns)),
        Layout::ZOrder => Some(Order::ZOrder(columns)),
    })
}

pub(super) fn request(table: &Table, groups: &[Group], order: Option<&Order>) -> RequestedReplace {
    let parameters = order.map(|order| {
        let (columns, layout) = match order {
            Order::Linear(columns) => (columns, "LINEAR"),
            Order::ZOrder(columns) => (columns, "ZORDER"),
        };
        BTreeMap::from([
            (option::CLUSTER_SORT_COLUMNS.key().to_owned(), columns.join(",")),
            (option::CLUSTER_LAYOUT.key().to_owned(), layout.to_owned()),
        ])
    });
    let describe = |(slices, outputs): &Group| ClusteringGroup {
        slices: slices.iter().map(|slice| describe_slice(table, slice)).collect(),
        metrics: compaction::metrics(slices),
        output_files: i32::try_from(*outputs).unwrap_or(i32::MAX),
        extra: BTreeMap::new(),
        version: 1,
    };
    let plan = ClusteringPlan {
        groups: groups.iter().map(describe).collect(),
        strategy: ClusteringStrategy {
            class: HUDI_EXECUTOR.into(),
            parameters: parameters.unwrap_or_default(),
            version: 1,
        },
        extra: BTreeMap::new(),
        version: 1,
        keeps_meta_columns: true,
    };
    RequestedReplace {
        operation: Some(operation::CLUSTER.into()),
        clustering: Some(plan),
        extra: BTreeMap::new(),
        version: 1,
    }
}

fn describe_slice(table: &Table, slice: &FileSlice) -> ClusteringSlice {
    let path = |file: &DataFile| slice.path(table.base(), file);
    ClusteringSlice {
        base: slice.base.as_ref().map(path).unwrap_or_default(),
        logs: slice.logs.iter().map(path).collect(),
        file_id: slice.file_id.clone(),
        partition: slice.partition.clone(),
        bootstrap_base: String::new(),
        version: 1,
    }
}

/// The options that choose partitions.
struct Partitions {
    selected: Option<Vec<String>>,
    pattern: Option<Regex>,
    filter: PartitionFilter,
    recent: usize,
    skip_latest: usize,
    first: Option<String>,
    last: Option<String>,
}

impl Partitions {
    fn new(options: &Options) -> Result<Self> {
        let compile = |pattern: String| {
            Regex::new(&pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$"))).map_err(|error| {
                let key = option::CLUSTER_PARTITION_PATTERN.key();
                Error::invalid(format!("`{key}` is `{pattern}`, which is not a regular expression: {error}"))
            })
        };
        let text = |option| Ok::<_, Error>(options.given(option)?.filter(|text: &String| !text.is_empty()));
        Ok(Self {
            selected: options.given(&option::CLUSTER_PARTITIONS)?.filter(|selected| !selected.is_empty()),
            pattern: text(&option::CLUSTER_PARTITION_PATTERN)?.map(compile).transpose()?,
            filter: options.get(&option::CLUSTER_FILTER)?,
            recent: options.get(&option::CLUSTER_RECENT)?,
            skip_latest: options.get(&option::CLUSTER_SKIP_LATEST)?,
            first: text(&option::CLUSTER_FIRST_PARTITION)?,
            last: text(&option::CLUSTER_LAST_PARTITION)?,
        })
    }

    fn slices(&self, table: &Table, reach: Reach) -> Result<Vec<FileSlice>> {
        let (env, snapshot) = (table.env(), table.snapshot());
        let candidates: BTreeSet<String> = if reach == Reach::WrittenSinceLast && self.filter == PartitionFilter::None {
            let commits = history::commits_after(table, history::last_commit_by(table, operation::CLUSTER));
            commits.flat_map(|(_, commit)| commit.partition_to_write_stats.keys().cloned()).collect()
        } else {
            snapshot.partitions(env)?.into_iter().collect()
        };
        let is_chosen = |partition: &String| match (&self.selected, &self.pattern) {
            (Some(selected), _) => selected.iter().any(|name| name.trim_matches('/') == partition),
            (None, pattern) => pattern.as_ref().is_none_or(|pattern| pattern.is_match(partition)),
        };
        let chosen = candidates.into_iter().filter(is_chosen);
        let chosen: Vec<_> = match self.filter {
            PartitionFilter::None => chosen.collect(),
            PartitionFilter::Recent => {
                let count = if self.recent == 0 { usize::MAX } else { self.recent };
                chosen.rev().skip(self.skip_latest).take(count).collect()
            }
            PartitionFilter::Range => chosen
                .filter(|partition| self.first.as_ref().is_none_or(|first| first <= partition))
                .filter(|partition| self.last.as_ref().is_none_or(|last| partition <= last))
                .collect(),
            PartitionFilter::Rolling => {
                let now = Timestamp::from_millisecond(env.host.now_ms()).unwrap_or_default();
                chosen.skip(env.zone.to_datetime(now).hour() as usize).step_by(24).collect()
            }
        };
        snapshot.slices_of(env, chosen)
    }
}
