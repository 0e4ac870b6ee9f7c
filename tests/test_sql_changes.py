"""UPDATE, DELETE and MERGE."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import W
from tests.sql import COLUMNS, ORDERED, A, B, C, values

UPSERT = "when matched then update set * when not matched then insert *"
APPLY_LOG = """when matched and s.v = 'gone' then delete when matched then update set *
               when not matched and s.v <> 'gone' then insert *"""


def merge(sql, rows, clauses, on="t.id = s.id"):
    sql(f"merge into t using ({values(*rows)}) s on {on} {clauses}")


def test_update_and_delete_ignore_ordering_and_apache_hudi_agrees(sql, table, kind, hudi):
    sql.create(A, B, C, ("d", "d1", 1, "d2"))
    sql("update t x set v = concat(x.v, '!'), ts = ts - 1 where day = 'd1' and v <> 'b1'")
    sql(f"delete from t where id in (select id from ({values(C)})) or v = (select max(v) from t)")
    merge(sql, [("b", "b2", 2, "d1"), ("z", "z1", 1, "d3")], UPSERT)
    expected = [("a", "a1!", 0, "d1"), ("b", "b2", 2, "d1"), ("z", "z1", 1, "d3")]
    assert sql.rows() == table.via(hudi("0.15.0")).rows("id", "v", "ts", "day") == expected


@pytest.mark.parametrize("index", ["SIMPLE", "GLOBAL_BLOOM"])
def test_update_of_a_partition_column_moves_the_row(sql, kind, index):
    sql(f"set hoodie.index.type = {index}")
    sql.create(A, B, C)
    sql("update t set day = 'd2', v = 'moved' where id in ('a', 'c')")
    assert sql.rows() == [("a", "moved", 1, "d2"), B, ("c", "moved", 1, "d2")]


@pytest.mark.slow
@pytest.mark.parametrize("creator", ["parka", "hudi"])
def test_statements_of_parka_and_apache_hudi_take_turns(sql, table, kind, hudi, creator, request):
    peer = hudi("0.15.0").sql
    peer("create database shop")
    request.addfinalizer(lambda: peer("drop database shop cascade"))
    first, second = (sql, peer) if creator == "parka" else (peer, sql)
    first(f"create table shop.t ({COLUMNS}) {sql.definition()}")
    second(f"create table shop.t using hudi location '{table.path}'")
    for run, statement in [
        (second, f"insert into shop.t {values(A, B)}"),
        (first, "update shop.t set v = 'a2', ts = 2 where id = 'a'"),
        (second, f"merge into shop.t t using ({values(('b', 'b2', 2, 'd1'), C)}) s on t.id = s.id {UPSERT}"),
        (first, "delete from shop.t where v = 'b2'"),
    ]:
        run("refresh table shop.t")
        run(statement)
    peer("refresh table shop.t")
    assert sql.rows() == peer("select id, v, ts, day from shop.t") == [("a", "a2", 2, "d1"), C]


def test_update_leaves_the_same_key_in_another_partition(sql):
    other = ("a", "other", 5, "d2")
    sql.create(A, other)
    sql("update t set day = 'd3' where day = 'd1'")
    assert sql.rows() == [("a", "a1", 1, "d3"), other]


def test_update_within_a_generated_partition_keeps_the_row(sql, table):
    timebased = "hoodie.keygen.timebased."
    generator = {W + "keygenerator.type": "TIMESTAMP", W + "partitionpath.field": "ts"}
    formats = {timebased + "timestamp.type": "UNIX_TIMESTAMP", timebased + "output.dateformat": "yyyy/MM/dd"}
    table.write([("a", "a1", 40_000), ("b", "b1", 40_000)], options=generator | formats)
    sql(f"create table t using hudi location '{table.path}'")
    sql("update t set ts = if(id = 'a', ts - 1, ts + 86400)")
    assert sql.rows("id, ts") == [("a", 39_999), ("b", 126_400)]
    assert len(set(sql.rows("_hoodie_partition_path"))) == 2


def test_nested_field_random_value_and_generated_keys(sql, table, kind):
    sql(f"create table t (n int, point struct<x: int, y: int>, day string) {sql.definition('comment_only = 1')}")
    sql("insert into t values (1, (1, 1), 'd1'), (1, (1, 1), 'd1'), (2, (2, 2), 'd1'), (3, null, 'd2')")
    sql("update t set point.y = 10 + int(rand()), day = 'd2' where n = 1")
    sql("delete from t where point is null")
    sql("""merge into t using (select explode(array(2, 4)) n) s on t.n = s.n
           when matched then update set point.x = 0 when not matched then insert (n, day) values (n, 'd1')""")
    expected = [(1, 1, 10, "d2"), (1, 1, 10, "d2"), (2, 0, 2, "d1"), (4, None, None, "d1")]
    assert sql.rows("n, point.x, point.y, day") == expected


def test_statement_that_changes_a_key_or_a_meta_column_fails_whole(sql):
    sql.create(A, B)
    with pytest.raises(Exception, match=r"cannot change a record key, as this one would for \{b\}"):
        sql("update t set id = replace(id, 'b', 'x'), v = 'new'")
    with pytest.raises(Exception, match="`_hoodie_commit_time` is a meta column"):
        sql("update t set _hoodie_commit_time = '1'")
    with pytest.raises(Exception, match="`nope`"):
        sql("delete from t where nope = 1")
    assert sql.rows() == [A, B]


def test_concurrent_updates_lose_no_increment(sql, kind):
    sql.create(A, C)
    statements = [
        "update shop.t set ts = ts + 1",
        f"merge into shop.t using (select id, v, ts + 1 ts, day from shop.t) s on t.id = s.id {UPSERT}",
    ]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(sql, statements * 3))
    assert sql.rows("ts") == [(7,), (7,)]


def test_merge_takes_the_first_clause_that_fits_and_reads_the_target(sql, kind):
    sql.create(A, B, C, ("d", "d1", 1, "d2"), ("e", "e1", 1, "d2"))
    changes = [("a", "a2", 2, "d1"), ("b", "gone", 2, "d1"), ("c", "skip", 2, "d2"), ("y", "gone", 2, "d2")]
    clauses = """when matched and s.v = 'gone' then delete
                 when matched and s.v <> 'skip' then update set v = concat(t.v, s.v)
                 when not matched and v <> 'gone' then insert (id, v, ts, day) values (id, upper(v), ts, day)
                 when not matched by source and id = 'd' then delete
                 when not matched by source then update set v = 'stale'"""
    merge(sql, [*changes, ("z", "z1", 2, "d2")], clauses)
    assert sql.rows() == [("a", "a1a2", 1, "d1"), C, ("e", "stale", 1, "d2"), ("z", "Z1", 2, "d2")]


def test_merge_on_another_column_updates_every_match(sql):
    sql.create(A, B, C)
    clauses = "when matched then update set v = s.v when not matched then insert *"
    merge(sql, [("x", "new", 1, "d1"), ("y", "y1", 1, "d3"), ("z", "z1", 1, "d3")], clauses, on="t.day = s.day")
    assert sql.rows("id, v") == [("a", "new"), ("b", "new"), ("c", "c1"), ("y", "y1"), ("z", "z1")]


def test_merge_inserts_an_unmatched_delete_if_its_clauses_say_so(sql):
    sql.create(A)
    merge(sql, [("a", "gone", 2, "d1"), ("z", "gone", 2, "d1")], f"when matched and s.v = 'gone' then delete {UPSERT}")
    assert sql.rows() == [("z", "gone", 2, "d1")]


def test_merge_on_the_key_alone_finds_a_row_in_another_partitions_bucket(sql, kind):
    sql.create(A, B, properties=f"{ORDERED}, 'hoodie.index.type' = 'BUCKET', 'hoodie.bucket.index.num.buckets' = 2")
    merge(sql, [("a", "a2", 2, "d2"), C], UPSERT)
    assert sql.rows() == [("a", "a2", 2, "d2"), B, C]


def test_merge_deletes_by_key_alone(sql, kind):
    sql.create(A, B, C)
    sql("merge into t using (select explode(array('a', 'c', 'x', null)) k) s on s.k = t.id when matched then delete")
    assert sql.rows() == [B]


def test_two_source_rows_for_one_row_fail_without_an_ordering_field(sql):
    sql.create(A, properties="primaryKey = 'id'")
    with pytest.raises(Exception, match=r"two rows of the source match one row of `.*t`.*key is \{a\}"):
        merge(sql, [("a", "a2", 2, "d1"), ("a", "a3", 3, "d1")], UPSERT)
    merge(sql, [("a", "a0", 0, "d1"), B], UPSERT)
    assert sql.rows() == [("a", "a0", 0, "d1"), B]


def spark_jobs(spark, action):
    """The names of the Spark jobs that `action` runs."""
    context, group = spark.sparkContext, str(id(action)) + str(random.random())
    context.setJobGroup(group, "")
    action()
    context.setLocalProperty("spark.jobGroup.id", None)
    context._jsc.sc().listenerBus().waitUntilEmpty()
    tracker = context.statusTracker()
    return [
        tracker.getStageInfo(max(tracker.getJobInfo(job).stageIds)).name for job in tracker.getJobIdsForGroup(group)
    ]


@pytest.mark.parametrize("on", ["t.id = s.id", "s.day = t.day and t.id = s.id"], ids=["key", "key_and_partition"])
def test_merge_that_is_an_upsert_runs_no_job_but_the_engines(spark, sql, on):
    sql.create(A, B)
    names = spark_jobs(spark, lambda: merge(sql, [("a", "a2", 2, "d2")], UPSERT, on))
    assert names
    assert all(name.startswith("Parka: ") for name in names), names
    assert sql.rows() == [*([A] if "day" in on else []), ("a", "a2", 2, "d2"), B]


def expected_after(stored, log, key_of, by_event_time):
    """The newest change of each key takes effect, unless the stored row is newer."""
    after = dict(stored)
    for key, row in {key_of(row): row for row in sorted(log, key=lambda row: row[2])}.items():
        if by_event_time and key in stored and stored[key][2] > row[2]:
            continue
        after[key] = row
    return {key: row for key, row in after.items() if row[1] != "gone"}


@pytest.mark.parametrize(
    ("seed", "in_partition", "by_event_time"),
    [
        (1, False, True),
        (2, True, False),
        *(pytest.param(seed, seed % 2 == 0, seed % 4 < 2, marks=pytest.mark.slow) for seed in range(3, 11)),
    ],
)
def test_merge_by_key_and_by_join_agree_with_a_map(sql, table, kind, seed, in_partition, by_event_time):
    chance = random.Random(seed)
    mode = "EVENT_TIME_ORDERING" if by_event_time else "COMMIT_TIME_ORDERING"
    definition = sql.definition(f"primaryKey = 'id', preCombineField = 'ts', recordMergeMode = '{mode}'", managed=True)
    for name, by_key in ("keyed", "true"), ("joined", "false"):
        sql(f"create table {name} ({COLUMNS}) {definition}")
        sql(f"alter table {name} set tblproperties ('hoodie.parka.sql.merge.by.key' = '{by_key}')")
    on = "t.id = s.id and t.day = s.day" if in_partition else "t.id = s.id"
    stored = {}
    for step in range(3):
        log = [
            (f"k{chance.randrange(12)}", chance.choice(["gone", f"{step}.{n}", f"v{n}"]), chance.randrange(4), day)
            for n, day in enumerate(chance.choices(["d1", "d2"], k=25))
        ]
        stored = expected_after(stored, log, lambda row: (row[0], in_partition and row[3]), by_event_time)
        for name in "keyed", "joined":
            sql(f"merge into {name} t using ({values(*log)}) s on {on} {APPLY_LOG}")
            assert sql(f"select id, v, ts, day from {name}") == sorted(stored.values(), key=repr), (name, step)
