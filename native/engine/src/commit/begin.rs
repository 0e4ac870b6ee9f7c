//! Starting a write, and with it perhaps the table.

use parka_format::config::{TableConfig, TableType};
use parka_format::instant::{Action, Instant, State};

use super::conflict::{is_same_schema, is_same_table};
use super::lock::Lock;
use super::settings::Settings;
use super::{Intent, TableLock, Transaction, leftovers, markers, metadata_table, overwrite};
use crate::options::Options;
use crate::storage::join;
use crate::table::control::Sign;
use crate::table::partitions::{self, is_partition_metadata};
use crate::table::{PROPERTIES_FILE, PROVISIONAL, Table, no_table};
use crate::{Env, Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteKind {
    /// A commit or a delta commit, as the table's type has it.
    Write,
    /// A commit that replaces file groups.
    Replace,
}

pub struct Begin<'a> {
    pub action: WriteKind,
    /// The table that the write was planned for, or `None` if there was none. If that has changed, it is a conflict.
    pub seen: Option<&'a Table>,
    /// The properties of a table to create or, with `seen`, of one to overwrite it with. That keeps its version.
    pub new_config: Option<TableConfig>,
}

impl Transaction {
    /// Clears up after dead writers, then takes a snapshot and an instant.
    pub fn begin(env: &Env, base: &str, options: &Options, begin: Begin) -> Result<Self> {
        let base = base.trim_end_matches('/');
        let mut settings = Settings::new(base, options)?;
        let (mut locked, replacement) = match (begin.seen, begin.new_config) {
            (Some(seen), replacement) => {
                settings.may_drop_indexes |= replacement.is_some();
                (lock_existing(seen, settings)?, replacement)
            }
            (None, Some(mut config)) => {
                config.set(PROVISIONAL, true);
                (lock_new(env, base, settings, &config)?, None)
            }
            (None, None) => return Err(no_table(base)),
        };

        let time = locked.next_time()?;
        let replacement = replacement.map(|config| overwrite::config_after(locked.table.config(), config, &time));
        let action = match (begin.action, locked.table.config().table_type()) {
            _ if replacement.is_some() => Action::Replace,
            (WriteKind::Replace, _) => Action::Replace,
            (WriteKind::Write, TableType::CopyOnWrite) => Action::Commit,
            (WriteKind::Write, TableType::MergeOnRead) => Action::DeltaCommit,
        };
        Self::start(locked, Instant::new(time, action, State::Requested), replacement, false)
    }

    /// Starts a run of a pending compaction or clustering. It is a conflict if another process is at work on it.
    pub fn resume(mut locked: TableLock, plan: &Instant) -> Result<Self> {
        if !locked.table.is_pending_plan(plan) {
            locked.refresh()?;
        }
        let table = locked.table.clone();
        if !table.is_pending_plan(plan) || locked.is_running(&plan.time) || locked.is_hudi_running(&plan.time)? {
            return Err(Error::conflict(format!("another process has taken {plan} of {}", table.base())));
        }
        metadata_table::check_removable(&table, &locked.settings)?;
        if markers::are_batched(&table, &plan.time)? {
            let failed_run = leftovers::find_marked(&table, &plan.time)?;
            locked.check()?;
            leftovers::delete(&table, &failed_run)?;
            markers::delete(&table, &plan.time)?;
        }
        Self::start(locked, plan.clone(), None, true)
    }
}

/// Makes a table without a commit, as `CREATE TABLE` does.
pub fn create_table(env: &Env, base: &str, options: &Options, config: &TableConfig) -> Result<()> {
    let base = base.trim_end_matches('/');
    lock_new(env, base, Settings::new(base, options)?, config).map(drop)
}

/// Fails if the table has something that no write with these options may go past.
pub(crate) fn check_writable(table: &Table, options: &Options) -> Result<()> {
    metadata_table::check_removable(table, &Settings::new(table.base(), options)?)
}

