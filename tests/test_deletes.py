"""Deleting by the operation, by a one-off empty payload, and by the column `_hoodie_is_deleted`."""

import pytest

from tests.harness import SCHEMA, W, operation, payload

FLAGGED = f"{SCHEMA}, _hoodie_is_deleted boolean"
EXPLICIT = {
    "operation": operation("delete"),
    "empty_payload": payload("EmptyHoodieRecordPayload"),
    "old_payload_name": {W + "payload.class": "org.apache.hudi.EmptyHoodieRecordPayload"},
}


@pytest.mark.parametrize("how", EXPLICIT)
def test_explicit_delete_takes_any_ordering_value_and_does_not_stick(table, kind, how):
    table.write([(key, "stored", 7) for key in ("lower", "zero", "equal", "higher", "spared")])
    doomed = [("lower", "", 3), ("zero", "", 0), ("equal", "", 7), ("higher", "", 8), ("never_there", "", 7)]
    table.write(doomed, options=EXPLICIT[how])
    assert table.rows("id") == [("spared",)]
    table.write([("spared", "changed", 8), ("zero", "back", 1)])
    assert table.rows("id", "v") == [("spared", "changed"), ("zero", "back")]


@pytest.mark.parametrize("how", ["operation", "empty_payload"])
def test_rows_read_from_the_table_can_be_deleted_with_a_zero_double_as_their_order(table, kind, how):
    table.write([("a", 7.5), ("b", 7.5)], "id string, ts double")
    doomed = table.read().where("id = 'a'")
    table.write(doomed.withColumn("ts", doomed.ts * 0), options=EXPLICIT[how])
    assert table.rows("id", "ts") == [("b", 7.5)]


def test_delete_needs_only_the_key_and_leaves_the_schema(table, kind):
    table.write([("a", "x", 7), ("b", "y", 7), ("c", "z", 7)])
    table.write("select 'a' id, 0.0D ts", options=operation("delete"))
    table.write("select 'b' id", options=operation("delete"))
    assert table.rows("id", "v", "ts") == [("c", "z", 7)]
    assert table.types() == [("id", "string"), ("v", "string"), ("ts", "bigint")]


def test_flag_may_be_added_later_and_acts_only_where_it_is_true(table, kind):
    table.write([("doomed", "x", 1), ("untouched", "x", 1)])
    batch = [
        ("doomed", "x", 2, True),
        ("never_there", "x", 2, True),
        ("brief", "x", 2, False),
        ("brief", "x", 3, True),
        ("new", "x", 2, False),
    ]
    table.write(batch, f"{FLAGGED} not null")
    assert table.rows("id", "_hoodie_is_deleted") == [("new", False), ("untouched", None)]


def test_flag_follows_the_merge_rule(table, kind):
    table.write([("late", "x", 7, False), ("equal", "x", 7, False), ("higher", "x", 7, None)], FLAGGED)
    table.write([("late", "y", 3, True), ("equal", "y", 7, True), ("higher", "y", 8, True)], FLAGGED)
    assert table.rows("id", "v") == [("late", "x")]
