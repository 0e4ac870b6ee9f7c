"""Each commit says in one line what it did, and names its Spark jobs."""

import re

from tests.harness import operation
from tests.harness.session import jvm

FLAGGED = "select string(id) id, sha2(string(id), 256) v, 5L ts, false _hoodie_is_deleted from range(0, 50000, 1, 1)"
CHANGES = """
    select * from values ('1', 'updated', 6L, false), ('2', 'updated', 6L, false), ('3', 'late', 4L, false),
    ('4', 'deleted', 6L, true), ('x', 'new', 6L, false), ('y', 'new', 6L, false), ('z', 'new', 6L, false)
    as batch(id, v, ts, _hoodie_is_deleted)
"""


def job_descriptions(spark):
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    jobs = jvm(spark).scala.collection.JavaConverters.seqAsJavaList(context.statusStore().jobsList(None))
    return {job.description().get() for job in jobs if job.description().isDefined()}


def test_upsert_logs_its_rows_files_bytes_and_steps(table, bare):
    logged = table.via(bare)
    logged.options["hoodie.table.name"] = "receipts"
    logged.write(FLAGGED, options=operation("bulk_insert"))
    logged.write(CHANGES)

    (receipt,) = (line for line in bare.log.read_text().splitlines() if f"upsert {table.commits()[1]}" in line)
    assert "3 inserted, 2 updated, 1 deleted, 1 dropped as late; files 1 rewritten, 0 added" in receipt
    copied, encoded = map(int, re.search(r"bytes (\d+) copied, (\d+) encoded", receipt).groups())
    assert copied > encoded > 0
    assert {"plan", "locate", "write", "commit"} <= set(re.findall(r"(\w+) \d+ ms", receipt))
    assert any(text.startswith("Parka: bulk_insert receipts") for text in bare.call(job_descriptions))
