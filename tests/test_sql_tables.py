"""SQL that defines tables and adds rows to them."""

from pathlib import Path

import pytest
from pyspark.sql.functions import col

from tests.harness import W
from tests.harness.artifacts import PLAIN, parka_jar
from tests.sql import COLUMNS, ORDERED, A, B, C, values

Z = ("z", "z1", 1, "d1")
BY_DAY = {W + "partitionpath.field": "day"}


def test_new_table_has_no_commit_and_takes_static_dynamic_and_listed_inserts(sql, table, kind):
    sql.create()
    assert sql("select * from t") == table.commits() == []
    sql("insert into t partition (DAY = 'd1') values ('a', 'old', 0), ('b', 'b1', 1)")
    sql("insert into t partition (day) values ('c', 'c1', 1, 'd2'), ('a', 'a1', 1, 'd1')")
    sql("insert into t (day, id, ts) values ('d3', 'n', 1)")
    assert sql.rows() == [A, B, C, ("n", None, 1, "d3")]
    assert sql("show partitions t") == [("day=d1",), ("day=d2",), ("day=d3",)]
    assert sql("show partitions t partition (day = 'd2')") == [("day=d2",)]


def test_insert_takes_a_table_with_meta_columns_and_its_own_columns_in_another_order(sql):
    sql.create(A)
    sql("insert into t select * from t")
    sql("insert into t select 'd1' day, 1 ts, 'b1' v, 'b' id")
    assert sql.rows() == [A, B]


@pytest.mark.parametrize(
    ("properties", "setting"),
    [("primaryKey = 'id'", "hoodie.index.type = SIMPLE"), (ORDERED, "hoodie.spark.sql.insert.into.operation = insert")],
    ids=["no_ordering_field", "option"],
)
def test_insert_that_is_no_upsert_keeps_both_rows(sql, properties, setting):
    sql(f"set {setting}")
    sql.create(A, properties=properties)
    sql("insert into t values ('a', 'a2', 2, 'd1')")
    assert sql.rows() == [A, ("a", "a2", 2, "d1")]


def test_not_null_holds_in_every_statement(sql):
    sql(f"create table t (id string, v varchar(2) not null, ts long, day string) {sql.definition()}")
    sql(f"insert into t {values(A, B)}")
    sql("delete from t where id = 'b'")
    for statement in "insert into t values ('b', null, 1, 'd1')", "update t set v = null":
        with pytest.raises(Exception, match="Null value appeared in non-nullable field"):
            sql(statement)
    assert sql.rows() == [A]


def test_table_at_an_existing_location_is_checked_and_left_unchanged(sql, table):
    table.write(
        [(day, key, v, ts) for key, v, ts, day in (A, B, C)], "day string, id string, v string, ts long", BY_DAY
    )
    before = table.timeline(), table.properties()
    with pytest.raises(Exception, match=r"`primaryKey` is `v`, but the table at .* has `id`"):
        sql(f"create table t using hudi location '{table.path}' tblproperties (primaryKey = 'v')")
    sql(f"create table t using hudi location '{table.path}'")
    assert (table.timeline(), table.properties()) == before
    assert table.spark.table("t").columns[5:] == ["id", "v", "ts", "day"]
    sql("insert into t values ('z', 'z1', 1, 'd1')")
    assert sql.rows() == [A, B, C, Z]


def test_create_as_select_and_like_and_the_shown_statement_make_the_same_table(sql):
    sql(f"create table t {sql.definition(managed=True)} as {values(A, B, C, ('a', 'late', 0, 'd1'))}")
    sql("create table twin like t")
    sql("insert into twin select * from t union all select * from t")
    ((shown,),) = sql("show create table t")
    sql("drop table t")
    sql(shown)
    sql("insert into t select * from twin")
    assert sql("select id, v, ts, day from t") == [A, B, C]
    assert sql("show partitions t") == [("day=d1",), ("day=d2",)]


