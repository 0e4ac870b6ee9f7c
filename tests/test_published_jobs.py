"""Jobs of the kinds that people publish, with their dated format names, options, modes and globs left as they are."""

import time
from datetime import datetime
from pathlib import Path

import pytest
from pyspark.sql.functions import col, lit

from tests.harness import MOR, SYNC, R, W, incremental, operation, payload, sorted_rows
from tests.harness.session import jvm

EMPTY_PAYLOAD = payload("EmptyHoodieRecordPayload")


def commit_times(spark, name):
    query = f"select distinct(_hoodie_commit_time) as commitTime from {name} order by commitTime"
    return [row.commitTime for row in spark.sql(query).collect()]


@pytest.fixture
def database(spark):
    spark.conf.set("spark.sql.hive.convertMetastoreParquet", "false")
    spark.sql("create database shop")
    yield "shop"
    spark.sql("drop database shop cascade")
    spark.conf.unset("spark.sql.hive.convertMetastoreParquet")


@pytest.mark.hive
def test_glue_notebook_with_catalog_sync(spark, table, database):
    options = {
        "path": table.path,
        "className": "org.apache.hudi",
        "hoodie.table.name": "coats",
        "hoodie.insert.shuffle.parallelism": 2,
        "hoodie.upsert.shuffle.parallelism": 2,
        W + "table.name": "coats",
        W + "storage.type": "COPY_ON_WRITE",
        W + "operation": "upsert",
        W + "recordkey.field": "sku",
        W + "precombine.field": "changed",
        W + "partitionpath.field": "season",
        W + "hive_style_partitioning": "true",
        SYNC + "enable": "true",
        SYNC + "mode": "hms",
        SYNC + "use_jdbc": "false",
        SYNC + "database": database,
        SYNC + "table": "coats",
        SYNC + "partition_fields": "season",
        SYNC + "partition_extractor_class": "org.apache.hudi.hive.MultiPartKeysValueExtractor",
    }

    def write(coats, mode):
        frame = spark.createDataFrame(coats, ["sku", "price", "season"]).withColumn("changed", lit(time.time()))
        frame.write.format("hudi").options(**options).mode(mode).save()

    def coats(frame):
        return sorted_rows(frame.select("sku", "price", "season"))

    winter, spring = [("001", 240, "Winter"), ("002", 180, "Winter")], ("003", 90, "Spring")
    write(winter, "overwrite")
    write([("001", 199, "Winter"), spring], "append")
    assert coats(spark.table("shop.coats")) == [("001", 199, "Winter"), winter[1], spring]
    assert table.engine.sql("show partitions shop.coats") == [("season=Spring",), ("season=Winter",)]

    doomed = table.read().where("sku==001")
    doomed.write.format("org.apache.hudi").options(**options, **EMPTY_PAYLOAD).mode("append").save()
    assert coats(spark.table("shop.coats")) == [winter[1], spring]
    first, _ = commit_times(spark, "shop.coats")
    assert coats(table.read(incremental("000", first))) == winter
    assert coats(table.read(incremental(first))) == [spring]


class Quickstart:
    """The PySpark quickstart, with the generator of trips that Hudi's bundle brings."""

    def __init__(self, table):
        self.spark, self.base = table.spark, f"file://{table.path}"
        self.utils = jvm(self.spark).org.apache.hudi.QuickstartUtils
        self.generator = self.utils.DataGenerator()

    def frame(self, records):
        return self.spark.read.json(self.spark.sparkContext.parallelize(self.utils.convertToStringList(records), 2))

    def write(self, frame, name, mode="append", **more):
        options = {
            "hoodie.table.name": "trips",
            W + "recordkey.field": "uuid",
            W + "partitionpath.field": "partitionpath",
            W + "precombine.field": "ts",
            **self.utils.getQuickstartWriteConfigs(),
        }
        frame.write.format("hudi").options(**options, **operation(name), **more).mode(mode).save(self.base)

    def fares(self, suffix="", **options):
        return sorted_rows(self.spark.read.format("hudi").options(**options).load(self.base + suffix)["uuid", "fare"])


