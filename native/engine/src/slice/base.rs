//! A slice's base file, read as the table's columns are today.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_schema::SchemaRef;
use bytes::Bytes;
use parka_format::bloom::{self, BloomFilter, cmp_utf16};
use parka_format::names::BaseFileName;
use parka_format::schema::RECORD_KEY;
use parka_rewrite::{KeySet, ParquetFile, Source};

use super::view::Origin;
use super::{Batches, RowTest, SliceReader};
use crate::error::Context;
use crate::storage::Download;
use crate::table::FileSlice;
use crate::{Env, Result};

/// Probing a key costs about as much as scanning this many stored ones.
const ROWS_PER_PROBE: u64 = 4;

struct Stored {
    env: Env,
    download: Box<dyn Download>,
    size: u64,
}

impl Source for Stored {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        self.env.check_cancelled()?;
        Ok(self.download.read(range)?)
    }
}

pub(crate) struct BaseFile {
    pub path: String,
    pub parquet: ParquetFile,
    origin: Origin,
    key_column: SchemaRef,
}

pub(crate) fn open_parquet(env: &Env, path: &str, size: u64) -> Result<ParquetFile> {
    let open = || -> Result<ParquetFile> {
        let source = Stored { env: env.clone(), download: env.storage.open(path, size)?, size };
        Ok(ParquetFile::open(Arc::new(source))?)
    };
    open().context(|| reading(path))
}

impl BaseFile {
    pub fn open(reader: &SliceReader, env: &Env, slice: &FileSlice) -> Result<Option<Self>> {
        let Some(file) = &slice.base else { return Ok(None) };
        let path = slice.path(&reader.base, file);
        let parquet = open_parquet(env, &path, file.size)?;
        let origin = Origin::new(
            reader,
            &slice.partition,
            BaseFileName::parse(&file.name).map_or(slice.base_instant.clone(), |name| name.instant).as_str(),
        );
        Ok(Some(Self { path, parquet, origin, key_column: reader.columns(|name| name == RECORD_KEY) }))
    }

    /// All rows, or those of `rows`, which ascend.
    pub fn read(&self, columns: &SchemaRef, rows: Option<&[u64]>) -> Result<Batches> {
        let view = self.origin.view(columns);
        let path = self.path.clone();
        let batches = self.parquet.read(view.stored(), rows).context(|| reading(&path))?;
        Ok(Box::new(batches.map(move |batch| view.complete(&batch.context(|| reading(&path))?))))
    }

    pub fn read_keys(&self) -> Result<Batches> {
        self.read(&self.key_column, None)
    }

    /// Whether the file's columns mean today what their names say, so that they can be copied.
    pub fn has_current_names(&self) -> bool {
        self.origin.has_current_names()
    }

    pub fn rows_where(&self, columns: &SchemaRef, test: &RowTest) -> Result<Vec<u64>> {
        let (mut rows, mut first) = (Vec::new(), 0);
        for batch in self.read(columns, None)? {
            let passes = test(&batch?)?;
            rows.extend((first..).zip(&passes).filter(|(_, passes)| *passes == Some(true)).map(|(row, _)| row));
            first += passes.len() as u64;
        }
        Ok(rows)
    }

    /// Every row that has one of `keys`, ascending, with the key's number. The cheapest test comes first.
    pub fn find(&self, keys: &KeySet) -> Result<Vec<(u64, u32)>> {
        if !self.may_hold(keys).context(|| reading(&self.path))? {
            return Ok(Vec::new());
        }
        if self.origin.stores_keys() {
            return self.parquet.find(RECORD_KEY, keys).context(|| reading(&self.path));
        }
        let (mut found, mut rows) = (Vec::new(), 0..);
        for batch in self.read_keys()? {
            let batch = batch?;
            let stored = batch.column(0).as_string::<i32>().iter().zip(&mut rows);
            found.extend(stored.filter_map(|(key, row)| Some((row, keys.position(key?.as_bytes())?))));
        }
        Ok(found)
    }

    pub fn key_range(&self) -> Option<(&str, &str)> {
        self.parquet.footer(bloom::MIN_RECORD_KEY).zip(self.parquet.footer(bloom::MAX_RECORD_KEY))
    }

    pub fn filter(&self) -> Result<Option<BloomFilter>> {
        let type_code = self.parquet.footer(bloom::TYPE_CODE_KEY);
        Ok(self.parquet.footer(bloom::FILTER_KEY).map(|text| BloomFilter::parse(text, type_code)).transpose()?)
    }

    fn may_hold(&self, keys: &KeySet) -> Result<bool> {
        let range = self.key_range();
        let in_range =
            |key: &&str| range.is_none_or(|(min, max)| cmp_utf16(min, key).is_le() && cmp_utf16(key, max).is_le());
        let worth_probing = (self.parquet.num_rows() / ROWS_PER_PROBE) as usize;
        let candidates: Vec<_> = keys.iter().filter(in_range).take(worth_probing + 1).collect();
        if candidates.is_empty() || candidates.len() > worth_probing {
            return Ok(!candidates.is_empty());
        }
        let Some(filter) = self.filter()? else { return Ok(true) };
        Ok(candidates.chunks(256).any(|some| filter.probe(some).contains(&true)))
    }
}

pub(super) fn reading(path: &str) -> String {
    format!("cannot read `{path}`")
}
