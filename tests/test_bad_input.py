"""Bad input fails before anything is committed, and the top-level message names the cause."""

import re
from pathlib import Path

import pytest

from tests.harness import MOR, W, operation

GOOD = "select 'k' id, 'x' v, 1L ts"
# The batch, the options, and what the message must hold.
ON_ANY_TABLE = {
    "null_key": ("select * from values ('k', 'x', 1L), (null, 'x', 1L) as t(id, v, ts)", {}, r"\bid\b"),
    "empty_key": ("select '' id, 'x' v, 1L ts", operation("bulk_insert"), r"\bid\b"),
    "absent_key": ("select 'x' v, 1L ts", {}, r"\bid\b"),
    "absent_ordering_field": (GOOD, {W + "precombine.field": "updated"}, "updated"),
    "absent_partition_field": (GOOD, {W + "partitionpath.field": "region"}, "region"),
    "operation": (GOOD, operation("upsret"), "upsret"),
    "number": (GOOD, {"hoodie.parquet.max.file.size": "large"}, r"hoodie\.parquet\.max\.file\.size"),
    "boolean": (GOOD, {W + "hive_style_partitioning": "perhaps"}, "hive_style_partitioning"),
    "index": (GOOD, {"hoodie.index.type": "HBASE"}, "HBASE"),
    "own_payload": (GOOD, {W + "payload.class": "com.example.OurPayload"}, "com.example.OurPayload"),
    "own_key_generator": (GOOD, {W + "keygenerator.class": "com.example.OurKeys"}, "com.example.OurKeys"),
    "own_merger": (GOOD, {W + "record.merger.impls": "com.example.OurMerger"}, "com.example.OurMerger"),
    "interval": (f"{GOOD}, interval 1 day lease", {}, "(?i)interval"),
    "map_with_number_keys": (f"{GOOD}, map(1, 2) scores", {}, "scores"),
    "name_with_digit_first": (f"{GOOD}, 1 `30d`", {}, "30d"),
    "name_with_space": (f"{GOOD}, 1 `net total`", {}, "net total"),
    "name_with_dot": (f"{GOOD}, 1 `geo.lat`", {}, r"geo\.lat"),
    "name_with_dash": (f"{GOOD}, 1 `e-mail`", {}, "e-mail"),
    "nested_name": (f"{GOOD}, named_struct('$oid', 1) origin", {}, r"\$oid"),
}
ON_AN_EXISTING_TABLE = {
    "other_key": (GOOD, {W + "recordkey.field": "v"}, "recordkey"),
    "other_partitions": (GOOD, {W + "partitionpath.field": "v"}, "partition"),
    "other_table_type": (GOOD, MOR, "MERGE_ON_READ"),
    "type_that_cannot_be_widened": ("select 'k' id, array(1) v, 1L ts", {}, r"\bv\b"),
}


def top_level_message(failure):
    java = getattr(failure, "java_exception", None)
    return java.getMessage() if java else failure.desc


def assert_refused(table, case):
    batch, options, cause = case
    with pytest.raises(Exception) as refusal:
        table.write(batch, options=options)
    assert re.search(cause, top_level_message(refusal.value).splitlines()[0])


@pytest.mark.parametrize("name", ON_ANY_TABLE)
def test_refused_first_write_does_not_stand_in_the_way_of_the_next(table, name):
    assert_refused(table, ON_ANY_TABLE[name])
    assert (table.commits(), table.base_files()) == ([], [])
    table.write(GOOD)
    assert table.rows("id") == [("k",)]


def test_refused_writes_leave_an_existing_table_as_it_was(table, subtests):
    table.write(GOOD)
    before = table.commits(), table.base_files()
    for name, case in (ON_ANY_TABLE | ON_AN_EXISTING_TABLE).items():
        with subtests.test(name):
            assert_refused(table, case)
            assert (table.commits(), table.base_files()) == before
    assert table.pending() == []


def test_partition_value_cannot_lead_out_of_the_table(table):
    assert_refused(table, ("select 'k' id, '../outside' v, 1L ts", {W + "partitionpath.field": "v"}, "outside"))
    assert not Path(table.path).with_name("outside").exists()


def test_reading_a_path_that_is_no_table_names_the_path(table):
    with pytest.raises(Exception) as refusal:
        table.rows("id")
    assert table.path in top_level_message(refusal.value)
