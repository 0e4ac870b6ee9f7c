//! Every option is honoured, ignored because it cannot change a result, refused by name, or warned about.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use super::unused::{IGNORED, RESTRICTED, Restricted, Side};
use super::{Options, SECTIONS, Spec, read};
use crate::{Error, Result};

pub(super) const PREFIX: &str = "hoodie.";

/// A key that is further than this from every known one is no slip of the hand.
const MAX_EDITS: usize = 6;

/// The warnings that this process has given. A streaming job would repeat them with every batch.
static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

impl Options {
    /// Checks every option, so that none fails a write that has begun.
    pub fn check_write(&self) -> Result<()> {
        self.check(Side::Writes)
    }

    /// Jobs often pass a reader their write options too, so only those that ask something of a read are refused.
    pub fn check_read(&self) -> Result<()> {
        self.check(Side::Reads)
    }

    fn check(&self, side: Side) -> Result<()> {
        for (key, text) in self.pairs() {
            if let Some(spec) = honoured(key) {
                let matters = side == Side::Writes || read::ALL.iter().any(|of_reads| of_reads.key == spec.key);
                if matters && !text.is_empty() && !(spec.accepts)(text) {
                    return Err(wrong_value(key, text, &(spec.expected)()));
                }
                continue;
            }
            let Some(name) = key.strip_prefix(PREFIX) else { continue };
            restrictions(name).filter(|rule| rule.affects == side).try_for_each(|rule| rule.check(key, text))?;
            if is_unknown(name) && WARNED.lock().unwrap_or_else(PoisonError::into_inner).insert(key.to_owned()) {
                log::warn!("{}", warning(key));
            }
        }
        Ok(())
    }
}

pub(super) fn wrong_value(key: &str, text: &str, expected: &str) -> Error {
    Error::invalid(format!("`{key}` is `{text}`, but must be {expected}"))
}

impl Restricted {
    fn check(&self, key: &str, text: &str) -> Result<()> {
        let is_harmless = |value: &str| self.harmless.iter().any(|pattern| matches(&pattern.to_lowercase(), value));
        if text.to_lowercase().split(',').map(str::trim).all(|value| value.is_empty() || is_harmless(value)) {
            return Ok(());
        }
        let feature = self.feature;
        Err(Error::unsupported(format!("`{key}` is `{text}`, but Parka does not support {feature}; remove the option")))
    }
}

pub(super) fn spellings() -> impl Iterator<Item = (&'static str, &'static Spec)> {
    let specs = SECTIONS.iter().flat_map(|(_, specs)| specs.iter().copied());
    specs.flat_map(|spec| std::iter::once(&spec.key).chain(spec.aliases).map(move |key| (*key, spec)))
}

fn honoured(key: &str) -> Option<&'static Spec> {
    spellings().find(|(known, _)| known.eq_ignore_ascii_case(key)).map(|(_, spec)| spec)
}

fn restrictions(name: &str) -> impl Iterator<Item = &'static Restricted> {
    RESTRICTED.iter().filter(move |rule| rule.keys.iter().any(|pattern| matches(pattern, name)))
}

fn is_unknown(name: &str) -> bool {
    let mut ignored = IGNORED.iter().flat_map(|(_, patterns)| *patterns);
    restrictions(name).next().is_none() && !ignored.any(|pattern| matches(pattern, name))
}

/// Leaves the value out, which may be a secret.
fn warning(key: &str) -> String {
    let comparable = spellings().filter(|(known, _)| known.len().abs_diff(key.len()) <= MAX_EDITS);
    match comparable.map(|(known, _)| (strsim::osa_distance(key, known), known)).min() {
        Some((..=MAX_EDITS, nearest)) => {
            format!("`{key}` is no known option, and is ignored; did you mean `{nearest}`?")
        }
        _ => format!("`{key}` is no known option, and is ignored"),
    }
}

/// Whether `text` fits `pattern`, in which `*` stands for any text.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_value_fails_a_write_but_not_a_read() {
        let options = Options::new([("hoodie.datasource.write.Hive_Style_Partitioning", "yes")]);
        let message = options.check_write().unwrap_err().to_string();
        assert!(message.contains("hive_style_partitioning` is `yes`, but must be `true` or `false`"), "{message}");
        options.check_read().unwrap();
        assert!(Options::new([("hoodie.datasource.query.type", "latest")]).check_read().is_err());
    }

    #[test]
    fn a_missing_feature_is_refused_only_where_it_is_asked_for() {
        let merger = "hoodie.datasource.write.record.merger.impls";
        for (key, value, writes, reads) in [
            ("hoodie.table.base.file.format", "ORC", false, true),
            ("hoodie.table.base.file.format", "parquet", true, true),
            ("hoodie.precommit.validators", "", true, true),
            ("hoodie.bootstrap.base.path", "/data", false, true),
            ("hoodie.datasource.merge.type", "skip_merge", true, false),
            (merger, "org.apache.hudi.HoodieSparkRecordMerger", true, true),
            (merger, "org.apache.hudi.HoodieSparkRecordMerger, com.example.Merger", false, false),
        ] {
            let options = Options::new([(key, value)]);
            for (result, passes) in [(options.check_write(), writes), (options.check_read(), reads)] {
                assert_eq!(
                    result.map_err(|error| error.to_string().contains(key)),
                    if passes { Ok(()) } else { Err(true) }
                );
            }
        }
    }

    #[test]
    fn an_unknown_key_is_warned_about_with_the_nearest_known_one() {
        assert!(!is_unknown("upsert.shuffle.parallelism") && !is_unknown("write.lock.wait_time_ms_between_retry"));
        assert!(is_unknown("datasource.write.record.key.field") && is_unknown("write.lock.provder"));
        let slip = "hoodie.datasource.write.record.key.field";
        assert!(warning(slip).ends_with("did you mean `hoodie.datasource.write.recordkey.field`?"));
        assert!(warning("hoodie.make.it.very.fast.please").ends_with("ignored"));
        Options::new([(slip, "id"), ("className", "x")]).check_write().unwrap();
        assert!(WARNED.lock().unwrap().contains(slip));
    }

    #[test]
    fn each_key_is_declared_once_and_each_default_is_valid() {
        let unused = IGNORED.iter().map(|(_, keys)| *keys).chain(RESTRICTED.iter().map(|rule| rule.keys)).flatten();
        let mut seen: BTreeSet<_> = unused.map(|name| format!("{PREFIX}{name}")).collect();
        for (key, spec) in spellings() {
            assert!(seen.insert(key.to_lowercase()), "{key} is declared twice");
            assert!(spec.default.is_none_or(spec.accepts), "{key} has an invalid default");
        }
    }
}
