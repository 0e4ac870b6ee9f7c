//! Checks with the `parquet` crate that all that a file says about itself is true.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::{ColumnOrder, ConvertedType, Type};
use parquet::column::page::Page;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    AsBytes, BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type, Int64Type,
};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData;
use parquet::file::page_index::offset_index::PageLocation;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::ColumnDescriptor;

use crate::files::metadata;

/// Asserts that the file holds `expected`, that its statistics and page index are exact, and that its dictionaries
/// hold only values of its rows.
pub fn audit(file: &Bytes, expected: &RecordBatch) {
    let reader = ParquetRecordBatchReaderBuilder::try_new(file.clone()).unwrap();
    assert_eq!(reader.schema().fields(), expected.schema().fields());
    let batches: Vec<_> = reader.build().unwrap().map(Result::unwrap).collect();
    assert_eq!(&concat_batches(&expected.schema(), &batches).unwrap(), expected);

    let metadata = metadata(file);
    let orders = metadata.file_metadata().column_orders().unwrap();
    assert!(orders.iter().all(|order| matches!(order, ColumnOrder::TYPE_DEFINED_ORDER(_))));
    for (number, group) in metadata.row_groups().iter().enumerate() {
        let index = metadata.page_index_for_row_group(number);
        for (leaf, metadata) in group.columns().iter().enumerate() {
            let (locations, index) = (index.page_locations(leaf).unwrap(), index.column_index(leaf));
            let chunk = Chunk { file, metadata, rows: group.num_rows(), locations, index };
            match metadata.column_type() {
                Type::BOOLEAN => chunk.audit::<BoolType>(),
                Type::INT32 => chunk.audit::<Int32Type>(),
                Type::INT64 => chunk.audit::<Int64Type>(),
                Type::FLOAT => chunk.audit::<FloatType>(),
                Type::DOUBLE => chunk.audit::<DoubleType>(),
                Type::BYTE_ARRAY => chunk.audit::<ByteArrayType>(),
                _ => chunk.audit::<FixedLenByteArrayType>(),
            }
        }
    }
}

/// Whether `text` is anywhere in the file, or in one of its pages once that is decompressed.
pub fn mentions(file: &Bytes, text: &str) -> bool {
    let within = |bytes: &[u8]| bytes.windows(text.len()).any(|window| window == text.as_bytes());
    let metadata = metadata(file);
    let chunks = metadata.row_groups().iter().flat_map(|group| group.columns());
    within(file) || chunks.flat_map(|chunk| pages(file, chunk, 0, None)).any(|page| within(page.unwrap().buffer()))
}

fn pages(
    file: &Bytes,
    chunk: &ColumnChunkMetaData,
    rows: i64,
    at: Option<&[PageLocation]>,
) -> SerializedPageReader<Bytes> {
    SerializedPageReader::new(Arc::new(file.clone()), chunk, rows as usize, at.map(<[_]>::to_vec)).unwrap()
}

struct Chunk<'a> {
    file: &'a Bytes,
    metadata: &'a ColumnChunkMetaData,
    rows: i64,
    locations: &'a [PageLocation],
    index: Option<&'a ColumnIndexMetaData>,
}

