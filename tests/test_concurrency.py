"""Writers that run at the same time, with no option set."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import BY_P, RELEASE_OF_VERSION, incremental, table_version
from tests.harness.table import save
from tests.writers import SHARED_KEYS, numbered_batch, rows_after, wait_until, write_batches

slow = pytest.mark.slow
FILE_SYSTEM_LOCK = {
    "hoodie.write.concurrency.mode": "optimistic_concurrency_control",
    "hoodie.cleaner.policy.failed.writes": "LAZY",
    "hoodie.write.lock.provider": "org.apache.hudi.client.transaction.lock.FileSystemBasedLockProvider",
    "hoodie.write.lock.wait_time_ms_between_retry": "50",
    "hoodie.write.lock.max_wait_time_ms_between_retry": "200",
    "hoodie.write.lock.num_retries": "100",
    "hoodie.write.lock.client.wait_time_ms_between_retry": "100",
}


def start_writers(pool, table, engines, rounds):
    """Deals batches 1, 2, 3... out to the engines, each of which writes its own in turn."""
    numbers = range(1, len(engines) * rounds + 1)
    shares = [[numbered_batch(number) for number in numbers[first :: len(engines)]] for first in range(len(engines))]
    options = table.write_options()
    jobs = zip(engines, shares, strict=True)
    return numbers, [pool.submit(engine.call, write_batches, table.path, options, share) for engine, share in jobs]


def check_in_hudi(table, peer, numbers):
    theirs = table.via(peer)
    assert table.rows("id", "ts") == theirs.rows("id", "ts") == rows_after(numbers)
    theirs.write(numbered_batch(1000))
    assert table.rows("id", "ts") == rows_after([*numbers, 1000])


@pytest.mark.parametrize("version", [6, pytest.param(9, marks=slow)])
def test_eight_threads_create_and_fill_one_table(table, hudi, kind, version):
    table.options |= BY_P | table_version(version)
    with ThreadPoolExecutor(8) as pool:
        numbers, writers = start_writers(pool, table, [table.engine] * 8, rounds=2)
    for writer in writers:
        writer.result()
    assert table.pending() == []
    check_in_hudi(table, hudi(RELEASE_OF_VERSION[version]), numbers)


@pytest.mark.parametrize("more_processes", [0, pytest.param(2, marks=slow)])
def test_readers_see_whole_commits_and_every_change_while_processes_write(
    table, hudi, bare, start_parka, kind, more_processes
):
    table.options |= BY_P
    engines = [table.engine, bare, *(start_parka() for _ in range(more_processes))]
    for engine in engines:
        engine.sql("select 1")  # All are up before any begins.
    cursor, consumed = "000", set()
    with ThreadPoolExecutor(len(engines)) as pool:
        numbers, writers = start_writers(pool, table, engines, rounds=5)
        wait_until(lambda: table.commits() or all(writer.done() for writer in writers))
        finished = False
        while not finished:
            finished = all(writer.done() for writer in writers)
            assert table.rows("count(*)", "count(distinct ts)", where="id like 'shared%'") == [(SHARED_KEYS, 1)]
            changes = table.rows("_hoodie_commit_time", "id", options=incremental(cursor))
            cursor = max([cursor, *(time for time, _ in changes)])
            consumed |= {key for _, key in changes}
    for writer in writers:
        writer.result()
    assert consumed == {key for key, _ in rows_after(numbers)}
    check_in_hudi(table, hudi("0.15.0"), numbers)


def write_despite_conflicts(spark, path, options, numbers):
    """Apache Hudi leaves it to the job to try again. Returns the batches that were acknowledged."""
    written = []
    for number in numbers:
        try:
            save(spark, path, options, numbered_batch(number))
            written.append(number)
        except Exception as failure:
            if "HoodieWriteConflictException" not in str(failure):
                raise
    return written


@pytest.mark.parametrize("version", [6, pytest.param(9, marks=slow)])
def test_parka_and_hudi_share_the_file_system_lock(table, hudi, kind, version):
    table.options |= BY_P | FILE_SYSTEM_LOCK | table_version(version) | {"hoodie.compact.inline": "false"}
    peer, ours = hudi(RELEASE_OF_VERSION[version]), [1]
    table.write(numbered_batch(1))
    with ThreadPoolExecutor(1) as pool:
        theirs = pool.submit(
            peer.call, write_despite_conflicts, table.path, table.via(peer).write_options(), [4, 8, 12]
        )
        # Each of these writes begins while one of Hudi's is pending.
        while not theirs.done() and len(ours) < 7:
            wait_until(lambda: theirs.done() or table.pending())
            ours.append(ours[-1] + 2)
            table.write(numbered_batch(ours[-1]))
    # Hudi 0.15 reads no log beyond a failed write's until a later commit exists.
    table.write(numbered_batch(99))
    check_in_hudi(table, peer, [*ours, *theirs.result(), 99])
