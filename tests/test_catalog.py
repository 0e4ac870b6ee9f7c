"""Catalog sync: what Athena, Hive and Trino find in the metastore after a write, and queries by name."""

from dataclasses import replace

import pytest

from tests.harness import BY_P, EMBEDDED_HIVE, MOR, PARTITIONED, SYNC, W, operation, sorted_rows
from tests.harness.metastore import metastore_server, read_entry

pytestmark = pytest.mark.hive

META = [f"_hoodie_{name}" for name in ("commit_time", "commit_seqno", "record_key", "partition_path", "file_name")]
BASE_FORMAT = "org.apache.hudi.hadoop.HoodieParquetInputFormat"
REALTIME_FORMAT = "org.apache.hudi.hadoop.realtime.HoodieParquetRealtimeInputFormat"
PARQUET = "org.apache.hadoop.hive.ql.io.parquet."
SYNCED = BY_P | {W + "hive_style_partitioning": "true", SYNC + "enable": "true", SYNC + "database": "lake"}
EVERY_TYPE = """
    select 'a' id, 1L ts, 7 n, true ok, 0.5F share, 0.25D ratio, 19.99 price, date'2024-02-29' born,
           timestamp'2024-02-29 12:30:00.123456' seen, binary('xy') blob, array('x') tags, map('k', 1) counts,
           named_struct('x', 1, 'y', array(1L)) point, 'eu' p
"""


@pytest.fixture
def synced(spark, table):
    """A table that syncs to `lake.t` in the session's own metastore, with no word of a mode or an address."""
    table.options |= SYNCED
    yield table
    spark.sql("drop database if exists lake cascade")


def drop_partition(table, path, options=None):
    table.write([], PARTITIONED, operation("delete_partition") | {W + "partitions.to.delete": path} | (options or {}))


def test_entry_follows_new_and_dropped_partitions(spark, synced):
    synced.write([("a", "a1", 1, "eu"), ("b", "b1", 1, "it's 50%")], PARTITIONED, {SYNC + "batch_num": 1})
    entry = read_entry(spark, "lake", "t")
    assert (entry.kind, entry.location) == ("EXTERNAL_TABLE", f"file:{synced.path}")
    assert entry.formats == (BASE_FORMAT, PARQUET + "MapredParquetOutputFormat", PARQUET + "serde.ParquetHiveSerDe")
    assert entry.partitions == {("eu",): "p=eu", ("it's 50%",): "p=it's 50%"}

    synced.write([("a", "a2", 2, "eu"), ("c", "c1", 1, "us")], PARTITIONED)
    drop_partition(synced, "p=it's 50%")
    entry = read_entry(spark, "lake", "t")
    assert entry.partitions == {("eu",): "p=eu", ("us",): "p=us"}
    assert entry.properties["last_commit_time_sync"] == synced.commits()[-1]
    assert synced.engine.sql("select v, p from lake.t") == [("a2", "eu"), ("c1", "us")]


def test_merge_on_read_table_has_three_entries(spark, synced):
    synced.options |= MOR
    synced.write([("a", "old", 1, "eu")], PARTITIONED)
    synced.write([("a", "new", 2, "eu")], PARTITIONED)
    for name, input_format, value in (
        ("t_ro", BASE_FORMAT, "old"),
        ("t_rt", REALTIME_FORMAT, "new"),
        ("t", REALTIME_FORMAT, "new"),
    ):
        entry = read_entry(spark, "lake", name)
        assert (entry.formats[0], entry.partitions) == (input_format, {("eu",): "p=eu"})
        assert synced.engine.sql(f"select v from lake.{name}") == [(value,)]


def test_entry_follows_added_and_widened_columns_and_new_partitioning(spark, synced):
    first = spark.sql(EVERY_TYPE)
    synced.options[SYNC + "support_timestamp"] = "true"
    synced.write(first)
    entry = read_entry(spark, "lake", "t")
    assert entry.columns == [(name, "string") for name in META] + first.dtypes[:-1]
    assert entry.partition_columns == [("p", "string")]
    assert spark.table("lake.t").select(*first.columns).collect() == first.collect()

    # Hive itself would refuse the new member of the struct.
    changes = {"n": "bigint(n)", "point": "named_struct('x', 1, 'y', array(1L), 'z', nullif('z', ''))"}
    wider = first.selectExpr(*(f"{changes.get(name, name)} {name}" for name in first.columns), "nullif('new', '') note")
    synced.write(wider)
    assert read_entry(spark, "lake", "t").columns[len(META) :] == wider.drop("p").dtypes
    assert synced.engine.sql("select note, point.z from lake.t") == [("new", "z")]

    synced.write(wider, options={W + "partitionpath.field": "n"}, mode="overwrite")
    entry = read_entry(spark, "lake", "t")
    assert (entry.partition_columns, entry.partitions) == ([("n", "bigint")], {("7",): "n=7"})


def test_stream_by_name_keeps_values_in_their_columns(spark, synced, tmp_path):
    # The catalog has the partition column last, and the table has it first.
    synced.write([("eu", "a", "x", 1)], "p string, id string, v string, ts long")
    stream = spark.readStream.table("lake.t").writeStream.format("json").trigger(availableNow=True)
    stream.option("checkpointLocation", str(tmp_path / "checkpoint")).start(str(tmp_path / "out")).awaitTermination()
    assert sorted_rows(spark.read.json(str(tmp_path / "out")).select("p", "id", "v")) == [("eu", "a", "x")]


