"""A workload's load and batches as files, made once and kept between runs."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from .columns import Draw
from .workloads import WORKLOADS, Workload

FEWEST_ROWS = 1000
ROWS_PER_GROUP = 250_000


@dataclass(frozen=True)
class Inputs:
    """Batch 0 is the load; the rest are rounds of changes."""

    cache: Path
    name: str
    scale: float
    seed: int

    @property
    def workload(self) -> Workload:
        return WORKLOADS[self.name]

    @property
    def rows(self) -> int:
        return max(FEWEST_ROWS, int(self.workload.rows * self.scale))

    @property
    def directory(self) -> Path:
        return self.cache / f"{self.name}-{self.rows}-rows-seed-{self.seed}"

    def cached(self, entry: str, make: Callable[[Path], object]) -> Path:
        """The cache's directory of that name. `make` fills an empty directory if there is none yet."""
        directory = self.directory / entry
        if not directory.exists():
            partial = directory.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            make(partial)
            partial.rename(directory)
        return directory

    def files(self, batch: int) -> Path:
        return self.cached(f"batch-{batch}", lambda directory: self._generate(batch, directory))

    def reader(self, spark: SparkSession, batch: int) -> Callable[[], DataFrame]:
        """Prepares a batch, and returns the part of reading it that is timed."""
        files = self.files(batch)
        if self.workload.source == "json":
            lines = self.cached(f"json-{batch}", lambda directory: _to_json(files, directory))
            schema = spark.read.parquet(str(files)).schema
            return lambda: spark.read.schema(schema).json(str(lines))
        if self.workload.source == "join":
            return lambda: _rejoined(spark.read.parquet(str(files)))
        return lambda: spark.read.parquet(str(files))

    def range_condition(self, batch: int) -> list[str]:
        """What a user who knows the batch would add to a MERGE's condition, so that files can be skipped."""
        column = self.workload.range_column
        if column is None:
            return []
        bounds = pc.min_max(pq.read_table(self.files(batch), columns=[column])[column]).as_py()
        return [f"t.{column} >= {bounds['min']!r}", f"t.{column} <= {bounds['max']!r}"]

    def _generate(self, batch: int, directory: Path) -> None:
        if batch == 0:
            parts = np.array_split(np.arange(self.rows), self.workload.load_files)
        else:
            parts = [self.workload.pick(np.random.default_rng([self.seed, batch]), self.rows, batch)]
        for number, ids in enumerate(parts):
            rows = pa.table(self.workload.build(Draw(ids, self.seed), batch))
            pq.write_table(rows, directory / f"{batch}-{number}.parquet", row_group_size=ROWS_PER_GROUP)


def _to_json(files: Path, directory: Path) -> None:
    for file in files.iterdir():
        lines = (json.dumps(row, default=str) + "\n" for row in pq.read_table(file).to_pylist())
        (directory / file.with_suffix(".json").name).write_text("".join(lines))


def _rejoined(frame: DataFrame) -> DataFrame:
    """The same rows, as the output of a sort-merge join of their two halves."""
    left, right = frame.columns[: len(frame.columns) // 2], frame.columns[len(frame.columns) // 2 :]
    return frame.select(*left).join(frame.select("id", *right).hint("merge"), "id")
