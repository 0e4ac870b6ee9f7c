//! The file groups that an overwrite or a partition's deletion replaces.

use std::collections::{BTreeMap, BTreeSet};

use super::intake::Batch;
use super::plan::Plan;
use super::{Operation, WriteRequest};
use crate::commit::Transaction;
use crate::keys::check_partition_path;
use crate::options::{matches, write as option};
use crate::{Error, Result};

/// The ids of the replaced groups, by partition.
pub(super) fn file_groups(
    request: &WriteRequest,
    plan: &Plan,
    batch: Option<&Batch>,
    transaction: &Transaction,
) -> Result<BTreeMap<String, Vec<String>>> {
    let (env, snapshot, options) = (transaction.table().env(), transaction.snapshot(), &request.options);
    let of_rows = batch.iter().flat_map(|batch| batch.partitions.keys().cloned());
    let mut partitions: BTreeSet<String> = match plan.method.operation {
        Operation::InsertOverwriteTable => snapshot.partitions(env)?.into_iter().collect(),
        Operation::InsertOverwrite => of_rows.collect(),
        Operation::DeletePartition if plan.config.partition_fields().is_empty() => {
            return Err(Error::invalid("`delete_partition` needs a table that has partitions"));
        }
        Operation::DeletePartition => match options
            .given(&option::PARTITIONS_TO_DELETE)?
            .filter(|named| !named.is_empty())
        {
            Some(named) => {
                let all =
                    if named.iter().any(|name| name.contains('*')) { snapshot.partitions(env)? } else { Vec::new() };
                let matching = all.into_iter().filter(|path| named.iter().any(|pattern| matches(pattern, path)));
                let exact =
                    named.iter().filter(|name| !name.contains('*')).map(|name| name.trim_matches('/').to_owned());
                exact
                    .map(|path| check_partition_path(&path).map(|()| path))
                    .chain(matching.map(Ok))
                    .collect::<Result<_>>()?
            }
            None => of_rows.collect(),
        },
        _ => return Ok(BTreeMap::new()),
    };
    request.partitions.iter().try_for_each(|path| check_partition_path(path))?;
    partitions.extend(request.partitions.iter().cloned());

    let mut groups: BTreeMap<_, _> = partitions.iter().map(|path| (path.clone(), Vec::new())).collect();
    for slice in snapshot.slices_of(env, &partitions)? {
        groups.entry(slice.partition).or_default().push(slice.file_id);
    }
    if plan.method.operation == Operation::DeletePartition {
        groups
            .iter()
            .filter(|(_, ids)| ids.is_empty())
            .for_each(|(path, _)| log::warn!("The table has no partition `{path}` to delete"));
    }
    Ok(groups)
}
