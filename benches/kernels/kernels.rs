//! Each kind of column through the encoder, the splice and the reader; and keys through the lookup and the filter.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, Decimal128Array, Float64Array, Int64Array, ListArray, RecordBatch, StringArray};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field};
use bytes::Bytes;
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use fastrand::Rng;
use parka_format::bloom::BloomFilter;
use parka_rewrite::{Codec, Edits, FileWriter, KeySet, ParquetFile, WriteOptions};

const ROWS: usize = 200_000;

/// Makes so many values of one kind.
type Column = fn(&mut Rng, usize) -> ArrayRef;

const COLUMNS: [(&str, Column); 9] = [
    ("sequence", |rng, rows| Arc::new(Int64Array::from_iter_values((rng.i64(..1 << 40)..).take(rows)))),
    ("integers", integers),
    ("doubles", |rng, rows| Arc::new(Float64Array::from_iter_values((0..rows).map(|_| rng.f64())))),
    ("decimals", |rng, rows| {
        let cents = Decimal128Array::from_iter_values((0..rows).map(|_| rng.i128(0..1_000_000)));
        Arc::new(cents.with_precision_and_scale(12, 2).unwrap())
    }),
    ("categories", |rng, rows| texts(rows, |_| format!("kind {}", rng.u8(..50)))),
    ("serials", |rng, rows| texts(rows, |row| format!("20240101120000000_{}_{row}", rng.u32(..1000) / 999))),
    ("keys", keys),
    ("words", |rng, rows| texts(rows, |_| [(); 3].map(|()| format!("w{:o}", rng.u16(..5000))).join(" "))),
    ("lists", |rng, rows| {
        let offsets = OffsetBuffer::<i32>::from_lengths((0..rows).map(|_| rng.usize(..4)));
        let (element, values) = (Field::new("element", DataType::Int64, true), integers(rng, offsets[rows] as usize));
        Arc::new(ListArray::new(element.into(), offsets, values, None))
    }),
];

/// A tenth are null.
fn integers(rng: &mut Rng, rows: usize) -> ArrayRef {
    Arc::new((0..rows).map(|_| (rng.u8(..10) > 0).then(|| rng.i64(0..1_000_000_000))).collect::<Int64Array>())
}

fn keys(rng: &mut Rng, rows: usize) -> ArrayRef {
    texts(rows, |_| format!("{:032x}", rng.u128(..)))
}

fn texts(rows: usize, text: impl FnMut(usize) -> String) -> ArrayRef {
    Arc::new(StringArray::from_iter_values((0..rows).map(text)))
}

fn batch(column: Column, seed: u64, rows: usize) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([("c", column(&mut Rng::with_seed(seed), rows), true)]).unwrap()
}

fn write(rows: &RecordBatch, codec: Codec) -> ParquetFile {
    let mut writer = FileWriter::new(Vec::new(), rows.schema(), WriteOptions { codec, ..Default::default() }).unwrap();
    writer.write(rows).unwrap();
    ParquetFile::open(Arc::new(Bytes::from(writer.finish(Vec::new()).unwrap().0))).unwrap()
}

fn splice(file: &ParquetFile, edits: &Edits) -> Vec<u8> {
    let mut writer = FileWriter::new(Vec::new(), file.schema().clone(), WriteOptions::default()).unwrap();
    writer.splice(file, edits).unwrap();
    writer.finish(Vec::new()).unwrap().0
}

fn columns(criterion: &mut Criterion) {
    for (name, column) in COLUMNS {
        let rows = batch(column, 1, ROWS);
        let (zstd, gzip) = (write(&rows, Codec::Zstd), write(&rows, Codec::Gzip));
        let update =
            |updated: Vec<u64>| Edits { values: batch(column, 2, updated.len()), updated, deleted: Vec::new() };
        let scattered = update((0..ROWS as u64).step_by(200).collect());

        let mut group = criterion.benchmark_group(name);
        group.throughput(Throughput::Elements(ROWS as u64));
        group.bench_function("write", |bencher| bencher.iter(|| write(&rows, Codec::Zstd)));
        group.bench_function("read", |bencher| {
            bencher
                .iter(|| zstd.read(zstd.schema(), None).unwrap().map(|batch| batch.unwrap().num_rows()).sum::<usize>())
        });
        for (name, file, edits) in [
            ("update neighbours", &zstd, &update((1000..1100).collect())),
            ("update every page", &zstd, &scattered),
            ("update every gzip page", &gzip, &scattered),
            ("delete in every page", &zstd, &Edits { deleted: scattered.updated.clone(), ..Edits::default() }),
        ] {
            group.bench_function(name, |bencher| bencher.iter(|| splice(file, edits)));
        }
    }
}

fn lookups(criterion: &mut Criterion) {
    let rows = batch(keys, 1, ROWS);
    let stored = || rows.column(0).as_string::<i32>().iter().flatten();
    let (file, wanted) = (write(&rows, Codec::Zstd), KeySet::new(stored().step_by(100)));
    let build_filter = || {
        let mut filter = BloomFilter::for_keys(ROWS as u64);
        filter.add_all(stored());
        filter
    };
    let filter = build_filter();

    let mut group = criterion.benchmark_group("lookup");
    group.throughput(Throughput::Elements(ROWS as u64));
    group.bench_function("find", |bencher| bencher.iter(|| file.find("c", &wanted).unwrap()));
    group.bench_function("build key set", |bencher| bencher.iter(|| KeySet::new(stored())));
    group.bench_function("build bloom filter", |bencher| bencher.iter(build_filter));
    group.bench_function("probe bloom filter", |bencher| bencher.iter(|| filter.probe(stored())));
}

criterion_group!(kernels, columns, lookups);
criterion_main!(kernels);
