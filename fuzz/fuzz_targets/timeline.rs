#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use parka_format::archive::lsm::{Manifest, Span};
use parka_format::avro;
use parka_format::commit::{CommitMetadata, WriteStat};
use parka_format::config::Layout;
use parka_format::instant::{Action, Instant};
use parka_format::names::DataFileName;
use parka_format::plans::{
    CleanMetadata, CleanPlan, CompactionPlan, RequestedReplace, RestorePlan, RollbackMetadata, RollbackPlan,
    SavepointMetadata,
};
use parka_fuzz::{choice, variants};

const NAMES: [&str; 6] = [
    "20240102030405678.inflight",
    "20240102030405678_20240102030406000.replacecommit",
    "20240102030405.compaction.requested",
    "00000001-0_0-1-2_20240102030405678.parquet",
    ".00000001-0_20240102030405678.log.1_0-1-2.cdc",
    "20240102030405678_20240102030406000_0.parquet",
];

macro_rules! records {
    ($($record:ty),*) => {
        fn empty_records() -> Vec<Vec<u8>> {
            vec![$(avro::write(&<$record>::default()).unwrap()),*]
        }

        const READERS: &[fn(&[u8])] = &[$(|file| _ = avro::read::<$record>(file)),*];
    };
}

records!(
    CleanMetadata,
    CleanPlan,
    CompactionPlan,
    RequestedReplace,
    RestorePlan,
    RollbackMetadata,
    RollbackPlan,
    SavepointMetadata
);

static FILES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let commit = CommitMetadata::new("UPSERT", [WriteStat::default()]);
    let mut files = empty_records();
    files.extend([Layout::V1, Layout::V2].map(|layout| commit.to_bytes(Action::Replace, layout).unwrap()));
    files.push(br#"{"files":[{"fileName":"1_2_0.parquet","fileLen":3}]}"#.to_vec());
    files
});

fuzz_target!(|input: &[u8]| {
    for name in variants(input, &NAMES).iter().flat_map(|name| str::from_utf8(name)) {
        if let Some(instant) = Instant::parse(name) {
            _ = instant.time.next();
            assert_eq!(Instant::parse(&instant.file_name(Layout::V2)).map(|again| again.time), Some(instant.time));
        }
        _ = (DataFileName::parse(name), Span::parse(name));
    }
    // Parsing an Avro schema is slow, so a file goes only to the reader of its kind.
    let reader = READERS.get(choice(input, FILES.len()));
    for file in variants(input, &FILES) {
        if let Some(read) = reader {
            read(&file);
            continue;
        }
        _ = Manifest::parse(&file);
        for commit in [Layout::V1, Layout::V2].into_iter().flat_map(|layout| CommitMetadata::parse(&file, layout)) {
            _ = (commit.touched().count(), commit.stats().flat_map(WriteStat::file_names).count());
        }
    }
});