impl Chunk<'_> {
    fn audit<T: DataType>(&self) {
        let (column, by_index) =
            (self.metadata.column_descr_ptr(), || pages(self.file, self.metadata, self.rows, Some(self.locations)));
        let mut pages: Vec<_> = by_index().map(Result::unwrap).collect();
        let dictionary = pages[0].is_dictionary_page().then(|| pages.remove(0));
        let has_indices = |page: &Page| page.encoding().to_string().contains("DICTIONARY");
        assert!(pages.is_sorted_by_key(|page| !has_indices(page)), "indices follow plain values");

        let mut reader = ColumnReaderImpl::<T>::new(column.clone(), Box::new(by_index()));
        let (mut all, mut in_dictionary, mut all_nulls) = (Vec::new(), HashSet::new(), 0);
        for (number, (page, location)) in pages.iter().zip(self.locations).enumerate() {
            let end = self.locations.get(number + 1).map_or(self.rows, |next| next.first_row_index);
            let (rows, mut values) = ((end - location.first_row_index) as usize, Vec::new());
            let read = reader.read_records(rows, Some(&mut Vec::new()), Some(&mut Vec::new()), &mut values).unwrap();
            assert_eq!((read.0, read.2), (rows, page.num_values() as usize), "a page does not hold its rows");
            let values: Vec<_> = values.iter().map(|value| value.as_bytes().to_vec()).collect();
            let nulls = (read.2 - values.len()) as i64;
            if let Some(index) = self.index {
                assert_eq!((index.null_count(number), index.is_null_page(number)), (Some(nulls), values.is_empty()));
                check_bounds(&column, page_bounds(index, number), &values);
            }
            in_dictionary.extend(values.iter().filter(|_| has_indices(page)).cloned());
            all.extend(values);
            all_nulls += nulls as u64;
        }
        let entries = dictionary.map_or(0, |page| page.num_values() as usize);
        assert_eq!(entries, in_dictionary.len(), "the dictionary has entries that no row has");

        let statistics = self.metadata.statistics().unwrap();
        assert_eq!(statistics.null_count_opt(), Some(all_nulls));
        let bounds = statistics.min_bytes_opt().zip(statistics.max_bytes_opt());
        let has_nan = all.iter().any(|value| float(&column, value).is_some_and(f64::is_nan));
        assert_eq!(self.index.is_none(), has_nan);
        check_bounds(&column, bounds, if has_nan { &[] } else { &all });
    }
}

fn page_bounds(index: &ColumnIndexMetaData, page: usize) -> Option<(&[u8], &[u8])> {
    macro_rules! bounds {
        ($($numbers:ident)*) => {
            match index {
                $(ColumnIndexMetaData::$numbers(it) => Some((it.min_value(page)?.as_bytes(), it.max_value(page)?.as_bytes())),)*
                ColumnIndexMetaData::BYTE_ARRAY(it) | ColumnIndexMetaData::FIXED_LEN_BYTE_ARRAY(it) => {
                    it.min_value(page).zip(it.max_value(page))
                }
            }
        };
    }
    bounds!(BOOLEAN INT32 INT64 INT96 FLOAT DOUBLE)
}

/// Bounds must be values of the rows, or come from the beginnings of such, since others might be erased ones.
fn check_bounds(column: &ColumnDescriptor, bounds: Option<(&[u8], &[u8])>, values: &[Vec<u8>]) {
    let order = |one: &&Vec<u8>, other: &&Vec<u8>| compare(column, one, other);
    assert_eq!(bounds.is_none(), values.is_empty());
    let (Some((min, max)), Some(least), Some(greatest)) =
        (bounds, values.iter().min_by(order), values.iter().max_by(order))
    else {
        return;
    };
    assert!(compare(column, min, least).is_le() && compare(column, max, greatest).is_ge());
    if let Some((min, max)) = float(column, min).zip(float(column, max)) {
        assert_eq!((Some(min), Some(max)), (float(column, least), float(column, greatest)));
        assert!(min.to_bits() != 0f64.to_bits() && max.to_bits() != (-0f64).to_bits());
    } else if least.len().max(greatest.len()) <= 64 {
        assert_eq!((min, max), (&least[..], &greatest[..]));
    } else {
        assert!(least.starts_with(min) && greatest.starts_with(&max[..max.len().saturating_sub(4)]));
    }
    if column.converted_type() == ConvertedType::UTF8 {
        assert!(str::from_utf8(min).is_ok() && str::from_utf8(max).is_ok());
    }
}

fn float(column: &ColumnDescriptor, bytes: &[u8]) -> Option<f64> {
    match column.physical_type() {
        Type::FLOAT => Some(f32::from_le_bytes(bytes.try_into().unwrap()).into()),
        Type::DOUBLE => Some(f64::from_le_bytes(bytes.try_into().unwrap())),
        _ => None,
    }
}

fn compare(column: &ColumnDescriptor, one: &[u8], other: &[u8]) -> Ordering {
    let signed = |most_significant_first: Vec<u8>| (most_significant_first[0] as i8, most_significant_first);
    let reversed = |bytes: &[u8]| bytes.iter().rev().copied().collect();
    match column.physical_type() {
        Type::INT32 | Type::INT64 => signed(reversed(one)).cmp(&signed(reversed(other))),
        Type::FLOAT | Type::DOUBLE => float(column, one).unwrap().total_cmp(&float(column, other).unwrap()),
        _ if column.converted_type() == ConvertedType::DECIMAL => signed(one.to_vec()).cmp(&signed(other.to_vec())),
        _ => one.cmp(other),
    }
}
