"""One workload's table under each engine. A method returns a step: what it did before that is not timed."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.streaming.readwriter import DataStreamWriter

from tests.harness import COW, MOR, W, incremental, operation
from tests.harness.session import jvm

from .inputs import Inputs
from .measure import directory_bytes

Step = Callable[[], Any]

UPSERT = "when matched then update set * when not matched then insert *"
CONDITIONAL_UPDATE = (
    "when matched and s.ts > t.ts then update set t.ts = s.ts, t.c0 = greatest(s.c0, t.c0) "
    "when not matched then insert *"
)


@dataclass
class BenchTable:
    """A table that is changed by SQL's MERGE, as Delta Lake's and Iceberg's are."""

    spark: SparkSession
    inputs: Inputs
    path: Path
    merge_on_read: bool

    def __post_init__(self) -> None:
        self.workload = self.inputs.workload
        self.schema = self.spark.read.parquet(str(self.inputs.files(0))).schema
        self.partition_by = [self.workload.partition] if self.workload.partition else []
        self.identity = [*self.workload.keys, *self.partition_by]

    def name(self) -> str:
        """The table in SQL."""
        raise NotImplementedError

    def load(self) -> Step:
        raise NotImplementedError

    def pid(self) -> int:
        """The process that does the work."""
        return int(jvm(self.spark).ProcessHandle.current().pid())

    def read(self) -> DataFrame:
        return self.spark.table(self.name())

    def digest(self, frame: DataFrame) -> str:
        """The number of rows, and a hash of every user column."""
        count, hashed = frame.selectExpr("count(*)", f"bit_xor(xxhash64({', '.join(self.schema.names)}))").collect()[0]
        return f"{count} rows, hash {hashed}"

    def upsert(self, batch: int) -> Step:
        return self.merge(batch, UPSERT)

    def delete(self, batch: int) -> Step:
        return self.merge(batch, "when matched then delete")

    def merge(self, batch: int, clauses: str) -> Step:
        read, statement = self.inputs.reader(self.spark, batch), self.merge_statement(batch, clauses)
        return lambda: _run_on(read(), statement)

    def sink(self, stream: DataFrame, batches: list[int]) -> DataStreamWriter:
        statements = [self.merge_statement(batch, UPSERT) for batch in batches]
        return stream.writeStream.foreachBatch(lambda frame, number: _run_on(frame, statements[number]))

    def merge_statement(self, batch: int, clauses: str) -> str:
        return f"merge into {self.name()} t using changes s on {self.condition(batch)} {clauses}"

    def condition(self, batch: int) -> str:
        return " and ".join([*(f"t.{column} = s.{column}" for column in self.identity), *self.hints(batch)])

    def hints(self, batch: int) -> list[str]:
        return self.inputs.range_condition(batch)


def _run_on(changes: DataFrame, statement: str) -> None:
    changes.createOrReplaceTempView("changes")
    changes.sparkSession.sql(statement)


