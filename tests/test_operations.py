"""Save modes, write operations, the ways that options are typed, and empty batches."""

import pytest

from tests.harness import BY_P, COMPACT, MOR, PARTITIONED, W, operation

SPREAD = [("a", "old", 9, "in"), ("b", "old", 9, "in"), ("c", "old", 9, "india")]


def test_error_and_ignore_modes_create_a_table_but_never_change_one(table):
    for mode in "error", "ignore":
        table.sibling(mode).write([("first", "x", 1)], mode=mode)
    with pytest.raises(Exception, match="already exists"):
        table.sibling("error").write([("second", "x", 1)], mode="error")
    table.sibling("ignore").write([("second", "x", 1)], mode="ignore")
    assert table.sibling("error").rows("id") == table.sibling("ignore").rows("id") == [("first",)]


def test_overwrite_mode_keeps_nothing_of_the_old_table(table):
    table.write(SPREAD, PARTITIONED, BY_P)
    table.write([(12, 1)], "n int, ts long", {W + "recordkey.field": "n"}, mode="overwrite")
    assert table.types() == [("n", "int"), ("ts", "bigint")]
    assert table.rows("_hoodie_record_key") == [("12",)]
    assert len(table.base_files()) == len(table.commits()) == 1


@pytest.mark.parametrize("name, spared", [("insert_overwrite", [("c", "old")]), ("insert_overwrite_table", [])])
def test_overwriting_operations_replace_their_partitions_or_all(table, kind, name, spared):
    table.options |= BY_P
    table.write(SPREAD, PARTITIONED)
    table.write([("a", "new", 1, "in"), ("d", "new", 1, "pe")], PARTITIONED, operation(name))
    assert table.rows("id", "v") == [("a", "new"), *spared, ("d", "new")]


@pytest.mark.parametrize(
    "batch, named", [([("any", "", 1, "in")], {}), ([], {W + "partitions.to.delete": "in"})], ids=["rows", "option"]
)
def test_delete_partition_spares_a_partition_with_a_longer_name(table, batch, named):
    table.options |= BY_P
    table.write(SPREAD, PARTITIONED)
    table.write(batch, PARTITIONED, operation("delete_partition") | named)
    assert table.rows("id", "p") == [("c", "india")]


def test_options_typed_loosely_mean_what_the_clean_ones_do(table):
    loose = {
        W + "operation": "Upsert",
        W + "table.type": "merge_on_read",
        W + "hive_style_partitioning": "TRUE",
        W + "recordkey.field": "id, v",
    }
    table.options |= BY_P
    table.write([("a", "x", 1, "in")], PARTITIONED, loose)
    clean = MOR | {W + "hive_style_partitioning": "true", W + "recordkey.field": "id,v"}
    table.write([("a", "x", 2, "in")], PARTITIONED, clean)
    assert table.rows("_hoodie_record_key", "_hoodie_partition_path", "ts") == [("id:a,v:x", "p=in", 2)]
    assert table.properties()["hoodie.table.type"] == "MERGE_ON_READ"


def test_session_settings_apply_unless_the_writer_says_otherwise(table, spark, request):
    request.addfinalizer(lambda: spark.conf.unset(W + "operation"))
    spark.conf.set(W + "operation", "insert")
    table.write([("a", "x", 1), ("a", "y", 2)])
    table.write([("b", "x", 1), ("b", "y", 2)], options=operation("upsert"))
    assert table.rows("id", "v") == [("a", "x"), ("a", "y"), ("b", "y")]


def test_rows_read_from_the_table_can_be_written_back_with_their_meta_columns(table, kind):
    table.write([("a", "x", 1), ("b", "x", 1)])
    stored = table.read().where("id = 'a'")
    table.write(stored.withColumn("ts", stored.ts + 1))
    first, second = table.commits()
    assert table.rows("id", "ts", "_hoodie_commit_time") == [("a", 2, second), ("b", 1, first)]


def test_interpreted_plans_lose_no_row(table, spark, kind, request):
    """Without whole-stage code generation, Spark reuses row objects in other places."""
    request.addfinalizer(lambda: spark.conf.unset("spark.sql.codegen.wholeStage"))
    spark.conf.set("spark.sql.codegen.wholeStage", "false")
    table.write("select id, 1L ts from range(0, 5)")
    table.write("select id, 2L ts from range(3, 8)")
    assert table.rows("id", "ts") == [(n, 1 if n < 3 else 2) for n in range(8)]


def test_empty_batches_give_a_table_its_schema_and_never_take_its_rows(table):
    table.options |= {"hoodie.cleaner.commits.retained": 1, "hoodie.keep.min.commits": 2, "hoodie.keep.max.commits": 3}
    table.write([])
    assert (table.types(), table.rows("id")) == ([("id", "string"), ("v", "string"), ("ts", "bigint")], [])
    table.write([("a", "x", 1)])
    for _ in range(6):
        table.write([])
    assert table.rows("id", "v", "ts") == [("a", "x", 1)]


def test_file_that_a_losing_task_wrote_after_the_commit_is_never_read(table, kind):
    table.write([("a", "old", 1), ("b", "old", 1)])
    for committed in table.base_files():
        file_id, _, rest = committed.name.split("_")
        committed.with_name(f"{file_id}_99-99-9999_{rest}").write_bytes(b"cut short")
    assert table.rows("v") == [("old",), ("old",)]
    table.write([("a", "new", 2)], options=COMPACT if kind is MOR else {})
    assert table.rows("id", "v") == [("a", "new"), ("b", "old")]
