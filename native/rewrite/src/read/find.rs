//! Finds the rows that hold given keys.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_schema::{DataType, Field, Schema};

use super::pages::dictionary_range;
use super::{Fetched, GroupReader};
use crate::column::{Bounds, Kind, Leaf, indices};
use crate::conform::position;
use crate::error::ensure;
use crate::page::{Form, Page, decode_entries};
use crate::{Error, KeySet, ParquetFile, Result};

impl ParquetFile {
    /// Every row whose text in the top-level `column` is one of `keys`, ascending, with the key's position.
    pub fn find(&self, column: &str, keys: &KeySet) -> Result<Vec<(u64, u32)>> {
        let fields = self.schema().fields();
        let index = position(fields, column).ok_or_else(|| Error::column(column, "the file has no such column"))?;
        if !matches!(fields[index].data_type(), DataType::Utf8 | DataType::Binary) {
            return Err(Error::column(column, format!("it holds {}, not text", fields[index].data_type())));
        }
        let max_def = fields[index].is_nullable().into();
        let leaf = Leaf { path: vec![column.into()], kind: Kind::Text, max_def, ..Leaf::default() };
        let mut search = Search { file: self, index: self.leaves(index).start, leaf, keys, found: Vec::new() };

        let groups: Vec<_> = self.groups().filter(|group| search.may_be_in(*group)).collect();
        let indexes = self.tail().and(groups.iter().flat_map(|group| self.index_ranges(*group, search.index)))?;
        let mut first_row = 0;
        for group in self.groups() {
            if groups.binary_search(&group).is_ok() && !search.scan_pages(&indexes, group, first_row)? {
                search.scan_batches(&indexes, group, first_row)?;
            }
            first_row += self.group_rows(group) as u64;
        }
        Ok(search.found)
    }
}

struct Search<'a> {
    file: &'a ParquetFile,
    index: usize,
    leaf: Leaf,
    keys: &'a KeySet,
    found: Vec<(u64, u32)>,
}

impl Search<'_> {
    fn may_be_in(&self, group: usize) -> bool {
        let statistics = self.file.chunk(group, self.index).statistics();
        let trusted = statistics.filter(|it| self.file.has_type_order(self.index) && !it.is_min_max_deprecated());
        let bounds = trusted.and_then(|statistics| statistics.min_bytes_opt().zip(statistics.max_bytes_opt()));
        let is_empty = self.keys.is_empty() || self.file.group_rows(group) == 0;
        !is_empty && bounds.is_none_or(|(min, max)| self.keys.has_key_within(min, max))
    }

    /// The runs of pages that the page index does not rule out: their bytes, and the rows of the group that they hold.
    fn candidates(&self, indexes: &Fetched, group: usize) -> Result<Vec<(Range<u64>, Range<usize>)>> {
        let chunk = self.file.chunk_range(group, self.index);
        let locations = self.file.page_locations(indexes, group, self.index)?;
        let statistics = self.file.page_statistics(indexes, (group, self.index), Kind::Text)?;
        let Some((locations, statistics)) = locations.zip(statistics).filter(|(one, other)| one.len() == other.len())
        else {
            return Ok(vec![(chunk, 0..self.file.group_rows(group))]);
        };
        let mut runs: Vec<_> = (locations.iter().zip(statistics))
            .filter(
                |(_, page)| matches!(&page.bounds, Bounds::Known { min, max } if self.keys.has_key_within(min, max)),
            )
            .map(|(page, _)| (page.bytes.clone(), page.rows.clone()))
            .collect();
        if let Some(dictionary) = dictionary_range(&chunk, &locations).filter(|_| !runs.is_empty()) {
            runs.insert(0, (dictionary, 0..0));
        }
        Ok(runs)
    }

    /// Looks the keys up where they lie in the decompressed pages. False if these have an uncommon encoding.
    fn scan_pages(&mut self, indexes: &Fetched, group: usize, first_row: u64) -> Result<bool> {
        let (runs, codec) = (self.candidates(indexes, group)?, self.file.chunk(group, self.index).compression_codec());
        let fetched = indexes.and(runs.iter().map(|(bytes, _)| bytes.clone()))?;
        let parse = |(bytes, rows)| Ok((Page::parse_all(fetched.get(bytes)?, codec.try_into()?)?, rows));
        let runs: Vec<(Vec<Page>, Range<usize>)> = runs.into_iter().map(parse).collect::<Result<_>>()?;
        if !runs.iter().flat_map(|(pages, _)| pages).all(|page| page.is_common(&self.leaf)) {
            return Ok(false);
        }
        let mut entry_keys = Vec::new();
        for (pages, rows) in runs {
            let data_pages = pages.iter().filter(|page| page.header.form != Form::Dictionary);
            let sound = data_pages.map(|page| page.header.values).sum::<usize>() == rows.len();
            ensure(sound, "the pages of the key column do not hold the rows that the footer counts")?;
            let mut row = first_row + rows.start as u64;
            for page in pages {
                if page.header.form == Form::Dictionary {
                    entry_keys =
                        decode_entries(Some(&page), Kind::Text)?.iter().map(|key| self.keys.position(key)).collect();
                } else {
                    self.scan_page(&page, &entry_keys, row)?;
                    row += page.header.values as u64;
                }
            }
        }
        Ok(true)
    }

    /// `entry_keys` has, for each entry of the dictionary, the key that it is.
    fn scan_page(&mut self, page: &Page, entry_keys: &[Option<u32>], first_row: u64) -> Result<()> {
        let decoded = page.decompress()?;
        let cells = decoded.cells(&self.leaf, entry_keys.len())?;
        let matched = |(value, key): (usize, Option<u32>)| Some((value, key?));
        let matches: Vec<_> = match page.header.has_indices() {
            true => indices(&cells.values).map(|index| entry_keys[index]).enumerate().filter_map(matched).collect(),
            false => self.keys.matches(&cells.values),
        };
        let has_nulls = cells.nulls() > 0;
        let rows: Vec<_> = (0..cells.slots()).take_while(|_| has_nulls).filter(|row| cells.defs[*row] > 0).collect();
        let row = |value: usize| first_row + if has_nulls { rows[value] } else { value } as u64;
        self.found.extend(matches.into_iter().map(|(value, key)| (row(value), key)));
        Ok(())
    }

    fn scan_batches(&mut self, indexes: &Fetched, group: usize, mut row: u64) -> Result<()> {
        let schema = Arc::new(Schema::new(vec![Field::new(&self.leaf.path[0], DataType::Binary, true)]));
        let mut reader = GroupReader::new(self.file, indexes, group, &schema, None)?;
        while let Some(batch) = reader.next_batch()? {
            for key in batch.column(0).as_binary::<i32>() {
                self.found.extend(key.and_then(|key| self.keys.position(key)).map(|position| (row, position)));
                row += 1;
            }
        }
        Ok(())
    }
}
