//! From a partition's path to the values of the catalog's partition columns.

use parka_format::config::{HIVE_STYLE_PARTITIONING, PARTITION_FIELDS, TableConfig, URL_ENCODE_PARTITIONING};

use crate::keys::url_decode;
use crate::options::Options;
use crate::options::sync::{self, Extractor};
use crate::{Error, Result};

pub(super) struct Partitioning {
    pub fields: Vec<String>,
    extractor: Extractor,
    decode: bool,
}

impl Partitioning {
    pub fn new(config: &TableConfig, options: &Options) -> Result<Self> {
        let given = options.given(&sync::EXTRACTOR)?;
        let named = match given {
            Some(Extractor::NonPartitioned) => Vec::new(),
            _ => options
                .given(&sync::PARTITION_FIELDS)?
                .unwrap_or_else(|| config.list(PARTITION_FIELDS).into_iter().map(str::to_owned).collect()),
        };
        // The custom key generator's fields carry a type: `day:TIMESTAMP`.
        let fields: Vec<String> = named.iter().filter_map(|field| field.split(':').next()).map(str::to_owned).collect();
        let extractor = given.unwrap_or(match fields.len() {
            1 if config.flag(HIVE_STYLE_PARTITIONING) => Extractor::HiveStyle,
            1 => Extractor::SinglePart,
            _ => Extractor::MultiPart,
        });
        Ok(Self {
            fields,
            extractor,
            decode: options.given(&sync::DECODE_PARTITION)?.unwrap_or(config.flag(URL_ENCODE_PARTITIONING)),
        })
    }

    pub fn values(&self, path: &str) -> Result<Vec<String>> {
        let parts = || path.split('/').map(unlabelled);
        let date = |count: usize| {
            let numbers: Vec<u32> = parts().map(|part| part.parse().ok()).collect::<Option<_>>()?;
            let padded: Vec<_> = numbers.iter().map(|number| format!("{number:02}")).collect();
            (numbers.len() == count).then(|| padded.join("-"))
        };
        let values: Vec<String> = match self.extractor {
            Extractor::MultiPart => parts().map(str::to_owned).collect(),
            Extractor::HiveStyle => vec![unlabelled(path).to_owned()],
            Extractor::SinglePart => vec![path.replace('/', "-")],
            Extractor::Day => date(3).into_iter().collect(),
            Extractor::Hour => date(4).into_iter().collect(),
            Extractor::NonPartitioned => Vec::new(),
        };
        if values.len() != self.fields.len() || values.iter().any(String::is_empty) {
            return Err(Error::invalid(format!(
                "the partition `{path}` gives the values {values:?} for the catalog's partition columns {:?}; set `{}` \
                 and `{}` to fit the table's paths",
                self.fields,
                sync::PARTITION_FIELDS.key(),
                sync::EXTRACTOR.key()
            )));
        }
        Ok(if self.decode { values.iter().map(|value| url_decode(value)).collect() } else { values })
    }
}

fn unlabelled(part: &str) -> &str {
    part.split_once('=').map_or(part, |(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(extractor: Extractor, fields: usize, path: &str) -> Result<Vec<String>> {
        Partitioning { fields: vec!["f".into(); fields], extractor, decode: true }.values(path)
    }

    #[test]
    fn each_extractor_reads_its_form_of_path() {
        for (extractor, path, expected) in [
            (Extractor::MultiPart, "a=1/b=x%2Fy", &["1", "x/y"][..]),
            (Extractor::MultiPart, "eu/7", &["eu", "7"]),
            (Extractor::HiveStyle, "p=a b=c", &["a b=c"]),
            (Extractor::SinglePart, "2024/01/31", &["2024-01-31"]),
            (Extractor::Day, "year=2024/month=1/day=31", &["2024-01-31"]),
            (Extractor::Hour, "2024/01/31/5", &["2024-01-31-05"]),
        ] {
            assert_eq!(values(extractor, expected.len(), path).unwrap(), expected);
        }
    }

    #[test]
    fn a_path_that_does_not_fit_the_columns_is_named() {
        for extractor in [Extractor::MultiPart, Extractor::Day] {
            assert!(values(extractor, 1, "eu/north").unwrap_err().to_string().contains("`eu/north`"));
        }
    }
}
