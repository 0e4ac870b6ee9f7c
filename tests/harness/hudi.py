"""Releases of Apache Hudi as peers, each in a process of its own."""

from pathlib import Path

from .artifacts import maven_jar, pyspark_release
from .layout import properties
from .options import SYNC
from .process import SparkProcess
from .session import HUDI_SETTINGS, SessionSpec

# Without these, Hudi's catalog sync dials a HiveServer2 or a metastore at a default address.
SYNC_TO_OWN_METASTORE = {SYNC + "mode": "hms", SYNC + "use_jdbc": "false", SYNC + "metastore.uris": ""}
# The metadata table and the timeline server take most of the time of a small write.
QUICK_WRITES = {"hoodie.metadata.enable": "false", "hoodie.embed.timeline.server": "false"}
# Given to a write, these bring Hudi's own defaults back.
HUDI_DEFAULTS = dict.fromkeys(QUICK_WRITES)
# Hudi leaves it to the job to say which calendar its files use, also for the files that it wrote.
OLD_DATES = {f"spark.sql.parquet.datetimeRebaseModeIn{way}": "CORRECTED" for way in ("Read", "Write")}
# The release that writes each table version by default.
RELEASE_OF_VERSION = {5: "0.12.2", 6: "0.15.0", 8: "1.0.2", 9: "1.2.0"}


def hudi_bundle(release: str) -> Path:
    spark = "3.3" if release.startswith("0.12") else "3.5"
    return maven_jar(f"org.apache.hudi:hudi-spark{spark}-bundle_2.12:{release}")


class Hudi(SparkProcess):
    """Apache Hudi. It never upgrades a table, and syncs only to a metastore that the test names.

    0.12 runs on Spark 3.3, whose Python side cannot turn tuples into a DataFrame on Python 3.11: give it queries.
    """

    def __init__(self, release: str, home: Path, conf: dict[str, str] | None = None) -> None:
        settings = HUDI_SETTINGS | SYNC_TO_OWN_METASTORE | OLD_DATES | (conf or {})
        spec = SessionSpec(home, [hudi_bundle(release)], settings)
        super().__init__(spec, pyspark_release("3.3.1") if release.startswith("0.12") else None)

    def write_defaults(self, path: str) -> dict[str, str]:
        options = SYNC_TO_OWN_METASTORE | QUICK_WRITES | {"hoodie.write.auto.upgrade": "false"}
        if version := properties(path).get("hoodie.table.version"):
            options["hoodie.write.table.version"] = version
        return options
