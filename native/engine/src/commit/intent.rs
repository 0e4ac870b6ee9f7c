//! A change to a table's small files, in a form that another process can carry out.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::storage::join;
use crate::{Env, Error, Result};

/// Steps that are done in order and all together: if their author dies halfway, the next holder of the lock does them
/// again. Paths are from the table's root, which each process may spell differently.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Intent {
    outline: Outline,
    contents: Vec<Bytes>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Outline {
    requires: Option<String>,
    steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Step {
    Touch(String),
    Put { path: String, size: usize },
    Delete(String),
}

impl Intent {
    pub fn put(&mut self, path: impl Into<String>, content: impl Into<Bytes>) -> &mut Self {
        let content = content.into();
        self.outline.steps.push(Step::Put { path: path.into(), size: content.len() });
        self.contents.push(content);
        self
    }

    /// An empty file that need not survive a power cut.
    pub fn touch(&mut self, path: impl Into<String>) -> &mut Self {
        self.outline.steps.push(Step::Touch(path.into()));
        self
    }

    pub fn delete(&mut self, path: impl Into<String>) -> &mut Self {
        self.outline.steps.push(Step::Delete(path.into()));
        self
    }

    /// A successor drops the intent if this file has gone. Hudi knows nothing of intents, and rolls their writes back.
    pub(crate) fn requires(&mut self, path: String) -> &mut Self {
        self.outline.requires = Some(path);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.outline.steps.is_empty()
    }

    pub(super) fn still_applies(&self, env: &Env, base: &str) -> Result<bool> {
        self.outline.requires.as_ref().map_or(Ok(true), |path| Ok(env.storage.stat(&join(base, path))?.is_some()))
    }

    pub(super) fn apply(&self, env: &Env, base: &str) -> Result<()> {
        let mut contents = self.contents.iter();
        self.outline.steps.iter().try_for_each(|step| match step {
            Step::Touch(path) => env.storage.touch(&join(base, path)),
            Step::Put { path, .. } => env.storage.put(&join(base, path), contents.next().map_or(&[], |bytes| bytes)),
            Step::Delete(path) => env.storage.delete(&join(base, path)),
        })
    }

    /// One line of JSON, then the content of each put.
    pub(super) fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = serde_json::to_vec(&self.outline)?;
        bytes.push(b'\n');
        self.contents.iter().for_each(|content| bytes.extend_from_slice(content));
        Ok(bytes)
    }

    pub(super) fn parse(mut bytes: Bytes) -> Result<Self> {
        let cut_short = || Error::corrupt("it is cut short");
        let line = bytes.split_to(bytes.iter().position(|&byte| byte == b'\n').ok_or_else(cut_short)? + 1);
        let outline: Outline = serde_json::from_slice(&line).map_err(|error| Error::corrupt(error.to_string()))?;
        let mut contents = Vec::new();
        for step in &outline.steps {
            let (Step::Touch(path) | Step::Put { path, .. } | Step::Delete(path)) = step;
            if path.split('/').any(|part| part == "..") {
                return Err(Error::corrupt(format!("it names {path}, which is outside the table")));
            }
            if let Step::Put { size, .. } = step {
                contents.push((*size <= bytes.len()).then(|| bytes.split_to(*size)).ok_or_else(cut_short)?);
            }
        }
        Ok(Self { outline, contents })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_intent_round_trips_and_any_part_of_it_is_an_error() {
        let mut intent = Intent::default();
        intent.requires("r".into()).delete("a\nb").put("c", "1\n2").touch("d").put("e", "3");
        let bytes = Bytes::from(intent.to_bytes().unwrap());
        assert_eq!(Intent::parse(bytes.clone()).unwrap(), intent);
        assert!((0..bytes.len()).all(|length| Intent::parse(bytes.slice(..length)).is_err()));
    }

    #[test]
    fn a_stored_intent_cannot_reach_outside_its_table() {
        let bytes = Intent::default().delete("../other/file").to_bytes().unwrap();
        assert!(Intent::parse(bytes.into()).unwrap_err().to_string().contains("outside the table"));
    }
}
