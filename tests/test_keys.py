"""The text of record keys and partition paths, and that a key is found again however it was written."""

import pytest

from tests.harness import BY_P, PARTITIONED, W, key_generator, operation, table_version

KEY, PATH = "_hoodie_record_key", "_hoodie_partition_path"
TIME_BASED = "hoodie.keygen.timebased."
# A literal, and Hudi's text for it.
SPELLINGS = {
    "-41": "-41",
    "9000000001L": "9000000001",
    "2.5E12D": "2.5E12",
    "0.1F": "0.1",
    "70.500BD": "70.500",
    "date'2031-07-09'": "2031-07-09",
    "false": "false",
    "'Łódź 大阪 🧥'": "Łódź 大阪 🧥",
    "timestamp_micros(1700000000123456)": "1700000000123456",
}


@pytest.mark.parametrize("literal", SPELLINGS)
def test_single_key_field_is_its_bare_text(table, literal):
    table.write(f"select {literal} id, 1 ts")
    assert table.rows(KEY) == [(SPELLINGS[literal],)]


def test_bulk_insert_and_upsert_spell_a_composite_key_alike(table):
    fields = ", ".join(f"{literal} k{n}" for n, literal in enumerate(SPELLINGS))
    table.options[W + "recordkey.field"] = ",".join(f"k{n}" for n in range(len(SPELLINGS)))
    table.write(f"select {fields}, 1 ts", options=operation("bulk_insert"))
    table.write(f"select {fields}, 2 ts")
    assert table.rows(KEY, "ts") == [(",".join(f"k{n}:{text}" for n, text in enumerate(SPELLINGS.values())), 2)]


GENERATORS = {
    "nested_fields": {W + "recordkey.field": "who.id", W + "partitionpath.field": "who.land"},
    "null_and_empty": {W + "recordkey.field": "id,nothing,blank", W + "partitionpath.field": "nothing,p"},
    "hive_style": {W + "partitionpath.field": "p,who.land", W + "hive_style_partitioning": "true"},
    "unpartitioned": key_generator("Nonpartitioned") | {W + "recordkey.field": "id,p"},
    "consistent_timestamp": {
        W + "recordkey.field": "id,at",
        W + "keygenerator.consistent.logical.timestamp.enabled": "true",
    },
    "epoch_millis": key_generator("TimestampBased")
    | {
        W + "partitionpath.field": "millis",
        TIME_BASED + "timestamp.type": "EPOCHMILLISECONDS",
        TIME_BASED + "output.dateformat": "yyyy/MM/dd/HH",
        TIME_BASED + "timezone": "GMT+8:00",
    },
    "custom": key_generator("Custom")
    | {
        W + "partitionpath.field": "p:SIMPLE,day:TIMESTAMP",
        "hoodie.deltastreamer.keygen.timebased.timestamp.type": "DATE_STRING",
        "hoodie.deltastreamer.keygen.timebased.input.dateformat": "dd.MM.yyyy",
        "hoodie.deltastreamer.keygen.timebased.output.dateformat": "yyyyMM",
    },
}


@pytest.mark.parametrize("name", GENERATORS)
def test_generator_finds_the_row_that_hudi_wrote(table, hudi, name):
    row = """
        select 'k' id, 'eu' p, named_struct('id', 7, 'land', 'se') who, string(null) nothing, '' blank,
        timestamp_micros(1700000000120000) at, 1700000000000L millis, '09.07.2031' day, {}L ts
    """
    table.options |= GENERATORS[name]
    table.via(hudi("0.15.0")).write(row.format(1))
    ((key, path),) = table.rows(KEY, PATH)
    table.write(row.format(2))
    assert table.rows(KEY, PATH, "ts", "millis", "day") == [(key, path, 2, 1700000000000, "09.07.2031")]


def test_timestamp_key_from_hudis_bulk_insert_is_found(table, hudi):
    """Hudi's bulk insert spells a timestamp as a date and time, where its upsert gives microseconds."""
    row = "select 'k' id, timestamp_micros(1700000000120000) at, {}L ts"
    table.options[W + "recordkey.field"] = "id,at"
    table.via(hudi("0.15.0")).write(row.format(1), options=operation("bulk_insert"))
    table.write(row.format(2))
    assert table.rows("ts") == [(2,)]


@pytest.mark.parametrize(
    "creation, text",
    [({}, "k"), ({"hoodie.write.complex.keygen.new.encoding": "false"}, "id:k"), (table_version(9), "id:k")],
    ids=["default", "prefixed", "version_9"],
)
def test_complex_generator_with_one_field_follows_the_stored_keys(table, creation, text):
    table.options |= key_generator("Complex") | BY_P
    table.write([("k", "old", 1, "eu")], PARTITIONED, creation)
    table.write([("k", "new", 2, "eu")], PARTITIONED)
    assert table.rows(KEY, "v") == [(text, "new")]
    table.write([("k", "", 3, "eu")], PARTITIONED, operation("delete"))
    assert table.rows(KEY) == []


def test_later_write_may_leave_out_what_the_table_records(table):
    creation = key_generator("Custom") | {W + "partitionpath.field": "p:SIMPLE"}
    table.write([("k", "old", 1, "eu")], PARTITIONED, creation)
    table.write([("k", "new", 2, "eu")], PARTITIONED, dict.fromkeys([W + "recordkey.field", W + "precombine.field"]))
    assert table.rows("v", "p", PATH) == [("new", "eu", "eu")]


def test_table_with_no_key_field_gives_every_row_a_key_of_its_own(table):
    table.options |= dict.fromkeys([W + "recordkey.field", W + "precombine.field"])
    for _ in range(2):
        table.write([("same", "same", 1)] * 3)
    assert table.rows("count(*)", f"count(distinct {KEY})") == [(6, 6)]
