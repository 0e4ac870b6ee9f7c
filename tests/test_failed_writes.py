"""Writes that fail, are retried or are cancelled leave the table whole."""

import resource
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark import TaskContext

from tests.harness import BY_P, MOR, PARTITIONED, W, operation
from tests.harness.session import jvm
from tests.harness.table import save
from tests.writers import wait_until

STORED = [("a", "x", 1, "eu"), ("b", "y", 1, "us")]
FAILS_LATE = """
    select string(id) id, if(id < 29999, 'v', raise_error('the source broke')) v, 2L ts, 'eu' p
    from range(0, 30000, 1, 3)
"""


@pytest.mark.parametrize(
    "mode, name",
    [("append", "upsert"), ("append", "bulk_insert"), ("overwrite", "bulk_insert"), ("overwrite", "upsert")],
)
def test_source_that_throws_leaves_the_table_and_no_files(table, mode, name):
    table.options |= BY_P
    table.write(STORED, PARTITIONED)
    files = table.base_files()
    with pytest.raises(Exception, match="the source broke"):
        table.write(FAILS_LATE, options=operation(name), mode=mode)
    assert table.rows("id", "v", "ts", "p") == STORED
    assert (table.base_files(), table.pending()) == (files, [])


def test_overwrite_may_read_the_table_and_change_its_key_partitions_and_type(table, hudi):
    table.write(STORED, PARTITIONED, BY_P)
    reshaped = MOR | {W + "recordkey.field": "v"}
    table.write(table.read().select("id", "v", "ts", "p"), options=reshaped, mode="overwrite")
    table.options |= reshaped
    theirs = table.via(hudi("0.15.0"))
    theirs.write([("c", "y", 2, "za")], PARTITIONED)
    expected = [("x", "", "a"), ("y", "", "c")]
    assert table.rows("_hoodie_record_key", "_hoodie_partition_path", "id") == expected
    assert theirs.rows("_hoodie_record_key", "_hoodie_partition_path", "id") == expected


def write_with_failing_attempts(spark, path, options):
    """Every task fails once near its end, and the keys differ at each evaluation."""

    def fail_once(n):
        if n % 10_000 == 9_999 and TaskContext.get().attemptNumber() == 0:
            raise OSError("a passing fault")
        return n

    spark.udf.register("fail_once", fail_once, "long")
    key = "reflect('java.util.UUID', 'randomUUID')"
    save(spark, path, options, f"select {key} id, fail_once(id) ts from range(0, 20000, 1, 2)")


@pytest.mark.parametrize("name", ["upsert", "bulk_insert"])
def test_retried_tasks_over_a_changing_input_write_each_row_once(table, bare, hudi, name):
    # Small files, so that a failed attempt has already closed some.
    options = table.write_options(operation(name) | {"hoodie.parquet.max.file.size": "100000"})
    bare.call(write_with_failing_attempts, table.path, options)
    for reader in table, table.via(hudi("0.15.0")):
        assert reader.rows("count(*)", "count(distinct ts)") == [(20_000, 20_000)]
    assert {file.name for file in table.base_files()} == {name for (name,) in table.rows("_hoodie_file_name")}


@pytest.mark.parametrize("name", ["upsert", "bulk_insert"])
def test_cancelled_write_stops_and_leaves_nothing(table, spark, name):
    table.write([("a", "x", 1)])
    files, tracker = table.base_files(), spark.sparkContext.statusTracker()

    def endless_write():
        spark.sparkContext.setJobGroup(table.path, "never ends by itself")
        # The filter keeps the rows few, and each task busy for hours.
        rows = "select string(id) id, 'v' v, id ts from range(0, 1000000000000000, 1, 2) where id % 100000 = 0"
        table.write(rows, options=operation(name))

    with ThreadPoolExecutor(1) as pool:
        write = pool.submit(endless_write)
        wait_until(lambda: write.done() or tracker.getActiveStageIds())
        time.sleep(0.5)
        spark.sparkContext.cancelJobGroup(table.path)
        with pytest.raises(Exception, match="cancelled"):
            write.result()
    # Both task slots are free again, or this would never end.
    assert spark.sparkContext.parallelize([1, 2], 2).barrier().mapPartitions(lambda rows: rows).count() == 2
    assert (table.base_files(), table.pending()) == (files, [])
    table.write([("b", "y", 1)])
    assert table.rows("id") == [("a",), ("b",)]


def limit_file_size(spark, size):
    resource.prlimit(jvm(spark).ProcessHandle.current().pid(), resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.slow
def test_disk_that_takes_no_more_fails_the_write_cleanly(table, start_parka):
    """A limit on the size of the JVM's files stands in for a full disk."""
    process = start_parka()
    limited = table.via(process)
    limited.write("select string(id) id, sha2(string(id), 256) v, 1L ts from range(100000)")
    files = table.base_files()
    process.call(limit_file_size, min(file.stat().st_size for file in files) // 2)
    with pytest.raises(Exception, match="File too large"):
        limited.write("select '7' id, 'new' v, 2L ts")
    assert (table.base_files(), table.pending()) == (files, [])
    process.call(limit_file_size, resource.RLIM_INFINITY)
    limited.write("select '7' id, 'new' v, 2L ts")
    assert table.rows("count(*)", "count_if(v = 'new')") == [(100_000, 1)]
