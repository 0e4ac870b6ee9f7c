"""Real processes are killed in the middle of their writes."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import BY_P, COW, MOR, RELEASE_OF_VERSION, table_version
from tests.harness.hudi import Hudi
from tests.harness.session import jvm
from tests.harness.table import save
from tests.writers import acknowledged, numbered_batch, rows_after, wait_until, write_until_killed

slow = pytest.mark.slow
# With these, a kill may also land in a compaction, a clean or an archiving.
BUSY_SERVICES = {
    "hoodie.compact.inline.max.delta.commits": "2",
    "hoodie.cleaner.commits.retained": "1",
    "hoodie.keep.min.commits": "2",
    "hoodie.keep.max.commits": "3",
}


def kill_while_writing(process, tables, chance):
    """Kills the process after a few commits, within a few milliseconds of seeing an instant pending."""
    with process:
        process.submit(write_until_killed, [(it.path, it.via(process).write_options()) for it in tables])
        commits = chance.randint(1, 6)
        wait_until(lambda: min(map(acknowledged, tables)) >= commits, process.log)
        wait_until(chance.choice(tables).pending, process.log)
        time.sleep(chance.uniform(0, 0.03))


def check_and_continue(table, writers):
    """The table holds the last acknowledged batch or the next, and each writer in turn can add to it."""
    unsure = acknowledged(table) + 1
    numbers = list(range(1, unsure))

    def check(reader):
        found = reader.rows("id", "ts")
        # A commit that was handed to the lock may be completed by the next writer. Once seen, it must stay.
        if unsure not in numbers and (f"own-{unsure}", unsure) in found:
            numbers.append(unsure)
        assert found == rows_after(numbers)

    check(table)
    for number, writer in enumerate(writers, 1000):
        check(writer)
        writer.write(numbered_batch(number))
        numbers.append(number)
    check(table)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=slow) for seed in range(1, 8))])
def test_killed_driver_leaves_a_whole_commit_that_either_engine_continues(table, hudi, start_parka, seed):
    chance = random.Random(seed)
    versions = {
        f"{name}{version}": (kind | table_version(version), version)
        for name, kind in {"cow": COW, "mor": MOR}.items()
        for version in (6, 9)
    }
    tables = [table.sibling(name, BY_P | BUSY_SERVICES | options) for name, (options, _) in versions.items()]
    kill_while_writing(start_parka(), tables, chance)
    for ours, (_, version) in zip(tables, versions.values(), strict=True):
        theirs = ours.via(hudi(RELEASE_OF_VERSION[version]))
        # Hudi 0.15's first write to a log after a crash stays unseen until the next commit, so a writer follows.
        check_and_continue(ours, chance.choice([[ours, theirs, ours], [theirs, ours]]))


@slow
@pytest.mark.parametrize("version", [6, 9])
def test_parka_continues_after_hudi_is_killed(table, hudi, tmp_path, version):
    tables = [table.sibling(name, BY_P | kind) for name, kind in {"cow": COW, "mor": MOR}.items()]
    kill_while_writing(Hudi(RELEASE_OF_VERSION[version], tmp_path / "hudi"), tables, random.Random(version))
    for ours in tables:
        check_and_continue(ours, [ours, ours.via(hudi(RELEASE_OF_VERSION[version])), ours])


def write_while_executors_die(spark, path, options, seed, rounds):
    """Each round adds 20,000 keys that are new at every evaluation, and loses an executor on the way."""
    chance = random.Random(seed)
    for number in range(rounds):
        fresh = "select reflect('java.util.UUID', 'randomUUID') id, id ts, string(id % 4) p from range({}, {}, 1, 4)"
        with ThreadPoolExecutor(1) as pool:
            write = pool.submit(save, spark, path, options, fresh.format(number * 20_000, (number + 1) * 20_000))
            wait_until(lambda: write.done() or spark.sparkContext.statusTracker().getActiveStageIds())  # noqa: B023
            time.sleep(chance.uniform(0, 3))
            for executor in list(jvm(spark).ProcessHandle.current().children().toArray())[:1]:
                executor.destroyForcibly()
            write.result()


@slow
def test_killed_executors_lose_and_repeat_no_row(table, start_parka, kind, monkeypatch):
    monkeypatch.setenv("SPARK_SCALA_VERSION", "2.12")  # The launcher of an executor cannot tell it from a pip install.
    cluster = start_parka({"spark.master": "local-cluster[2,1,1024]", "spark.task.maxFailures": "8"})
    cluster.call(write_while_executors_die, table.path, table.write_options(BY_P), 7, 4)
    assert table.rows("count(*)", "count(distinct ts)", "count(distinct id)") == [(80_000, 80_000, 80_000)]
