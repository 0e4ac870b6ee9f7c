#![no_main]

use libfuzzer_sys::fuzz_target;
use parka_format::bloom::BloomFilter;
use parka_format::schema::TableSchema;
use parka_format::schema::internal::History;
use parka_fuzz::{SCHEMA, SCHEMA_JSON, variants};

const HISTORY: &str = r#"{"schemas":[{"max_column_id":3,"version_id":2,"type":"record","fields":[
{"id":1,"name":"points","optional":true,"type":{"type":"array","element_id":2,"element_optional":true,
"element":{"type":"record","fields":[{"id":3,"name":"x","optional":true,"type":"double"}]}}}]},
{"max_column_id":0,"version_id":1,"type":"record","fields":[{"id":0,"name":"points","optional":true,"type":"int"}]}]}"#;

fuzz_target!(|input: &[u8]| {
    let filter = BloomFilter::for_keys(3).to_base64();
    for file in variants(input, &[SCHEMA_JSON, HISTORY, &filter]) {
        let Ok(text) = str::from_utf8(&file) else { continue };
        if let Ok(schema) = TableSchema::parse(text) {
            assert_eq!(TableSchema::parse(&schema.to_json()).unwrap().arrow(), schema.arrow());
            _ = schema.reshaped(&SCHEMA.arrow());
        }
        if let Ok(mut history) = History::parse(&file) {
            _ = (history.is_by_name(), history.as_stored("1", &SCHEMA.arrow()), history.evolve("3", &SCHEMA));
        }
        for filter in [None, Some("DYNAMIC_V0")].into_iter().flat_map(|code| BloomFilter::parse(text, code)) {
            filter.probe([input]);
        }
    }
});
