"""Hudi's built-in payloads that do more than choose a row. Apache Hudi must give the same rows for the same writes."""

from dataclasses import dataclass, field

import pytest

from tests.harness import COMPACT, MOR, RELEASE_OF_VERSION, W, payload, table_version

UNAVAILABLE = "__debezium_unavailable_value"


@dataclass
class Case:
    schema: str
    batches: list
    expected: list
    options: dict = field(default_factory=dict)


CASES = {
    "OverwriteNonDefaultsWithLatestAvroPayload": Case(
        "id string, v string, n int, ts long",
        [
            [("a", "kept", 1, 5), ("b", "gone", 2, 5)],
            [("a", None, 0, 6), ("b", "", None, 7), ("c", None, None, 6)],
        ],
        [("a", "kept", 0), ("b", "", 2), ("c", None, None)],
    ),
    "PartialUpdateAvroPayload": Case(
        "id string, v string, n int, ts long",
        [
            [("a", "kept", 1, 5), ("b", "kept", None, 5)],
            [("a", None, 9, 6), ("b", "late", 9, 4), ("c", "early", None, 1), ("c", None, 9, 2)],
        ],
        [("a", "kept", 9), ("b", "kept", 9), ("c", "early", 9)],
    ),
    "AWSDmsAvroPayload": Case(
        "id string, v string, n int, ts long, Op string",
        [
            [("a", "in", 1, 1, "I"), ("b", "in", 1, 1, "I")],
            [("a", "up", 2, 2, "U"), ("b", "in", 1, 2, "D"), ("c", "in", 1, 2, "I"), ("d", "in", 1, 2, "D")],
        ],
        [("a", "up", 2), ("c", "in", 1)],
    ),
    "debezium.PostgresDebeziumAvroPayload": Case(
        "id string, v string, n int, _event_lsn long, _change_operation_type string",
        [
            [("a", "large text", 1, 50, "c"), ("b", "in", 1, 50, "c"), ("c", "in", 1, 50, "c")],
            [("a", UNAVAILABLE, 2, 60, "u"), ("b", "late", 2, 40, "u"), ("c", "in", 1, 60, "d")],
        ],
        [("a", "large text", 2), ("b", "in", 1)],
        {W + "precombine.field": "_event_lsn"},
    ),
    "debezium.MySqlDebeziumAvroPayload": Case(
        "id string, v string, n int, _event_seq string, _event_bin_file string, _event_pos long, "
        "_change_operation_type string",
        [
            [(key, "in", 1, "002.90", "bin.002", 90, "c") for key in "abc"],
            # Positions compare as numbers: as text, 100 would come before 90.
            [
                ("a", "up", 2, "002.100", "bin.002", 100, "u"),
                ("b", "late", 2, "001.500", "bin.001", 500, "u"),
                ("c", "in", 1, "003.4", "bin.003", 4, "d"),
            ],
        ],
        [("a", "up", 2), ("b", "in", 1)],
        {W + "precombine.field": "_event_seq"},
    ),
}


@pytest.mark.parametrize("version", [6, pytest.param(9, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", CASES)
def test_payload_gives_its_rows_in_parka_and_in_hudi(table, hudi, kind, name, version):
    case = CASES[name]
    table.options |= payload(name) | table_version(version) | case.options
    for batch in case.batches:
        table.write(batch, case.schema)
    theirs = table.via(hudi(RELEASE_OF_VERSION[version]))
    assert table.rows("id", "v", "n") == theirs.rows("id", "v", "n") == case.expected
    if kind is MOR:
        table.write(case.batches[-1], case.schema, COMPACT)
        assert table.rows("id", "v", "n") == case.expected


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_expected_rows_are_those_that_hudi_writes(table, hudi, name):
    case, theirs = CASES[name], table.via(hudi("0.15.0"))
    for batch in case.batches:
        theirs.write(batch, case.schema, payload(name) | case.options)
    assert table.rows("id", "v", "n") == case.expected
