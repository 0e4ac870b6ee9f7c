#![no_main]

use libfuzzer_sys::fuzz_target;
use parka_format::config::{TableConfig, TableType};
use parka_format::properties;
use parka_fuzz::variants;

const ESCAPES: &[u8] = b"# comment\r\na\\ b\\:c = \\u00e9\\ud83d\\ude42\\\n  more\\t\n! other\nkey value\n";

fuzz_target!(|input: &[u8]| {
    let config = |version| TableConfig::new("t", TableType::MergeOnRead, version).to_bytes();
    for file in variants(input, &[config(6), config(9), ESCAPES.to_vec()]) {
        if let Ok(parsed) = properties::parse(&file) {
            assert_eq!(properties::parse(&properties::to_bytes(&parsed)).unwrap(), parsed);
        }
        if let Ok(config) = TableConfig::parse(&file) {
            _ = (config.check_supported(), config.timeline_dir(), config.archive_dir(), config.partition_fields());
            TableConfig::parse(&config.to_bytes()).unwrap();
        }
    }
});
