use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal128Array, Float32Array, Float64Array, Int32Array,
    Int64Array, StructArray, TimestampMicrosecondArray,
};
use arrow_schema::Field;
use jiff::tz::{TimeZone, offset};
use parka_format::config::{TableConfig, TableType};
use parka_format::schema::{PARTITION_PATH, RECORD_KEY};

use super::bucket::{self, Buckets};
use super::*;
use crate::options::Options;

/// 2024-01-02 03:04:05.120456 UTC.
const MICROS: i64 = 1_704_164_645_120_456;

/// `key=value` pairs separated by ` & `, with short names for the common keys.
fn options(text: &str) -> Options {
    Options::new(text.split(" & ").filter_map(|pair| pair.split_once('=')).map(|(key, value)| {
        let write = |name| format!("hoodie.datasource.write.{name}");
        match key {
            "key" => (write("recordkey.field"), value),
            "by" => (write("partitionpath.field"), value),
            "hive" => (write("hive_style_partitioning"), value),
            "encode" => (write("partitionpath.urlencode"), value),
            "class" | "type" | "consistent.logical.timestamp.enabled" => (write(&format!("keygenerator.{key}")), value),
            _ if key.starts_with("hoodie.") => (key.to_owned(), value),
            _ => (format!("hoodie.keygen.timebased.{key}"), value),
        }
    }))
}

fn texts<const N: usize>(values: [Option<&str>; N]) -> ArrayRef {
    Arc::new(StringArray::from(values.to_vec()))
}

fn text(value: &str) -> ArrayRef {
    texts([Some(value)])
}

fn instant() -> ArrayRef {
    Arc::new(TimestampMicrosecondArray::from(vec![MICROS]).with_timezone("UTC"))
}

fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn new_config(version: u32) -> TableConfig {
    TableConfig::new("t", TableType::CopyOnWrite, version)
}

/// The JVM is an hour ahead of UTC. The generator goes through serde, as it does on its way to a task.
fn resolve(job: &str, config: &TableConfig, rows: &RecordBatch, stored: Option<&RecordBatch>) -> Result<KeyGenerator> {
    let partition = |rows: &RecordBatch| {
        rows.column_by_name(PARTITION_PATH).map(|paths| paths.as_string::<i32>().value(0).to_owned())
    };
    let sample = |_: &[String]| {
        Ok(stored.map(|rows| Sample { partition: partition(rows).unwrap_or_default(), rows: rows.clone() }))
    };
    let stored = stored.map(|stored| Stored { schema: stored.schema_ref(), sample: &sample });
    let generator = KeyGenerator::resolve(&options(job), config, &rows.schema(), &TimeZone::fixed(offset(1)), stored)?;
    Ok(serde_json::from_value(serde_json::to_value(generator)?)?)
}

fn table(job: &str, version: u32, rows: &RecordBatch) -> TableConfig {
    let mut config = new_config(version);
    resolve(job, &config, rows, None).unwrap().record_in(&mut config);
    config
}

/// `key @ path` of each row.
fn spell(generator: Result<KeyGenerator>, rows: &RecordBatch) -> Result<Vec<String>> {
    let generator = generator?;
    let (keys, (paths, positions)) = (generator.keys(rows)?, generator.partitions(rows)?);
    let key = |row| keys.as_ref().map_or("", |keys| keys.value(row));
    Ok(positions.iter().enumerate().map(|(row, at)| format!("{} @ {}", key(row), paths[*at as usize])).collect())
}

