"""One table, as any engine writes and reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from . import layout
from .options import SCHEMA, W
from .session import Engine, LocalEngine, sorted_rows

Options = Mapping[str, Any]
# Tuples that fit a schema, a SQL query, or (in this process only) a DataFrame.
Data = list[tuple[Any, ...]] | str | DataFrame

KEYED = {"hoodie.table.name": "t", W + "recordkey.field": "id", W + "precombine.field": "ts"}


@dataclass
class Table:
    """A table named `t`, keyed by `id` and ordered by `ts`, unless `options` says otherwise."""

    engine: Engine
    path: str
    options: dict[str, Any] = field(default_factory=dict)
    format: str = "hudi"

    def via(self, engine: Engine) -> "Table":
        """The same table, with today's options, through another engine."""
        return replace(self, engine=engine, options=dict(self.options))

    def sibling(self, name: str, options: Options | None = None) -> "Table":
        """Another table beside this one, with these options on top of its own."""
        return replace(self, path=f"{self.path}_{name}", options={**self.options, **(options or {})})

    def write_options(self, options: Options | None = None) -> dict[str, Any]:
        """All that a write is given. An option set to None is left out."""
        merged = {**KEYED, **self.engine.write_defaults(self.path), **self.options, **(options or {})}
        return {key: value for key, value in merged.items() if value is not None}

    def write(self, data: Data, schema: str = SCHEMA, options: Options | None = None, mode: str = "append") -> None:
        self.engine.call(save, self.path, self.write_options(options), data, schema, mode, self.format)

    def rows(
        self, *columns: str, options: Options | None = None, where: str = "true", suffix: str = ""
    ) -> list[tuple[Any, ...]]:
        """These SQL expressions of every matching row, sorted by their `repr`."""
        return self.engine.call(_select, self.path + suffix, options or {}, self.format, columns, where)

    def types(self) -> list[tuple[str, str]]:
        """The name and type of each column but the meta columns."""
        return self.engine.call(_types, self.path, self.format)

    @property
    def spark(self) -> SparkSession:
        assert isinstance(self.engine, LocalEngine), "this session is in another process"
        return self.engine.spark

    def read(self, options: Options | None = None, suffix: str = "") -> DataFrame:
        return _load(self.spark, self.path + suffix, options or {}, self.format)

    def commits(self) -> list[str]:
        """The requested times of the completed writes on the active timeline, oldest first."""
        return layout.completed(self.path)

    def pending(self) -> list[str]:
        return layout.pending(self.path)

    def timeline(self) -> list[str]:
        return layout.timeline(self.path)

    def properties(self) -> dict[str, str]:
        return layout.properties(self.path)

    def base_files(self) -> list[Path]:
        return layout.data_files(self.path, "*.parquet")

    def log_files(self) -> list[Path]:
        return layout.data_files(self.path, ".*.log.*")

    def file_groups(self) -> set[str]:
        """The file ids that hold the table's rows."""
        return {name.split("_")[0] for (name,) in self.rows("_hoodie_file_name")}


def save(
    spark: SparkSession,
    path: str,
    options: Options,
    data: Data,
    schema: str = SCHEMA,
    mode: str = "append",
    format: str = "hudi",
) -> None:
    if isinstance(data, str):
        data = spark.sql(data)
    elif isinstance(data, list):
        data = spark.createDataFrame(data, schema)
    data.write.format(format).options(**options).mode(mode).save(path)


def _load(spark: SparkSession, path: str, options: Options, format: str) -> DataFrame:
    return spark.read.format(format).options(**options).load(path)


def _select(
    spark: SparkSession, path: str, options: Options, format: str, columns: tuple[str, ...], where: str
) -> list[tuple[Any, ...]]:
    return sorted_rows(_load(spark, path, options, format).where(where).selectExpr(*columns))


def _types(spark: SparkSession, path: str, format: str) -> list[tuple[str, str]]:
    columns = _load(spark, path, {}, format).dtypes
    return [(name, kind) for name, kind in columns if not name.startswith("_hoodie_") or name == "_hoodie_is_deleted"]
