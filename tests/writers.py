"""Jobs that the tests of crashes and concurrency run, in this process or in a child."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.harness.table import save

SHARED_KEYS = 20


def numbered_batch(number):
    """Stamps every shared key with `number`, in two partitions, and adds a key of its own."""
    return (
        f"select concat('shared-', id) id, {number}L ts, string(id % 2) p from range({SHARED_KEYS}) "
        f"union all select 'own-{number}', {number}L, '{number % 3}'"
    )


def rows_after(numbers):
    """The (id, ts) of a table to which those batches were written, in any order."""
    shared = [(f"shared-{key}", max(numbers)) for key in range(SHARED_KEYS)]
    return sorted([*shared, *((f"own-{number}", number) for number in numbers)], key=repr)


def write_batches(spark, path, options, queries):
    for query in queries:
        save(spark, path, options, query)


def write_until_killed(spark, tables):
    """Writes batches 1, 2, 3... to each (path, options) at once, noting each that was acknowledged."""

    def write(path, options):
        for number in itertools.count(1):
            save(spark, path, options, numbered_batch(number))
            with Path(f"{path}.acknowledged").open("ab") as notes:
                notes.write(b".")

    with ThreadPoolExecutor(len(tables)) as pool:
        list(pool.map(lambda table: write(*table), tables))


def acknowledged(table):
    notes = Path(f"{table.path}.acknowledged")
    return notes.stat().st_size if notes.exists() else 0


def wait_until(condition, log=None):
    """The limit only ends a test that has already failed."""
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, log.read_text()[-4000:] if log else "the condition never held"
        time.sleep(0.01)
