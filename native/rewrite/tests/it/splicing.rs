use std::io;
use std::sync::Arc;

use arrow_array::{Int32Array, RecordBatch, new_null_array};
use arrow_schema::DataType;
use arrow_select::concat::concat_batches;
use fastrand::Rng;
use parka_rewrite::{Codec, Edits, Error, FileWriter, ParquetFile, WriteOptions};
use parquet::basic::CompressionCodec;

use crate::audit::{audit, mentions};
use crate::files::{Watched, batch, group_rows, longs, metadata, open, small_pages, texts, upsert, write};
use crate::property::edited;

fn rows(range: std::ops::Range<i64>) -> RecordBatch {
    let scrambled = |id: i64| id.wrapping_mul(0x2545_f491_4f6c_dd1d);
    let names = range.clone().map(|id| format!("{:x}", scrambled(id)));
    let colours = range.clone().map(|id| ["red", "green", "blue"][id as usize % 3]);
    batch([("id", longs(range.map(scrambled))), ("name", texts(names)), ("colour", texts(colours))])
}

#[test]
fn an_update_encodes_only_the_pages_that_it_changes() {
    let (stored, options) = (rows(0..3000), small_pages());
    let file = write(&stored, &options);
    let same = Edits { updated: vec![1500, 1501], values: stored.slice(1500, 2), deleted: Vec::new() };
    let (copy, written) = upsert(&file, &stored.schema(), &same, None, &options);
    assert_eq!((written.bytes_encoded, &copy), (0, &file));

    let values = batch([("id", same.values.column(0).clone()), ("name", texts(["x", "y"]))]);
    let edits = Edits { values, ..same };
    let (spliced, written) = upsert(&file, &stored.schema(), &edits, None, &options);
    let page = metadata(&spliced).page_index_for_row_group(1).page_locations(1).unwrap()[5].compressed_page_size;
    assert_eq!(written.bytes_encoded, page as u64);
    audit(&spliced, &edited(&stored, &edits));
}

#[test]
fn deleting_whole_pages_and_row_groups_encodes_nothing() {
    let stored = rows(0..3000);
    let edits = Edits { deleted: (900..2100).collect(), ..Edits::default() };
    let (spliced, written) = upsert(&write(&stored, &small_pages()), &stored.schema(), &edits, None, &small_pages());
    assert_eq!((written.bytes_encoded, group_rows(&spliced)), (0, vec![900, 900]));
    audit(&spliced, &edited(&stored, &edits));
}

#[test]
fn deleted_and_overwritten_values_are_in_no_dictionary_statistic_or_index() {
    // The least and the greatest value, so that they begin in all three.
    let secrets = [(10, "!secret"), (750, "~secret")];
    let colour =
        |row: usize| secrets.iter().find(|(at, _)| *at == row).map_or(["red", "blue"][row % 2], |(_, secret)| secret);
    let stored = batch([("colour", texts((0..1000).map(colour)))]);
    let file = write(&stored, &small_pages());
    assert!(secrets.iter().all(|(_, secret)| mentions(&file, secret)));

    let edits = Edits { updated: vec![10], values: batch([("colour", texts(["green"]))]), deleted: vec![750] };
    let spliced = upsert(&file, &stored.schema(), &edits, None, &small_pages()).0;
    assert!(!mentions(&spliced, "secret"));
    audit(&spliced, &edited(&stored, &edits));
}

#[test]
fn a_dictionary_that_updates_would_swell_is_given_up() {
    let stored = batch([("body", texts(["short"; 600]))]);
    let values = batch([("body", texts((0..300).map(|row| format!("{row:04}").repeat(2500))))]);
    let edits = Edits { updated: (0..300).collect(), values, deleted: Vec::new() };
    let spliced = upsert(&write(&stored, &small_pages()), &stored.schema(), &edits, None, &small_pages()).0;
    assert_eq!(metadata(&spliced).row_group(0).column(0).dictionary_page_offset(), None);
    audit(&spliced, &edited(&stored, &edits));
}

#[test]
fn a_gzip_chunk_becomes_zstd_only_if_much_of_it_changes() {
    let stored = rows(0..2000);
    let file = write(&stored, &WriteOptions { codec: Codec::Gzip, ..small_pages() });
    let updated: Vec<u64> = [5].into_iter().chain((1000..2000).step_by(150)).collect();
    let edits = Edits { values: batch([("name", texts(updated.iter().map(|_| "new")))]), updated, deleted: Vec::new() };
    let spliced = upsert(&file, &stored.schema(), &edits, None, &small_pages()).0;
    let codec = |group, column| metadata(&spliced).row_group(group).column(column).compression_codec();
    assert_eq!(
        [codec(0, 1), codec(1, 0), codec(1, 1)],
        [CompressionCodec::GZIP, CompressionCodec::GZIP, CompressionCodec::ZSTD]
    );
    audit(&spliced, &edited(&stored, &edits));
}

