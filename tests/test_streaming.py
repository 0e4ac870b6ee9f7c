"""Structured Streaming into and out of a table."""

import json
from pathlib import Path

import pytest

from tests.harness import MOR, READ_OPTIMIZED, SCHEMA, operation, table_version

LIMIT = "hoodie.datasource.streaming.maxCommitsPerTrigger"
START = "hoodie.datasource.streaming.startOffset"


def drain(writer, checkpoint):
    """Runs a query until it has taken all that is there."""
    writer.option("checkpointLocation", str(checkpoint)).trigger(availableNow=True).start().awaitTermination()


def sink(spark, folder, path, options, mode="append"):
    stream = spark.readStream.schema(SCHEMA).option("maxFilesPerTrigger", 1).json(f"{folder}/inbox")
    drain(stream.writeStream.format("hudi").options(**options, path=path).outputMode(mode), f"{folder}/checkpoint")


def feed(table, folder, *keys, options=None, mode="append"):
    """Streams one batch for each key. The operation is an insert, so that a batch written twice shows."""
    inbox = Path(folder, "inbox")
    inbox.mkdir(parents=True, exist_ok=True)
    for key in keys:
        (inbox / f"{len(list(inbox.iterdir()))}.json").write_text(json.dumps({"id": key, "v": "x", "ts": 1}))
    table.engine.call(sink, str(folder), table.path, table.write_options(operation("insert") | (options or {})), mode)
    return "".join(key for (key,) in table.rows("id"))


def forget_last_batch(folder):
    """As if the driver had died after the table's commit and before Spark's."""
    commits = Path(folder, "checkpoint", "commits")
    last = max(commits.glob("[0-9]*"))
    for name in last.name, f".{last.name}.crc":
        (commits / name).unlink()


def source(spark, folder, path, options):
    """The values of `v` in each batch."""
    batches = []
    stream = spark.readStream.format("hudi").options(**options).load(path)
    drain(stream.writeStream.foreachBatch(lambda rows, _: batches.append(sorted(r.v for r in rows.collect()))), folder)
    return [batch for batch in batches if batch]


def consume(table, folder, options=None):
    return table.engine.call(source, str(folder), table.path, options or {})


def test_sink_skips_a_replayed_batch_and_no_other(table, tmp_path, kind):
    assert feed(table, tmp_path / "first", "a", "b") == "ab"
    forget_last_batch(tmp_path / "first")
    assert feed(table, tmp_path / "first", "c") == "abc"
    # A new query counts its batches from zero again, and in the update mode it gives only what changed.
    assert feed(table, tmp_path / "second", "d", mode="update") == "abcd"


def test_sink_keeps_a_merge_on_read_table_compacted(table, tmp_path):
    table.options |= MOR | {"hoodie.compact.inline": "false", "hoodie.compact.inline.max.delta.commits": 2}
    table.write([("a", "old", 0)])
    feed(table, tmp_path, "a", options=operation("upsert"))
    assert table.rows("v", options=READ_OPTIMIZED) == [("x",)]


def test_failed_batch_stops_the_query_and_is_written_after_a_restart(table, tmp_path):
    with pytest.raises(Exception, match="missing"):
        options = {"hoodie.datasource.write.streaming.ignore.failed.batch": "true"}
        feed(table, tmp_path, "a", options=options | {"hoodie.datasource.write.recordkey.field": "missing"})
    assert feed(table, tmp_path) == "a"


@pytest.mark.parametrize("version", [6, pytest.param(9, marks=pytest.mark.slow)])
def test_source_gives_each_change_once_in_limited_batches(table, tmp_path, kind, version):
    table.options |= table_version(version)
    table.write([("a", "a1", 1), ("b", "b1", 1)])
    assert consume(table, tmp_path / "all") == [["a1", "b1"]]
    assert consume(table, tmp_path / "new", {START: "latest"}) == []

    for row in ("a", "a2", 2), ("c", "c1", 1), ("b", "b2", 2):
        table.write([row])
    assert consume(table, tmp_path / "all", {LIMIT: 2}) == [["a2", "c1"], ["b2"]]
    assert consume(table, tmp_path / "all") == []
    assert consume(table, tmp_path / "new", {START: "latest"}) == [["a2", "b2", "c1"]]


@pytest.mark.slow
@pytest.mark.parametrize(("release", "version"), [("0.15.0", 6), ("1.2.0", 9)])
def test_running_queries_can_change_jars(table, tmp_path, hudi, release, version):
    table.options |= table_version(version)
    engines = [table.via(hudi(release)), table, table.via(hudi(release))]
    for count, (engine, key) in enumerate(zip(engines, "abc", strict=True), 1):
        assert feed(engine, tmp_path, key) == "abc"[:count]
        forget_last_batch(tmp_path)
        # Spark keeps a log of the offsets, so each engine must understand the other's.
        assert consume(engine, tmp_path / "reader") == [["x"]]
