//! A spliced file equals one that is encoded from the edited rows, whatever the schema, the edits and the file's past.

use arrow_array::{RecordBatch, UInt64Array};
use arrow_select::concat::concat_batches;
use arrow_select::interleave::interleave;
use arrow_select::take::take_record_batch;
use bytes::Bytes;
use fastrand::Rng;
use parka_rewrite::{Codec, Edits, WriteOptions};
use parquet::basic::Compression;
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};

use crate::audit::audit;
use crate::files::{open, read, upsert, write, write_foreign};
use crate::random;

/// `PARKA_SEEDS` asks for more.
pub fn seeds() -> u64 {
    std::env::var("PARKA_SEEDS").map_or(60, |seeds| seeds.parse().unwrap())
}

#[test]
fn a_spliced_file_equals_one_encoded_from_the_edited_rows() {
    for seed in 0..seeds() {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let (schema, count) = (random::schema(rng), rng.usize(..500));
        let mut rows = random::rows(rng, &schema, count);
        let mut options = random_options(rng);
        let mut file = if rng.bool() { write(&rows, &options) } else { foreign_file(rng, &rows) };
        for _ in 0..4 {
            if rng.u8(..4) == 0 {
                options = random_options(rng);
            }
            let (edits, count) = (random_edits(rng, &rows), [0, 3, 80][rng.usize(..3)]);
            let inserted = random::rows(rng, &schema, count);
            file = upsert(&file, &schema, &edits, Some(&inserted), &options).0;
            rows = concat_batches(&schema, [&edited(&rows, &edits), &inserted]).unwrap();
            audit(&file, &rows);
        }
        audit(&write(&rows, &options), &rows);
        assert_eq!(read(&open(&file), &schema, None), rows);
        let chosen = choose_rows(rng, rows.num_rows());
        assert_eq!(read(&open(&file), &schema, Some(&chosen)), take(&rows, &chosen));
    }
}

fn random_options(rng: &mut Rng) -> WriteOptions {
    let codecs = [Codec::Zstd, Codec::Zstd, Codec::Snappy, Codec::Gzip, Codec::Lz4, Codec::Lz4Raw, Codec::Uncompressed];
    WriteOptions {
        codec: rng.choice(codecs).unwrap(),
        deltas: rng.u8(..5) > 0,
        unique: rng.bool().then(|| "c0".into()).into_iter().collect(),
        row_group_rows: rng.choice([90, 400, 10_000]).unwrap(),
        page_rows: rng.choice([7, 40, 300]).unwrap(),
        page_bytes: rng.choice([150, 100_000]).unwrap(),
        ..WriteOptions::default()
    }
}

fn foreign_file(rng: &mut Rng, rows: &RecordBatch) -> Bytes {
    let codecs = [
        Compression::GZIP(Default::default()),
        Compression::SNAPPY,
        Compression::LZ4,
        Compression::ZSTD(Default::default()),
    ];
    let has_index = rng.bool();
    let properties = WriterProperties::builder()
        .set_writer_version(if rng.bool() { WriterVersion::PARQUET_1_0 } else { WriterVersion::PARQUET_2_0 })
        .set_compression(rng.choice(codecs).unwrap())
        .set_dictionary_enabled(rng.bool())
        .set_dictionary_page_size_limit(rng.choice([200, 1 << 20]).unwrap())
        .set_statistics_enabled(if has_index { EnabledStatistics::Page } else { EnabledStatistics::Chunk })
        .set_offset_index_disabled(!has_index)
        .set_max_row_group_row_count(rng.choice([150, 10_000]))
        .set_write_batch_size(16)
        .set_data_page_row_count_limit(rng.choice([30, 10_000]).unwrap());
    write_foreign(rows, properties)
}

/// None, a few, many, all, or some neighbours.
fn choose_rows(rng: &mut Rng, count: usize) -> Vec<u64> {
    let (from, share) = (rng.u64(..=count as u64), [0.0, 0.01, 0.05, 0.4, 1.0][rng.usize(..5)]);
    let range = if rng.u8(..3) == 0 { from..(from + 120).min(count as u64) } else { 0..count as u64 };
    range.filter(|_| rng.f64() < share).collect()
}

/// Each column of the updated rows is left out, given as it is stored, or new.
fn random_edits(rng: &mut Rng, rows: &RecordBatch) -> Edits {
    let updated = choose_rows(rng, rows.num_rows());
    let mut deleted = choose_rows(rng, rows.num_rows());
    deleted.retain(|row| updated.binary_search(row).is_err());
    let (stored, new) = (take(rows, &updated), random::rows(rng, &rows.schema(), updated.len()));
    let columns =
        (0..rows.num_columns()).map(|index| if rng.u8(..3) == 0 { &stored } else { &new }.column(index).clone());
    let values = RecordBatch::try_new(rows.schema(), columns.collect()).unwrap();
    let given: Vec<_> = (0..rows.num_columns()).filter(|_| rng.u8(..5) > 0).collect();
    Edits { updated, values: values.project(&given).unwrap(), deleted }
}

fn take(rows: &RecordBatch, chosen: &[u64]) -> RecordBatch {
    take_record_batch(rows, &UInt64Array::from(chosen.to_vec())).unwrap()
}

/// What the edits mean, row by row.
pub fn edited(rows: &RecordBatch, edits: &Edits) -> RecordBatch {
    let kept = (0..rows.num_rows() as u64).filter(|row| edits.deleted.binary_search(row).is_err());
    let columns = rows.columns().iter().zip(rows.schema_ref().fields()).map(|(stored, field)| {
        let new = edits.values.column_by_name(field.name());
        let pick = |row| {
            edits.updated.binary_search(&row).ok().filter(|_| new.is_some()).map_or((0, row as usize), |at| (1, at))
        };
        interleave(&[stored, new.unwrap_or(stored)], &kept.clone().map(pick).collect::<Vec<_>>()).unwrap()
    });
    RecordBatch::try_new(rows.schema(), columns.collect()).unwrap()
}