fn lock_existing(seen: &Table, settings: Settings) -> Result<TableLock> {
    let mut locked = TableLock::acquire_with(seen, settings)?;
    let table = &locked.table;
    if !is_same_table(seen.config(), table.config()) || !is_same_schema(seen.schema_json(None), table.schema_json(None))
    {
        return Err(Error::conflict(format!("the properties or the schema of {} have just changed", table.base())));
    }
    if let Some(restore) = table.timeline().pending().find(|instant| instant.action == Action::Restore) {
        return Err(Error::conflict(format!("{restore} of {} has to finish before any write", table.base())));
    }
    metadata_table::check_removable(table, &locked.settings)?;
    locked.recover()?;
    Ok(locked)
}

/// Locks a table that has `config` and no commit.
///
/// First writes that agree on the properties run side by side, and the first to commit wins. One that disagrees waits.
fn lock_new(env: &Env, base: &str, settings: Settings, config: &TableConfig) -> Result<TableLock> {
    config.check_supported()?;
    refuse_foreign_data(env, base)?;
    let mut waiting_since_ms = None;
    let mut round = 0;
    loop {
        let mut lock = Lock::acquire(env, base, &settings)?;
        let Some(table) = Table::load(env, base, None)? else {
            lock.publish(Intent::default().put(PROPERTIES_FILE, config.to_bytes()))?;
            return TableLock::new(lock, Table::blank(env, base, config.clone()), settings);
        };
        if !table.is_provisional() {
            return Err(Error::conflict(format!("another write has just created the table at {base}")));
        }
        let since_ms = *waiting_since_ms.get_or_insert(lock.now_ms());
        let mut locked = TableLock::new(lock, table, settings.clone())?;
        locked.recover()?;

        let table = &locked.table;
        let rivals = || table.timeline().pending().filter(|instant| instant.action.is_write());
        if config.flag(PROVISIONAL) && is_same_table(table.config(), config) {
            // Hudi's readers would take the files of an older write that has died for committed. So wait to see it live.
            let has_beaten =
                |rival: &Instant| table.control().get(Sign::Beat, rival.time.as_str()).is_none_or(|ms| ms > since_ms);
            if rivals().all(has_beaten) {
                return Ok(locked);
            }
        } else if !rivals().any(|rival| table.control().has(Sign::Beat, rival.time.as_str())) {
            replace_provisional(&mut locked, config)?;
            return Ok(locked);
        }
        drop(locked);
        if round == 0 {
            log::info!("Waiting for another process that is creating the table at {base}");
        }
        settings.pace.pause(env, round + 4)?;
        round += 1;
    }
}

/// Clears away the partitions and the timeline that failed first writes have left.
fn replace_provisional(locked: &mut TableLock, config: &TableConfig) -> Result<()> {
    let table = locked.table.clone();
    let listings = partitions::walk(table.env(), table.base(), "")?;
    let mut intent = Intent::default();
    for (partition, entries) in &listings {
        for entry in entries.iter().filter(|entry| is_partition_metadata(entry)) {
            intent.delete(join(partition, &entry.name));
        }
    }
    for file in leftovers::data_files(listings.clone()) {
        intent.delete(file.path());
    }
    table.timeline().instants().iter().for_each(|instant| locked.stage_removal(&mut intent, instant));
    locked.publish(intent.put(PROPERTIES_FILE, config.to_bytes()))?;
    overwrite::delete_empty_dirs(&table, listings.iter().map(|(partition, _)| partition))?;
    locked.refresh()
}

/// Files that Hudi named would count as the new table's, and its cleaning would delete them. Others are never touched.
fn refuse_foreign_data(env: &Env, base: &str) -> Result<()> {
    let has_properties = || env.storage.stat(&join(base, PROPERTIES_FILE)).map(|file| file.is_some());
    if has_properties()? {
        return Ok(());
    }
    match leftovers::data_files(partitions::walk(env, base, "")?).next() {
        Some(file) if !has_properties()? => Err(Error::new(
            ErrorKind::InvalidInput,
            format!(
                "{base} is not a table, but holds files of one, such as {}; \
                 if it is a partition, write to the table's root, and otherwise move or delete those files",
                file.path()
            ),
        )),
        _ => Ok(()),
    }
}
