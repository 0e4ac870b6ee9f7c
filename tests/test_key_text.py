"""Parka and Apache Hudi write the same rows to a table each, and must give them the same keys and paths."""

import pytest

from tests.harness import W, key_generator, operation, table_version

slow = pytest.mark.slow
TIME_BASED = "hoodie.keygen.timebased."
CONSISTENT = {W + "keygenerator.consistent.logical.timestamp.enabled": "true"}
VALUES = """
    select id ts, xxhash64(id) h, hash(id) i, id % 2 = 0 flag,
    double(xxhash64(id)) / pow(10, id % 30) d, float(hash(id) % 1000000 / pow(10, id % 12 - 3)) f,
    cast(cast(hash(id) as decimal(10)) / cast(pow(10, id % 20) as decimal(20)) as decimal(30, 12)) small,
    cast(hash(id) as decimal(12)) whole, date_add(date'1600-01-01', pmod(hash(id), 3000000)) day,
    timestamp_micros(xxhash64(id) % 2000000000000000) at, timestamp_millis(id * 10) round_at,
    unhex(hex(id)) bytes, element_at(array('', null, 'a,b:c', 'Łódź 🧥'), int(id % 4) + 1) text,
    if(id % 3 = 0, null, named_struct('n', id)) nested
    from range(2000)
"""
KEY_OF_ALL = {W + "recordkey.field": "h,i,flag,d,f,small,whole,day,at,round_at,bytes,text,nested.n"}
PATH_VALUES = """
    select id, id ts, element_at(array('', null, 'a b=c%é', '"#\\'*/:?\\\\{}[]^'), int(id) + 1) text,
    if(id = 0, null, date_add(date'2024-01-01', int(id))) day, cast(id / 4 as decimal(5, 2)) price,
    timestamp_millis(id * 1500) at from range(4)
"""
EVERY_LETTER = "G C yyyy yy YYYY xxxx ww e EEE EEEE DDD M MMM MMMM d a K h H k m s S SSSS Z 'o''clock'"
# The turn of a year and of a week-year, both changes of summer time in New York, noon, and before 1970.
MILLIS = [1735516800000, 1609459199999, 1710053999000, 1710054000000, 1730613600000, 1720108800050, -1, None]


def time_based(kind, output, **more):
    options = {"timestamp.type": kind, "output.dateformat": output} | {k.replace("_", "."): v for k, v in more.items()}
    generator = key_generator("TimestampBased") | {W + "partitionpath.field": "t"}
    return generator | {TIME_BASED + key: value for key, value in options.items()}


def times(kind, values):
    literals = ", ".join("null" if value is None else f'"{value}"' for value in values)
    return f"select pos id, pos ts, cast(col as {kind}) t from (select posexplode(array({literals})))"


