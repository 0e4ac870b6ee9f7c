"""The tables that are timed, and how each changes from round to round.

Every table has an ordering column `ts` and a column `c0` that is not part of the key.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from .columns import Draw, Ids, date, mixed, nested, text, uuid, word

Columns = dict[str, pa.Array]
# The rows with the draw's ids as they are in a round. Round 0 is the load.
Build = Callable[[Draw, int], Columns]
# The ids that a round writes, given the number of rows loaded. New rows have ids beyond those.
Pick = Callable[[Generator, int, int], Ids]


@dataclass(frozen=True)
class Workload:
    name: str
    rows: int
    build: Build
    pick: Pick
    keys: tuple[str, ...] = ("id",)
    partition: str | None = None
    # A column whose range in a batch lets a MERGE skip files.
    range_column: str | None = None
    filter: str = "c0 < 1000000"
    # At full scale Spark gives each a task, so every engine loads with this parallelism.
    load_files: int = 4
    # The index that serves Apache Hudi best: a type, or a number of buckets.
    best_index: str | int = 4
    # Short rounds are noisy, so there are more of them.
    rounds_factor: int = 1
    source: Literal["parquet", "json", "join"] = "parquet"
    # Commits between the load and the first timed round.
    history: int = 0


def _sample(random: Generator, population: int, count: float) -> Ids:
    return random.choice(population, max(1, int(count)), replace=False)


def _new(rows: int, round: int, share: float) -> Ids:
    count = int(rows * share)
    return np.arange(rows + (round - 1) * count, rows + round * count)


def _anywhere(changed: float, new: float) -> Pick:
    return lambda random, rows, round: np.concatenate([_sample(random, rows, rows * changed), _new(rows, round, new)])


def _keyed(draw: Draw, round: int) -> Columns:
    return {"id": uuid(draw.of("id")), "ts": pa.array(np.full(len(draw.ids), round))}


def _flat(width: int) -> Build:
    """A UUID key, and `width` columns in all, each of which changes in an update."""
    return lambda draw, round: _keyed(draw, round) | mixed(draw.of(round), range(width - 2))


def _trips(draw: Draw, round: int) -> Columns:
    second = round * 10**6 + draw.ids // 10_000
    ts = pa.array(1_700_000_000 + np.arange(second.min(), second.max() + 1), pa.timestamp("s")).cast("string")
    return {
        "id": pa.array(draw.ids),
        "ts": ts.take(second - second.min()),
        "c0": word(draw.of(round), 10),
        "route": pa.array(list("ABCDEFGHIJ")).take(draw.ids % 10),
    }


def _neighbours(random: Generator, rows: int, _: int) -> Ids:
    count = min(100, rows)
    return np.arange(count) + random.integers(rows - count + 1)


DAYS = 30


def _fact(draw: Draw, round: int) -> Columns:
    changing, fixed = mixed(draw.of(round), range(3)), mixed(draw, range(3, 17))
    return _keyed(draw, round) | changing | fixed | {"day": date(draw.ids % DAYS).cast("string")}


def _recent_days(random: Generator, rows: int, round: int) -> Ids:
    """Row `id` lies in day `id % DAYS`. Each of the last ten days gets 60% of the changes of the day after it."""
    weights = 0.6 ** np.arange(10)
    counts = rows * 0.007 * weights / weights.sum()
    changed = [_sample(random, rows // DAYS, count) * DAYS + DAYS - 1 - age for age, count in enumerate(counts)]
    new = _new(rows, round, 0.02)
    return np.concatenate([*changed, new * DAYS + DAYS - 1 - new % 2])


def _composite(draw: Draw, round: int) -> Columns:
    key = {"tenant": pa.array(draw.ids % 97, pa.int32()), "user": word(draw.of("user")), "id": pa.array(draw.ids)}
    return _flat(12)(draw, round) | key


def _repeated(random: Generator, rows: int, round: int) -> Ids:
    return random.permutation(np.repeat(_anywhere(0.005, 0.005)(random, rows, round), 20))


def _with_distinct_order(draw: Draw, round: int) -> Columns:
    """Copies of a key differ in `ts`, so that every engine keeps the same one."""
    return _flat(15)(draw, round) | {"ts": pa.array(round * 10**9 + np.arange(len(draw.ids)))}


def _plus(columns: Callable[[Draw, int], Columns]) -> Build:
    return lambda draw, round: _flat(6)(draw, round) | columns(draw, round)


_DIM = Workload("dim", 1_500_000, _flat(30), _anywhere(0.005, 0.005))
_TINY = Workload("tiny", 10_000, _flat(9), _anywhere(0.01, 0), best_index="SIMPLE", rounds_factor=3)

MAIN = [
    Workload(
        "trips",
        20_000_000,
        _trips,
        _neighbours,
        range_column="id",
        filter="id between 1000 and 2000",
        load_files=3,
        best_index="BLOOM",
    ),
    Workload(
        "fact",
        3_000_000,
        _fact,
        _recent_days,
        partition="day",
        range_column="day",
        filter="day >= '2024-01-28' and c0 < 100000000",
        best_index=2,
    ),
    _DIM,
    _TINY,
]

# Shapes that are set beside Apache Hudi only.
SHAPES = [
    replace(_DIM, name="wide", rows=100_000, build=_flat(300)),
    replace(_DIM, name="nested", rows=500_000, build=_plus(lambda draw, round: {"tree": nested(draw.of(round), 5)})),
    replace(_DIM, name="long_text", rows=30_000, build=_plus(lambda draw, round: {"body": text(draw.of(round), 1600)})),
    replace(_DIM, name="composite", build=_composite, keys=("tenant", "user", "id")),
    replace(
        _DIM,
        name="partitions",
        rows=500_000,
        build=_plus(lambda draw, _: {"shop": pa.array(draw.ids // 50 % 1000).cast("string")}),
        partition="shop",
        best_index=1,
    ),
    replace(_DIM, name="half", rows=1_000_000, build=_flat(15), pick=_anywhere(0.5, 0)),
    replace(_DIM, name="duplicates", rows=1_000_000, build=_with_distinct_order, pick=_repeated),
    replace(_DIM, name="json", rows=500_000, build=_flat(15), source="json"),
    replace(_DIM, name="join", rows=500_000, build=_flat(15), source="join"),
    replace(_TINY, name="aged", history=200),
]

WORKLOADS = {workload.name: workload for workload in MAIN + SHAPES}
