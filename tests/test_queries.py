"""Snapshots, time travel, incremental reads, globs and filters."""

from datetime import datetime

import pytest

from tests.harness import (
    BY_P,
    COMPACT,
    MOR,
    NO_PACKING,
    PARTITIONED,
    READ_OPTIMIZED,
    SCHEMA,
    incremental,
    operation,
    table_version,
)

CLEANED = {"hoodie.cleaner.commits.retained": "1"}
ARCHIVED = CLEANED | {"hoodie.keep.min.commits": 2, "hoodie.keep.max.commits": 3, "hoodie.commits.archival.batch": 1}
SKIPPING = {"hoodie.metadata.enable": "true", "hoodie.enable.data.skipping": "true"}


def now():
    return datetime.now().strftime("%Y%m%d%H%M%S%f")[:-3]


def write_history(table):
    """Six commits. Returns the time of day after each, which no reading of the bounds can take amiss."""
    table.write([("early", "v1", 1), ("late", "v1", 1), ("never", "v1", 1)])
    times = [now()]
    for ts, key in enumerate(["early", "early", "late", "late", "late"], 2):
        table.write([(key, f"v{ts}", ts)])
        times.append(now())
    return times


@pytest.mark.parametrize("version", [6, pytest.param(8, marks=pytest.mark.slow), 9])
def test_commit_times_serve_as_bounds_on_every_version(table, kind, version):
    table.options |= table_version(version)
    table.write([("a", "a1", 1), ("b", "b1", 1), ("c", "c1", 1)])
    opened = table.read()
    table.write([("a", "a2", 2), ("c", "late", 0)])
    table.write([("b", "b3", 3)])
    first, second, third = table.commits()

    assert sorted(row.v for row in opened.collect()) == ["a1", "b1", "c1"]
    assert table.rows("v", options={"as.of.instant": second}) == [("a2",), ("b1",), ("c1",)]
    assert table.rows("v", options=incremental(first)) == [("a2",), ("b3",)]
    assert table.rows("v", options=incremental(first, second)) == [("a2",)]
    assert table.rows("v", options=incremental(third)) == []
    assert table.rows("v", options=incremental("earliest", first)) == [("a1",), ("b1",), ("c1",)]


@pytest.mark.parametrize("upkeep", [CLEANED, ARCHIVED], ids=["cleaned", "archived"])
def test_consumer_that_fell_behind_gets_every_change_or_a_usable_instant(table, upkeep):
    table.options |= upkeep
    times = write_history(table)
    assert table.rows("id", "v", options=incremental(times[0])) == [("early", "v3"), ("late", "v6")]
    for gone in incremental(times[0], times[1]), {"as.of.instant": times[1]}:
        with pytest.raises(Exception, match="|".join(table.commits()[-2:])):
            table.rows("id", options=gone)


def test_read_optimized_query_sees_logged_changes_once_they_are_compacted(table):
    table.options |= MOR
    table.write([("a", "old", 1), ("b", "old", 1), ("c", "old", 1)])
    table.write([("a", "new", 2)])
    assert table.rows("v", options=READ_OPTIMIZED) == [("old",)] * 3
    table.write([("b", "", 2)], options=operation("delete") | COMPACT)
    assert table.rows("id", "v", options=READ_OPTIMIZED) == [("a", "new"), ("c", "old")]


def test_filter_never_brings_back_a_row_that_a_log_replaced(table):
    table.options |= MOR
    table.write([("a", "old", 1), ("b", "old", 1)])
    table.write([("a", "new", 2)])
    assert (table.rows("id", where="v = 'old'"), table.rows("id", where="v = 'new'")) == ([("b",)], [("a",)])


def test_glob_selects_partitions_and_their_latest_files(table, kind):
    table.options |= BY_P
    table.write([("a", "old", 1, "eu/se"), ("b", "old", 1, "eu/no"), ("c", "old", 1, "us/ny")], PARTITIONED)
    table.write([("a", "new", 2, "eu/se")], PARTITIONED)
    assert table.rows("id", "v", suffix="/*/*/*") == [("a", "new"), ("b", "old"), ("c", "old")]
    assert table.rows("id", "v", suffix="/eu/*/*") == [("a", "new"), ("b", "old")]


def test_skipping_by_statistics_drops_no_matching_row(table, subtests):
    table.options |= NO_PACKING
    table.write([("a", "ink-red", 1, -0.0), ("b", "ink-sepia", 1, -0.0)], f"{SCHEMA}, x double")
    later = [("c", "chalk", 1, 0.0, "set"), ("d", "ink", 1, 0.0, "set"), ("e", "pen", 1, float("nan"), "set")]
    table.write(later, f"{SCHEMA}, x double, added string")
    matches = {
        "v like 'ink%'": "abd",
        "v like 'ink-r%'": "a",
        "v not like 'ink%'": "ce",
        "string(x) = '-0.0'": "ab",
        "x = 0.0D": "abcd",
        "x <= -0.0D": "abcd",
        "x < 0.0D": "",
        "x > 1.0D": "e",
        "added is null": "ab",
        "added is null and v = 'ink-red'": "a",
        "added is not null": "cde",
    }
    for condition, keys in matches.items():
        with subtests.test(condition):
            assert table.rows("id", where=condition, options=SKIPPING) == [(key,) for key in keys]
