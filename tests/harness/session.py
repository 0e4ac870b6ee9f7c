"""How a local Spark session is set up for Parka or for Apache Hudi."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pyspark.sql import SparkSession

T = TypeVar("T")

# What Hudi's guide tells every job to set. Parka needs none of it.
HUDI_SETTINGS = {
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
}
EMBEDDED_HIVE = {"spark.sql.catalogImplementation": "hive"}
# Test JVMs are too short-lived for the optimising compiler to pay for itself.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"


@dataclass
class SessionSpec:
    """A session that listens on loopback only and keeps all of its state under `home`."""

    home: Path
    jars: Sequence[Path]
    conf: dict[str, str] = field(default_factory=dict)
    jvm_flags: str = QUICK_START

    def start(self) -> SparkSession:
        self.home.mkdir(parents=True, exist_ok=True)
        os.environ["PYSPARK_PYTHON"] = sys.executable
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings = {
            "spark.master": "local[2]",
            "spark.jars": ",".join(map(str, self.jars)),
            "spark.local.dir": str(self.home / "scratch"),
            "spark.sql.warehouse.dir": str(self.home / "warehouse"),
            "spark.sql.shuffle.partitions": "2",
            "spark.default.parallelism": "2",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.memory": "2g",
            "spark.driver.extraJavaOptions": f"{self.jvm_flags} -Dderby.system.home={self.home}",
            **self.conf,
        }
        builder = SparkSession.builder
        for key, value in settings.items():
            builder = builder.config(key, value)
        spark = builder.getOrCreate()
        spark.sparkContext.setLogLevel("ERROR")
        log4j = jvm(spark).org.apache.logging.log4j
        log4j.core.config.Configurator.setLevel("dev.parka", log4j.Level.INFO)
        return spark


class Engine:
    """A Spark session, in this process or another."""

    def call(self, function: Callable[..., T], *args: Any) -> T:
        """Runs `function(spark, *args)` where the session is. The function must be defined at a module's top."""
        raise NotImplementedError

    def write_defaults(self, path: str) -> dict[str, str]:
        """Options that this engine needs on each write to the table at `path`."""
        return {}

    def sql(self, statement: str) -> list[tuple[Any, ...]]:
        """Runs a statement and returns its rows, sorted."""
        return self.call(_sql, statement)


@dataclass
class LocalEngine(Engine):
    spark: SparkSession

    def call(self, function: Callable[..., T], *args: Any) -> T:
        return function(self.spark, *args)


def jvm(spark: SparkSession) -> Any:
    """The driver's Java packages."""
    return spark.sparkContext._jvm


def sorted_rows(frame: Any) -> list[tuple[Any, ...]]:
    """A DataFrame's rows as tuples, in an order that nulls and mixed types do not upset."""
    return sorted(map(tuple, frame.collect()), key=repr)


def _sql(spark: SparkSession, statement: str) -> list[tuple[Any, ...]]:
    return sorted_rows(spark.sql(statement))
