"""Which of two rows with one key the table keeps."""

import pytest

from tests.harness import COMPACT, MOR, NO_PACKING, READ_OPTIMIZED, W, operation, payload, table_version

EVENT_TIME, COMMIT_TIME = payload("DefaultHoodieRecordPayload"), payload("OverwriteWithLatestAvroPayload")
# What a new table is told, and the rows left after a falling series of ordering values and after a tie.
RULES = {
    "unnamed": ({}, "first"),
    "default_payload": (EVENT_TIME, "first"),
    "event_time_payload": (payload("EventTimeAvroPayload"), "first"),
    "event_time_mode": ({"hoodie.record.merge.mode": "EVENT_TIME_ORDERING"}, "first"),
    "overwrite_payload": (COMMIT_TIME, "third"),
    "commit_time_mode": ({"hoodie.record.merge.mode": "COMMIT_TIME_ORDERING"}, "third"),
}


@pytest.mark.parametrize("name", RULES)
def test_rule_of_the_first_write_holds_for_later_ones_and_through_compaction(table, kind, name):
    rule, winner = RULES[name]
    table.write([("falling", "first", 30), ("tied", "first", 30)], options=rule)
    table.write([("falling", "second", 20), ("tied", "second", 30)])
    table.write([("falling", "third", 10)])
    expected = [("falling", winner), ("tied", "second")]
    assert table.rows("id", "v") == expected
    if kind is MOR:
        table.write([("falling", "third", 10)], options=COMPACT)
        assert table.rows("id", "v", options=READ_OPTIMIZED) == expected


def test_table_that_records_no_rule_keeps_the_last_write_as_the_hudi_that_made_it_did(table, hudi):
    table.via(hudi("0.15.0")).write([("k", "first", 30)])
    table.write([("k", "second", 20)])
    assert table.rows("v") == [("second",)]


def test_one_write_may_name_another_rule_only_on_copy_on_write(table, kind):
    table.write([("k", "first", 30)])
    if kind is MOR:
        with pytest.raises(Exception, match="OverwriteWithLatestAvroPayload"):
            table.write([("k", "second", 20)], options=COMMIT_TIME)
    else:
        table.write([("k", "second", 20)], options=COMMIT_TIME)
    table.write([("k", "third", 10)])
    assert table.rows("v") == [("first" if kind is MOR else "second",)]


def test_null_ordering_value_ranks_below_every_other(table, kind):
    table.write([("was_null", "stored", None), ("was_set", "stored", -9)], options=operation("insert"))
    table.write(
        [("was_null", "null", None), ("was_set", "null", None)], options={"hoodie.combine.before.upsert": False}
    )
    assert table.rows("id", "v") == [("was_null", "null"), ("was_set", "stored")]
    table.write([("was_null", "set", -9)])
    assert table.rows("id", "v") == [("was_null", "set"), ("was_set", "stored")]


@pytest.mark.parametrize("rule", [EVENT_TIME, COMMIT_TIME], ids=["event_time", "commit_time"])
def test_within_a_batch_the_largest_ordering_value_wins_under_every_rule(table, rule):
    orders = {"a": [3, 1, 2], "b": [1, 2, 3], "c": [None, -4], "d": [-4, None], "e": [None]}
    table.write([(key, str(ts), ts) for key, values in orders.items() for ts in values], options=rule)
    assert table.rows("id", "v") == [("a", "3"), ("b", "3"), ("c", "-4"), ("d", "-4"), ("e", "None")]


def test_several_ordering_fields_compare_in_turn(table, kind):
    schema = "id string, v string, ts long, step int"
    table.options |= table_version(9) | {W + "precombine.field": None, "hoodie.table.ordering.fields": "ts,step"}
    table.write([(key, "stored", 5, 5) for key in "abc"], schema)
    table.write([("a", "won", 5, 6), ("b", "lost", 5, 4), ("c", "won", 6, 0)], schema)
    assert table.rows("id", "v") == [("a", "won"), ("b", "stored"), ("c", "won")]


@pytest.mark.parametrize(
    "how",
    [operation("insert"), operation("insert") | NO_PACKING, operation("bulk_insert")],
    ids=["packed", "unpacked", "bulk"],
)
def test_insert_keeps_copies_of_a_key_and_later_writes_reach_them_all(table, how):
    table.write([("k", "one", 1), ("k", "two", 2), ("other", "one", 1)], options=how)
    table.write([("k", "three", 3), ("other", "two", 1)], options=how)
    assert table.rows("v", where="id = 'k'") == [("one",), ("three",), ("two",)]
    table.write([("k", "four", 4)])
    assert set(table.rows("v", where="id = 'k'")) == {("four",)}
    table.write([("k", "", 0)], options=operation("delete"))
    assert table.rows("id", "v") == [("other", "one"), ("other", "two")]


def test_insert_that_drops_duplicates_leaves_stored_keys_alone(table):
    table.options |= operation("insert")
    table.write([("k", "one", 1), ("k", "two", 2)])
    table.write([("k", "three", 3), ("new", "one", 1)], options={W + "insert.drop.duplicates": "true"})
    assert table.rows("id", "v") == [("k", "one"), ("k", "two"), ("new", "one")]
