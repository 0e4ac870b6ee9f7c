"""Apache Hudi carries on after each of Parka's table services, and Parka after each of Hudi's."""

from pathlib import Path

import pytest

from tests.harness import COMPACT, HUDI_DEFAULTS, READ_OPTIMIZED, RELEASE_OF_VERSION, table_version
from tests.ledger import Ledger
from tests.test_interop import NO_COMPACTION, TYPES, matrix

SHORT_HISTORY = {
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
    "hoodie.timeline.compaction.batch.size": "2",
}
BUSY = SHORT_HISTORY | {
    "hoodie.compact.inline.max.delta.commits": "2",
    "hoodie.clustering.inline": "true",
    "hoodie.clustering.inline.max.commits": "4",
}
TABLE = "table => 'serviced'"
DUE = "options => 'hoodie.compact.inline.max.delta.commits=1'"


def _call(spark, path, procedure, arguments):
    # Some of Hudi's procedures take no path, and all would build a metadata table.
    spark.sql(f"create table serviced using hudi location '{path}'")
    spark.conf.set("hoodie.metadata.enable", "false")
    try:
        result = spark.sql(f"call {procedure}({', '.join([TABLE, *arguments])})")
        return [row.asDict() for row in result.collect()]
    finally:
        spark.conf.unset("hoodie.metadata.enable")
        spark.sql("drop table serviced")


def call(table, procedure, *arguments):
    return table.engine.call(_call, table.path, procedure, arguments)


def engines(table, hudi, version, table_type, first="parka"):
    """The table through both engines, and its ledger."""
    table.options |= TYPES[table_type] | table_version(version)
    theirs = table.via(hudi(RELEASE_OF_VERSION[version]))
    # Hudi 1.0.2 cannot merge its own delete blocks with a long ordering column.
    ledger = Ledger(version, "int")
    return (table, theirs, ledger) if first == "parka" else (theirs, table, ledger)


def archived_commits(theirs):
    shown = call(theirs, "show_archived_commits", "limit => 100", "start_ts => '0'", "end_ts => '9'")
    return {row["commit_time"] for row in shown}


@pytest.mark.parametrize("version, table_type", matrix([(6, "mor"), (9, "mor")], [6, 8, 9], TYPES))
def test_engines_clean_archive_compact_and_cluster_after_each_other(table, hudi, version, table_type):
    _, theirs, ledger = engines(table, hudi, version, table_type)
    ledger.load(table)
    written = set()
    for step in [ledger.upsert, ledger.upsert, ledger.delete] * 4:
        written |= set(table.commits())
        step(table, BUSY)
    ledger.check(theirs)
    assert len(table.commits()) <= 5
    assert len(table.base_files()) <= 12

    for _ in range(2):
        written |= set(table.commits())
        ledger.upsert(theirs, SHORT_HISTORY | COMPACT if table_type == "mor" else SHORT_HISTORY)
    ledger.check(table)
    for _ in range(3):
        written |= set(table.commits())
        ledger.upsert(table, BUSY)
    ledger.check(theirs)
    assert written <= archived_commits(theirs) | set(table.commits())
    assert table.pending() == []
    assert {finding["status"] for finding in call(table, "check_table")} == {"ok"}


@pytest.mark.parametrize("version, planner", matrix([(6, "parka"), (9, "hudi")], [6, 8, 9], ["parka", "hudi"]))
def test_one_engine_runs_the_compaction_and_clustering_that_the_other_planned(table, hudi, version, planner):
    planning, running, ledger = engines(table, hudi, version, "mor", planner)
    ledger.load(table)
    ledger.upsert(table)
    (plan,) = call(planning, "run_compaction", "op => 'schedule'", DUE)
    ledger.upsert(table, NO_COMPACTION)
    assert call(running, "run_compaction", "op => 'execute'") == [plan | {"state": "COMPLETED"}]
    ledger.check(planning)

    call(planning, "run_clustering", "op => 'schedule'", "order => 'ts,id'")
    (pending,) = table.pending()
    (done,) = call(running, "run_clustering", "op => 'execute'")
    assert (done["timestamp"], done["input_group_size"], done["state"]) == (pending, 2, "COMPLETED")
    ledger.check(planning, READ_OPTIMIZED)
    assert len(table.file_groups()) == 2


