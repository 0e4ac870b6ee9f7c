"""The boundary between Spark and the library: rows in, batches out, failures, and other file systems."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pyspark
import pytest

from tests.harness import BY_P, MOR, NO_PACKING, PARTITIONED, operation, sorted_rows
from tests.harness.artifacts import PLAIN, parka_jar
from tests.harness.hudi import hudi_bundle
from tests.harness.session import jvm
from tests.harness.table import save
from tests.ledger import Ledger

FLAT = {
    "id": "id",
    "ts": "0",
    "flag": "if(id % 7 = 0, null, id % 3 = 0)",
    "tiny": "if(id % 5 = 0, null, tinyint(id % 200 - 100))",
    "small": "smallint(id - 4000)",
    "few": "if(id % 11 = 0, null, int(id % 4))",
    "ratio": "float(id / 7)",
    "share": "if(id % 13 = 0, null, id / 3)",
    "cents": "cast((id - 4000) / 100 as decimal(8, 2))",
    "money": "if(id % 3 = 0, null, cast(id % 5 - 2 as decimal(18, 6)))",
    "huge": "if(id % 4 = 0, null, cast(id - 4000 as decimal(38, 10)) * 1000000000000000)",
    "born": "date_add(date'1960-01-01', int(id))",
    "seen": "timestamp_micros(id * 1000000007)",
    "word": "array('', 'é', null, 'a word that is longer than sixteen bytes')[id % 4]",
    "line": "if(id % 9 = 0, null, repeat(string(id), int(id % 5)))",
    "blob": "if(id % 2 = 0, null, unhex(concat('ff', string(id % 10), '0')))",
    "nothing": "string(null)",
}
NESTED = {
    "bits": "if(id % 3 = 0, null, array(true, null, false))",
    "numbers": "transform(sequence(0, int(id % 70)), n -> if(n % 9 = 0, null, n))",
    "amounts": "array(cast(-id as decimal(30, 2)), null)",
    "by_name": "if(id % 5 = 0, map(), map('a', array(named_struct('x', id, 'y', string(null))), string(id), null))",
    "deep": "if(id % 4 = 0, null, struct(cast(id as decimal(9, 1)) price, if(id % 3 = 0, null, struct(id)) box))",
}


def open_handles(spark):
    return jvm(spark).dev.parka.spark.Engine.openHandles()


def generated(spark, columns):
    return spark.range(0, 9000, 1, 2).selectExpr(*(f"{value} as `{name}`" for name, value in columns.items()))


def assert_same(found, expected):
    as_text = [frame.selectExpr(f"string(struct({', '.join(expected.columns)}))") for frame in (found, expected)]
    assert sorted_rows(as_text[0]) == sorted_rows(as_text[1])


@pytest.mark.parametrize("format", ["parquet", "orc"])
def test_column_vectors_arrive_unchanged(spark, table, tmp_path, format):
    """Parquet gives plain and dictionary-encoded vectors, a partition column a constant one, and ORC its own kind."""
    rows = generated(spark, FLAT | NESTED | {"folder": "if(id % 2 = 0, 'even', null)"})
    rows.write.partitionBy("folder").format(format).save(str(tmp_path / "source"))
    scan = spark.read.format(format).load(str(tmp_path / "source"))
    table.write(
        scan.select(*reversed(scan.columns)).withColumnRenamed("word", "term"), options=operation("bulk_insert")
    )
    assert_same(table.read().withColumnRenamed("term", "word"), scan)


def test_rows_arrive_and_merged_batches_return_unchanged(spark, table):
    rows = generated(spark, FLAT | NESTED)
    table.options |= MOR | NO_PACKING
    table.write(rows)
    table.write(rows.where("id % 100 = 0"))
    assert table.log_files()
    assert_same(table.read(), rows)
    assert table.read().count() == 9000
    assert len(table.read().limit(1).collect()) == 1
    with pytest.raises(Exception, match="enough"):
        table.read().where("assert_true(id < 5000, 'enough') is null").count()
    assert open_handles(spark) == 0


def test_batch_of_very_wide_rows_is_split(spark, table, tmp_path):
    wide = spark.range(0, 300, 1, 1).selectExpr("id", "0 ts", "repeat(string(id % 2), 200000) v")
    wide.write.parquet(str(tmp_path / "source"))
    for source in spark.read.parquet(str(tmp_path / "source")), wide:
        table.write(source, options=operation("bulk_insert"), mode="overwrite")
        assert table.read().where("v = repeat(string(id % 2), 200000)").count() == 300


@pytest.mark.parametrize("columnar", [False, True], ids=["rows", "columns"])
def test_invalid_utf8_is_the_top_level_message_and_leaks_nothing(spark, table, tmp_path, columnar):
    rows = spark.sql("select 'a' id, 1 ts, string(unhex('c328')) v")
    if columnar:
        rows.write.parquet(str(tmp_path / "source"))
        rows = spark.read.parquet(str(tmp_path / "source"))
    with pytest.raises(Exception, match="UTF-8") as failure:
        table.write(rows)
    assert "column `v` holds a string that is not valid UTF-8" in failure.value.java_exception.getMessage()
    assert "Job aborted" not in failure.value.java_exception.getMessage()
    assert open_handles(spark) == 0
    assert spark.sparkContext._jsc.getPersistentRDDs().isEmpty()


def test_dataframe_is_evaluated_once(spark, table):
    table.write([("0", "old", 0)])
    seen = spark.sparkContext.accumulator(0)
    rows = spark.sparkContext.range(100, numSlices=2).map(lambda n: seen.add(1) or (str(n), "new", 1))
    table.write(spark.createDataFrame(rows, "id string, v string, ts long"))
    assert seen.value == table.read().count() == 100


@pytest.fixture(scope="module")
def attic_jar(tmp_path_factory):
    classes = tmp_path_factory.mktemp("attic")
    spark_jars = Path(pyspark.__file__).parent / "jars" / "*"
    source = Path(__file__).parent / "java" / "AtticFileSystem.java"
    subprocess.run(["javac", "-proc:none", "-cp", spark_jars, "-d", classes / "classes", source], check=True)
    subprocess.run(["jar", "cf", classes / "attic.jar", "-C", classes / "classes", "."], check=True)
    return classes / "attic.jar"


ATTIC = {"spark.hadoop.fs.attic.impl": "AtticFileSystem", "spark.hadoop.fs.attic.password": "open sesame"}


def test_another_scheme_goes_through_the_jobs_file_system(table, start_parka, attic_jar):
    process = start_parka(ATTIC | {"spark.driver.extraClassPath": str(attic_jar)})
    table.options |= MOR
    attic, ledger = replace(table.via(process), path=f"attic://{table.path}"), Ledger(3)
    for step in ledger.load, ledger.upsert, ledger.delete:
        step(attic)
    ledger.check(attic)
    ledger.check(table)

    other = attic.sibling("other", BY_P)
    other.write([("a", "a1", 1, "roomy")], PARTITIONED)
    with pytest.raises(Exception, match=r"cannot create attic:.*/full/.*\.parquet: .*no room in this corner"):
        other.write([("b", "b1", 1, "roomy"), ("c", "c1", 1, "full")], PARTITIONED)
    assert other.rows("id") == [("a",)]
    assert process.call(open_handles) == 0


def write_slowly(spark, path, options):
    """Returns the threads that have created files."""
    rows = "select string(id) id, java_method('java.lang.Thread', 'sleep', 11000L) v, id ts from range(0, 1, 1, 1)"
    save(spark, path, options, rows)
    return list(jvm(spark).AtticFileSystem.WRITERS)


@pytest.mark.slow
def test_heartbeat_thread_reaches_the_jobs_file_system(table, start_parka, attic_jar):
    process = start_parka(ATTIC | {"spark.driver.extraClassPath": str(attic_jar)})
    threads = process.call(write_slowly, f"attic://{table.path}", table.write_options(operation("bulk_insert")))
    assert "parka-native" in threads


@pytest.mark.slow
def test_drop_in_beside_apaches_bundle_says_what_to_remove(table, start_parka):
    both = table.via(start_parka({}, [hudi_bundle("0.15.0"), parka_jar()]))
    with pytest.raises(Exception, match=r"hudi-spark3.5-bundle.*jar is on the class path too. Remove that bundle"):
        both.write([("a", "a1", 1)])


@pytest.mark.slow
def test_unusable_library_folder_names_the_setting_every_time(table, start_parka):
    broken = replace(
        table.via(start_parka({"spark.parka.native.dir": "/dev/null"}, [parka_jar(PLAIN)])), format="parka"
    )
    for _ in range(2):
        with pytest.raises(
            Exception, match=r"cannot load Parka's library in /dev/null .* set `spark.parka.native.dir`"
        ):
            broken.write([("a", "a1", 1)])