def test_failed_sync_is_reported_and_the_next_one_repairs_it(spark, synced):
    synced.write([("a", "x", 1, "eu"), ("b", "x", 1, "us")], PARTITIONED)
    wrong = {SYNC + "partition_extractor_class": "org.apache.hudi.hive.SlashEncodedDayPartitionValueExtractor"}
    with pytest.raises(Exception, match=r"is committed, but catalog sync failed.*`p=asia`"):
        synced.write([("c", "x", 1, "asia")], PARTITIONED, wrong)
    drop_partition(synced, "p=us", {SYNC + "enable": "false"})
    assert set(read_entry(spark, "lake", "t").partitions) == {("eu",), ("us",)}

    synced.write([("a", "y", 2, "eu")], PARTITIONED)
    assert set(read_entry(spark, "lake", "t").partitions) == {("asia",), ("eu",)}


def test_sync_leaves_another_table_of_the_same_name_alone(spark, synced):
    spark.sql("create database lake")
    spark.sql("create table lake.t using parquet as select 1 n")
    with pytest.raises(Exception, match="`t` is not a Hudi table"):
        synced.write([("a", "x", 1, "eu")], PARTITIONED)
    assert synced.engine.sql("select * from lake.t") == [(1,)]


def test_sync_that_cannot_arrive_is_refused_before_the_write(table, bare, subtests):
    table.options |= SYNCED
    cases = {
        "in memory": (table.via(bare), {}),
        "jdbcurl": (table, {SYNC + "jdbcurl": "jdbc:hive2://warehouse.invalid:10000"}),
        "com.example.Tool": (table, {"hoodie.meta.sync.client.tool.class": "com.example.Tool"}),
    }
    for cause, (writer, options) in cases.items():
        with subtests.test(cause), pytest.raises(Exception, match=cause):
            writer.write([("a", "x", 1, "eu")], PARTITIONED, options)
    assert table.commits() == []


def cache_and_select(spark, name):
    spark.sql(f"cache table {name}")
    return sorted_rows(spark.table(name).select("v"))


@pytest.mark.slow
def test_query_by_name_needs_no_extension_and_sees_every_commit(table, start_parka):
    other = start_parka(EMBEDDED_HIVE | {"spark.sql.hive.convertMetastoreParquet": "false"})
    table.options |= BY_P | MOR
    theirs = table.via(other)
    theirs.write([("a", "a1", 1, "eu")], PARTITIONED, {SYNC + "enable": "true", SYNC + "sync_as_datasource": "false"})
    assert other.sql("select v from t") == [("a1",)]

    table.write([("a", "a2", 2, "eu")], PARTITIONED)
    assert other.call(cache_and_select, "t") == [("a2",)]
    theirs.write([("a", "a3", 3, "eu")], PARTITIONED)
    assert other.sql("select v from t") == [("a3",)]
    theirs.write([("a", "a4", 4, "eu", "new")], f"{PARTITIONED}, note string")
    assert other.sql("select v, note from t") == [("a4", "new")]

    with pytest.raises(Exception, match="needs Parka's session extension"):
        other.sql("insert overwrite table t select * from values ('', '', '', '', '', 'z', 'z', 1, 'eu', '')")
    assert table.rows("v") == [("a4",)]


@pytest.mark.slow
def test_apache_hudi_shares_the_entries_on_a_metastore_server(spark, table, bare, hudi, kind, server, subtests):
    name = kind[W + "table.type"].lower()
    table.options |= SYNCED | {SYNC + "metastore.uris": server}
    apache = hudi("0.15.0", EMBEDDED_HIVE | {"spark.hadoop.hive.metastore.uris": server})
    ours, theirs = table.via(bare), table.sibling("apache").via(apache)
    ours.write(EVERY_TYPE, options={SYNC + "table": name})
    theirs.write(EVERY_TYPE, options={SYNC + "table": f"apache_{name}"})

    def comparable(entry):
        partitioning = {key: value for key, value in entry.properties.items() if "Col" in key or "provider" in key}
        return replace(
            entry, location="", properties=partitioning, serde_properties=entry.serde_properties | {"path": ""}
        )

    for suffix in ["", "_ro", "_rt"] if kind is MOR else [""]:
        with subtests.test(suffix):
            entries = [read_entry(spark, "lake", prefix + name + suffix, server) for prefix in ("", "apache_")]
            assert comparable(entries[0]) == comparable(entries[1])
            query = "select * from lake.{}"
            found = [apache.sql(query.format(prefix + name + suffix))[0][len(META) :] for prefix in ("", "apache_")]
            assert found[0] == found[1]

    # Each goes on from where the other's sync left off.
    for writer, region in (ours.via(apache), "us"), (ours, "asia"):
        writer.write(EVERY_TYPE.replace("'eu'", f"'{region}'"), options={SYNC + "table": name})
    assert set(read_entry(spark, "lake", name, server).partitions) == {("asia",), ("eu",), ("us",)}
    apache.sql(f"refresh table lake.{name}")
    assert apache.sql(f"select p from lake.{name}") == [("asia",), ("eu",), ("us",)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with metastore_server(tmp_path_factory.mktemp("metastore")) as uri:
        yield uri