fn on_new_table(job: &str, rows: &RecordBatch) -> Result<Vec<String>> {
    spell(resolve(job, &new_config(6), rows, None), rows)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn values_have_javas_text() {
    let decimals =
        |scale, values: Vec<i128>| Decimal128Array::from(values).with_precision_and_scale(20, scale).unwrap();
    let cases: [(ArrayRef, &str); 9] = [
        (Arc::new(Int32Array::from(vec![i32::MIN])), "-2147483648"),
        (Arc::new(BooleanArray::from(vec![true])), "true"),
        (
            Arc::new(Float64Array::from(vec![1e10, 0.001, 1e-4, -0.0, 2f64.powi(62)])),
            "1.0E10 0.001 1.0E-4 -0.0 4.6116860184273879E18",
        ),
        (
            Arc::new(Float32Array::from(vec![0.1, 123_456_789.0, 2_600_868.0 + 0.25, 100.0, f32::NAN])),
            "0.1 1.23456792E8 2600868.2 100.0 NaN",
        ),
        (Arc::new(decimals(2, vec![1230, -5, 0])), "12.30 -0.05 0.00"),
        (Arc::new(decimals(10, vec![100, 0, -10_000, 1])), "1.00E-8 0E-10 -0.0000010000 1E-10"),
        (
            Arc::new(Date32Array::from(vec![19724, -719_162, 2_932_896, 2_932_897])),
            "2024-01-02 0001-01-01 9999-12-31 +10000-01-01",
        ),
        (Arc::new(BinaryArray::from(vec![&[0u8, 0xab][..]])), "00ab"),
        (instant(), "1704164645120456"),
    ];
    for (column, expected) in cases {
        let expected: Vec<_> = expected.split(' ').map(|text| format!("{text} @ {text}")).collect();
        assert_eq!(on_new_table("key=c & by=c", &batch([("c", column)])).unwrap(), expected);
    }
}

#[test]
fn several_fields_are_labelled_and_blanks_have_placeholders() {
    let inner = vec![Field::new("Name", arrow_schema::DataType::Utf8, true)];
    let nested = StructArray::new(
        inner.into(),
        vec![texts([Some("a/b"), Some("hidden"), Some("")])],
        Some(vec![true, false, true].into()),
    );
    let rows = batch([("id", texts([Some("1"); 3])), ("s", Arc::new(nested))]);
    assert_eq!(
        on_new_table("key=ID, s.name & by=s.name,id & hive=true & encode=true", &rows).unwrap(),
        [
            "id:1,s.Name:a/b @ s.Name=a%2Fb/id=1",
            "id:1,s.Name:__null__ @ s.Name=__HIVE_DEFAULT_PARTITION__/id=1",
            "id:1,s.Name:__empty__ @ s.Name=__HIVE_DEFAULT_PARTITION__/id=1",
        ]
    );
    assert_refused(on_new_table("key=s.name", &rows.slice(0, 2)), "`s.Name` is null or empty");
    assert_refused(on_new_table("key=s.name", &rows.slice(2, 1)), "`s.Name` is null or empty");
    assert_refused(on_new_table("key=s", &rows), "`s` is struct");
    assert_refused(on_new_table("key=idd", &rows), "`idd` is not among");
}

#[test]
fn paths_that_would_harm_the_table_are_refused() {
    let path = |value: &str| on_new_table("by=p", &batch([("p", text(value))]));
    for bad in
        ["..", "a/../b", ".", "/a", "a/", "a//b", ".hoodie", "a/.hoodie_partition_metadata", "a\nb", &"x".repeat(256)]
    {
        assert_refused(path(bad), "the partition path `");
    }
    for good in ["americas/brazil/sao_paulo", "a b=c", "12:30", "..a", "50%"] {
        assert_eq!(path(good).unwrap(), [format!(" @ {good}")]);
    }
}

#[test]
fn times_are_turned_into_dates_as_joda_does() {
    let long = |value: Option<i64>| Arc::new(Int64Array::from(vec![value])) as ArrayRef;
    let seconds = || long(Some(MICROS / 1_000_000));
    for (column, input, output, expected) in [
        (seconds(), "UNIX_TIMESTAMP", "yyyy/MM/dd HH", "2024/01/02 04"),
        (seconds(), "UNIX_TIMESTAMP & timezone=GMT-8:00", "yy-M-d'T'h a ZZ", "24-1-1T7 PM -08:00"),
        (seconds(), "SCALAR & output.timezone=JST", "xxxx-'W'ww-e EEE MMMM DDD kk", "2024-W01-2 Tue January 002 12"),
        (long(None), "SCALAR & timestamp.scalar.time.unit=days", "yyyyMMdd", "19700102"),
        (instant(), "EPOCHMILLISECONDS & consistent.logical.timestamp.enabled=true", "yyyy ss.SS", "2024 05.12"),
        (instant(), "EPOCHMILLISECONDS", "yyyy", "55972"),
        (text("20240102"), "DATE_STRING & input.dateformat=yyyy-MM-dd, yyyyMMdd", "MM/dd/yyyy", "01/02/2024"),
        (text("2 jan 24 12:05 am"), "DATE_STRING & input.dateformat=dd MMM yy hh:mm a", "yyyyMMddHHmm", "202401020005"),
        (
            text("2024-01-02T23:00:00.5-05:00"),
            "MIXED & input.dateformat=yyyy-MM-dd'T'HH:mm:ss.SSSZ",
            "dd HH SSS",
            "02 23 500",
        ),
        (text("2024-01-02T23Z"), "DATE_STRING & input.dateformat=yyyy-MM-dd'T'HHZ & timezone=GMT+8", "dd HH", "03 07"),
        (
            text("9999-12-31"),
            "DATE_STRING & input.dateformat=yyyy-MM-dd & timezone=America/New_York",
            "yyyyMMdd",
            "99991231",
        ),
        (texts([None]), "DATE_STRING & input.dateformat=yyyy-MM-dd", "yyyy/MM/dd", "1970/01/01"),
    ] {
        let job = format!("type=timestamp & by=t & output.dateformat={output} & timestamp.type={input}");
        assert_eq!(on_new_table(&job, &batch([("t", column)])).unwrap(), [format!(" @ {expected}")], "{job}");
    }
}

#[test]
fn wrong_timestamp_options_and_values_are_named() {
    for (more, words) in [
        ("input.dateformat=yyyy-MM-dd", "`2024-02-30` in the partition field `t`"),
        ("input.dateformat=yyyy-MM-ddTHH", "`T` in `yyyy-MM-ddTHH`"),
        ("input.dateformat=yyyy & timezone=UTC+8", "timezone` is `UTC+8`"),
        ("timestamp.type=SCALAR", "`t` must be a number"),
        ("", "input.dateformat` must be set"),
    ] {
        let job = format!("by=t:TIMESTAMP & output.dateformat=yyyy & timestamp.type=DATE_STRING & {more}");
        assert_refused(on_new_table(&job, &batch([("t", text("2024-02-30"))])), words);
    }
}

#[test]
fn a_table_remembers_its_generator_and_refuses_another() {
    let rows = batch([("id", text("1")), ("p", text("eu")), ("t", Arc::new(Int64Array::from(vec![0])))]);
    let first = "class=org.apache.hudi.CustomKeyGenerator & key=id & by=p:simple, t:timestamp & hive=true \
                 & hoodie.deltastreamer.keygen.timebased.timestamp.type=UNIX_TIMESTAMP & output.dateformat=yyyy";
    for version in [6, 9] {
        let config = table(first, version, &rows);
        let later = |job| spell(resolve(job, &config, &rows, Some(&rows)), &rows);
        for job in [first, "", "key=ID & by=P,T", "class=org.apache.hudi.keygen.GlobalDeleteKeyGenerator"] {
            assert_eq!(later(job).unwrap(), ["1 @ p=eu/t=1970"]);
        }
        for job in ["key=p", "key=id,p", "by=p", "by=p,t:SIMPLE", "hive=false", "type=COMPLEX", "output.dateformat=yy"]
        {
            assert_refused(later(job), "but the table has `");
        }
    }
    assert_refused(resolve("key=id", &table("", 6, &rows), &rows, Some(&rows)), "the table has none");
    assert_refused(on_new_table("class=com.example.SimpleKeyGenerator", &rows), "`com.example.SimpleKeyGenerator`");
    assert_refused(on_new_table("type=SIMPLE & key=id,p & by=p", &rows), "takes one field");
}

#[test]
fn complex_keys_of_one_field_follow_the_stored_ones() {
    let (job, rows) = ("type=COMPLEX & key=id", batch([("id", text("id:7"))]));
    assert_eq!(on_new_table(job, &rows).unwrap(), ["id:7 @ "]);
    assert_eq!(spell(resolve(job, &new_config(9), &rows, None), &rows).unwrap(), ["id:id:7 @ "]);
    for (version, key) in [(6, "id:7"), (6, "id:id:7"), (9, "id:7")] {
        let stored = batch([("id", text("id:7")), (RECORD_KEY, text(key))]);
        assert_eq!(
            spell(resolve(job, &table(job, version, &rows), &rows, Some(&stored)), &rows).unwrap(),
            [format!("{key} @ ")]
        );
    }
}

#[test]
fn timestamps_follow_the_stored_spelling_and_an_unknown_one_is_refused() {
    let (job, rows) = ("key=at & by=at", batch([("at", instant())]));
    let later = |key, path| {
        let stored = batch([("at", instant()), (RECORD_KEY, text(key)), (PARTITION_PATH, text(path))]);
        spell(resolve(job, &table(job, 6, &rows), &rows, Some(&stored)), &rows)
    };
    let (ticks, clock) = ("1704164645120456", "2024-01-02 04:04:05.12");
    for (key, path) in [(ticks, ticks), (clock, clock), (ticks, "2024-01-02 04%3A04%3A05")] {
        assert_eq!(later(key, path).unwrap(), [format!("{key} @ {path}")]);
    }
    assert_refused(later("2024-01-02 09:04:05.12", ticks), "JVM time zone");
}

#[test]
fn a_key_may_widen_only_if_its_text_stays() {
    let stored = batch([("id", Arc::new(Int32Array::from(vec![1])))]);
    let widened = |column: ArrayRef| resolve("", &table("key=id", 6, &stored), &batch([("id", column)]), Some(&stored));
    assert!(widened(Arc::new(Int64Array::from(vec![1]))).is_ok());
    assert_refused(widened(Arc::new(Float64Array::from(vec![1.0]))), "from int to double");
}

#[test]
fn buckets_hash_the_values_that_each_release_finds_in_a_key() {
    let rows = batch([("a", text("")), ("b", text(""))]);
    let candidates = |job: &str, version, key| {
        let generator = resolve(job, &new_config(version), &rows, None).unwrap();
        let options = options(&format!("{job} & hoodie.bucket.index.num.buckets=1000000"));
        Buckets::resolve(&options, &generator, version).unwrap().candidates(key).collect::<Vec<_>>()
    };
    // `List.of("x").hashCode()` is 31 + 120, and so on.
    assert_eq!(candidates("key=a", 6, "x"), [151]);
    assert_eq!(candidates("key=a", 6, "u:1"), [1, 114_315]);
    assert_eq!(candidates("key=a", 9, "u:1"), [114_315, 1]);
    assert_eq!(candidates("key=a,b", 6, "a:x,b:__null__"), [151 * 31]);
    assert_eq!(candidates("key=a,b & hoodie.bucket.index.hash.field=B", 6, "a:9:30,b:x"), [151]);
    assert_eq!(candidates("key=a,b & hoodie.bucket.index.hash.field=a", 6, "a:x,y,b:z"), [151 * 31 + 121, 116_836]);
    assert_eq!(bucket::of_file_id(&bucket::file_id(42, "9f3c1a2b-0000")), Some(42));
}

#[test]
fn partition_values_are_read_back_from_their_path() {
    let decimal = Decimal128Array::from(vec![100]).with_precision_and_scale(20, 10).unwrap();
    let rows = batch([
        ("text", text("50%/a=b")),
        ("none", texts([None])),
        ("day", Arc::new(Date32Array::from(vec![19724]))),
        ("small", Arc::new(decimal)),
        ("bytes", Arc::new(BinaryArray::from(vec![&[0u8, 0xab][..]]))),
        ("at", Arc::new(TimestampMicrosecondArray::from(vec![1_120_000]).with_timezone("UTC"))),
    ]);
    let read_back = |style| {
        let job = format!("by=text,none,day,small,bytes,at & {style}");
        let (paths, _) = resolve(&job, &new_config(6), &rows, None)?.partitions(&rows)?;
        PathReader::new(&table(&job, 6, &rows), &TimeZone::fixed(offset(1))).values(&paths[0], &rows.schema())
    };
    for style in ["hive=true", "encode=true", "hive=true & encode=true & consistent.logical.timestamp.enabled=true"] {
        assert_eq!(read_back(style).unwrap().columns(), rows.columns());
    }
    assert_refused(read_back(""), "does not have one value for each");

    let mut dropping = new_config(6);
    dropping.set(parka_format::config::DROP_PARTITION_COLUMNS, true);
    assert_refused(spell(resolve("by=text,day", &dropping, &rows, None), &rows), "a slash within a value");
}
