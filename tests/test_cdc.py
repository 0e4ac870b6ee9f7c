"""The change data capture query, on tables that Parka or Apache Hudi wrote."""

import json
from datetime import date, datetime
from decimal import Decimal

import pytest
from pyspark.sql.functions import from_json

from tests.harness import BY_P, COW, MOR, NO_PACKING, PARTITIONED, W, incremental, operation, table_version

ENABLED = {"hoodie.table.cdc.enabled": "true"}
CDC = {"hoodie.datasource.query.incremental.format": "cdc"}
MODE = "hoodie.table.cdc.supplemental.logging.mode"
# The changes that `write_history` makes: the commit's number, the operation, and `v` before and after.
HISTORY = [
    (0, "i", None, "a1"),
    (0, "i", None, "b1"),
    (0, "i", None, "z1"),
    (1, "i", None, "c1"),
    (1, "u", "a1", "a2"),
    (2, "d", "b1", None),
    (3, "d", "z1", None),
    (3, "i", None, "y1"),
]


def write_history(table):
    table.write([("a", "a1", 1, "eu"), ("b", "b1", 1, "eu"), ("z", "z1", 1, "us")], PARTITIONED)
    table.write([("a", "a2", 2, "eu"), ("c", "c1", 1, "eu")], PARTITIONED)
    table.write([("b", "b1", 3, "eu")], PARTITIONED, operation("delete"))
    table.write([("y", "y1", 1, "us")], PARTITIONED, operation("insert_overwrite"))


def changes(table, begin="0", end=None):
    def value(image):
        record = json.loads(image or "null")
        return record and record["v"]

    commits = table.commits()
    rows = table.rows("ts_ms", "op", "before", "after", options=incremental(begin, end) | CDC)
    return sorted(((commits.index(at), op, value(old), value(new)) for at, op, old, new in rows), key=repr)


def test_each_change_comes_with_its_images(table, kind):
    table.options |= ENABLED | BY_P
    write_history(table)
    commits = table.commits()
    assert changes(table) == HISTORY
    assert changes(table, commits[0], commits[2]) == HISTORY[3:6]


def test_images_hold_every_type_in_a_form_that_spark_parses(table):
    schema = "id string, ts long, x double, price decimal(9,2), blob binary, deep map<string,array<struct<n:int>>>"
    values = ('a\n"', 1, float("inf"), Decimal("-0.05"), bytearray(b"\x00\xff"), {"k": [(1,), None]})
    times = (date(1970, 1, 3), datetime.fromtimestamp(2))
    table.options |= ENABLED
    for _ in range(2):
        table.write([values + times], f"{schema}, day date, at timestamp")
    images = table.read(incremental("0") | CDC).select(from_json("after", f"{schema}, day int, at long").alias("row"))
    assert [tuple(image.row) for image in images.collect()] == [(*values, 2, 2_000_000)] * 2


def test_stream_reads_changes(spark, table, tmp_path):
    table.options |= ENABLED
    table.write([("a", "a1", 1)])
    table.write([("a", "a2", 2)])
    stream = spark.readStream.format("hudi").options(**CDC).load(table.path).writeStream.format("json")
    query = stream.option("checkpointLocation", str(tmp_path / "checkpoint")).trigger(availableNow=True)
    query.start(str(tmp_path / "out")).awaitTermination()
    assert sorted(row.op for row in spark.read.json(str(tmp_path / "out")).collect()) == ["i", "u"]


def test_table_without_change_capture_is_refused(table):
    table.write([("a", "a1", 1)])
    with pytest.raises(Exception, match=r"hoodie.table.cdc.enabled"):
        changes(table)


@pytest.mark.parametrize(
    ("release", "version", "table_type", "mode"),
    [
        ("0.15.0", 6, COW, "DATA_BEFORE_AFTER"),
        *(
            pytest.param(*case, marks=pytest.mark.slow)
            for case in [
                ("0.15.0", 6, COW, "DATA_BEFORE"),
                ("0.15.0", 6, COW, "OP_KEY_ONLY"),
                ("0.15.0", 6, MOR, "DATA_BEFORE_AFTER"),
                ("1.2.0", 9, COW, "DATA_BEFORE_AFTER"),
                ("1.2.0", 9, COW, "OP_KEY_ONLY"),
                ("1.2.0", 9, MOR, "DATA_BEFORE"),
            ]
        ),
    ],
    ids=lambda value: value[W + "table.type"] if isinstance(value, dict) else None,
)
def test_each_engine_reads_the_changes_that_the_other_wrote(table, hudi, release, version, table_type, mode):
    table.options |= ENABLED | BY_P | table_version(version) | table_type | {MODE: mode}
    # Otherwise Hudi rewrites the small base file and writes no log.
    theirs = table.sibling("apache", NO_PACKING if table_type is MOR else {})
    write_history(table)
    write_history(theirs.via(hudi(release)))
    assert changes(theirs) == HISTORY
    assert changes(table.via(hudi(release))) == HISTORY