@dataclass
class HudiTable(BenchTable):
    """Parka's table or Apache Hudi's: the job is the same."""

    tuning: dict[str, str]

    def options(self) -> dict[str, str]:
        return {
            "hoodie.table.name": self.path.name,
            W + "recordkey.field": ",".join(self.workload.keys),
            W + "precombine.field": "ts",
            **({W + "partitionpath.field": self.workload.partition} if self.workload.partition else {}),
            # Compaction is timed by itself.
            **(MOR | {"hoodie.compact.inline": "false"} if self.merge_on_read else COW),
            **self.tuning,
        }

    def name(self) -> str:
        properties = ", ".join(f"'{key}' = '{value}'" for key, value in self.tuning.items())
        clause = f"tblproperties ({properties})" if properties else ""
        self.spark.sql(f"create table if not exists {self.path.name} using hudi {clause} location '{self.path}'")
        self.spark.catalog.refreshTable(self.path.name)
        return self.path.name

    def read(self, options: dict[str, str] | None = None) -> DataFrame:
        return self.spark.read.format("hudi").options(**self.tuning, **(options or {})).load(str(self.path))

    def changes_since(self, moment: datetime) -> DataFrame:
        return self.read(incremental(moment.strftime("%Y%m%d%H%M%S%f")[:-3]))

    def load(self) -> Step:
        return self._write(self.inputs.reader(self.spark, 0), operation("bulk_insert"))

    def upsert(self, batch: int) -> Step:
        return self._write(self.inputs.reader(self.spark, batch), operation("upsert"))

    def delete(self, batch: int) -> Step:
        read = self.inputs.reader(self.spark, batch)
        return self._write(lambda: read().select(*self.identity, "ts"), operation("delete"))

    def compact(self) -> Step:
        # A procedure takes its options from the session.
        session = self.spark.newSession()
        for key, value in (self.options() | {"hoodie.compact.inline.max.delta.commits": "1"}).items():
            session.conf.set(key, value)
        return lambda: session.sql(f"call run_compaction(op => 'scheduleandexecute', path => '{self.path}')").collect()

    def sink(self, stream: DataFrame, batches: list[int]) -> DataStreamWriter:
        return stream.writeStream.format("hudi").options(**self.options(), path=str(self.path))

    def hints(self, batch: int) -> list[str]:
        return []  # The index finds the files.

    def _write(self, read: Callable[[], DataFrame], options: dict[str, str]) -> Step:
        options = self.options() | options
        return lambda: read().write.format("hudi").options(**options).mode("append").save(str(self.path))


class DeltaLakeTable(BenchTable):
    def name(self) -> str:
        return f"delta.`{self.path}`"

    def load(self) -> Step:
        vectors = str(self.merge_on_read).lower()
        self.spark.conf.set("spark.databricks.delta.properties.defaults.enableDeletionVectors", vectors)
        read = self.inputs.reader(self.spark, 0)
        return lambda: read().write.format("delta").partitionBy(*self.partition_by).save(str(self.path))


class IcebergTable(BenchTable):
    """Lies at `path` because the catalog `ice` has the directory above it as its warehouse."""

    def name(self) -> str:
        return f"ice.{self.path.name}"

    def load(self) -> Step:
        read = self.inputs.reader(self.spark, 0)
        partitions = "".join(f"partitioned by ({column})" for column in self.partition_by)
        vectors = "tblproperties ('format-version' = '3', 'write.merge.mode' = 'merge-on-read')"
        clauses = f"{partitions} {vectors if self.merge_on_read else ''}"
        return lambda: _run_on(read(), f"create table {self.name()} using iceberg {clauses} as select * from changes")


class DeltaRsTable(BenchTable):
    """delta-rs works in the Python process. Spark only checks the rows, by reading the table's files."""

    def pid(self) -> int:
        return os.getpid()

    def read(self) -> DataFrame:
        reader = self.spark.read.schema(self.schema).option("basePath", str(self.path))
        return reader.parquet(*DeltaTable(self.path).file_uris())

    def load(self) -> Step:
        files = self.inputs.files(0)
        # As many files as Spark's tasks leave, or a small upsert would rewrite more than in the other engines.
        size, partitions = directory_bytes(files) // self.workload.load_files, self.partition_by or None
        return lambda: write_deltalake(self.path, pq.read_table(files), partition_by=partitions, target_file_size=size)

    def upsert(self, batch: int) -> Step:
        merger = self._merger(batch)
        return lambda: merger().when_matched_update_all().when_not_matched_insert_all().execute()

    def delete(self, batch: int) -> Step:
        merger = self._merger(batch)
        return lambda: merger().when_matched_delete().execute()

    def _merger(self, batch: int) -> Callable[[], Any]:
        files, condition = self.inputs.files(batch), self.condition(batch)
        return lambda: DeltaTable(self.path).merge(pq.read_table(files), condition, source_alias="s", target_alias="t")
