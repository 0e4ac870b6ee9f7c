#![no_main]

use std::sync::{Arc, LazyLock};

use arrow_array::{ArrayRef, Date32Array, Decimal128Array, Int64Array, StringArray};
use libfuzzer_sys::fuzz_target;
use parka_format::log::{self, Block, BlockKind, DeleteEncoding};
use parka_fuzz::{SCHEMA, SCHEMA_JSON, choice, variants};

const RECORD: &[u8] = b"\x02k\x00\x02\x04\x00\x00\x01\x02\x04\x02b\x02abcdefgh\x00\x02\x02\x02k\x02abcdefgh\x00";

static ORDERING: LazyLock<[ArrayRef; 4]> = LazyLock::new(|| {
    [
        Arc::new(Int64Array::from(vec![1, i64::MIN])),
        Arc::new(StringArray::from(vec!["a", "é"])),
        Arc::new(Date32Array::from(vec![1, 2])),
        Arc::new(Decimal128Array::from(vec![1, -2])),
    ]
});

static FILES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let keys = StringArray::from(vec!["k", "東京"]);
    let delete = |ordering, encoding| log::delete_block("1", &SCHEMA, "p", &keys, ordering, encoding).unwrap();
    let mut files =
        vec![log::raw_avro_block(SCHEMA_JSON, &[RECORD; 2]).unwrap(), log::rollback_block("2", "1").unwrap()];
    files.push(delete(&*ORDERING, DeleteEncoding::Avro));
    files.extend(ORDERING.chunks(1).map(|ordering| delete(ordering, DeleteEncoding::Kryo)));
    files.push(files.concat());
    files
});

fn parse(file: Vec<u8>) -> impl Iterator<Item = Block> {
    log::blocks(file.into()).flatten()
}

fn read(block: &Block) {
    if block.kind == BlockKind::Delete {
        let Ok(deletes) = log::deletes(block) else { return };
        for (position, column) in ORDERING.iter().enumerate() {
            deletes.ordering(0, column.data_type());
            deletes.ordering(position, column.data_type());
        }
    } else if let Ok(rows) = log::avro_records(block, |_| true) {
        let last = log::avro_records(block, |name| name == "named").expect("what can be read can be skipped");
        assert_eq!(last.num_rows(), rows.num_rows());
    }
}

fuzz_target!(|input: &[u8]| {
    variants(input, &FILES).into_iter().flat_map(parse).for_each(|block| read(&block));
    // Most edits break a frame, so the content gets damage of its own.
    for record in variants(input, &[RECORD]) {
        parse(log::raw_avro_block(SCHEMA_JSON, &[record]).unwrap()).for_each(|block| read(&block));
    }
    for block in parse(FILES[choice(input, FILES.len())].clone()).filter(|block| block.kind == BlockKind::Delete) {
        let (version, data) = (&block.content[..4], &block.content[8..]);
        for data in variants(input, &[data]) {
            let mut damaged = block.clone();
            damaged.content = [version, &(data.len() as i32).to_be_bytes(), &data].concat().into();
            read(&damaged);
        }
    }
});
