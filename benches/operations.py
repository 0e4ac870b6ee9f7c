"""Takes one table through the operations, inside its engine's process."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from tests.harness import READ_OPTIMIZED
from tests.harness.session import jvm

from .engines import ENGINES
from .inputs import Inputs
from .measure import Sample, directory_bytes, measure
from .results import Result
from .tables import CONDITIONAL_UPDATE, UPSERT, BenchTable, HudiTable, Step

# In the order in which they run. Those that fewer engines have come later, so that the histories stay comparable.
OPERATIONS = {
    "load": "Load",
    "upsert": "Upsert",
    "scan": "Scan",
    "filtered_scan": "Filtered scan",
    "incremental": "Incremental read",
    "compaction": "Compaction",
    "delete": "Delete by key",
    "merge": "Keyed MERGE",
    "general_merge": "General MERGE",
    "stream": "Streaming micro-batch",
    "takeover": "Upsert into a table that Hudi loaded",
}
ONLY_ON = {"compaction": "mor", "merge": "cow", "general_merge": "cow", "stream": "cow", "takeover": "cow"}
HUDI_LOADED = "loaded-by-hudi"
SCANS = 3


@dataclass
class Run:
    """A table's history. It travels to the engine's process for each operation, and comes back advanced."""

    engine: str
    inputs: Inputs
    table_type: str
    path: Path
    rounds: int
    writes: list[str] = field(default_factory=list)
    last_batch: int = 0
    before_last_batch: datetime = field(default_factory=datetime.now)

    def next_batches(self, write: str, count: int | None = None) -> list[int]:
        count = self.rounds * self.inputs.workload.rounds_factor if count is None else count
        self.writes.append(f"{count} x {write}")
        self.last_batch += count
        return list(range(self.last_batch - count + 1, self.last_batch + 1))

    def subject(self, query: str) -> str:
        table = f"{self.inputs.name} ({self.inputs.rows} rows, seed {self.inputs.seed})"
        return f"{query} of {table} after {', '.join(['load', *self.writes])}"


def perform(spark: SparkSession, run: Run, operation: str) -> tuple[Run, Result]:
    result = Result(run.engine, run.inputs.name, run.table_type, operation)
    if operation == "takeover":
        run = Run(run.engine, run.inputs, run.table_type, run.path.parent / "taken" / run.path.name, run.rounds)
    table = ENGINES[run.engine].open(spark, run.inputs, run.path, run.table_type)
    queries = _queries(table, run)
    if operation in queries:
        digests: list[str] = []
        for _ in range(SCANS):
            result.samples.append(measure(table.pid(), lambda: digests.append(table.digest(queries[operation]()))))
        result.subject, result.digest = run.subject(operation), digests[-1]
    else:
        result.samples = _write(table, run, operation)
        # After a compaction the base files alone must hold every change.
        rows = (
            table.read(READ_OPTIMIZED) if operation == "compaction" and isinstance(table, HudiTable) else table.read()
        )
        result.subject, result.digest = run.subject("scan"), table.digest(rows)
    result.table_bytes = directory_bytes(run.path)
    return run, result


def load_into(spark: SparkSession, run: Run) -> None:
    ENGINES[run.engine].open(spark, run.inputs, run.path, run.table_type).load()()


def _queries(table: BenchTable, run: Run) -> dict[str, Callable[[], DataFrame]]:
    queries: dict[str, Callable[[], DataFrame]] = {
        "scan": table.read,
        "filtered_scan": lambda: table.read().where(table.workload.filter),
    }
    if isinstance(table, HudiTable):
        queries["incremental"] = lambda: table.changes_since(run.before_last_batch)
    return queries


def _write(table: BenchTable, run: Run, operation: str) -> list[Sample]:
    def rounds(write: str, prepare: Callable[[int], Step], count: int | None = None) -> list[Sample]:
        samples = []
        for batch in run.next_batches(write, count):
            run.before_last_batch = datetime.now()
            samples.append(measure(table.pid(), prepare(batch)))
        return samples

    match operation:
        case "load":
            # Lets the heap shrink, so that an earlier table's peak is not counted.
            jvm(table.spark).System.gc()
            return [measure(table.pid(), table.load())]
        case "takeover":
            shutil.copytree(run.inputs.directory / HUDI_LOADED / run.path.name, run.path)
            return _write(table, run, "upsert")
        case "upsert":
            if table.workload.history:
                rounds("upsert", table.upsert, max(1, int(table.workload.history * min(1, run.inputs.scale))))
            return rounds("upsert", table.upsert)
        case "delete":
            return rounds("delete", table.delete)
        case "merge":
            return rounds("upsert", lambda batch: table.merge(batch, UPSERT))
        case "general_merge":
            return rounds("conditional update", lambda batch: table.merge(batch, CONDITIONAL_UPDATE))
        case "stream":
            return _stream(table, run)
        case "compaction" if isinstance(table, HudiTable):
            return [measure(table.pid(), table.compact())]
    raise ValueError(f"{run.engine} has no {operation}")


def _stream(table: BenchTable, run: Run) -> list[Sample]:
    """Times each micro-batch of one running query, from the arrival of its file to its commit."""
    home = run.path.with_name(f"{run.path.name}_stream")
    inbox, batches = home / "inbox", run.next_batches("upsert")
    inbox.mkdir(parents=True)
    stream = table.spark.readStream.schema(table.schema).parquet(str(inbox))
    query = table.sink(stream, batches).option("checkpointLocation", str(home / "checkpoint")).start()
    samples = []
    try:
        for batch in batches:
            (file,) = run.inputs.files(batch).iterdir()
            Path(shutil.copy(file, home)).rename(inbox / file.name)
            samples.append(measure(table.pid(), query.processAllAvailable))
    finally:
        query.stop()
    return samples