def test_failed_create_leaves_nothing_in_the_way(sql):
    with pytest.raises(Exception, match="`nope`"):
        sql.create(properties="primaryKey = 'nope'", managed=True)
    with pytest.raises(Exception, match="`id`"):
        sql(f"create table t {sql.definition(managed=True)} as {values((None, 'x', 1, 'd1'))}")
    assert sql("show tables like 't'") == []
    sql.create(A, managed=True)
    assert sql("select id from t") == [("a",)]


def test_save_as_table_insert_into_and_write_to(spark, sql, table):
    def frame(*rows):
        return spark.sql(values(*rows))

    options = table.write_options({"hoodie.table.name": "other", "path": table.path})
    for row in Z, A:
        frame(row).write.format("hudi").options(**options).partitionBy("day").mode("append").saveAsTable("t")
    frame(B).write.insertInto("t")
    frame(C).writeTo("t").append()
    assert sql.rows() == [A, B, C, Z]
    frame(Z).writeTo("t").overwritePartitions()
    assert sql.rows() == [C, Z]
    frame(A).writeTo("t").overwrite(col("day") == "d2")
    assert sql.rows() == [A]
    frame(B).write.format("hudi").options(**options).partitionBy("day").mode("overwrite").saveAsTable("t")
    assert sql.rows() == [B]
    sql("drop table t")
    frame(A).write.format("hudi").options(**options).mode("append").saveAsTable("t")
    assert sql.rows() == [A, B]
    frame(A).writeTo("u").using("hudi").tableProperty("primaryKey", "id").create()
    assert sql("select _hoodie_record_key, v from u") == [("a", "a1")]


@pytest.mark.parametrize(
    ("mode", "rest", "expected"),
    [
        ("static", "partition (day = 'd1') values ('z', 'z1', 1)", [C, Z]),
        ("dynamic", "partition (day = 'd1') select id, v, ts from t where false", [C]),
        ("dynamic", "partition (day) values ('z', 'z1', 1, 'd1')", [C, Z]),
        ("static", "select * from t where id = 'b'", [B]),
    ],
    ids=["static_partition", "no_rows", "dynamic_partition", "whole_table_from_itself"],
)
def test_insert_overwrite_replaces_what_it_names(sql, mode, rest, expected):
    sql.create(A, B, C)
    sql(f"set spark.sql.sources.partitionOverwriteMode = {mode}")
    sql(f"insert overwrite table t {rest}")
    assert sql.rows() == expected


def test_partial_partition_spec_compares_values_by_type(sql, table):
    sql(f"create table t (id int, n int, day date) using hudi partitioned by (n, day) location '{table.path}'")
    sql("insert into t values (1, 1, date'2024-1-1'), (2, 1, date'2024-1-2'), (3, 2, date'2024-1-2'), (4, 3, null)")
    sql("insert overwrite t partition (n = '01', day) values (5, date'2024-01-03')")
    assert sql.rows("id") == [(3,), (4,), (5,)]
    sql("alter table t drop partition (day = '2024-1-2'), partition (day = null)")
    assert sql.rows("id") == [(5,)]


def test_odd_partition_values_stay_data(sql):
    days = ["*", "a,b", "it's", "a", "b", "x y%20"]
    sql.create(*((day, "v", 1, day) for day in days))
    sql("""alter table t drop partition (day = '*'), partition (day = 'a,b'), partition (day = "it's")""")
    assert sql.rows("day") == [("a",), ("b",), ("x y%20",)]
    with pytest.raises(Exception, match=r"no partition \(day = \*\)"):
        sql("alter table t drop partition (day = '*')")
    sql("alter table t drop if exists partition (day = '*')")


