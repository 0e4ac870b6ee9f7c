//! Where a sync goes. It is settled before the write, so that no sync lands where nobody looks.

use serde::{Deserialize, Serialize};

use super::entry::parse_properties;
use crate::options::sync::{self, Mode};
use crate::options::{Opt, Options, table};
use crate::{Error, Result};

const HIVE_TOOL: &str = "org.apache.hudi.hive.HiveSyncTool";
const GLUE_TOOL: &str = "org.apache.hudi.aws.sync.AwsGlueCatalogSyncTool";

/// What the Spark session has to offer.
#[derive(Clone, Debug, Deserialize)]
pub struct Session {
    pub catalog: Catalog,
    /// The addresses of the session's own metastore, if it is a server.
    pub metastore_uris: Vec<String>,
    /// The data source by which Spark is to read the entry.
    pub provider: String,
    pub spark_version: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Catalog {
    InMemory,
    Hive,
    Glue,
    /// A Hive client in a class loader of its own, which Parka cannot borrow.
    IsolatedHive,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Destination {
    /// Empty for the session's own catalog.
    pub metastore_uris: Vec<String>,
    pub ignore_failure: bool,
}

/// Where the job wants its table registered, if anywhere.
pub fn destination(options: &Options, session: &Session) -> Result<Option<Destination>> {
    if !options.get(&sync::ENABLE)? && !options.get(&sync::META_ENABLE)? {
        return Ok(None);
    }
    check_values(options)?;
    let mut tools = options.get(&sync::TOOLS)?;
    if tools.is_empty() {
        tools.push(HIVE_TOOL.into());
    }
    if let Some(tool) = tools.iter().find(|tool| ![HIVE_TOOL, GLUE_TOOL].contains(&tool.as_str())) {
        return Err(Error::unsupported(format!(
            "`{}` names `{tool}`, but Parka syncs only to a Hive metastore or to Glue; remove it, and run that tool by itself",
            sync::TOOLS.key()
        )));
    }
    let mode = options.given(&sync::MODE)?;
    let metastore_uris = if mode == Some(Mode::Glue) || tools.iter().any(|tool| tool == GLUE_TOOL) {
        require_glue(session)?;
        Vec::new()
    } else {
        let uses_jdbc = mode.map_or(options.get(&sync::USE_JDBC)?, |mode| mode == Mode::Jdbc);
        hive_metastore(options, session, uses_jdbc)?
    };
    Ok(Some(Destination { metastore_uris, ignore_failure: options.get(&sync::IGNORE_FAILURE)? }))
}

fn require_glue(session: &Session) -> Result<()> {
    if session.catalog == Catalog::Glue {
        return Ok(());
    }
    Err(Error::unsupported(format!(
        "`{}` or `{}` asks for Glue (`{GLUE_TOOL}`), which Parka reaches only as the Spark session's own catalog; \
         make the Glue Data Catalog the session's metastore",
        sync::TOOLS.key(),
        sync::MODE.key()
    )))
}

fn hive_metastore(options: &Options, session: &Session, uses_jdbc: bool) -> Result<Vec<String>> {
    let (key, uris) = (sync::METASTORE_URIS.key(), options.get(&sync::METASTORE_URIS)?);
    if let Some(uri) = uris.iter().find(|uri| uri.strip_prefix("thrift://").is_none_or(str::is_empty)) {
        return Err(Error::invalid(format!("`{key}` has `{uri}`, but must list addresses like `thrift://host:9083`")));
    }
    if !uris.is_empty() {
        return Ok(uris);
    }
    // The address stays out of the message, because it may hold a password.
    if uses_jdbc && !options.get(&sync::JDBC_URL)?.is_empty() {
        return Err(Error::unsupported(format!(
            "`{}` is set, but Parka does not sync over JDBC; name that server's metastore in `{key}`, or remove the \
             address to sync to the Spark session's own catalog",
            sync::JDBC_URL.key()
        )));
    }
    let obstacle = match session.catalog {
        Catalog::Hive | Catalog::Glue => return Ok(Vec::new()),
        Catalog::IsolatedHive if !session.metastore_uris.is_empty() => return Ok(session.metastore_uris.clone()),
        Catalog::InMemory => "is in memory, so the entry would vanish with the job; enable Hive support",
        Catalog::IsolatedHive => "has a Hive client of its own; set `hive.metastore.uris`",
    };
    Err(Error::invalid(format!(
        "`{}` is on, but the Spark session's catalog {obstacle}, or name a metastore in `{key}`",
        sync::ENABLE.key()
    )))
}

/// Refuses now what would otherwise fail only after the commit.
fn check_values(options: &Options) -> Result<()> {
    options.given(&sync::EXTRACTOR)?;
    parse_properties(options, &sync::TABLE_PROPERTIES)?;
    parse_properties(options, &sync::SERDE_PROPERTIES)?;
    for (option, fallback) in [(&sync::DATABASE, &table::DATABASE), (&sync::TABLE, &table::NAME)] {
        name(options, option, &options.given(fallback)?.unwrap_or_default())?;
    }
    if options.get(&sync::BATCH_SIZE)? == 0 {
        return Err(Error::invalid(format!("`{}` must be at least 1", sync::BATCH_SIZE.key())));
    }
    Ok(())
}

/// The name that `option` gives, or else `fallback`. Hive takes letters, digits and `_`; Glue also takes `-`.
pub(super) fn name(options: &Options, option: &Opt<String>, fallback: &str) -> Result<String> {
    let name = options.given(option)?.filter(|name| !name.is_empty()).unwrap_or_else(|| fallback.to_owned());
    if name.chars().all(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')) {
        return Ok(name.to_lowercase());
    }
    let option = option.key();
    Err(Error::invalid(format!("a catalog cannot hold the name `{name}`; set `{option}` to letters, digits and `_`")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolve(catalog: Catalog, pairs: &[(&str, &str)]) -> Result<Vec<String>> {
        let keyed = pairs.iter().map(|(key, value)| match key.strip_prefix('.') {
            Some(key) => (format!("hoodie.datasource.hive_sync.{key}"), *value),
            None => (key.to_string(), *value),
        });
        let options = Options::new(keyed).or([(sync::ENABLE.key(), "true")]);
        let session = Session {
            catalog,
            metastore_uris: vec!["thrift://own:1".into()],
            provider: "hudi".into(),
            spark_version: "3.5.6".into(),
        };
        Ok(destination(&options, &session)?.unwrap().metastore_uris)
    }

    #[test]
    fn no_mode_leads_to_a_default_address() {
        for pairs in [&[][..], &[(".mode", "jdbc")], &[(".use_jdbc", "true")], &[(".mode", "HMS"), (".jdbcurl", "x")]] {
            assert_eq!(resolve(Catalog::Hive, pairs).unwrap(), [""; 0], "{pairs:?}");
        }
    }

    #[test]
    fn a_named_metastore_serves_any_session() {
        let pairs = [(".metastore.uris", "thrift://a:1, thrift://b:2"), (".jdbcurl", "jdbc:hive2://a")];
        assert_eq!(resolve(Catalog::InMemory, &pairs).unwrap(), ["thrift://a:1", "thrift://b:2"]);
    }

    #[test]
    fn a_client_that_cannot_be_borrowed_lends_its_address() {
        assert_eq!(resolve(Catalog::IsolatedHive, &[]).unwrap(), ["thrift://own:1"]);
    }

    #[test]
    fn the_glue_tool_goes_to_the_sessions_glue_catalog() {
        assert_eq!(resolve(Catalog::Glue, &[(sync::TOOLS.key(), GLUE_TOOL)]).unwrap(), [""; 0]);
    }

    #[test]
    fn a_sync_that_cannot_arrive_is_refused_by_its_option() {
        for (catalog, pair, named) in [
            (Catalog::InMemory, (".mode", "hms"), "metastore.uris"),
            (Catalog::Hive, (".jdbcurl", "jdbc:hive2://warehouse:10000"), "jdbcurl"),
            (Catalog::Hive, (sync::TOOLS.key(), GLUE_TOOL), "tool.class"),
            (Catalog::Hive, (sync::TOOLS.key(), "com.example.Tool"), "com.example.Tool"),
            (Catalog::Hive, (".partition_extractor_class", "com.example.Extractor"), "partition_extractor_class"),
            (Catalog::Hive, (".metastore.uris", "warehouse:9083"), "metastore.uris"),
            (Catalog::Hive, (".table", "t`; drop table u"), "hive_sync.table"),
            (Catalog::Hive, (".batch_num", "0"), "batch_num"),
        ] {
            let message = resolve(catalog, &[pair]).unwrap_err().to_string();
            assert!(message.contains(named), "{message}");
        }
    }
}
