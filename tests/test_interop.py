"""Parka and Apache Hudi take turns on one table, and each reads what the other wrote."""

import itertools

import pytest

from tests.harness import (
    COMPACT,
    COW,
    MOR,
    READ_OPTIMIZED,
    RELEASE_OF_VERSION,
    SCHEMA,
    incremental,
    operation,
    payload,
    table_version,
)
from tests.ledger import Ledger

TYPES = {"cow": COW, "mor": MOR}
NO_COMPACTION = {"hoodie.compact.inline": "false"}


def matrix(quick, *axes):
    """Every combination of the axes' values; all but the `quick` ones are slow."""
    cases = itertools.product(*axes)
    return [pytest.param(*case, marks=[] if case in quick else [pytest.mark.slow]) for case in cases]


def take_turns(ledger, first, second, compact):
    """After each write, the engine whose turn is next reads the table."""
    steps = [(ledger.upsert, {}), (ledger.upsert, {}), (ledger.delete, {}), (ledger.delete, {})]
    if compact:
        steps += [(ledger.upsert, COMPACT), (ledger.upsert, {}), (ledger.upsert, {}), (ledger.upsert, COMPACT)]
    for step, options in [*steps, (ledger.upsert, {}), (ledger.upsert, {})]:
        step(first, NO_COMPACTION | options)
        ledger.check(second)
        if options:
            ledger.check(second, READ_OPTIMIZED)
        first, second = second, first


@pytest.mark.parametrize(
    "version, table_type, index, creator",
    matrix(
        [(6, "cow", "BLOOM", "parka"), (6, "mor", "SIMPLE", "hudi"), (9, "mor", "BLOOM", "parka")],
        [6, 8, 9],
        TYPES,
        ["BLOOM", "SIMPLE"],
        ["parka", "hudi"],
    ),
)
def test_engines_take_turns_and_keep_the_version(table, hudi, version, table_type, index, creator):
    table.options |= TYPES[table_type] | table_version(version) | {"hoodie.index.type": index}
    theirs = table.via(hudi(RELEASE_OF_VERSION[version]))
    first, second = (table, theirs) if creator == "parka" else (theirs, table)
    # Hudi 1.0.2 cannot merge its own delete blocks with a long ordering column.
    ledger = Ledger(version, "int" if (version, table_type) == (8, "mor") else "bigint")
    ledger.load(first)
    take_turns(ledger, second, first, compact=table_type == "mor")
    assert table.properties()["hoodie.table.version"] == str(version)
    ledger.check(table)
    ledger.check(table.via(hudi("1.2.0")))
    ledger.check_in_hudi_rs(table)


@pytest.mark.slow
def test_table_from_hudi_0_12_is_continued_as_version_5(table, hudi, kind):
    theirs, ledger = table.via(hudi("0.12.2")), Ledger(5)
    ledger.load(theirs)
    take_turns(ledger, table, theirs, compact=kind is MOR)
    assert table.properties()["hoodie.table.version"] == "5"
    ledger.check(table)


@pytest.mark.parametrize("version, table_type", matrix([(9, "cow")], [6, 8, 9], TYPES))
def test_hudi_follows_bulk_insert_and_overwrites(table, hudi, version, table_type):
    table.options |= TYPES[table_type] | table_version(version) | {"hoodie.index.type": "BLOOM"}
    theirs = table.via(hudi(RELEASE_OF_VERSION[version]))
    for seed, name in enumerate(["bulk_insert", "insert_overwrite", "insert_overwrite_table"]):
        ledger = Ledger(seed)
        ledger.load(table, operation(name))
        ledger.upsert(theirs)
        ledger.check(theirs)
        ledger.check(table)


@pytest.mark.parametrize("version, table_type", matrix([(6, "mor")], [6, 9], TYPES))
def test_hudi_reads_changes_and_earlier_states(table, hudi, version, table_type):
    table.options |= TYPES[table_type] | table_version(version)
    table.write([("a", "a1", 1), ("b", "b1", 1), ("c", "c1", 1)])
    table.write([("a", "a2", 2), ("d", "d2", 2)])
    table.write([("b", "b3", 3)])
    _, second, third = table.commits()
    # From version 8 on, Hudi compares the bounds with completion times, and the third was requested after that.
    begin = second if version == 6 else third
    theirs = table.via(hudi(RELEASE_OF_VERSION[version]))
    assert theirs.rows("v", options=incremental(begin)) == [("b3",)]
    assert theirs.rows("v", options={"as.of.instant": second}) == [("a2",), ("b1",), ("c1",), ("d2",)]


FLAGGED = f"{SCHEMA}, _hoodie_is_deleted boolean"
# What Hudi's readers merge in different ways when a log holds it as it came.
DISPUTED = [
    ([(key, "base", 50, False) for key in "abcde"] + [("f", "base", None, False)], {}),
    ([("a", "late delete", 40, True), ("b", "higher", 60, False), ("c", "delete", 55, True)], {}),
    ([("d", "delete", 1, False)], operation("delete")),
    ([("b", "lower", 55, False), ("c", "back", 10, False), ("d", "back", 10, False)], {}),
    ([("e", "null", None, False), ("f", "set", 1, False)], {}),
]
SETTLED = {
    "DefaultHoodieRecordPayload": {"a": "base", "b": "higher", "c": "back", "d": "back", "e": "base", "f": "set"},
    "OverwriteWithLatestAvroPayload": {"b": "lower", "c": "back", "d": "back", "e": "null", "f": "set"},
}


@pytest.mark.parametrize("version, rule", matrix([(6, "DefaultHoodieRecordPayload")], [6, 9], SETTLED))
def test_every_layout_gives_the_same_rows_in_every_reader(table, hudi, version, rule):
    table.options |= payload(rule) | table_version(version)
    readers = [table.engine, *(hudi(release) for release in {RELEASE_OF_VERSION[version], "1.2.0"})]
    for name, layout in {"cow": COW, "mor": MOR | NO_COMPACTION, "compacted": MOR | COMPACT}.items():
        stored = table.sibling(name, layout)
        for rows, options in DISPUTED:
            stored.write(rows, FLAGGED, options)
        for reader in readers:
            assert stored.via(reader).rows("id", "v") == list(SETTLED[rule].items()), name
