//! The names of the files in a partition.

use std::fmt::{self, Display};

use crate::instant::InstantTime;

/// The file that marks a directory as a partition. Hudi can be told to add an extension.
pub const PARTITION_METADATA: &str = ".hoodie_partition_metadata";

/// `<file id>_<write token>_<instant>.parquet`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BaseFileName {
    pub file_id: String,
    pub token: String,
    pub instant: InstantTime,
}

impl BaseFileName {
    pub fn parse(name: &str) -> Option<Self> {
        let (file_id, rest) = name.strip_suffix(".parquet")?.split_once('_')?;
        let (token, instant) = rest.split_once('_')?;
        if file_id.is_empty() || file_id.starts_with('.') || !is_token(token) {
            return None;
        }
        Some(Self { file_id: file_id.to_owned(), token: token.to_owned(), instant: InstantTime::parse(instant)? })
    }
}

impl Display for BaseFileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}_{}.parquet", self.file_id, self.token, self.instant)
    }
}

/// `.<file id>_<instant>.log.<version>_<write token>`. Those of one slice sort in the order of their merge.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogFileName {
    pub file_id: String,
    /// The slice's instant in layout 1, and the commit's in layout 2.
    pub instant: InstantTime,
    pub version: u32,
    /// Empty in the oldest tables.
    pub token: String,
    /// Whether it holds captured changes, which are never merged as data.
    pub is_cdc: bool,
}

impl LogFileName {
    pub fn parse(name: &str) -> Option<Self> {
        let (stem, rest) = name.strip_prefix('.')?.rsplit_once(".log.")?;
        let (file_id, instant) = stem.split_once('_')?;
        // Hudi 0.13 put a hyphen before `cdc`.
        let cdc = rest.strip_suffix(".cdc").or_else(|| rest.strip_suffix("-cdc"));
        let rest = cdc.unwrap_or(rest);
        let (version, token) = match rest.split_once('_') {
            Some((_, token)) if !is_token(token) => return None,
            Some(parts) => parts,
            None => (rest, ""),
        };
        Some(Self {
            file_id: file_id.to_owned(),
            instant: InstantTime::parse(instant)?,
            version: version.parse().ok()?,
            token: token.to_owned(),
            is_cdc: cdc.is_some(),
        })
    }

    /// The write token of a log file that `writer` makes: the instant, cut into two of the token's three integers.
    ///
    /// In layout 1 nothing else in the name tells concurrent writers apart. Such tokens also sort in the order of their
    /// instants, which Hudi 0.15 needs: it stops reading a slice at the first block newer than the latest commit.
    pub fn token_of(writer: &InstantTime, attempt: u32) -> String {
        let (date, time) = writer.as_str().split_at(writer.as_str().len().min(8));
        format!("{date}-{time:0>1}-{attempt}")
    }

    /// The instant that made the file, if Parka did.
    pub fn writer(&self) -> Option<InstantTime> {
        let mut parts = self.token.split('-');
        let (date, time) = (parts.next()?, parts.next()?);
        (date.len() == 8 && time.len() == 9).then(|| InstantTime::parse(&[date, time].concat()))?
    }
}

impl Display for LogFileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.token.is_empty() { "" } else { "_" };
        let cdc = if self.is_cdc { ".cdc" } else { "" };
        write!(f, ".{}_{}.log.{}{separator}{}{cdc}", self.file_id, self.instant, self.version, self.token)
    }
}

/// The name of a base file or of a log file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DataFileName {
    Base(BaseFileName),
    Log(LogFileName),
}

impl DataFileName {
    pub fn parse(name: &str) -> Option<Self> {
        BaseFileName::parse(name).map(Self::Base).or_else(|| LogFileName::parse(name).map(Self::Log))
    }

    pub fn file_id(&self) -> &str {
        match self {
            Self::Base(name) => &name.file_id,
            Self::Log(name) => &name.file_id,
        }
    }

    pub fn token(&self) -> &str {
        match self {
            Self::Base(name) => &name.token,
            Self::Log(name) => &name.token,
        }
    }

    /// The instant in the name.
    pub fn instant(&self) -> &InstantTime {
        match self {
            Self::Base(name) => &name.instant,
            Self::Log(name) => &name.instant,
        }
    }
}

fn is_token(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_round_trip() {
        assert_eq!(BaseFileName::parse("f-0_1-2-3_45.parquet").unwrap().to_string(), "f-0_1-2-3_45.parquet");
        for name in [".f-0_45.log.12_1-2-3", ".f-0_45.log.1", ".f-0_45.log.1_1-2-3.cdc"] {
            assert_eq!(LogFileName::parse(name).unwrap().to_string(), name);
        }
    }

    #[test]
    fn other_files_are_not_data_files() {
        let others =
            ["part-00000.parquet", ".hoodie_partition_metadata.parquet", "..f_1.log.1_0-0-0.crc", "a_b_c.parquet"];
        for name in others {
            assert_eq!(DataFileName::parse(name), None, "{name}");
        }
    }

    #[test]
    fn logs_sort_by_version_as_a_number_and_then_by_token_as_text() {
        let names = [".f_1.log.2_10-0-0", ".f_1.log.2_9-0-0", ".f_1.log.10_0-0-0", ".f_2.log.1_0-0-0"];
        assert!(names.map(|name| LogFileName::parse(name).unwrap()).is_sorted());
    }

    #[test]
    fn only_parkas_tokens_name_a_writer() {
        let writer = InstantTime::parse("20240102030405006").unwrap();
        let name = |token: &str| LogFileName::parse(&format!(".f_1.log.1_{token}")).unwrap();
        assert_eq!(name(&LogFileName::token_of(&writer, 7)).writer(), Some(writer));
        assert_eq!(name("12-345-6789").writer(), None);
    }
}