@pytest.mark.parametrize("version, table_type, saver", matrix([(6, "mor", "parka")], [6, 9], TYPES, ["parka", "hudi"]))
def test_one_engine_restores_the_savepoint_of_the_other(table, hudi, version, table_type, saver):
    saving, restoring, ledger = engines(table, hudi, version, table_type, saver)
    ledger.load(saving)
    ledger.upsert(saving)
    saved, rows = table.commits(), dict(ledger.rows)
    assert call(saving, "create_savepoint") == [{"create_savepoint_result": True}]
    ledger.upsert(saving)
    for _ in range(4):
        ledger.upsert(table, BUSY)

    assert call(restoring, "rollback_to_savepoint") == [{"rollback_savepoint_result": True}]
    ledger.rows = rows
    assert table.commits() == saved
    ledger.check(saving)
    ledger.upsert(saving)
    ledger.check(restoring)


@pytest.mark.slow
@pytest.mark.parametrize("version", [6, 9])
@pytest.mark.parametrize("table_type", TYPES)
@pytest.mark.parametrize("writer", ["parka", "hudi"])
def test_one_engine_rolls_back_the_commit_of_the_other(table, hudi, version, table_type, writer):
    writing, undoing, ledger = engines(table, hudi, version, table_type, writer)
    ledger.load(writing)
    rows = dict(ledger.rows)
    ledger.upsert(writing)
    assert call(undoing, "rollback_to_instant", f"instant_time => '{table.commits()[-1]}'") == [
        {"rollback_result": True}
    ]
    ledger.rows = rows
    ledger.check(writing)
    ledger.upsert(writing)
    ledger.check(undoing)


@pytest.mark.slow
@pytest.mark.parametrize("version", [6, 9])
@pytest.mark.parametrize("planner", ["parka", "hudi"])
def test_one_engine_finishes_the_clean_of_the_other(table, hudi, version, planner):
    planning, finishing, ledger = engines(table, hudi, version, "cow", planner)
    ledger.load(table)
    ledger.upsert(table)
    contents = {file: file.read_bytes() for file in table.base_files()}
    call(planning, "run_clean", "clean_policy => 'KEEP_LATEST_FILE_VERSIONS'", "file_versions_retained => 1")
    kept = table.base_files()
    # As if the cleaner had died before it deleted anything.
    next(Path(table.path, ".hoodie").rglob("[0-9]*.clean")).unlink()
    for file in contents.keys() - set(kept):
        file.write_bytes(contents[file])
    assert table.base_files() != kept

    call(finishing, "run_clean")
    assert (table.base_files(), table.pending()) == (kept, [])


@pytest.mark.slow
def test_hudi_upgrades_a_table_with_parkas_archive_and_builds_its_metadata_table(table, hudi, kind):
    ledger, theirs, written = Ledger(1), table.via(hudi("1.2.0")), set()
    ledger.load(table)
    for _ in range(9):
        written |= set(table.commits())
        ledger.upsert(table, BUSY)
    ledger.upsert(theirs, HUDI_DEFAULTS | {"hoodie.write.auto.upgrade": None, "hoodie.write.table.version": None})
    assert table.properties()["hoodie.table.version"] == "9"
    for _ in range(4):
        ledger.upsert(table, BUSY)
    ledger.check(theirs)
    assert written <= archived_commits(theirs)


@pytest.mark.parametrize("version", [6, pytest.param(9, marks=pytest.mark.slow)])
def test_reports_agree_with_hudis(table, hudi, version):
    _, theirs, ledger = engines(table, hudi, version, "mor")
    ledger.load(table)
    ledger.upsert(table, COMPACT)
    call(table, "run_clustering")
    call(table, "create_savepoint")
    ledger.upsert(table)
    for procedure in ["show_commits", "show_compaction", "show_clustering", "show_savepoints"]:
        assert call(table, procedure) == call(theirs, procedure) != []

    def slices(engine):
        columns = ["partition", "file_id", "base_instant", "data_file_size", "num_delta_files", "total_delta_file_size"]
        rows = call(engine, "show_fsview_latest", "partition_path => 'p0'")
        return [list(row) for row in rows[:1]], sorted([row[column] for column in columns] for row in rows)

    assert slices(table) == slices(theirs)


@pytest.mark.slow
def test_version_5_is_serviced_for_hudi_0_12(table, hudi, kind):
    ledger, theirs = Ledger(5), table.via(hudi("0.12.2"))
    ledger.load(theirs)
    for _ in range(9):
        ledger.upsert(table, BUSY)
    ledger.check(theirs)
    for _ in range(2):
        ledger.upsert(theirs, SHORT_HISTORY)
    ledger.check(table)
    assert table.properties()["hoodie.table.version"] == "5"
