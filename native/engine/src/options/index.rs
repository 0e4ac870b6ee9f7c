//! Where a key is looked for.

use super::options;
use crate::index::IndexType;

options! {
    /// The global types look for a key in every partition, the others in the row's own. `SIMPLE` and `BLOOM` are
    /// one lookup. `BUCKET` also fixes a key's file group by its hash.
    INDEX_TYPE: IndexType = "hoodie.index.type", default "SIMPLE";
    /// With `GLOBAL_BLOOM`, whether a row moves when its partition changes. If not, it keeps its partition values.
    BLOOM_MOVES_ROWS: bool = "hoodie.bloom.index.update.partition.path", default "true";
    /// The same, with `GLOBAL_SIMPLE`.
    SIMPLE_MOVES_ROWS: bool = "hoodie.simple.index.update.partition.path", default "true";
}
