"""Which files a query opens, and which reader gives its rows."""

import shutil
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from pyspark.sql.functions import col, udf

from tests.harness import BY_P, MOR, PARTITIONED, SCHEMA, R, W, incremental, key_generator, operation, sorted_rows
from tests.harness.session import jvm


def keys(table, where, **arguments):
    return "".join(key for (key,) in table.rows("id", where=where, **arguments))


def test_query_neither_lists_nor_reads_a_partition_that_its_filter_rules_out(table, subtests):
    table.options |= {W + "partitionpath.field": "region,day", W + "hive_style_partitioning": "true"}
    rows = [("a", 1, "eu/north", date(2024, 1, 1)), ("b", 1, "eu", date(2024, 2, 1)), ("c", 1, None, None)]
    table.write([*rows, ("x", 1, "us", date(2020, 1, 1))], "id string, ts long, region string, day date")
    # Listing this partition would find the damage.
    shutil.rmtree(Path(table.path, "region=us"))
    matches = {
        "region = 'eu/north'": "a",
        "region in ('eu', 'asia') and ts > 0": "b",
        "region like 'eu%'": "ab",
        "region < 'f'": "ab",
        "region is null": "c",
        "year(day) = 2024 and month(day) > 1": "b",
        "day is null or region = 'eu'": "bc",
        "_hoodie_partition_path = 'region=eu/day=2024-02-01'": "b",
    }
    for condition, expected in matches.items():
        with subtests.test(condition):
            assert keys(table, condition) == expected
    with pytest.raises(Exception, match=r"region=us/day=2020-01-01.*is missing"):
        keys(table, "region = 'eu' or ts > 0")


def test_values_come_from_the_files_where_the_path_differs(table):
    empty = table.sibling("empty", BY_P)
    empty.write([("a", "x", 1, ""), ("b", "x", 1, None), ("c", "x", 1, "default")], PARTITIONED)
    assert [keys(empty, where) for where in ("p = ''", "p is null", "p = 'default'")] == ["a", "b", "c"]

    table.options |= BY_P | key_generator("TimestampBased")
    formats = {"timestamp.type": "DATE_STRING", "input.dateformat": "yyyy-MM-dd HH:mm", "output.dateformat": "yyyy/MM"}
    table.options |= {f"hoodie.keygen.timebased.{key}": value for key, value in formats.items()}
    table.write([("a", "x", 1, "2024-01-31 12:00"), ("b", "x", 1, "2024-02-01 12:00")], PARTITIONED)
    assert [keys(table, where) for where in ("p = '2024-01-31 12:00'", "p > '2024-02'")] == ["a", "b"]


def test_paths_inside_a_table_select_their_part_of_it(spark, table):
    table.options |= BY_P
    table.write([("a", "old", 1, "eu/se"), ("b", "old", 1, "eu/no"), ("c", "old", 1, "us[1]")], PARTITIONED)
    table.write([("a", "new", 2, "eu/se")], PARTITIONED)
    assert table.rows("id", "v", suffix="/eu") == [("a", "new"), ("b", "old")]
    assert [keys(table, "true", suffix=suffix) for suffix in ("/us[1]", "/eu/{no,fi}/*.parquet")] == ["c", "b"]
    assert keys(table, "true", options=incremental("0") | {R + "incr.path.glob": "/eu/n*"}) == "b"
    only = next(Path(table.path, "eu/no").glob("*.parquet"))
    assert keys(table, "true", suffix=f"/eu/no/{only.name}") == "b"
    several = spark.read.format("hudi").option(R + "paths", f"{table.path}/eu/no, {table.path}/us*").load()
    assert sorted_rows(several.select("id")) == [("b",), ("c",)]
    for suffix, message in ("/asia", "has no partition `asia`"), ("_other", "is not a Hudi table"):
        with pytest.raises(Exception, match=message):
            table.read(suffix=suffix)


