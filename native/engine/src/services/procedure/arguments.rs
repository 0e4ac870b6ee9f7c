//! Matches the arguments of a CALL statement with a procedure's parameters.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::signature::{Kind, Signature};
use crate::{Error, Result};

/// A literal in a CALL statement, with the name before its `=>` if it has one.
#[derive(Clone, Debug, Deserialize)]
pub struct Argument {
    pub name: Option<String>,
    pub value: Value,
}

/// Arguments by the names of their parameters, each of its parameter's type. Null ones are left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Arguments(BTreeMap<String, Value>);

impl Arguments {
    pub(super) fn bind(signature: &Signature, given: &[Argument]) -> Result<Self> {
        let names = || signature.parameters.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        let mut bound = BTreeMap::new();
        let mut follows_named = false;
        for (position, Argument { name, value }) in given.iter().enumerate() {
            let parameter = match name {
                Some(name) => {
                    let found = signature.parameters.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
                    found.ok_or_else(|| format!("there is no parameter `{name}`"))
                }
                None if follows_named => Err("an argument without a name follows one with a name".to_owned()),
                None => signature.parameters.get(position).ok_or_else(|| "there are too many arguments".to_owned()),
            };
            follows_named |= name.is_some();
            let &(name, kind) =
                parameter.map_err(|fault| Error::invalid(format!("{fault}; the parameters are {}", names())))?;
            if !value.is_null() && bound.insert(name.to_owned(), convert(name, value, kind)?).is_some() {
                return Err(Error::invalid(format!("`{name}` is given twice")));
            }
        }
        Ok(Self(bound))
    }

    /// Any argument as it was written, even a blank one.
    pub(super) fn literal(&self, name: &str) -> Option<String> {
        self.0.get(name).map(spelling)
    }

    /// A blank text counts as absent, as it does in Hudi.
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    pub(super) fn required(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| Error::invalid(format!("`{name}` must be given")))
    }

    /// The items of a text that commas separate.
    pub(super) fn list(&self, name: &str) -> Vec<&str> {
        self.text(name).unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    pub(super) fn count(&self, name: &str) -> Option<usize> {
        self.0.get(name)?.as_u64()?.try_into().ok()
    }

    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.0.get(name)?.as_bool()
    }

    /// The pairs in `options => 'a=1, b=x,y'`. A part without `=` continues the list before it.
    pub(super) fn options(&self) -> Result<Vec<(String, String)>> {
        let mut pairs: Vec<(String, String)> = Vec::new();
        for part in self.list("options") {
            match (part.split_once('='), pairs.last_mut()) {
                (Some((key, value)), _) => pairs.push((key.to_owned(), value.to_owned())),
                (None, Some((_, value))) if !part.starts_with("hoodie.") => *value = format!("{value},{part}"),
                (None, _) => return Err(Error::invalid(format!("`{part}` in `options` is not of the form key=value"))),
            }
        }
        Ok(pairs)
    }
}

fn spelling(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// People quote numbers, and leave instants unquoted.
fn convert(name: &str, value: &Value, kind: Kind) -> Result<Value> {
    let text = spelling(value);
    let (converted, expected) = match kind {
        Kind::Integer => (text.trim().parse::<u32>().ok().map(Value::from), "a whole number from 0 up"),
        Kind::Boolean => (text.trim().to_lowercase().parse::<bool>().ok().map(Value::from), "true or false"),
        _ => return Ok(text.into()),
    };
    converted.ok_or_else(|| Error::invalid(format!("`{name}` is `{text}`, but must be {expected}")))
}
