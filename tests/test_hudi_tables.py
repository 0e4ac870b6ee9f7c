"""Tables that Apache Hudi made with features of its own."""

from pathlib import Path

import pytest

from tests.harness import (
    BY_P,
    COMPACT,
    HUDI_DEFAULTS,
    MOR,
    PARTITIONED,
    READ_OPTIMIZED,
    RELEASE_OF_VERSION,
    W,
    operation,
    table_version,
)
from tests.ledger import Ledger

slow = pytest.mark.slow
NO_META_COLUMNS = {"hoodie.populate.meta.fields": "false"}
THROUGH_METADATA = {"hoodie.metadata.enable": "true"}


@pytest.mark.parametrize("version", [6, pytest.param(9, marks=slow)])
def test_default_table_is_left_with_no_stale_metadata_table(table, hudi, version):
    theirs, ledger = table.via(hudi(RELEASE_OF_VERSION[version])), Ledger(1)
    ledger.load(theirs, HUDI_DEFAULTS)
    for _ in range(2):
        assert Path(table.path, ".hoodie", "metadata").is_dir()
        ledger.upsert(table)
        ledger.check(theirs, THROUGH_METADATA)
        ledger.upsert(theirs, HUDI_DEFAULTS)
        ledger.check(table)


def test_record_index_is_refused_until_the_job_gives_it_up(table, hudi):
    theirs = table.via(hudi("0.15.0"))
    indexed = HUDI_DEFAULTS | {"hoodie.metadata.record.index.enable": "true", "hoodie.index.type": "RECORD_INDEX"}
    theirs.write([("a", "old", 1)], options=indexed | {"hoodie.metadata.record.index.min.filegroup.count": "1"})
    before = table.timeline()
    with pytest.raises(Exception, match=r"(?is)record.index.*hoodie\.metadata\.enable"):
        table.write([("a", "new", 2)])
    assert (table.timeline(), table.rows("v")) == (before, [("old",)])
    table.write([("a", "new", 2)], options={"hoodie.metadata.enable": "false"})
    assert theirs.rows("v", options=THROUGH_METADATA) == [("new",)]


@slow
def test_default_hudi_upgrades_a_parka_table_and_parka_goes_on(table, hudi, kind):
    theirs, ledger = table.via(hudi("1.2.0")), Ledger(2)
    ledger.load(table)
    ledger.upsert(table)
    ledger.upsert(theirs, HUDI_DEFAULTS | dict.fromkeys(["hoodie.write.auto.upgrade", "hoodie.write.table.version"]))
    assert table.properties()["hoodie.table.version"] == "9"
    ledger.upsert(table)
    ledger.check(table)
    ledger.check(theirs)


@slow
@pytest.mark.parametrize("version", [6, 9])
def test_renamed_and_dropped_columns_are_followed(table, hudi, kind, version):
    on_read = {"hoodie.schema.on.read.enable": "true"}
    table.options |= on_read | table_version(version)
    # Without this, Hudi 1.2 takes its own rename for a column that has gone missing.
    may_drop = {W + "schema.allow.auto.evolution.column.drop": "true"}
    peer = hudi(RELEASE_OF_VERSION[version], on_read | may_drop | {"hoodie.write.auto.upgrade": "false"})
    theirs, name = table.via(peer), f"evolved_{version}_{kind is MOR}"
    theirs.write([("a", "a1", 1, 10), ("b", "b1", 1, 20), ("c", "c1", 1, 30)], "id string, v string, ts long, n int")
    theirs.write([("c", "c2", 2, 31)], "id string, v string, ts long, n int")
    peer.sql(f"create table {name} using hudi location '{table.path}'")
    for change in "rename column v to label", "drop column n", "add columns (n int)":
        peer.sql(f"alter table {name} {change}")
    # The new `n` is another column than the one that was dropped.
    assert table.rows("label", "n") == [("a1", None), ("b1", None), ("c2", None)]

    renamed = "id string, label string, ts long, n int"
    table.write([("a", "a3", 3, 7)], renamed)
    assert theirs.rows("label", "n") == table.rows("label", "n") == [("a3", 7), ("b1", None), ("c2", None)]
    theirs.write([("b", "b4", 4, 8)], renamed, COMPACT if kind is MOR else {})
    assert theirs.rows("label", "n") == table.rows("label", "n") == [("a3", 7), ("b4", 8), ("c2", None)]


