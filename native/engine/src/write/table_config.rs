//! The properties of a new table, and whether a job's options fit an existing one.

use parka_format::config::{self, TableConfig};
use parka_format::log::CdcMode;

use super::TimelineZone;
use crate::options::{Opt, Options, table as option};
use crate::{Error, Result};

/// All but the keys and the merge rule. `old` is the table that is being overwritten.
pub(super) fn create(options: &Options, old: Option<&TableConfig>) -> Result<TableConfig> {
    let given = |option| Ok::<_, Error>(options.given(option)?.filter(|text: &String| !text.is_empty()));
    let name = given(&option::NAME)?.or(given(&option::WRITER_NAME)?).or(old.map(|old| old.name().to_owned()));
    let name = name.ok_or_else(|| Error::invalid(format!("a new table needs `{}`", option::NAME.key())))?;
    let version = match (old, options.get(&option::VERSION)?) {
        (Some(old), _) => keep_version(old, options)?,
        (None, version @ (6 | 8 | 9)) => version as u32,
        (None, other) => {
            return Err(Error::unsupported(format!("`{}` is `{other}`, but must be 6, 8 or 9", option::VERSION.key())));
        }
    };
    let mut config = TableConfig::new(&name, options.get(&option::TYPE)?, version);
    if let Some(database) = given(&option::DATABASE)? {
        config.set(config::DATABASE, database);
    }
    config.set(config::POPULATE_META_FIELDS, options.get(&option::POPULATE_META_FIELDS)?);
    config.set(config::DROP_PARTITION_COLUMNS, options.get(&option::DROP_PARTITION_COLUMNS)?);
    // Instants must go on rising across an overwrite, so the zone stays.
    let is_utc = old.map_or(options.get(&option::TIMELINE_ZONE)? == TimelineZone::Utc, TableConfig::has_utc_timeline);
    config.set(config::TIMELINE_ZONE, if is_utc { "UTC" } else { "LOCAL" });
    if options.get(&option::CDC)? {
        config.set(config::CDC_ENABLED, true);
        let mode = match options.get(&option::CDC_MODE)? {
            CdcMode::DataBeforeAfter => "DATA_BEFORE_AFTER",
            CdcMode::DataBefore => "DATA_BEFORE",
            CdcMode::OpKeyOnly => "OP_KEY_ONLY",
        };
        config.set(option::CDC_MODE.key(), mode);
    }
    Ok(config)
}

/// Refuses options that describe another table than the one that is there.
pub(super) fn check(config: &TableConfig, options: &Options) -> Result<()> {
    keep_version(config, options)?;
    let differs = |key: &str, given: &dyn std::fmt::Display, recorded: &dyn std::fmt::Display| {
        Err(Error::invalid(format!(
            "`{key}` is `{given}`, but the table has `{recorded}`; only `mode(\"overwrite\")` can change that"
        )))
    };
    if let Some(name) =
        options.given(&option::NAME)?.filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case(config.name()))
    {
        return differs(option::NAME.key(), &name, &config.name());
    }
    if let Some(given) = options.given(&option::TYPE)?.filter(|given| *given != config.table_type()) {
        return differs(option::TYPE.key(), &given.as_str(), &config.table_type().as_str());
    }
    // A job that asks for less than the table has loses nothing.
    let features: [(&Opt<bool>, bool); 3] = [
        (&option::POPULATE_META_FIELDS, config.populates_meta_fields()),
        (&option::DROP_PARTITION_COLUMNS, config.flag(config::DROP_PARTITION_COLUMNS)),
        (&option::CDC, config.flag(config::CDC_ENABLED)),
    ];
    for (option, recorded) in features {
        if options.given(option)? == Some(true) && !recorded {
            return differs(option.key(), &true, &false);
        }
    }
    Ok(())
}

fn keep_version(config: &TableConfig, options: &Options) -> Result<u32> {
    let version = config.version();
    if let Some(asked) = options.given(&option::VERSION)?.filter(|asked| *asked != u64::from(version)) {
        log::warn!("`{}` is {asked}, but table `{}` stays at version {version}", option::VERSION.key(), config.name());
    }
    Ok(version)
}
