//! A catalog's `TBLPROPERTIES` as options, and a table's config as `TBLPROPERTIES`.

use parka_format::config::{TableConfig, TableType};
use serde::Deserialize;

use super::Pairs;
use crate::options::{Options, keys, merge, table, write};
use crate::{Error, Result};

const TYPE: &str = "type";
const PRIMARY_KEY: &str = "primaryKey";
const PRECOMBINE_FIELD: &str = "preCombineField";

/// The option that one of Hudi's short property names stands for.
fn option_for(name: &str) -> Option<&'static str> {
    let known = [
        (TYPE, table::TYPE.key()),
        (PRIMARY_KEY, keys::RECORD_KEY.key()),
        (PRECOMBINE_FIELD, merge::ORDERING_FIELDS.key()),
        ("orderingFields", merge::ORDERING_FIELDS.key()),
        ("payloadClass", merge::PAYLOAD.key()),
        ("recordMergeMode", merge::MERGE_MODE.key()),
    ];
    known.into_iter().find(|(short, _)| short.eq_ignore_ascii_case(name.trim())).map(|(_, key)| key)
}

#[derive(Deserialize)]
pub struct Properties {
    properties: Pairs,
}

impl Properties {
    /// The properties that are options, under the options' keys. The rest are the catalog's own.
    pub(super) fn options(self) -> Result<Pairs> {
        let mut options = Pairs::new();
        for (name, value) in self.properties {
            let lower = name.trim().to_lowercase();
            let is_option = lower.starts_with("hoodie.");
            let Some(key) = option_for(&name).map(str::to_owned).or(is_option.then_some(lower)) else { continue };
            if let Some(other) =
                options.insert(key.clone(), value.clone()).filter(|other| !is_same(&key, other, &value))
            {
                return Err(Error::invalid(format!("`{name}` is `{value}`, but another spelling of it is `{other}`")));
            }
        }
        Ok(options)
    }
}

fn is_same(key: &str, one: &str, other: &str) -> bool {
    let kind = |text| Options::new([(key, text)]).given(&table::TYPE).ok().flatten();
    let plain = |text: &str| text.replace(' ', "").to_lowercase();
    plain(one) == plain(other) || kind(one).is_some_and(|found| Some(found) == kind(other))
}

/// The properties that Hudi gives the table's entry.
pub(super) fn definition(config: &TableConfig) -> Pairs {
    let kind = if config.table_type() == TableType::MergeOnRead { "mor" } else { "cow" };
    let all = [
        (TYPE, kind.to_owned()),
        (PRIMARY_KEY, config.record_key_fields().join(",")),
        (PRECOMBINE_FIELD, config.ordering_fields().join(",")),
    ];
    all.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// A `CREATE TABLE` that makes a new table.
#[derive(Deserialize)]
pub struct Creation {
    options: Options,
    database: String,
    name: String,
    has_rows: bool,
}

impl Creation {
    /// The options that its write needs on top of the statement's own.
    pub(super) fn options(self) -> Result<Pairs> {
        let given = &self.options;
        let mut options = Pairs::from([(table::DATABASE.key().into(), self.database)]);
        let mut set = |key: &str, value: &str| options.insert(key.into(), value.into());
        // `saveAsTable` may name the table otherwise than the catalog does, and will do so again.
        if given.given(&table::NAME)?.is_none() {
            set(table::NAME.key(), &self.name);
        }
        if given.given(&keys::HIVE_STYLE)?.is_none() {
            set(keys::HIVE_STYLE.key(), "true");
        }
        if !self.has_rows {
            // A table without rows has no commit, as in Hudi.
            set(write::ALLOW_EMPTY_COMMIT.key(), "false");
            set(write::OPERATION.key(), "bulk_insert");
        } else if given.given(&write::OPERATION)?.is_none() {
            let has = |fields: Option<Vec<String>>| fields.is_some_and(|fields| !fields.is_empty());
            let is_ordered_by_key = has(given.given(&keys::RECORD_KEY)?) && has(given.given(&merge::ORDERING_FIELDS)?);
            options.extend(super::action::inserting(given, is_ordered_by_key)?);
        }
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(properties: &[(&str, &str)]) -> Result<Pairs> {
        let properties = properties.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Properties { properties }.options()
    }

    #[test]
    fn short_names_in_any_case_become_options_and_the_catalogs_own_properties_do_not() {
        let found = options(&[("PRIMARYKEY", "a, b"), ("owner", "me"), ("Hoodie.Index.Type", "BLOOM")]).unwrap();
        let expected = [(keys::RECORD_KEY.key(), "a, b"), ("hoodie.index.type", "BLOOM")];
        assert!(found.iter().map(|(key, value)| (key.as_str(), value.as_str())).eq(expected));
    }

    #[test]
    fn two_spellings_must_agree() {
        assert!(options(&[(TYPE, "mor"), (table::TYPE.key(), "MERGE_ON_READ")]).is_ok());
        let error = options(&[(PRECOMBINE_FIELD, "ts"), ("orderingFields", "seq")]).unwrap_err();
        assert!(error.to_string().contains("`seq`"), "{error}");
    }
}
