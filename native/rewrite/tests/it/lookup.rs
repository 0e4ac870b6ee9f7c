use std::sync::Arc;

use arrow_array::StringArray;
use fastrand::Rng;
use parka_rewrite::{KeySet, ParquetFile, WriteOptions};
use parquet::basic::Encoding;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::files::{Watched, batch, longs, open, read, small_pages, texts, write, write_foreign};

#[test]
fn every_match_is_found_whatever_the_encoding() {
    let rng = &mut Rng::with_seed(1);
    let foreign =
        || WriterProperties::builder().set_max_row_group_row_count(Some(900)).set_data_page_row_count_limit(1);
    for spread in [20, 5000] {
        let key = |row: usize| (rng.u8(..9) > 0).then(|| format!("ké{}", row / 100 * 100 + rng.usize(..spread)));
        let stored: StringArray = (0..2500).map(key).collect();
        let keys = KeySet::new((0..5000).step_by(7).map(|key| format!("ké{key}")));
        let matched = |(row, key): (u64, Option<&str>)| Some((row, keys.position(key?.as_bytes())?));
        let expected: Vec<_> = (0..).zip(&stored).filter_map(matched).collect();
        assert!(expected.len() > 100);

        let rows = batch([("n", longs(0..2500)), ("key", Arc::new(stored))]);
        let plain = || foreign().set_dictionary_enabled(false);
        for file in [
            write(&rows, &small_pages()),
            write_foreign(&rows, foreign()),
            write_foreign(
                &rows,
                plain().set_statistics_enabled(EnabledStatistics::None).set_offset_index_disabled(true),
            ),
            write_foreign(&rows, plain().set_column_encoding("key".into(), Encoding::DELTA_LENGTH_BYTE_ARRAY)),
        ] {
            assert_eq!(open(&file).find("KEY", &keys).unwrap(), expected);
        }
    }
}

#[test]
fn ordered_keys_are_found_and_their_rows_read_in_one_small_request_each() {
    let rng = &mut Rng::with_seed(2);
    let keys: Vec<_> = (0..100_000).map(|row| format!("{row:06}-{:x}", rng.u128(..))).collect();
    let rows = batch([("key", texts(&keys))]);
    let source =
        Watched::new(&write(&rows, &WriteOptions { page_rows: 1000, row_group_rows: 50_000, ..Default::default() }));
    let file = ParquetFile::open(source.clone()).unwrap();
    assert_eq!(source.take().0, 1);

    assert_eq!(file.find("key", &KeySet::new([&keys[20_500], "none"])).unwrap(), [(20_500, 0)]);
    assert!(matches!(source.take(), (1, ..30_000)));
    assert_eq!(read(&file, &rows.schema(), Some(&[20_500])), rows.slice(20_500, 1));
    assert!(matches!(source.take(), (1, ..30_000)));
}

#[test]
fn a_key_keeps_the_position_that_it_first_had() {
    let mut keys = KeySet::new(["b", "", "b"]);
    assert_eq!((keys.insert("a"), keys.insert(""), keys.key(2), keys.position(b"c")), (2, 1, "a", None));
    assert!(keys.iter().eq(["b", "", "a"]));
}