#[test]
fn a_file_for_old_readers_has_no_delta_pages_even_from_a_stored_file() {
    let stored = batch([("id", longs(0..500)), ("name", rows(0..500).column(1).clone())]);
    let has_deltas = |file| {
        let group = metadata(file).row_group(0).clone();
        [0, 1].map(|leaf| group.column(leaf).encodings().any(|encoding| encoding.to_string().starts_with("DELTA")))
    };
    let (file, options) = (write(&stored, &small_pages()), WriteOptions { deltas: false, ..small_pages() });
    let spliced = upsert(&file, &stored.schema(), &Edits::default(), None, &options).0;
    assert_eq!([has_deltas(&file), has_deltas(&spliced)], [[true; 2], [false; 2]]);
    audit(&spliced, &stored);
}

#[test]
fn an_evolved_schema_re_encodes_only_the_columns_that_differ() {
    let names = rows(0..500).column(1).clone();
    let stored = batch([
        ("file", texts(["old"; 500])),
        ("n", Arc::new(Int32Array::from_iter_values(0..500))),
        ("name", names.clone()),
    ]);
    let added = new_null_array(&DataType::Float64, 500);
    let wanted = batch([("NAME", names), ("added", added), ("n", longs(0..500)), ("file", texts(["new"; 500]))]);
    let options = WriteOptions { constants: vec![("file".into(), "new".into())], ..small_pages() };
    let (file, edits) = (write(&stored, &small_pages()), Edits { deleted: (0..100).collect(), ..Edits::default() });
    let (spliced, written) = upsert(&file, &wanted.schema(), &edits, None, &options);
    assert_eq!(written.bytes_copied as i64, metadata(&spliced).row_group(0).column(0).compressed_size());
    audit(&spliced, &wanted.slice(100, 400));
}

#[test]
fn many_small_inserts_leave_few_row_groups_and_encode_each_row_few_times() {
    let (options, all) = (WriteOptions::default(), rows(0..2000));
    let (mut file, mut encoded) = (write(&all.slice(0, 0), &options), 0);
    for commit in 0..200 {
        let (next, written) =
            upsert(&file, &all.schema(), &Edits::default(), Some(&all.slice(commit * 10, 10)), &options);
        assert!(group_rows(&next).len() <= 7);
        (file, encoded) = (next, encoded + written.bytes_encoded);
    }
    assert!(encoded < 12 * file.len() as u64);
    audit(&file, &all);
}

#[test]
fn small_files_that_are_spliced_together_become_one_row_group() {
    let all = rows(0..900);
    let mut writer = FileWriter::new(Vec::new(), all.schema(), WriteOptions::default()).unwrap();
    for part in 0..9 {
        writer.splice(&open(&write(&all.slice(part * 100, 100), &small_pages())), &Edits::default()).unwrap();
    }
    let file = writer.finish(Vec::new()).unwrap().0.into();
    assert_eq!(group_rows(&file), [900]);
    audit(&file, &all);
}

#[test]
fn more_threads_give_the_same_bytes_from_one_request_a_row_group_on_the_callers_thread() {
    let (stored, inserted) = (rows(0..60_000), rows(60_000..75_000));
    let options = WriteOptions { row_group_rows: 20_000, ..WriteOptions::default() };
    let (file, rng) = (write(&stored, &options), &mut Rng::with_seed(3));
    let updated: Vec<_> = (0..60_000).filter(|_| rng.u8(..50) == 0).collect();
    let edits = Edits { values: inserted.slice(0, updated.len()), updated, deleted: Vec::new() };

    let source = Watched::new(&file);
    let mut writer =
        FileWriter::new(Vec::new(), stored.schema(), WriteOptions { threads: 3, ..options.clone() }).unwrap();
    writer.splice(&ParquetFile::open(source.clone()).unwrap(), &edits).unwrap();
    writer.write(&inserted).unwrap();
    let spliced = writer.finish(Vec::new()).unwrap().0.into();
    assert_eq!(source.take().0, 1 + 3);
    assert_eq!(spliced, upsert(&file, &stored.schema(), &edits, Some(&inserted), &options).0);
    audit(&spliced, &concat_batches(&stored.schema(), [&edited(&stored, &edits), &inserted]).unwrap());
}

#[test]
fn a_cancelled_writer_stops_with_the_callers_error() {
    let stored = rows(0..10);
    let options = WriteOptions { cancel: Some(Arc::new(|| Err(io::Error::other("stop")))), ..WriteOptions::default() };
    let mut writer = FileWriter::new(Vec::new(), stored.schema(), options).unwrap();
    assert_eq!(writer.write(&stored).unwrap_err().to_string(), "stop");
    assert!(matches!(writer.splice(&open(&write(&stored, &small_pages())), &Edits::default()), Err(Error::Io(_))));
}

#[test]
fn edits_that_do_not_fit_the_file_are_refused() {
    let stored = rows(0..10);
    let file = open(&write(&stored, &small_pages()));
    for (updated, deleted) in [(vec![2, 1], vec![]), (vec![1, 10], vec![]), (vec![1, 2], vec![2]), (vec![1], vec![])] {
        let mut writer = FileWriter::new(Vec::new(), stored.schema(), small_pages()).unwrap();
        let result = writer.splice(&file, &Edits { updated, values: stored.slice(0, 2), deleted });
        assert!(matches!(result, Err(Error::Rows(_))));
    }
}
