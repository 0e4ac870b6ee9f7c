"""SQL that looks back or maintains a table: time travel, changes and procedures."""

from datetime import datetime

import pytest

from tests.harness import MOR, READ_OPTIMIZED
from tests.sql import A, B, C, values


def test_time_travel_by_instant_text_and_expression(spark, sql, table, kind):
    sql.create(A, B)
    between = datetime.now().astimezone()
    sql("update t set v = 'a2' where id = 'a'")
    first, second = table.commits()
    for point in f"timestamp as of '{first}'", f"version as of {first}", f"timestamp as of timestamp'{between}'":
        assert sql(f"with old as (select * from shop.t {point}) select v from old") == [("a1",), ("b1",)]
    changed = f"select t.v, old.v from t join t timestamp as of '{first}' old using (id) where t.v <> old.v"
    assert sql(changed) == [("a2", "a1")]
    assert sql(f"select v from t timestamp as of '{second}' where id = 'a'") == [("a2",)]
    assert spark.read.option("as.of.instant", first).table("t").where("id = 'a'").first().v == "a1"
    sql(f"insert overwrite t select * from t timestamp as of '{first}'")
    assert sql.rows() == [A, B]


def test_table_changes_by_name_and_by_path(sql, table):
    sql.create(A, B, properties="primaryKey = 'id', 'hoodie.table.cdc.enabled' = 'true'")
    sql("update t set v = 'a2' where id = 'a'")
    sql("delete from t where id = 'b'")
    first, second, _ = table.commits()
    assert sql(f"select v from hudi_table_changes('t', 'latest_state', 'earliest', '{first}')") == [("a1",), ("b1",)]
    assert sql(f"select v from hudi_table_changes('{table.path}', 'latest_state', '{first}')") == [("a2",)]
    assert sql(f"select op from hudi_table_changes('shop.t', 'cdc', '{second}')") == [("d",)]
    with pytest.raises(Exception, match="no table `nope`"):
        sql("select * from hudi_table_changes('nope', 'cdc', 'earliest')")


def test_call_takes_named_and_positional_arguments(spark, sql, table):
    sql.create(A, B, C)
    sql("update t set v = 'a2' where id = 'a'")
    first, second = table.commits()
    commits = spark.sql("/* recent */ CALL system.SHOW_COMMITS('t', limit => 5 + 5);").collect()
    found = [(c.commit_time, c.total_partitions_written, c.total_update_records_written) for c in commits]
    assert found == [(second, 1, 1), (first, 2, 0)]
    helpers, files = spark._jvm.org.apache.hudi.HoodieDataSourceHelpers, spark._jvm.org.apache.hadoop.fs.FileSystem
    assert list(helpers.listCommitsSince(files.get(spark._jsc.hadoopConfiguration()), table.path, first)) == [second]
    for call, message in [
        ("nope()", "nope"),
        ("show_commits('nope')", "no table `nope`"),
        ("show_commits", "CALL name"),
    ]:
        with pytest.raises(Exception, match=message):
            sql(f"call {call}")


def test_compaction_and_cleaning_keep_the_rows(sql, table):
    table.options |= MOR
    sql.create(A, C)
    sql("update t set v = 'a2' where id = 'a'")
    assert table.rows("v", options=READ_OPTIMIZED) == [("a1",), ("c1",)]
    sql("call run_compaction(op => 'run', table => 't', options => 'hoodie.compact.inline.max.delta.commits=1')")
    sql("call run_clean(table => 't', clean_policy => 'KEEP_LATEST_FILE_VERSIONS', file_versions_retained => 1)")
    assert (len(table.base_files()), table.log_files()) == (2, [])
    assert table.rows("v", options=READ_OPTIMIZED) == sql.rows("v") == [("a2",), ("c1",)]


def test_clustering_takes_the_partitions_of_its_predicate(sql, table):
    sql("set hoodie.parquet.small.file.limit = 0")
    sql.create(B, C)
    sql(f"insert into t {values(A, ('d', 'd1', 1, 'd2'))}")
    history = sql.rows("id, _hoodie_commit_time")
    sql("""call run_clustering(table => 't', predicate => "day < 'd2'", order => 'id')""")
    assert len(table.file_groups()) == 3
    assert sql.rows("id, _hoodie_commit_time") == history


def test_rollback_to_a_savepoint_refreshes_a_cached_table(sql, table, kind):
    sql.create(A, B)
    (saved,) = table.commits()
    assert sql(f"call create_savepoint(table => 't', commit_time => '{saved}')") == [(True,)]
    sql("cache table t")
    sql("delete from t where id = 'a'")
    assert sql.rows() == [B]
    assert sql(f"call rollback_to_savepoint(table => 't', instant_time => '{saved}')") == [(True,)]
    assert sql.rows() == [A, B]
    assert table.commits() == [saved]
