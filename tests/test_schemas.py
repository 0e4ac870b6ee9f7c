"""Column types, and batches whose schema differs from the table's."""

import pytest

from tests.harness import BY_P, COMPACT, MOR, SCHEMA, W, operation

# A type, and a value of it that is easy to get wrong.
COMMON = [
    ("boolean", "true"),
    ("int", "-2147483648"),
    ("bigint", "9223372036854775807"),
    ("float", "'NaN'"),
    ("double", "-4.9E-324D"),
    ("decimal(4,3)", "-0.001"),
    ("decimal(18,2)", "-9999999999999999.99"),
    ("decimal(38,9)", "12345678901234567890123456789.123456789"),
    ("string", "'Łódź 大阪 🧥'"),
    ("binary", "x'00FF80'"),
    ("date", "'2032-02-29'"),
    ("timestamp", "'2032-02-29 23:59:59.999999'"),
    ("array<int>", "array(3, 1)"),
    ("array<array<int>>", "array(array(3, 1), array())"),
    ("array<struct<n:int,s:string>>", "array((1, 's'), (null, null))"),
    ("map<string,array<bigint>>", "map('k', array(1))"),
    ("struct<n:int,deep:struct<s:string,m:map<string,double>>>", "(1, ('s', map('k', 0.5)))"),
    ("array<string>", "array()"),
    ("map<string,string>", "map()"),
    ("map<string,int>", "map('k', null)"),
]
# Apache Hudi fails on these in one release or another, also in its own tables.
RARE = [
    ("timestamp_ntz", "'2032-03-28 02:30:00.000001'"),
    ("array<string>", "array('x', null)"),
    ("array<struct<only:string>>", "array(struct('x'))"),
]
# Before 1582 the Julian calendar of old Java differs from Parquet's.
ANCIENT = [
    ("date", "'0001-01-01'"),
    ("date", "'1582-10-04'"),
    ("timestamp", "'1000-03-01 12:00:00'"),
    ("timestamp", "'1899-12-31 23:59:59.5'"),
]


def batch(columns, ts, filled, empty=""):
    """A row with the columns' values for each letter of `filled`, and a row of nulls for each of `empty`."""
    values = ", ".join(f"if(filled, cast({value} as {kind}), null) c{n}" for n, (kind, value) in enumerate(columns))
    keys = ", ".join(f"('{key}', {key in filled})" for key in filled + empty)
    return f"select id, {ts} ts, {values} from values {keys} as batch(id, filled)"


def assert_round_trip(table, columns, first="upsert"):
    """A value is copied (a), replaced by null (b) and put in place of null (c), and a null is copied (d)."""
    table.write(batch(columns, 1, "ab", "cd"), options=operation(first))
    table.write(batch(columns, 2, "c", "b"))
    assert_holds(table, columns, "ac", "bd")


def assert_holds(table, columns, filled, empty):
    # As text, because Python has neither equal NaNs nor every date.
    shown = ["id", f"to_json(struct({', '.join(f'c{n}' for n in range(len(columns)))}))"]
    assert table.rows(*shown) == table.engine.sql(
        f"select {', '.join(shown)} from ({batch(columns, 0, filled, empty)})"
    )


@pytest.mark.parametrize("first", ["upsert", "bulk_insert"])
def test_every_type_round_trips(table, kind, first):
    columns = COMMON + RARE + ANCIENT
    assert_round_trip(table, columns, first)
    assert [column_type for _, column_type in table.types()[2:]] == [column_type for column_type, _ in columns]


@pytest.mark.parametrize("release", ["0.15.0", pytest.param("1.2.0", marks=pytest.mark.slow)])
def test_values_survive_being_copied_by_the_other_engine(table, hudi, kind, release):
    columns, theirs = COMMON + ANCIENT, table.via(hudi(release))
    rewrite = COMPACT if kind is MOR else {}
    assert_round_trip(table, columns)
    theirs.write(batch(columns, 3, "b"), options=rewrite)
    assert_holds(table, columns, "abc", "d")
    table.write(batch(columns, 4, "d"), options=rewrite)
    assert_holds(table, columns, "abcd", "")
    assert_holds(theirs, columns, "abcd", "")


@pytest.mark.parametrize("first", ["upsert", "bulk_insert"])
def test_byte_and_short_come_back_as_int(table, first):
    assert_round_trip(table, [("tinyint", "-128"), ("smallint", "32767")], first)
    assert table.types()[2:] == [("c0", "int"), ("c1", "int")]


def test_columns_are_matched_by_name_and_may_be_added_at_any_depth(table, kind):
    table.write("select * from values ('a', 1, named_struct('x', 1)), ('b', 1, named_struct('x', 2)) as t(id, ts, at)")
    table.write("select 'new' note, named_struct('y', 4, 'x', 3) at, 2 ts, 'b' id")
    assert table.rows("id", "at.x", "at.y", "note") == [("a", 1, None, None), ("b", 3, 4, "new")]


@pytest.mark.parametrize("option", [W + "reconcile.schema", "hoodie.write.set.null.for.missing.columns"])
def test_batch_that_lacks_a_column_is_refused_unless_the_job_asks_for_nulls(table, option):
    table.write([("a", "x", 1, "kept"), ("b", "x", 1, "lost")], f"{SCHEMA}, remark string")
    with pytest.raises(Exception, match=r"\bremark\b"):
        table.write([("b", "y", 2)])
    assert len(table.commits()) == 1
    table.write([("b", "y", 2)], options={option: "true"})
    assert table.rows("id", "v", "remark") == [("a", "x", "kept"), ("b", "y", None)]


def test_widened_column_is_read_and_filtered_in_files_of_every_age(table, kind):
    table.options |= BY_P
    expected = []
    for column_type, n in ("int", 8), ("bigint", 9_000_000_001), ("double", 0.25):
        table.write([(column_type, n, 1, column_type)], f"id string, n {column_type}, ts long, p string")
        expected = sorted([*expected, (column_type, n)])
        assert dict(table.types())["n"] == column_type
        assert table.rows("id", "n") == expected
        assert table.rows("id", "n", where="n > 7") == [row for row in expected if row[1] > 7]
