//! The key range and the bloom filter that Hudi's BLOOM index expects in a base file's footer.

use arrow_array::cast::AsArray;
use arrow_array::{Array, BooleanArray, StringArray};
use arrow_select::filter::filter;
use parka_format::bloom::{self, BloomFilter, cmp_utf16};

use crate::Result;
use crate::slice::{BaseFile, SliceState};

/// The longest filter text that is carried over from a stored file. Hudi's default is six times as long.
const LONGEST_FILTER: usize = 90_000;

#[derive(Default)]
pub(super) struct Footer {
    range: Option<(String, String)>,
    count: u64,
    /// Every key, for as long as there are few enough for a filter to be of use.
    keys: Vec<StringArray>,
    /// The filter of a stored file that has exactly this file's keys.
    inherited: Option<BloomFilter>,
}

impl Footer {
    pub fn add(&mut self, keys: &StringArray) {
        let mut texts = keys.iter().flatten();
        let Some(first) = texts.next() else { return };
        let (min, max) = texts.fold((first, first), |(min, max), key| {
            if cmp_utf16(key, max).is_gt() {
                (min, key)
            } else {
                (if cmp_utf16(key, min).is_lt() { key } else { min }, max)
            }
        });
        self.widen(min, max, keys.len() as u64);
        if BloomFilter::is_of_use(self.count) {
            self.keys.push(keys.clone());
        }
    }

    /// Adds the keys of a stored file, less the rows `deleted`. They are read only if its footer will not do.
    pub fn add_stored(&mut self, state: &SliceState, base: &BaseFile, deleted: &[u64], is_alone: bool) -> Result<()> {
        let rows = base.parquet.num_rows() - deleted.len() as u64;
        if let Some((min, max)) =
            base.key_range().filter(|(min, max)| !state.has_deleted(min) && !state.has_deleted(max))
        {
            let is_light = base.parquet.footer(bloom::FILTER_KEY).is_some_and(|text| text.len() <= LONGEST_FILTER);
            if is_alone && deleted.is_empty() && is_light {
                self.inherited = base.filter()?;
            }
            if self.inherited.is_some() || !BloomFilter::is_of_use(self.count + rows) {
                self.widen(min, max, rows);
                return Ok(());
            }
        }
        let (mut deleted, mut numbers) = (deleted.iter().peekable(), 0..);
        for batch in base.read_keys()? {
            let batch = batch?;
            let kept = numbers.by_ref().take(batch.num_rows()).map(|row| deleted.next_if_eq(&&row).is_none());
            self.add(filter(batch.column(0), &BooleanArray::new(kept.collect(), None))?.as_string());
        }
        Ok(())
    }

    fn widen(&mut self, min: &str, max: &str, count: u64) {
        self.count += count;
        let range = self.range.get_or_insert_with(|| (min.to_owned(), max.to_owned()));
        if cmp_utf16(min, &range.0).is_lt() {
            range.0 = min.to_owned();
        }
        if cmp_utf16(max, &range.1).is_gt() {
            range.1 = max.to_owned();
        }
    }

    pub fn finish(self) -> Vec<(String, String)> {
        let filter = self.inherited.unwrap_or_else(|| {
            let mut filter = BloomFilter::for_keys(self.count);
            filter.add_all(self.keys.iter().flat_map(|keys| keys.iter().flatten()));
            filter
        });
        let range =
            self.range.into_iter().flat_map(|(min, max)| [(bloom::MIN_RECORD_KEY, min), (bloom::MAX_RECORD_KEY, max)]);
        let filter = [(bloom::FILTER_KEY, filter.to_base64()), (bloom::TYPE_CODE_KEY, bloom::SIMPLE.to_owned())];
        range.chain(filter).map(|(key, value)| (key.to_owned(), value)).collect()
    }
}