def test_added_column_comes_before_the_partition_columns(sql, kind):
    sql.create(A, B)
    sql("alter table t add columns (note string comment 'free text')")
    sql("update t set note = 'hi' where id = 'a'")
    sql("insert into t values ('c', 'c1', 1, 'new', 'd2')")
    assert sql.rows("id, note, day") == [("a", "hi", "d1"), ("b", None, "d1"), ("c", "new", "d2")]
    assert ("note", "string", "free text") in sql("describe t")
    with pytest.raises(Exception, match="has a column `NOTE` already"):
        sql("alter table t add columns (NOTE int)")


def test_set_properties_apply_to_later_statements_unless_they_contradict_the_table(sql, table):
    sql.create(A)
    for properties, message in [("type = 'mor'", "`type` is"), ("'hoodie.index.type' = 'FAST'", "`FAST`")]:
        with pytest.raises(Exception, match=message):
            sql(f"alter table t set tblproperties ({properties})")
    sql("alter table t set tblproperties ('hoodie.parquet.small.file.limit' = '0')")
    sql(f"insert into t {values(B)}")
    assert len(table.file_groups()) == 2


def test_truncate_empties_a_partition_or_the_table(sql, kind):
    sql.create(A, B, C)
    sql("truncate table t partition (day = 'd2')")
    assert sql.rows() == [A, B]
    sql("truncate table t")
    assert sql("select * from t") == sql("show partitions t") == []
    sql(f"insert into t {values(C)}")
    assert sql.rows() == [C]


def test_drop_deletes_files_only_if_the_table_is_managed_or_purged(spark, sql, table):
    sql.create(A)
    sql("drop table t")
    assert table.rows("id") == [("a",)]
    sql.create()
    sql("drop table t purge")
    assert not Path(table.path).exists()
    sql.create(A, managed=True)
    location = Path(spark.catalog.getDatabase("shop").locationUri.removeprefix("file:"), "t")
    assert location.exists()
    sql("drop table t")
    assert not location.exists()


def test_tables_of_other_providers_are_left_to_spark(sql):
    sql(f"create table t ({COLUMNS}) using parquet partitioned by (day)")
    sql(f"insert into t {values(A, C)}")
    sql("alter table t drop partition (day = 'd1')")
    assert sql("select * from t") == [C]
    with pytest.raises(Exception, match="TIME_TRAVEL"):
        sql("select * from t timestamp as of '2024-01-01'")


@pytest.mark.hive
def test_hive_entry_is_one_that_other_engines_can_read(spark, sql):
    sql.create(A, C, properties=ORDERED + ", 'note' = 'it\\'s kept'")
    sql("alter table t drop partition (day = 'd1')")
    entry = {key: value for key, value, _ in sql("describe formatted t")}
    assert entry["InputFormat"] == "org.apache.hudi.hadoop.HoodieParquetInputFormat"
    assert {("primaryKey", "id"), ("note", "it's kept")} <= set(sql("show tblproperties t"))
    catalog = spark._jsparkSession.sharedState().externalCatalog()
    assert catalog.listPartitionNames("shop", "t", spark._jvm.scala.Option.empty()).mkString(",") == "day=d2"
    sql("alter table t rename to u")
    sql("alter table u unset tblproperties ('note')")
    sql(f"insert into u {values(A)}")
    assert sql("select id from u") == [("a",), ("c",)]


@pytest.mark.slow
def test_plain_jar_serves_sql_under_its_own_names_with_the_extension_alone(start_parka, table):
    run = start_parka({"spark.sql.extensions": "dev.parka.spark.sql.ParkaExtension"}, [parka_jar(PLAIN)]).sql
    run(f"create table t ({COLUMNS}) using parka location '{table.path}' tblproperties ({ORDERED})")
    run(f"insert into t {values(A, B)}")
    run(f"merge into t using ({values(C)}) s on t.id = s.id when not matched then insert *")
    run("delete from t where id = 'a'")
    assert run("select id, v, ts, day from parka_table_changes('t', 'latest_state', 'earliest')") == [B, C]
    assert len(run("call show_commits('t')")) == 3