CASES = {
    "every_type": (VALUES, KEY_OF_ALL),
    "encoded_paths": (
        PATH_VALUES,
        {W + "partitionpath.field": "text,day,price,at", W + "hive_style_partitioning": "true"}
        | {W + "partitionpath.urlencode": "true"}
        | CONSISTENT,
    ),
    "every_letter": (
        times("long", MILLIS),
        time_based("EPOCHMILLISECONDS", EVERY_LETTER, output_timezone="America/New_York"),
    ),
    "several_inputs": (
        times(
            "string",
            ["2024-2-3", "20240229", "3 MARCH 99 12:30 am", "2024-11-03T01:30:00.5", "2024-01-01T00:00-0330", None],
        ),
        time_based(
            "DATE_STRING",
            "yyyy/MM/dd/HHmmssSSS",
            input_dateformat="yyyy-MM-dd, yyyyMMdd,d MMM yy hh:mm a,yyyy-MM-dd'T'HH:mm:ss.SSS,yyyy-MM-dd'T'HH:mmZ",
            input_timezone="America/New_York",
            output_timezone="GMT+5:30",
        ),
    ),
}
SLOW_CASES = {
    "consistent_timestamps": (VALUES, KEY_OF_ALL | CONSISTENT),
    "plain_paths": (PATH_VALUES + " where id < 3", {W + "partitionpath.field": "text,day,price,at"}),
    "zone_from_the_text": (
        times("string", ["2024-01-01T23+09:00", "2024-01-01T23Z", "2024-06-01T00-07"]),
        time_based("DATE_STRING", "yyyyMMddHH Z", input_dateformat="yyyy-MM-dd'T'HHZ"),
    ),
    "days_from_a_date": (
        times("date", ["2024-02-29", "1969-12-31", None]),
        time_based("SCALAR", "yyyy-MM-dd", timestamp_scalar_time_unit="days", timezone="IST"),
    ),
    "seconds_from_a_double": (times("double", [1700000000.9, -0.5]), time_based("UNIX_TIMESTAMP", "yyyyMMddHHmmss")),
    "timestamp_as_a_number": (times("timestamp", ["2024-01-02 03:04:05"]), time_based("EPOCHMILLISECONDS", "yyyyMMdd")),
    "timestamp_as_itself": (
        times("timestamp", ["2024-01-02 03:04:05", None]),
        time_based("UNIX_TIMESTAMP", "yyyyMMddHHmmss") | CONSISTENT,
    ),
    "custom": (
        times("long", MILLIS[:2]),
        time_based("EPOCHMILLISECONDS", "yyyy/MM")
        | key_generator("Custom")
        | {W + "recordkey.field": "id,t", W + "partitionpath.field": "t:TIMESTAMP,id:SIMPLE"}
        | {W + "hive_style_partitioning": "true"},
    ),
}


def assert_engines_agree(table, peer, query, *expressions):
    theirs = table.sibling("hudi").via(peer)
    table.write(query, options=operation("insert"))
    theirs.write(query, options=operation("insert"))
    expected = theirs.via(table.engine).rows("ts", *expressions)
    assert len(expected) == table.spark.sql(query).count()
    assert table.rows("ts", *expressions) == expected


@pytest.mark.parametrize("name", [*CASES, *(pytest.param(name, marks=slow) for name in SLOW_CASES)])
def test_keys_and_paths_have_hudis_text(table, hudi, name):
    query, options = (CASES | SLOW_CASES)[name]
    table.options |= options
    assert_engines_agree(table, hudi("0.15.0"), query, "_hoodie_record_key", "_hoodie_partition_path")


@slow
@pytest.mark.parametrize("release, version", [("0.15.0", 6), ("1.2.0", 9)])
# Hudi 1.2.0 never returns if the last field holds a colon and is not hashed.
@pytest.mark.parametrize("key, hashed", [("a", "a"), ("a,b", "a,b"), ("a,b", "b")])
def test_keys_with_separators_go_to_the_bucket_that_the_versions_release_picks(
    table, hudi, release, version, key, hashed
):
    texts = "explode(array('x', 'é🧥', '9:30', 'x,y', 'p,q:r', ':', '__null__'))"
    query = f"select a, b, hash(a, b) ts from (select {texts} a), (select {texts} b)"
    table.options |= table_version(version) | {
        W + "recordkey.field": key,
        "hoodie.index.type": "BUCKET",
        "hoodie.bucket.index.num.buckets": "7",
        "hoodie.bucket.index.hash.field": hashed,
    }
    query += " where b = 'x'" if key == "a" else ""
    assert_engines_agree(table, hudi(release), query, "substring(_hoodie_file_name, 1, 8)")


@slow
def test_paths_that_hudis_sql_gave_to_timestamps_are_continued(table, hudi):
    peer = hudi("0.15.0")
    peer.sql(
        "create table by_time (id string, ts long, at timestamp) using hudi partitioned by (at) "
        f"tblproperties (primaryKey = 'id', preCombineField = 'ts') location '{table.path}'"
    )
    row = "select 'k' id, {}L ts, timestamp'2024-01-02 03:04:05' at"
    peer.sql(f"insert into by_time {row.format(1)}")
    table.write(row.format(2), options={"hoodie.table.name": "by_time"})
    assert table.rows("ts", "_hoodie_partition_path") == [(2, "at=2024-01-02 03%3A04%3A05")]
