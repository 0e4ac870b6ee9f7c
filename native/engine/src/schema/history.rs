//! The schema history of a table on which Hudi has used schema on read.
//!
//! Each commit has a copy of the whole history beside it, because Hudi trusts only the copies of active commits.

use parka_format::commit::{CommitMetadata, LATEST_SCHEMA};
use parka_format::config::META_DIR;
use parka_format::instant::{Action, Instant, InstantTime, State};
use parka_format::schema::TableSchema;
use parka_format::schema::internal::History;

use crate::error::Context;
use crate::storage::join;
use crate::table::Table;
use crate::{Error, Result};

/// `None`, at no cost in storage calls, for a table that has never used schema on read.
pub fn load(table: &Table) -> Result<Option<History>> {
    Ok(read(table)?.map(|(history, _)| history))
}

/// Gives the commit that is about to complete at `time` the history, with `schema` as its latest version. Without it,
/// Hudi would match the columns of older files by name. A table service passes no schema.
pub fn carry_forward(
    table: &Table,
    time: &InstantTime,
    schema: Option<&TableSchema>,
    commit: &mut CommitMetadata,
) -> Result<()> {
    let Some((mut history, copies)) = read(table)? else { return Ok(()) };
    if let Some(schema) = schema {
        history.evolve(time.as_str(), schema)?;
    }
    let (storage, layout) = (&table.env().storage, table.config().layout());
    let copy = Instant {
        completion: Some(time.clone()),
        ..Instant::new(time.clone(), Action::SchemaCommit, State::Completed)
    };
    storage.put(&join(&folder(table), &copy.file_name(layout)), history.to_json()?.as_bytes())?;
    commit.extra_metadata.insert(LATEST_SCHEMA.to_owned(), history.latest_json()?);

    let newest = newest_committed(table, &copies).map(|(instant, _)| &instant.time);
    let is_spent = |time| table.timeline().is_archived(time) && Some(time) != newest;
    let mut spent = copies.iter().filter(|(instant, _)| is_spent(&instant.time));
    spent.try_for_each(|(_, path)| storage.delete(path))
}

/// A file of the history's folder, and its path.
type Copy = (Instant, String);

fn read(table: &Table) -> Result<Option<(History, Vec<Copy>)>> {
    if table.newest_extra(LATEST_SCHEMA, None).is_none() {
        return Ok(None);
    }
    let (storage, folder) = (&table.env().storage, folder(table));
    let copy = |name: &str| Some((Instant::parse(name)?, join(&folder, name)));
    let copies: Vec<_> = storage.list(&folder)?.iter().filter_map(|entry| copy(&entry.name)).collect();
    let (_, path) = newest_committed(table, &copies).ok_or_else(|| {
        Error::corrupt(format!("the table uses schema on read, but its schema history is missing from `{folder}`"))
    })?;
    let mut history = History::parse(&storage.read(path)?).context(|| format!("cannot read `{path}`"))?;
    for (instant, commit) in table.commits().filter(|(_, commit)| commit.is_table_service()) {
        if let Some(schema) = commit.extra(LATEST_SCHEMA) {
            history.note_commit(instant.time.as_str(), schema).context(|| format!("the commit {}", instant.time))?;
        }
    }
    Ok(Some((history, copies)))
}

/// A table service's copy may be older than its instant suggests, so it counts only if no write has one.
fn newest_committed<'a>(table: &Table, copies: &'a [Copy]) -> Option<&'a Copy> {
    let rank = |(instant, _): &'a Copy| match table.commit(&instant.time) {
        _ if !instant.is_completed() => None,
        Some(commit) => Some((1 + u8::from(!commit.is_table_service()), &instant.time)),
        None => table.timeline().is_archived(&instant.time).then_some((0, &instant.time)),
    };
    copies.iter().filter(|copy| rank(copy).is_some()).max_by_key(|copy| rank(copy))
}

fn folder(table: &Table) -> String {
    table.path(&join(META_DIR, ".schema"))
}
