"""What the end-to-end tests and the benchmarks share: Spark sessions, Apache Hudi as a peer, and a table helper."""

from .hudi import HUDI_DEFAULTS, RELEASE_OF_VERSION
from .options import (
    BY_P,
    COMPACT,
    COW,
    MOR,
    NO_PACKING,
    PARTITIONED,
    QUERY_TYPE,
    READ_OPTIMIZED,
    SCHEMA,
    SYNC,
    R,
    W,
    incremental,
    key_generator,
    operation,
    payload,
    table_version,
)
from .session import EMBEDDED_HIVE, HUDI_SETTINGS, sorted_rows
from .table import Table

__all__ = [
    "BY_P",
    "COMPACT",
    "COW",
    "EMBEDDED_HIVE",
    "HUDI_DEFAULTS",
    "HUDI_SETTINGS",
    "MOR",
    "NO_PACKING",
    "PARTITIONED",
    "QUERY_TYPE",
    "READ_OPTIMIZED",
    "RELEASE_OF_VERSION",
    "SCHEMA",
    "SYNC",
    "R",
    "Table",
    "W",
    "incremental",
    "key_generator",
    "operation",
    "payload",
    "sorted_rows",
    "table_version",
]
