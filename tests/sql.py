"""Statements on a table called `t`, in a database that lasts for one test."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from tests.harness import MOR, Table, sorted_rows

COLUMNS = "id string, v string, ts long, day string"
A, B, C = ("a", "a1", 1, "d1"), ("b", "b1", 1, "d1"), ("c", "c1", 1, "d2")
ORDERED = "primaryKey = 'id', preCombineField = 'ts'"
Row = tuple[Any, ...]


def values(*rows: Row) -> str:
    """A query that gives these rows of `COLUMNS`."""
    tuples = ", ".join(repr(row).replace("None", "null") for row in rows)
    return (
        f"select string(id) id, string(v) v, bigint(ts) ts, string(day) day from values {tuples} as s(id, v, ts, day)"
    )


@dataclass
class Sql:
    """Calling it runs a statement. `t` lies at `table.path`, and has the type that `table.options` name."""

    table: Table

    def __call__(self, statement: str) -> list[Row]:
        return sorted_rows(self.table.spark.sql(statement))

    def definition(self, properties: str = ORDERED, *, managed: bool = False) -> str:
        kind = "mor" if MOR.items() <= self.table.options.items() else "cow"
        location = "" if managed else f"location '{self.table.path}'"
        return f"using hudi partitioned by (day) {location} tblproperties (type = '{kind}', {properties})"

    def create(self, *rows: Row, properties: str = ORDERED, managed: bool = False) -> None:
        self(f"create table t ({COLUMNS}) {self.definition(properties, managed=managed)}")
        if rows:
            self(f"insert into t {values(*rows)}")

    def rows(self, columns: str = "id, v, ts, day") -> list[Row]:
        """The table by name, which must agree with the table by path."""
        found = self(f"select {columns} from t")
        assert self.table.rows(*columns.split(", ")) == found
        return found


@contextmanager
def in_own_database(table: Table) -> Iterator[Sql]:
    """Drops the database afterwards, and forgets the settings that the test made."""
    sql = Sql(table)
    before = dict(sql("set"))
    sql("create database shop")
    sql("use shop")
    try:
        yield sql
    finally:
        sql("use default")
        sql("drop database shop cascade")
        for key in dict(sql("set")).keys() - before.keys():
            table.spark.conf.unset(key)
