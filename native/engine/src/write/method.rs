//! What the operation, the index and their options mean for each step of a write.

use parka_format::config::TableConfig;

use super::intake::Survey;
use super::output::Merging;
use super::route::OnMatch;
use super::{DuplicatePolicy, Operation, SortMode, WriteRequest};
use crate::index::IndexType;
use crate::keys::KeyGenerator;
use crate::keys::bucket::Buckets;
use crate::merge::Payload;
use crate::options::{Options, index, keys as key_option, merge, write as option};
use crate::{Error, Result};

pub(super) struct Method {
    pub operation: Operation,
    /// What becomes of a row whose key is stored. `None` if keys are not looked up.
    pub on_match: Option<OnMatch>,
    /// Whether a key is one across partitions.
    pub is_global: bool,
    pub merging: Merging,
    pub survey: Survey,
    /// Whether tasks may write their own rows, with no shuffle.
    pub is_direct: bool,
}

impl Method {
    /// The operation that the options name, if any. The empty payload makes it a delete.
    pub fn named_operation(options: &Options) -> Result<Option<Operation>> {
        let operation = options.given(&option::OPERATION)?;
        if options.given(&merge::PAYLOAD)? != Some(Payload::Empty) {
            return Ok(operation);
        }
        match operation {
            None | Some(Operation::Upsert | Operation::Insert | Operation::Delete) => Ok(Some(Operation::Delete)),
            Some(Operation::DeletePartition) => Ok(operation),
            Some(_) => Err(Error::invalid(format!(
                "`{}` deletes rows, so `{}` must be `upsert` or `delete`",
                Payload::Empty.class(),
                option::OPERATION.key()
            ))),
        }
    }

    /// `has_stored_keys` says whether the batch has `_hoodie_record_key`, as one read from the table does.
    pub fn new(
        request: &WriteRequest,
        named: Option<Operation>,
        config: &TableConfig,
        keys: &KeyGenerator,
        has_stored_keys: bool,
    ) -> Result<Self> {
        let (options, statement) = (&request.options, request.statement.as_ref());
        let has_keys = keys.has_keys() || has_stored_keys;
        let operation = match named {
            None if keys.has_keys() || statement.is_some() => Operation::Upsert,
            None => Operation::BulkInsert,
            Some(Operation::Upsert) if !has_keys => Operation::Insert,
            Some(Operation::Delete) if !has_keys => {
                let key = key_option::RECORD_KEY.key();
                return Err(Error::invalid(format!(
                    "a delete needs `{key}`, or rows read from the table with their meta columns"
                )));
            }
            Some(operation) => operation,
        };
        let on_match = match operation {
            _ if statement.is_some() => Some(OnMatch::Merge),
            Operation::Upsert if options.get(&option::DROP_DUPLICATES)? => Some(OnMatch::Skip),
            Operation::Upsert | Operation::Delete => Some(OnMatch::Merge),
            Operation::Insert | Operation::BulkInsert if keys.has_keys() => on_duplicate(options, operation)?,
            _ => None,
        };

        let index = options.get(&index::INDEX_TYPE)?;
        let moves = match index {
            _ if statement.is_some_and(|statement| statement.global_lookup) => Some(true),
            IndexType::GlobalSimple => Some(options.get(&index::SIMPLE_MOVES_ROWS)?),
            IndexType::GlobalBloom => Some(options.get(&index::BLOOM_MOVES_ROWS)?),
            IndexType::Partitioned | IndexType::Bucket => None,
        };
        // A statement that has read its rows knows their partitions.
        let knows_partitions = statement.is_some_and(|statement| statement.ignore_ordering && !statement.global_lookup);
        let moves = moves.filter(|_| keys.has_keys() && !keys.partition_columns().is_empty() && !knows_partitions);
        let on_match =
            on_match.map(|on| if on == OnMatch::Merge && moves == Some(true) { OnMatch::MergeAndMove } else { on });
        let buckets =
            (index == IndexType::Bucket).then(|| Buckets::resolve(options, keys, config.version())).transpose()?;

        let combines_new = match (operation, on_match) {
            _ if statement.is_some() => true,
            (_, Some(OnMatch::Skip)) => true,
            (Operation::Upsert, _) => options.get(&option::COMBINE_BEFORE_UPSERT)?,
            _ => keys.has_keys() && options.get(&option::COMBINE_BEFORE_INSERT)?,
        };
        let is_bulk = operation == Operation::BulkInsert;
        let sort = if is_bulk && keys.has_keys() { options.get(&option::SORT_MODE)? } else { SortMode::None };
        let merging = Merging {
            combines_new,
            keeps_duplicates: on_match.is_none() || !combines_new,
            forced: operation == Operation::Delete || statement.is_some_and(|statement| statement.ignore_ordering),
            only_deletes: operation == Operation::Delete,
            sorts_new: matches!(sort, SortMode::Global | SortMode::WithinFiles),
            bucketed: buckets.is_some(),
            pins_partition_values: keys.paths_give_values(),
            key_column: None,
        };
        Ok(Self {
            operation,
            on_match,
            is_global: moves.is_some(),
            is_direct: is_bulk && sort == SortMode::None && on_match.is_none() && !combines_new && buckets.is_none(),
            survey: Survey { samples_keys: sort == SortMode::Global && buckets.is_none(), buckets },
            merging,
        })
    }

    /// Whether the batch must be left with one row of each key before keys are looked up.
    pub fn combines_across_partitions(&self) -> bool {
        self.is_global && self.operation.puts_rows() && (self.merging.combines_new || self.on_match.is_some())
    }
}

fn on_duplicate(options: &Options, operation: Operation) -> Result<Option<OnMatch>> {
    let is_insert = operation == Operation::Insert;
    Ok(match options.get(&option::DUPLICATE_POLICY)? {
        _ if options.get(&option::DROP_DUPLICATES)? => Some(OnMatch::Skip),
        DuplicatePolicy::Drop if is_insert => Some(OnMatch::Skip),
        DuplicatePolicy::Fail if is_insert => Some(OnMatch::Fail),
        _ if is_insert && !options.get(&option::ALLOW_DUPLICATES_ON_INSERT)? => Some(OnMatch::Merge),
        _ => None,
    })
}
