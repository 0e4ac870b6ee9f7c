//! How a row's record key and partition path are made.

use super::options;
use crate::keys::{GeneratorKind, ScalarUnit, TimestampType, Zone};

options! {
    /// The fields of the record key; `a.b` is a field of a struct. Without any, each row gets a generated key.
    RECORD_KEY: Vec<String> = "hoodie.datasource.write.recordkey.field" | "hoodie.table.recordkey.fields";
    /// The fields of the partition path. For the Custom generator, each may end in `:SIMPLE` or `:TIMESTAMP`.
    PARTITION_PATH: Vec<String> = "hoodie.datasource.write.partitionpath.field" | "hoodie.table.partition.fields";
    /// The class of one of Hudi's key generators. Without it, the fields decide.
    GENERATOR_CLASS: String = "hoodie.datasource.write.keygenerator.class" | "hoodie.table.keygenerator.class";
    /// The key generator, where no class is named.
    GENERATOR_TYPE: GeneratorKind = "hoodie.datasource.write.keygenerator.type" | "hoodie.table.keygenerator.type";
    /// Whether directories are called `field=value`.
    HIVE_STYLE: bool = "hoodie.datasource.write.hive_style_partitioning", default "false";
    /// Whether characters such as `/`, `:` and `%` in partition values are written as `%XX`.
    URL_ENCODE: bool = "hoodie.datasource.write.partitionpath.urlencode", default "false";
    /// Whether timestamps in keys and paths are spelled `2024-01-02 03:04:05.0` instead of in microseconds. A table
    /// that has rows keeps the spelling that they have.
    CONSISTENT_TIMESTAMPS: bool = "hoodie.datasource.write.keygenerator.consistent.logical.timestamp.enabled",
        default "false";
    /// Whether the Complex generator spells a key of one field as `value` instead of `field:value`, before table
    /// version 9. A table that has rows keeps the spelling that they have.
    BARE_COMPLEX_KEY: bool = "hoodie.write.complex.keygen.new.encoding", default "true";
    /// What the partition field of the TimestampBased generator holds.
    TIMESTAMP_TYPE: TimestampType = "hoodie.keygen.timebased.timestamp.type"
        | "hoodie.deltastreamer.keygen.timebased.timestamp.type";
    /// The unit of a `SCALAR` timestamp.
    SCALAR_UNIT: ScalarUnit = "hoodie.keygen.timebased.timestamp.scalar.time.unit"
        | "hoodie.deltastreamer.keygen.timebased.timestamp.scalar.time.unit", default "SECONDS";
    /// The Joda patterns that a `DATE_STRING` may have.
    INPUT_FORMATS: String = "hoodie.keygen.timebased.input.dateformat"
        | "hoodie.deltastreamer.keygen.timebased.input.dateformat";
    /// The text between those patterns. Of a regular expression's syntax, only `\` is understood.
    INPUT_FORMAT_DELIMITER: String = "hoodie.keygen.timebased.input.dateformat.list.delimiter.regex"
        | "hoodie.deltastreamer.keygen.timebased.input.dateformat.list.delimiter.regex", default ",";
    /// The Joda pattern of the partition path.
    OUTPUT_FORMAT: String = "hoodie.keygen.timebased.output.dateformat"
        | "hoodie.deltastreamer.keygen.timebased.output.dateformat";
    /// The zone of a `DATE_STRING` that has no offset. The default is the JVM's.
    INPUT_ZONE: Zone = "hoodie.keygen.timebased.input.timezone" | "hoodie.deltastreamer.keygen.timebased.input.timezone";
    /// The zone of the partition path. The default is the zone of a `DATE_STRING`, and else the JVM's.
    OUTPUT_ZONE: Zone = "hoodie.keygen.timebased.output.timezone"
        | "hoodie.deltastreamer.keygen.timebased.output.timezone";
    /// Both zones at once; it overrides them.
    ZONE: Zone = "hoodie.keygen.timebased.timezone" | "hoodie.deltastreamer.keygen.timebased.timezone";
    /// With the bucket index, the file groups in each partition. It must be the same in every write to a table.
    BUCKETS: u64 = "hoodie.bucket.index.num.buckets", default "256";
    /// The fields of the record key that choose the bucket. The default is all of them.
    BUCKET_FIELDS: Vec<String> = "hoodie.bucket.index.hash.field";
}
