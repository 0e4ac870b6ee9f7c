//! The size and encoding of data files.

use parka_rewrite::Codec;

use super::{choices, options};

choices!(Codec {
    Zstd = "zstd",
    Snappy = "snappy",
    Gzip = "gzip",
    Lz4 = "lz4",
    Lz4Raw = "lz4_raw",
    Uncompressed = "uncompressed" | "none",
});

options! {
    /// The size in bytes at which a base file takes no more new rows.
    MAX_FILE_SIZE: u64 = "hoodie.parquet.max.file.size", default "125829120";
    /// New rows first fill base files smaller than this many bytes; 0 or less turns that off.
    SMALL_FILE_LIMIT: i64 = "hoodie.parquet.small.file.limit", default "104857600";
    /// The bytes per row to plan file sizes with until the table has commits to measure.
    RECORD_SIZE: u64 = "hoodie.copyonwrite.record.size.estimate";
    /// The codec of newly encoded data. Copied data keeps its codec.
    COMPRESSION: Codec = "hoodie.parquet.compression.codec", default "zstd";
    /// With `false`, pages use only plain and dictionary encoding, for engines that read no other, such as Spark before
    /// 3.3. Files are then larger.
    DELTA_ENCODINGS: bool = "hoodie.parka.parquet.delta.encodings", default "true";
    /// An upper limit on the bytes of a row group.
    ROW_GROUP_SIZE: usize = "hoodie.parquet.block.size";
    /// An upper limit on the bytes of a page.
    PAGE_SIZE: usize = "hoodie.parquet.page.size";
}
