use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use fastrand::Rng;
use parka_rewrite::{Edits, FileWriter, KeySet, ParquetFile, Result, WriteOptions};
use parquet::file::properties::{WriterProperties, WriterVersion};

use crate::files::{batch, longs, metadata, small_pages, texts, write, write_foreign};
use crate::{property, random};

fn read(file: Vec<u8>, like: &RecordBatch) -> Result<RecordBatch> {
    let batches = ParquetFile::open(Arc::new(Bytes::from(file)))?.read(&like.schema(), None)?;
    Ok(concat_batches(&like.schema(), &batches.collect::<Result<Vec<_>>>()?)?)
}

/// Does everything that can be done with a file, and returns how many of those things failed.
fn failures(file: Vec<u8>, rows: &RecordBatch) -> usize {
    let Ok(file) = ParquetFile::open(Arc::new(Bytes::from(file))) else { return 1 };
    let read = |chosen| file.read(&rows.schema(), chosen)?.try_for_each(|batch| batch.map(drop));
    let splice = || {
        let mut writer = FileWriter::new(Vec::new(), rows.schema(), WriteOptions::default())?;
        writer.splice(&file, &Edits { updated: vec![1, 70], values: rows.slice(5, 2), deleted: vec![0, 99] })?;
        writer.write(rows)?;
        writer.finish(Vec::new()).map(drop)
    };
    let find = file.find("key", &KeySet::new(["7", "88"])).map(drop);
    [read(None), read(Some(&[3, 90])), splice(), find].iter().filter(|result| result.is_err()).count()
}

#[test]
fn damage_anywhere_is_an_error_or_harmless_but_never_a_panic() {
    let mut failed = 0;
    for seed in 0..property::seeds() / 4 {
        let rng = &mut Rng::with_seed(seed);
        let schema = random::schema(rng);
        let random = random::rows(rng, &schema, 100);
        let keys = texts((0..100).map(|key| key.to_string()));
        let rows = batch([
            ("key", keys),
            ("first", random.column(0).clone()),
            ("last", random.columns().last().unwrap().clone()),
        ]);
        // Without checksums and compression, the damage reaches the decoders.
        let version = if rng.bool() { WriterVersion::PARQUET_1_0 } else { WriterVersion::PARQUET_2_0 };
        let properties = WriterProperties::builder().set_writer_version(version).set_dictionary_enabled(rng.bool());
        let file = if seed % 3 == 0 { write(&rows, &small_pages()) } else { write_foreign(&rows, properties) };
        for _ in 0..60 {
            let mut damaged = file.to_vec();
            damaged[rng.usize(..file.len())] = if rng.bool() { 0xff } else { rng.u8(..) };
            failed += failures(damaged, &rows);
        }
        assert_eq!(failures(file.to_vec(), &rows), 0);
        assert!(failures(file[..rng.usize(..file.len())].to_vec(), &rows) > 0);
    }
    assert!(failed > 0);
}

#[test]
fn a_flipped_bit_in_a_page_fails_its_checksum() {
    let rows = batch([("n", longs((0..500).map(|n| n * n)))]);
    let file = write(&rows, &WriteOptions::default());
    let (start, length) = metadata(&file).row_group(0).column(0).byte_range();
    let mut damaged = file.to_vec();
    damaged[(start + length) as usize - 9] ^= 1;
    let error = read(damaged, &rows).unwrap_err().to_string();
    assert!(error.contains("does not match its checksum"), "{error}");
}