@pytest.mark.parametrize(
    "feature",
    # Hudi drops partition columns on copy-on-write only.
    [NO_META_COLUMNS, NO_META_COLUMNS | MOR, {W + "drop.partition.columns": "true"}],
    ids=["no_meta_columns-cow", "no_meta_columns-mor", "partition_columns_dropped"],
)
@pytest.mark.parametrize("creator", ["hudi", pytest.param("parka", marks=slow)])
def test_files_with_fewer_columns_are_read_and_written(table, hudi, feature, creator):
    table.options |= BY_P | feature
    theirs = table.via(hudi("0.15.0"))
    first, second = (theirs, table) if creator == "hudi" else (table, theirs)
    first.write([("a", "a1", 1, "eu"), ("b", "b1", 1, "eu"), ("c", "c1", 1, "us")], PARTITIONED)
    second.write([("a", "a2", 2, "eu"), ("d", "d2", 2, "us")], PARTITIONED)
    first.write([("b", "b3", 3, "eu")], PARTITIONED)
    table.write([("c", "", 4, "us")], PARTITIONED, operation("delete"))
    assert table.rows("v", "p") == theirs.rows("v", "p") == [("a2", "eu"), ("b3", "eu"), ("d2", "us")]


@pytest.mark.parametrize("version", [6, pytest.param(8, marks=slow), pytest.param(9, marks=slow)])
@pytest.mark.parametrize("planner", ["hudi", pytest.param("parka", marks=slow)])
def test_writes_go_on_behind_a_pending_compaction_that_the_other_engine_runs(table, hudi, version, planner):
    table.options |= MOR | table_version(version) | {"hoodie.compact.inline": "false"}
    theirs, ledger = table.via(hudi(RELEASE_OF_VERSION[version])), Ledger(3)
    first, second = (theirs, table) if planner == "hudi" else (table, theirs)
    ledger.load(first)
    ledger.upsert(first, {"hoodie.compact.schedule.inline": "true", "hoodie.compact.inline.max.delta.commits": "1"})
    (plan,) = table.pending()
    for writer, reader in (second, first), (first, second):
        ledger.upsert(writer)
        ledger.check(reader)
    assert table.pending() == [plan]

    ledger.upsert(second, COMPACT)
    assert plan in table.commits()
    ledger.check(first)
    ledger.check(second)


@slow
@pytest.mark.parametrize("version", [6, 9])
@pytest.mark.parametrize(
    "logs",
    [
        {"hoodie.logfile.data.block.format": "parquet"},
        {"hoodie.log.compaction.inline": "true", "hoodie.log.compaction.blocks.threshold": "2"},
        {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "2"},
    ],
    ids=["parquet_blocks", "log_compaction", "no_base_files"],
)
def test_every_kind_of_log_is_read_and_compacted(table, hudi, version, logs):
    table.options |= MOR | table_version(version) | {"hoodie.compact.inline": "false"}
    theirs, ledger = table.via(hudi(RELEASE_OF_VERSION[version])), Ledger(4)
    for step in ledger.load, ledger.upsert, ledger.delete, ledger.upsert, ledger.upsert:
        step(theirs, logs)
        ledger.check(table)
    ledger.upsert(table, COMPACT | {key: value for key, value in logs.items() if "index" in key})
    ledger.check(theirs, READ_OPTIMIZED)


@slow
def test_partial_update_blocks_keep_the_other_columns(table, hudi):
    table.options |= MOR
    peer = hudi("1.2.0")
    table.via(peer).write([("a", "a1", 1, 10), ("b", "b1", 1, 20)], "id string, v string, ts long, n int")
    peer.sql(f"create table patched using hudi location '{table.path}'")
    peer.sql(
        "merge into patched t using (select 'a' id, 2L ts, 11 n) s on t.id = s.id "
        "when matched then update set t.n = s.n, t.ts = s.ts"
    )
    assert table.rows("v", "n") == [("a1", 11), ("b1", 20)]
    table.write([("b", "b3", 3, 21)], "id string, v string, ts long, n int", COMPACT)
    assert table.via(peer).rows("v", "n", options=READ_OPTIMIZED) == [("a1", 11), ("b3", 21)]


@pytest.mark.parametrize(
    "setting, named",
    [
        ("hoodie.table.version=4", "version.*`4`"),
        ("hoodie.table.version=10", "version.*`10`"),
        ("hoodie.table.base.file.format=ORC", "ORC"),
        ("hoodie.bootstrap.base.path=/elsewhere", "bootstrap"),
    ],
)
def test_feature_that_parka_lacks_is_refused_by_name(table, setting, named):
    table.write([("a", "x", 1)])
    with Path(table.path, ".hoodie", "hoodie.properties").open("a") as properties:
        print(setting, file=properties)
    for use in lambda: table.write([("b", "y", 1)]), lambda: table.rows("id"):
        with pytest.raises(Exception, match=named):
            use()
    assert len(table.commits()) == 1