@pytest.mark.parametrize("suffix", ["/*/*/*/*", ""], ids=["glob", "base_path"])
def test_quickstart(spark, table, suffix):
    job = Quickstart(table)
    trips = job.frame(job.generator.generateInserts(10))
    loaded = sorted_rows(trips["uuid", "fare"])
    job.write(trips, "insert", "overwrite")
    assert job.fares(suffix) == loaded
    assert len(loaded) == 10

    # Generated times lie anywhere in the last week, so the updates are moved beyond it.
    updates = job.frame(job.generator.generateUpdates(10)).withColumn("ts", col("ts") + 10**9)
    changed = {row.uuid: row.fare for row in updates.orderBy("ts").collect()}
    job.write(updates, "upsert")
    assert job.fares(suffix) == sorted((dict(loaded) | changed).items())
    first, _ = table.commits()
    assert job.fares(**incremental(first)) == sorted(changed.items())
    assert job.fares(**incremental("000", first)) == loaded

    doomed = trips.select("uuid", "partitionPath").limit(2).collect()
    keys = spark.createDataFrame(doomed, ["uuid", "partitionpath"]).withColumn("ts", lit(0.0))
    job.write(keys, "delete")
    assert {key for key, _ in job.fares(suffix)} == set(dict(loaded)) - {row.uuid for row in doomed}


@pytest.mark.parametrize("allowed, copies", [("true", 2), ("false", 1)])
def test_quickstart_that_inserts_its_trips_twice(table, allowed, copies):
    job = Quickstart(table)
    trips = job.frame(job.generator.generateInserts(10))
    for _ in range(2):
        job.write(trips, "insert", **{"hoodie.merge.allow.duplicate.on.inserts": allowed})
    assert job.fares() == sorted(sorted_rows(trips["uuid", "fare"]) * copies)


@pytest.mark.hive
def test_emr_change_capture_job(spark, table, kind, request):
    name = "rides_rt" if kind is MOR else "rides"
    request.addfinalizer(lambda: [spark.sql(f"drop table if exists rides{end}") for end in ("", "_ro", "_rt")])
    table.format = "org.apache.hudi"
    table.options |= {
        "hoodie.table.name": "rides",
        "hoodie.consistency.check.enabled": "true",
        "hoodie.cleaner.policy": "KEEP_LATEST_COMMITS",
        "hoodie.cleaner.commits.retained": 2,
        W + "keygenerator.class": "org.apache.hudi.keygen.NonpartitionedKeyGenerator",
        SYNC + "enable": "true",
        SYNC + "table": "rides",
        SYNC + "partition_extractor_class": "org.apache.hudi.hive.NonPartitionedExtractor",
    }
    expected = {}

    def rides(ids, city):
        expected.update(dict.fromkeys(ids, city))
        stamp = datetime.now().isoformat(" ", "milliseconds")
        return f"select id, cast({city!r} as string) city, '{stamp}' ts from range({ids.start}, {ids.stop})"

    load = operation("bulk_insert") | {"hoodie.bulkinsert.shuffle.parallelism": 3}
    table.write(rides(range(20_000), "Bern"), options=load, mode="Overwrite")
    groups, loaded = table.file_groups(), datetime.now().strftime("%Y%m%d%H%M%S%f")[:-3]
    table.write(rides(range(19_950, 20_050), "Kyiv"), mode="Append")
    assert table.file_groups() == groups, "new rides fill the small files"
    old_spelling = {"hoodie.datasource.view.type": "incremental", R + "begin.instanttime": loaded}
    assert table.rows("min(id)", "max(id)", "count(*)", options=old_spelling) == [(19_950, 20_049, 100)]

    table.write(spark.sql(f"select * from {name} where id < 50"), options=EMPTY_PAYLOAD, mode="Append")
    for ride in range(50):
        del expected[ride]
    for city in "Faro", "Graz", "Riga":
        table.write(rides(range(70, 71), city), mode="Append")
    assert (
        dict(table.engine.sql(f"select id, city from {name}"))
        == dict(table.rows("id", "city", suffix="/*"))
        == expected
    )
    assert table.rows("city", where="id = 70", options={"as.of.instant": table.commits()[-2]}) == [("Graz",)]
    if kind is not MOR:
        ((file,),) = table.rows("_hoodie_file_name", where="id = 70")
        # One version before the two retained commits stays, for readers that are still running.
        versions = Path(table.path).glob(f"{file.split('_')[0]}_*.parquet")
        assert sorted(version.stem.split("_")[-1] for version in versions) == table.commits()[-3:]
