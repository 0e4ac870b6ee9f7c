"""A Hive metastore server, and what a metastore holds as Hive's own client sees it."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyspark
from pyspark.sql import SparkSession

from .session import QUICK_START, jvm


@contextmanager
def metastore_server(home: Path) -> Iterator[str]:
    """Starts a server on loopback from the Hive jars that PySpark ships, and gives its address."""
    jars = Path(pyspark.__file__).parent / "jars" / "*"
    launcher = Path(__file__).with_name("Metastore.java")
    command = ["java", *QUICK_START.split(), "-cp", str(jars), str(launcher), str(home / "warehouse")]
    log = home / "metastore.log"
    with log.open("w") as errors, subprocess.Popen(command, cwd=home, stdout=subprocess.PIPE, stderr=errors) as server:
        try:
            port = next((int(line) for line in server.stdout or [] if line.strip().isdigit()), None)
            assert port, log.read_text()
            yield f"thrift://127.0.0.1:{port}"
        finally:
            server.kill()


@dataclass
class Entry:
    """A table in a metastore. Spark's own commands would answer from storage, or from Spark's copy of the schema."""

    kind: str
    location: str
    formats: tuple[str, str, str]
    columns: list[tuple[str, str]]
    partition_columns: list[tuple[str, str]]
    properties: dict[str, str]
    serde_properties: dict[str, str]
    # Each partition's directory, from the table's root, by its values.
    partitions: dict[tuple[str, ...], str]


def read_entry(spark: SparkSession, database: str, name: str, uri: str = "") -> Entry:
    """From the server at `uri`, or else from the session's embedded metastore."""
    hive = jvm(spark).org.apache.hadoop.hive
    conf = hive.conf.HiveConf()
    conf.set("hive.metastore.uris", uri)
    conf.set("hive.metastore.schema.verification", "false")
    conf.set("datanucleus.schema.autoCreateAll", "true")
    client = hive.metastore.HiveMetaStoreClient(conf)
    try:
        table, partitions = client.getTable(database, name), client.listPartitions(database, name, -1)
    finally:
        client.close()

    def columns(fields: Any) -> list[tuple[str, str]]:
        return [(field.getName(), field.getType().lower()) for field in fields]

    storage = table.getSd()
    root = storage.getLocation()
    return Entry(
        table.getTableType(),
        root,
        (storage.getInputFormat(), storage.getOutputFormat(), storage.getSerdeInfo().getSerializationLib()),
        columns(storage.getCols()),
        columns(table.getPartitionKeys()),
        dict(table.getParameters()),
        dict(storage.getSerdeInfo().getParameters()),
        {tuple(one.getValues()): one.getSd().getLocation().removeprefix(root + "/") for one in partitions},
    )
