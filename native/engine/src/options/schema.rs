//! How a batch may differ from the table's schema.

use super::options;

options! {
    /// Whether columns that the batch lacks are set to null in the rows that it writes. If not, it is refused.
    NULL_FOR_MISSING: bool = "hoodie.write.set.null.for.missing.columns", default "false";
    /// The same as `hoodie.write.set.null.for.missing.columns`.
    RECONCILE: bool = "hoodie.datasource.write.reconcile.schema", default "false";
    /// Whether columns that the batch lacks are dropped from the table, unless one of the options above keeps them.
    DROP_MISSING: bool = "hoodie.datasource.write.schema.allow.auto.evolution.column.drop", default "false";
}
