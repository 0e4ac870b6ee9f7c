"""Files in which stored pages lie beside new ones, as other Parquet readers see them."""

from contextlib import contextmanager

import duckdb
import pyarrow.parquet as pq
import pytest

from tests.harness import operation, sorted_rows

SMALL_PAGES = {"hoodie.parquet.page.size": 2048}
# Between them these take every encoding: dictionaries, differences, shared prefixes, plain values and nested levels.
COLUMNS = {
    "serial": "n * 3 + v",
    "random": "xxhash64(n, v)",
    "small": "if(n % 9 = 0, null, int(hash(n, v) % 5000))",
    "colour": "if(n % 500 = 7, concat('only ', n, ' ', v), element_at(array('red', 'grün'), int(n % 2) + 1))",
    "url": "concat('https://example.org/', repeat('é', 40), n + v)",
    "digest": "if(n between 900 and 1500, null, unhex(md5(string(n + v))))",
    "ratio": "hash(n, v) / 7d",
    "odd": "element_at(array(0f, -0f, float('NaN'), 1.5f), int((n + v) % if(n < 3000, 2, 4)) + 1)",
    "price": "cast(hash(n, v) / 100 as decimal(12, 2))",
    "flag": "hash(n, v) > 0",
    "day": "date_add(date '2024-01-01', int(n + v))",
    "at": "timestamp_micros(n * 1000001 - v)",
    "nothing": "string(null)",
    "items": "transform(slice(sequence(1, 3), 1, (n + v) % 4), i -> named_struct('k', n + i, 't', array(string(v))))",
    "counts": "if(n % 5 = 0, null, map('a', n + v, 'b', null))",
}
UPDATED = "id % 701 = 7 or id in (507, 3007) or id >= 5000"
DELETED = "id between 2000 and 2600 or id = 1007"
FILTERS = ["serial = 9023", "small < -4990", "colour = 'only 507 2'", "ratio > 3e8", "odd > 2", "odd = 0", "price < 0"]

VECTORISED, ROW_BY_ROW = ("enableNestedColumnVectorizedReader", "true"), ("enableVectorizedReader", "false")
SPARKS_OLD_FORMS = operation("bulk_insert") | {
    "hoodie.parquet.writelegacyformat.enabled": "true",
    "hoodie.parquet.outputtimestamptype": "INT96",
    "hoodie.parquet.compression.codec": "lz4",
}


def rows(version, end, where="true"):
    columns = ", ".join(f"{value} {name}" for name, value in COLUMNS.items())
    numbers = f"select id n, {version} v from range(0, {end}, 1, 1) where {where}"
    return f"select lpad(n, 5, '0') id, bigint(v) ts, {columns} from ({numbers})"


EXPECTED = rows(f"if({UPDATED}, 2, 1)", 5040, f"not ({DELETED})")


@contextmanager
def setting(sql, key, value):
    sql(f"set {key} = {value}")
    try:
        yield
    finally:
        sql(f"reset {key}")


def current_file(table):
    ((name,),) = table.rows("max(_hoodie_file_name)")
    return f"{table.path}/{name}"


def index_violations(spark, file):
    hadoop, path = spark._jvm.org.apache.parquet.hadoop, spark._jvm.org.apache.hadoop.fs.Path(file)
    source = hadoop.util.HadoopInputFile.fromPath(path, spark._jsc.hadoopConfiguration())
    return [str(violation) for violation in hadoop.ColumnIndexValidator.checkContractViolations(source)]


def spelled(table):
    """An Arrow table's user columns as text, in which a NaN equals itself and the two zeros differ."""
    table = table.set_column(table.column_names.index("at"), "at", table["at"].cast("int64"))
    return sorted(repr(tuple(row.values())) for row in table.select(["id", "ts", *COLUMNS]).to_pylist())


def as_json(frame, condition):
    return sorted_rows(frame.where(condition).selectExpr(f"to_json(struct(id, ts, {', '.join(COLUMNS)}))"))


