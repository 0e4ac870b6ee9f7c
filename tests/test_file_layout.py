"""How rows are spread over files: sizes, packing, sort modes and codecs."""

from itertools import pairwise

import pyarrow.parquet as pq
import pytest

from tests.harness import BY_P, NO_PACKING, operation

SORT_MODE = "hoodie.bulkinsert.sort.mode"
# About 40 bytes for each row after compression, in an order that has nothing to do with key or partition.
SHUFFLED = """
    select lpad(id * 7919 % 20011, 5, '0') id, sha2(string(id), 256) v, 1L ts, string(id % 3) p
    from range(0, 20000, 1, 4)
"""


def keys_of(file):
    return pq.read_table(file, columns=["id"], partitioning=None)["id"].to_pylist()


def test_new_keys_fill_a_small_file_unless_packing_is_off(table):
    table.write([("a", "x", 1)])
    table.write([("b", "x", 1)])
    assert len(table.file_groups()) == 1
    table.write([("c", "x", 1)], options=NO_PACKING)
    assert len(table.file_groups()) == 2


@pytest.mark.parametrize("name", ["upsert", "insert", "bulk_insert"])
def test_files_keep_near_the_largest_size_allowed(table, name):
    limit = 200_000
    table.write(SHUFFLED, options=operation(name) | {"hoodie.parquet.max.file.size": limit})
    sizes = [file.stat().st_size for file in table.base_files()]
    assert limit / 2 < max(sizes) < limit * 1.5
    assert table.rows("count(distinct id)", "count(*)") == [(20_000, 20_000)]


@pytest.mark.parametrize(
    "mode, keys_sorted, ranges_apart, one_file_each",
    [
        ("NONE", False, False, False),
        ("PARTITION_SORT", True, False, False),
        ("GLOBAL_SORT", True, True, False),
        ("PARTITION_PATH_REPARTITION", False, True, True),
        ("PARTITION_PATH_REPARTITION_AND_SORT", False, True, True),
    ],
)
def test_sort_mode_orders_the_rows_of_a_bulk_insert(table, mode, keys_sorted, ranges_apart, one_file_each):
    table.write(SHUFFLED, options=BY_P | operation("bulk_insert") | {SORT_MODE: mode})
    assert table.rows("count(distinct id)", "count(*)") == [(20_000, 20_000)]
    for partition in "012":
        files = sorted((keys_of(file) for file in table.base_files() if file.parent.name == partition), key=min)
        assert not keys_sorted or all(keys == sorted(keys) for keys in files)
        assert not ranges_apart or all(max(low) < min(high) for low, high in pairwise(files))
        assert not one_file_each or len(files) == 1


@pytest.mark.parametrize("codec", [None, "snappy", "gzip"])
def test_new_files_are_zstd_unless_the_job_names_a_codec(table, codec):
    table.write(SHUFFLED, options={"hoodie.parquet.compression.codec": codec})
    groups = [pq.read_metadata(file).row_group(0) for file in table.base_files()]
    assert {group.column(6).compression for group in groups} == {(codec or "zstd").upper()}


def test_upsert_rewrites_only_the_file_group_that_holds_the_key(table):
    table.write(SHUFFLED, options=operation("bulk_insert"))
    before = set(table.rows("_hoodie_file_name"))
    table.write("select '00000' id, 'new' v, 2L ts, '0' p")
    assert len(before - set(table.rows("_hoodie_file_name"))) == 1 < len(before)
