//! Which write each statement is.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Pairs;
use crate::options::{Options, choices, sql, write};
use crate::write::{DuplicatePolicy, Operation};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InsertMode {
    Upsert,
    Strict,
    NonStrict,
}

choices!(InsertMode { Upsert = "upsert", Strict = "strict", NonStrict = "non-strict" | "non_strict" });

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OverwriteMode {
    Static,
    Dynamic,
}

choices!(OverwriteMode { Static = "STATIC", Dynamic = "DYNAMIC" });

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Insert,
    OverwritePartitions,
    OverwriteTable,
    DropPartitions,
    /// The puts and deletes of `UPDATE`, `DELETE` or `MERGE`.
    Change,
    /// No rows, but new columns.
    Alter,
}

fn pairs<const N: usize>(pairs: [(&str, &str); N]) -> Pairs {
    pairs.into_iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// The options of every action. They outrank the session's, which must not turn an `UPDATE` into a `bulk_insert`.
pub(super) fn all(options: &Options, is_ordered_by_key: bool) -> Result<BTreeMap<Action, Pairs>> {
    let operation = write::OPERATION.key();
    let adding = |name| combining(pairs([(operation, name)]), options, is_ordered_by_key);
    let change = [
        (operation, "upsert"),
        (write::COMBINE_BEFORE_UPSERT.key(), "true"),
        (write::DROP_DUPLICATES.key(), "false"),
        (write::DUPLICATE_POLICY.key(), "none"),
    ];
    Ok(BTreeMap::from([
        (Action::Insert, inserting(options, is_ordered_by_key)?),
        (Action::OverwritePartitions, adding("insert_overwrite")?),
        (Action::OverwriteTable, adding("insert_overwrite_table")?),
        (Action::DropPartitions, pairs([(operation, "delete_partition"), (write::PARTITIONS_TO_DELETE.key(), "")])),
        (Action::Change, pairs(change)),
        (Action::Alter, pairs([(operation, "bulk_insert")])),
    ]))
}

/// Rows of one key are combined wherever `INSERT INTO` is an upsert by default.
fn combining(mut chosen: Pairs, options: &Options, is_ordered_by_key: bool) -> Result<Pairs> {
    if is_ordered_by_key && options.given(&write::COMBINE_BEFORE_INSERT)?.is_none() {
        chosen.insert(write::COMBINE_BEFORE_INSERT.key().into(), "true".into());
    }
    Ok(chosen)
}

pub(super) fn inserting(options: &Options, is_ordered_by_key: bool) -> Result<Pairs> {
    combining(insert_operation(options, is_ordered_by_key)?, options, is_ordered_by_key)
}

fn insert_operation(options: &Options, is_ordered_by_key: bool) -> Result<Pairs> {
    let name = |operation| match operation {
        Operation::Upsert => Some("upsert"),
        Operation::Insert => Some("insert"),
        Operation::BulkInsert => Some("bulk_insert"),
        _ => None,
    };
    let as_operation = |name| Ok(pairs([(write::OPERATION.key(), name)]));
    // As in Hudi, the DataFrame option decides first. One that removes rows was not meant for this statement.
    if let Some(name) = options.given(&write::OPERATION)?.and_then(name) {
        return as_operation(name);
    }
    if let Some(operation) = options.given(&sql::INSERT_OPERATION)? {
        let key = sql::INSERT_OPERATION.key();
        let wrong = || Error::invalid(format!("`{key}` must be `upsert`, `insert` or `bulk_insert`"));
        return as_operation(name(operation).ok_or_else(wrong)?);
    }
    let checks_duplicates = options.get(&write::DUPLICATE_POLICY)? != DuplicatePolicy::Keep;
    match options.given(&sql::INSERT_MODE)? {
        Some(InsertMode::Strict) => {
            Ok(pairs([(write::OPERATION.key(), "insert"), (write::DUPLICATE_POLICY.key(), "fail")]))
        }
        Some(InsertMode::Upsert) if is_ordered_by_key => as_operation("upsert"),
        _ if options.get(&sql::BULK_INSERT)? => as_operation("bulk_insert"),
        None if is_ordered_by_key && !checks_duplicates => as_operation("upsert"),
        _ => as_operation("insert"),
    }
}

pub(super) fn overwrites_dynamically(options: &Options) -> Result<Option<bool>> {
    Ok(match options.given(&write::OPERATION)? {
        Some(Operation::InsertOverwrite) => Some(true),
        Some(Operation::InsertOverwriteTable) => Some(false),
        _ => options.given(&sql::OVERWRITE_MODE)?.map(|mode| mode == OverwriteMode::Dynamic),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn operation(action: Action, given: &[(&str, &str)], is_ordered_by_key: bool) -> Result<String> {
        Ok(all(&Options::new(given.iter().copied()), is_ordered_by_key)?[&action][write::OPERATION.key()].clone())
    }

    #[test]
    fn insert_into_is_an_upsert_only_with_a_key_and_an_ordering_unless_an_option_says() {
        let (named, mode) = (sql::INSERT_OPERATION.key(), sql::INSERT_MODE.key());
        for (given, is_ordered_by_key, expected) in [
            (&[][..], true, "upsert"),
            (&[], false, "insert"),
            (&[(named, "BULK_INSERT")], true, "bulk_insert"),
            (&[(named, "upsert"), (mode, "non-strict")], false, "upsert"),
            (&[(mode, "non-strict")], true, "insert"),
            (&[(mode, "non-strict"), (sql::BULK_INSERT.key(), "true")], true, "bulk_insert"),
            (&[(write::DUPLICATE_POLICY.key(), "fail")], true, "insert"),
            (&[(write::OPERATION.key(), "delete")], true, "upsert"),
        ] {
            assert_eq!(operation(Action::Insert, given, is_ordered_by_key).unwrap(), expected, "{given:?}");
        }
        assert!(operation(Action::Insert, &[(named, "delete")], true).unwrap_err().to_string().contains(named));
    }

    #[test]
    fn an_update_is_an_upsert_whatever_the_session_says() {
        assert_eq!(operation(Action::Change, &[(write::OPERATION.key(), "bulk_insert")], true).unwrap(), "upsert");
    }
}
