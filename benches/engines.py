"""The engines that can be timed: their jars, their settings, and what each is asked to do."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import SparkSession

from tests.harness import HUDI_SETTINGS
from tests.harness.artifacts import maven_jar, parka_jar
from tests.harness.hudi import QUICK_WRITES, hudi_bundle
from tests.harness.session import SessionSpec

from .inputs import Inputs
from .tables import BenchTable, DeltaLakeTable, DeltaRsTable, HudiTable, IcebergTable
from .workloads import Workload

SPARK_SETTINGS = {
    "spark.driver.memory": "8g",
    "spark.sql.shuffle.partitions": "4",
    "spark.sql.legacy.allowHashOnMapType": "true",
}
WRITES = frozenset({"load", "upsert", "delete"})
SQL_ENGINE = WRITES | {"scan", "filtered_scan", "merge", "general_merge", "stream"}
HUDI_API = SQL_ENGINE | {"incremental", "compaction"}


@dataclass(frozen=True)
class Engine:
    label: str
    jars: Callable[[], list[Path]]
    conf: dict[str, str]
    operations: frozenset[str]
    table: type[BenchTable] = HudiTable
    tuning: Callable[[Workload], dict[str, str]] = lambda _: {}
    table_types: tuple[str, ...] = ("cow", "mor")

    def session(self, home: Path, cores: int, jvm_flags: str) -> SessionSpec:
        conf = {key: value.format(home=home) for key, value in self.conf.items()}
        slots = {"spark.master": f"local[{cores}]", "spark.default.parallelism": str(cores)}
        return SessionSpec(home, self.jars(), SPARK_SETTINGS | slots | conf, jvm_flags)

    def open(self, spark: SparkSession, inputs: Inputs, path: Path, table_type: str) -> BenchTable:
        if self.table is HudiTable:
            return HudiTable(spark, inputs, path, table_type == "mor", self.tuning(inputs.workload))
        return self.table(spark, inputs, path, table_type == "mor")


def _best_index(workload: Workload) -> dict[str, str]:
    if isinstance(workload.best_index, str):
        return {"hoodie.index.type": workload.best_index}
    return {"hoodie.index.type": "BUCKET", "hoodie.bucket.index.num.buckets": str(workload.best_index)}


def _tuned_hudi(workload: Workload) -> dict[str, str]:
    return {
        **QUICK_WRITES,
        **_best_index(workload),
        "hoodie.parquet.bloom.filter.enabled": str(workload.best_index == "BLOOM").lower(),
        "hoodie.parquet.compression.codec": "snappy",
        "hoodie.write.record.merge.custom.implementation.classes": "org.apache.hudi.DefaultSparkRecordMerger",
        "hoodie.logfile.data.block.format": "parquet",
    }


def _parka() -> list[Path]:
    return [parka_jar()]


def _hudi() -> list[Path]:
    return [hudi_bundle("1.2.0")]


ENGINES = {
    "parka": Engine("Parka", _parka, HUDI_SETTINGS, HUDI_API | {"takeover"}),
    "parka-bucket": Engine("Parka, buckets", _parka, HUDI_SETTINGS, HUDI_API, tuning=_best_index, table_types=("mor",)),
    "hudi": Engine("Hudi 1.2.0", _hudi, HUDI_SETTINGS, HUDI_API),
    "hudi-tuned": Engine("Hudi, tuned", _hudi, HUDI_SETTINGS, HUDI_API, tuning=_tuned_hudi),
    "delta": Engine(
        "Delta 3.3.2",
        lambda: [maven_jar("io.delta:delta-spark_2.12:3.3.2"), maven_jar("io.delta:delta-storage:3.3.2")],
        {
            "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
            "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
            # The default of 50 tasks to read the log suits a cluster.
            "spark.databricks.delta.snapshotPartitions": "2",
        },
        SQL_ENGINE,
        DeltaLakeTable,
    ),
    "iceberg": Engine(
        "Iceberg 1.12.0",
        lambda: [maven_jar("org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.12.0")],
        {
            "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
            "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
            "spark.sql.catalog.ice.type": "hadoop",
            "spark.sql.catalog.ice.warehouse": "{home}/tables",
            # A streaming batch runs in a session of its own, whose commits a cached table would hide.
            "spark.sql.catalog.ice.cache-enabled": "false",
        },
        SQL_ENGINE,
        IcebergTable,
    ),
    "delta-rs": Engine("delta-rs 1.8.0", list, {}, WRITES, DeltaRsTable, table_types=("cow",)),
}
