//! How a file is written.

use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// How pages are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Codec {
    Uncompressed,
    Snappy,
    Gzip,
    /// LZ4 in Hadoop's framing.
    Lz4,
    Lz4Raw,
    #[default]
    Zstd,
}

/// Asked between batches and between row groups, on the caller's thread. Its error ends the work, and comes back
/// as [`Error::Io`](crate::Error::Io).
pub type Cancel = Arc<dyn Fn() -> io::Result<()> + Send + Sync>;

#[derive(Clone)]
pub struct WriteOptions {
    /// For what is encoded. Copied bytes keep the codec they have.
    pub codec: Codec,
    /// Whether the file may have pages in the delta encodings, which Spark reads from 3.3 on. If not, stored ones are
    /// encoded anew.
    pub deltas: bool,
    /// The cores to use. With one, all work is done on the caller's thread.
    pub threads: usize,
    /// Top-level text columns that hold one value in every row of the file, spliced rows included.
    pub constants: Vec<(String, String)>,
    /// Top-level text columns whose values are known to differ, so that no dictionary is tried.
    pub unique: Vec<String>,
    /// A row group ends at this many rows, or at `row_group_bytes` compressed bytes.
    pub row_group_rows: usize,
    pub row_group_bytes: usize,
    /// A page ends at this many rows, or at `page_bytes` bytes of values.
    pub page_rows: usize,
    pub page_bytes: usize,
    pub cancel: Option<Cancel>,
}

impl Default for WriteOptions {
    fn default() -> Self {
        Self {
            codec: Codec::default(),
            deltas: true,
            threads: 1,
            constants: Vec::new(),
            unique: Vec::new(),
            row_group_rows: 1 << 20,
            row_group_bytes: 32 << 20,
            page_rows: 1 << 14,
            page_bytes: 256 << 10,
            cancel: None,
        }
    }
}

impl WriteOptions {
    pub(crate) fn check_cancelled(&self) -> io::Result<()> {
        self.cancel.as_ref().map_or(Ok(()), |cancel| cancel())
    }
}