def conditions_misread(spark, file, settings):
    """The conditions for which Spark finds other rows in `file` than it should. Most of them make it skip pages."""
    expected = spark.sql(EXPECTED).localCheckpoint()
    wanted = {condition: as_json(expected, condition) for condition in ["true", *FILTERS]}
    assert all(wanted.values())
    misread = []
    for key, value in settings:
        with setting(spark.sql, f"spark.sql.parquet.{key}", value):
            misread += [(key, it) for it in wanted if as_json(spark.read.parquet(file), it) != wanted[it]]
    return misread


def splice(table, loader, load_options):
    """Loads the table through `loader`, changes it to hold `EXPECTED`, and returns its file."""
    loader.write(rows(1, 5000), options=SMALL_PAGES | load_options)
    table.write(rows(2, 5040, UPDATED), options=SMALL_PAGES)
    table.write(rows(3, 5000, DELETED), options=SMALL_PAGES | operation("delete"))
    return current_file(table)


@pytest.mark.parametrize(
    "by_hudi, load_options",
    [
        pytest.param(False, {}, id="parka"),
        pytest.param(True, {}, id="hudi"),
        pytest.param(True, SPARKS_OLD_FORMS, id="hudi-old-forms", marks=pytest.mark.slow),
    ],
)
def test_every_reader_accepts_a_spliced_file(table, spark, hudi, tmp_path, by_hudi, load_options):
    file = splice(table, table.via(hudi("0.15.0")) if by_hudi else table, load_options)
    with setting(spark.sql, "spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS"):
        spark.sql(EXPECTED).write.parquet(str(tmp_path / "expected"))
    wanted = spelled(pq.read_table(tmp_path / "expected"))

    assert index_violations(spark, file) == []
    assert spelled(pq.read_table(file, page_checksum_verification=True)) == wanted
    assert spelled(duckdb.read_parquet(file).to_arrow_table()) == wanted
    assert conditions_misread(spark, file, [VECTORISED, ROW_BY_ROW]) == []


@pytest.mark.slow
def test_spark_3_3_reads_a_spliced_file(table, hudi):
    assert hudi("0.12.2").call(conditions_misread, splice(table, table, {}), [VECTORISED, ROW_BY_ROW]) == []


@pytest.mark.parametrize("codec", ["lz4", "lz4_raw", "none"])
def test_spark_reads_pages_in_the_rarer_codecs(table, codec):
    table.options["hoodie.parquet.compression.codec"] = codec
    table.write("select string(id) id, repeat(md5(string(id)), 9) v, 1L ts from range(0, 2000, 1, 1)")
    table.write([("7", "new", 2)])
    assert table.rows("count(*)", "count_if(v = repeat(md5(id), 9))", "count_if(v = 'new')") == [(2000, 1999, 1)]


def test_parquet_mr_trusts_the_statistics_of_floats(table, spark):
    table.write("select string(id) id, id / 4 v, 1L ts from range(0, 9, 1, 1)")
    path = spark._jvm.org.apache.hadoop.fs.Path(current_file(table))
    footer = spark._jvm.org.apache.parquet.hadoop.ParquetFileReader.readFooter(spark._jsc.hadoopConfiguration(), path)
    statistics = footer.getBlocks()[0].getColumns()[6].getStatistics()
    assert (statistics.minAsString(), statistics.maxAsString()) == ("-0.0", "2.0")


def test_rows_in_sparks_legacy_calendar_keep_their_dates_through_a_rewrite(table, hudi):
    times = ["0001-01-01 00:00:00", "1000-03-01 12:00:00.5", "1582-10-04 23:59:59", "1850-06-01 08:00:00"]
    values = ", ".join(f"('{time}', date(timestamp '{time}'), timestamp '{time}', 1L)" for time in times)
    peer = hudi("0.15.0")
    with setting(peer.sql, "spark.sql.parquet.datetimeRebaseModeInWrite", "LEGACY"):
        legacy = f"select /*+ coalesce(1) */ * from values {values} t(id, day, at, ts)"
        table.via(peer).write(legacy, options=operation("bulk_insert"))
    assert b"org.apache.spark.legacyDateTime" in pq.read_metadata(current_file(table)).metadata

    table.write("select 'new' id, date '1500-01-01' day, timestamp '1500-01-01' at, 1L ts")
    assert len(table.file_groups()) == 1
    expected = [(time[:10], time) for time in [*times, "1500-01-01 00:00:00"]]
    assert table.rows("string(day)", "string(at)") == sorted(expected)
