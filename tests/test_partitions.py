"""Partition values, their directories, and rows that move between them."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from tests.harness import BY_P, COMPACT, MOR, PARTITIONED, W, operation

PATH = "_hoodie_partition_path"
HIVE_STYLE, ENCODED = {W + "hive_style_partitioning": "true"}, {W + "partitionpath.urlencode": "true"}
styles = pytest.mark.parametrize("style", [{}, HIVE_STYLE], ids=["plain", "hive_style"])
TYPED = {
    "string": "north",
    "int": -3,
    "boolean": False,
    "decimal(6,3)": Decimal("4.500"),
    "date": date(2031, 7, 9),
    "timestamp": datetime(2031, 7, 9, 10, 11, 12),
}


@pytest.mark.parametrize("column_type", TYPED)
def test_values_and_nulls_of_each_type_come_back_and_can_be_filtered(table, column_type):
    value, schema = TYPED[column_type], f"id string, ts long, p {column_type}"
    table.options |= BY_P
    table.write([("set", 1, value), ("unset", 1, None)], schema, operation("bulk_insert"))
    table.write([("set", 2, value), ("unset", 2, None)], schema)
    assert table.rows("id", "ts", "p") == [("set", 2, value), ("unset", 2, None)]
    assert table.rows("id", where="p is null") == [("unset",)]
    assert table.rows("id", where=f"p = cast('{value}' as {column_type})") == [("set",)]


@styles
@pytest.mark.parametrize(
    "encoding, values",
    [({}, ["9%", "x y=z", "%2F", "é*"]), (ENCODED, ["9%", "x y=z", "%2F", "é*", "08:15", "ink", "ink/", "ink/red"])],
    ids=["raw", "encoded"],
)
def test_odd_characters_stay_part_of_the_value(table, style, encoding, values):
    table.options |= BY_P | style | encoding
    for ts in 1, 2:
        batch = [(f"k{n}", "x", ts, value) for n, value in enumerate(values)]
        table.write(batch, PARTITIONED)
    assert table.rows("id", "v", "ts", "p") == batch
    for key, _, _, value in batch:
        assert table.rows("id", where=f"p = '{value}'") == [(key,)]


@styles
def test_partition_inside_another_is_refused_since_hudi_would_not_list_it(table, style):
    table.options |= BY_P | style
    table.write([("a", "x", 1, "ink")], PARTITIONED)
    for batch in [("b", "x", 1, "ink/red")], [("b", "x", 1, "pen"), ("c", "x", 1, "pen/red")]:
        with pytest.raises(Exception, match="/red"):
            table.write(batch, PARTITIONED)
    assert table.rows("id", "p") == [("a", "ink")]


@pytest.mark.parametrize("index", ["BLOOM", "SIMPLE"])
def test_global_index_moves_a_row_back_and_forth(table, kind, index):
    table.options |= BY_P | {
        "hoodie.index.type": f"GLOBAL_{index}",
        f"hoodie.{index.lower()}.index.update.partition.path": "true",
    }
    for ts, (place, upkeep) in enumerate([("east", {}), ("west", {}), ("east", {}), ("east", {}), ("west", COMPACT)]):
        table.write([("k", "x", ts, place)], PARTITIONED, upkeep if kind is MOR else {})
        assert table.rows("ts", "p", PATH) == [(ts, place, place)]
    table.write([("k", "late", 0, "north")], PARTITIONED)
    assert table.rows("v", PATH) == [("x", "west")]
    table.write([("k", "", 0, "anywhere")], PARTITIONED, operation("delete"))
    assert table.rows("id") == []


def test_global_index_that_may_not_move_a_row_updates_it_in_place(table):
    table.options |= BY_P | {"hoodie.index.type": "GLOBAL_SIMPLE", "hoodie.simple.index.update.partition.path": False}
    table.write([("k", "old", 1, "east")], PARTITIONED)
    table.write([("k", "new", 2, "west")], PARTITIONED)
    assert table.rows("v", PATH) == [("new", "east")]


def test_default_index_treats_each_partition_by_itself(table):
    table.options |= BY_P
    table.write([("k", "old", 1, "east")], PARTITIONED)
    table.write([("k", "new", 2, "west")], PARTITIONED)
    assert table.rows("v", "p") == [("new", "west"), ("old", "east")]


def test_partition_by_names_the_partition_field(table, spark):
    for batch in [("a", "old", 1, "east"), ("b", "old", 1, "west")], [("a", "new", 2, "east")]:
        writer = spark.createDataFrame(batch, PARTITIONED).write.format("hudi").partitionBy("p")
        writer.options(**table.write_options()).save(table.path, mode="append")
    assert table.rows("id", "v", PATH) == [("a", "new", "east"), ("b", "old", "west")]


def test_filter_on_the_partition_opens_no_other_partition(table):
    table.write([("a", "x", 1, "east"), ("b", "x", 1, "west")], PARTITIONED, BY_P)
    (west,) = (file for file in table.base_files() if file.parent.name == "west")
    west.write_bytes(bytes(west.stat().st_size))
    assert table.rows("id", where="p = 'east'") == [("a",)]
