"""The bucket index: a key's hash, and nothing else, picks its file group."""

import pytest

from tests.harness import RELEASE_OF_VERSION, W, operation, table_version
from tests.ledger import Ledger

BUCKETS = {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": "4"}
BUCKET = "int(substring(_hoodie_file_name, 1, 8))"
AWKWARD_KEYS = ["plain", "12:45", "u:1", "x,y", "a:b,c:d"]


@pytest.mark.parametrize("version", [6, pytest.param(9, marks=pytest.mark.slow)])
def test_both_engines_put_a_key_in_the_same_bucket(table, hudi, kind, version):
    table.options |= BUCKETS | table_version(version)
    theirs, ledger = table.via(hudi(RELEASE_OF_VERSION[version])), Ledger(6)
    ledger.load(table, operation("bulk_insert"))
    ledger.upsert(theirs)
    ledger.upsert(table)
    ledger.delete(theirs)
    ledger.check(table)
    ledger.check(theirs)
    assert len(table.file_groups()) == len(set(table.rows("p", BUCKET)))


@pytest.mark.parametrize("release", ["0.15.0", pytest.param("1.2.0", marks=pytest.mark.slow)])
def test_key_with_separators_stays_where_that_release_put_it(table, hudi, release):
    table.options |= BUCKETS
    table.via(hudi(release)).write([(key, "old", 1) for key in AWKWARD_KEYS])
    placed = table.rows("id", BUCKET)
    table.write([(key, "new", 2) for key in AWKWARD_KEYS])
    assert table.rows("id", BUCKET, where="v = 'new'") == table.rows("id", BUCKET) == placed


def test_hash_field_alone_picks_the_bucket_of_a_composite_key(table, kind):
    schema = "shop string, item string, v string, ts long"
    table.options |= BUCKETS | {W + "recordkey.field": "shop,item", "hoodie.bucket.index.hash.field": "shop"}
    for ts in 1, 2:
        table.write([("corner", item, f"v{ts}", ts) for item in AWKWARD_KEYS], schema)
    assert table.rows("item", "v") == [(item, "v2") for item in sorted(AWKWARD_KEYS)]
    # As in Hudi 0.15, a piece after a comma counts as a hashed value if it has no colon.
    assert table.rows(f"count(distinct {BUCKET})", where="item != 'x,y'") == [(1,)]