def test_engine_filters_and_prunes_merged_rows_as_spark_would(table, subtests):
    table.options |= MOR
    schema = "id string, ts long, day date, at timestamp, price decimal(9,2), ok boolean, s struct<n:int,m:string>"

    def row(key, n):
        return key, n, date(1500 + n, 1, 1), datetime(2024, 1, n), Decimal(n) / 4, n > 2, (n, key)

    table.write([row("a", 1), row("b", 2), ("c", 1, None, None, None, None, None)], schema)
    table.write([row("a", 3)], schema)
    matches = {
        "ts = 1": "c",
        "day < date'1503-01-01'": "b",
        "at >= timestamp'2024-01-03'": "a",
        "price in (0.25, 0.5)": "b",
        "ok or id > 'b'": "ac",
        "not (ts = 3 and ok)": "bc",
        "s.n = 3": "a",
    }
    for condition, expected in matches.items():
        with subtests.test(condition):
            assert keys(table, condition) == expected
    assert table.read().count() == 3
    # Without generated code Spark takes rows instead of batches, and a Python worker reads them from another thread.
    table.spark.conf.set("spark.sql.codegen.wholeStage", "false")
    try:
        assert table.rows("s.m") == [("a",), ("b",), (None,)]
        assert len(table.read().select(udf(str.upper)(col("id"))).limit(1).collect()) == 1
    finally:
        table.spark.conf.unset("spark.sql.codegen.wholeStage")
    assert jvm(table.spark).dev.parka.spark.Engine.openHandles() == 0


def test_split_files_give_each_row_once_whichever_reader_takes_them(spark, table):
    table.options |= BY_P | operation("bulk_insert") | {"hoodie.parquet.block.size": 64 * 1024}
    rows = "select string(id) id, 1L ts, {}, '{}' p from range(0, 20000, 1, 1)"
    table.write(rows.format("int(id) n, named_struct('old', 1) s", "narrow"))
    table.write(rows.format("id n, named_struct('old', 1, 'new', nullif(2, 0)) s", "wide"))
    spark.conf.set("spark.sql.files.maxPartitionBytes", 16 * 1024)
    try:
        assert table.read().rdd.getNumPartitions() > 2 * len(table.base_files())
        assert table.rows("count(*)", "sum(n)") == [(40000, 2 * sum(range(20000)))]
        assert table.rows("count(*)", "count(s.new)", where="s is not null") == [(40000, 20000)]
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")


def test_loaded_frame_stays_fixed_until_it_is_refreshed(spark, table):
    table.write([("a", "old", 1)])
    cached, view = table.read().select("v").cache(), table.read()
    view.createOrReplaceTempView("loaded")
    bound = spark.read.format("hudi").schema("ID string, ts double").load(table.path)
    table.write([("a", "new", 2)])
    assert (sorted_rows(cached), sorted_rows(bound)) == ([("old",)], [("a", 1.0)])
    cached.unpersist()
    spark.sql("refresh table loaded")
    assert table.engine.sql("select v from loaded") == [("new",)]
    with pytest.raises(Exception, match="no column `absent`"):
        spark.read.format("hudi").schema(f"{SCHEMA}, absent int").load(table.path)


def test_time_travel_takes_times_of_day_and_gives_the_columns_of_then(table):
    table.write([("a", "old", 1)])
    table.write([("a", "new", 2, "added")], f"{SCHEMA}, note string")
    first = datetime.strptime(table.commits()[0], "%Y%m%d%H%M%S%f")
    then = table.read({"as.of.instant": first.isoformat(" ", "milliseconds")})
    assert (then.columns[5:], then.first().v) == (["id", "v", "ts"], "old")
    assert [table.rows("v", options={"as.of.instant": day}) for day in ("2001-01-01", "2999-01-01")] == [[], [("new",)]]


def test_two_level_lists_that_hudi_wrote_are_read(table, hudi):
    columns = {
        "array(array(1, 2), array(3))": [[1, 2], [3]],
        "array(named_struct('n', 1))": [(1,)],
        "array(map('k', array(1)))": [{"k": [1]}],
        "array(named_struct('array', array('x')))": [(["x"],)],
    }
    names = [f"c{index}" for index in range(len(columns))]
    select = ", ".join(f"{value} {name}" for value, name in zip(columns, names, strict=True))
    table.via(hudi("0.15.0")).write(f"select 'a' id, 1 ts, {select}")
    assert [table.rows(name) for name in names] == [[(value,)] for value in columns.values()]
