"""Seeded random writes to a table with columns of many types, beside a map of the rows that it should hold."""

import random

from hudi import HudiTable

from tests.harness import BY_P, NO_PACKING, operation, payload, sorted_rows

# Each is a function of the row's number `n` and ordering value `ts`, so that the map holds just those two.
COLUMNS = {
    # The keys end in characters whose order differs between UTF-8 and UTF-16, and have every length modulo four.
    "id": "concat(array('k', '\uff5e', '\U0001f600', 'key-')[n % 4], n, array('', 'é', '\uff5e')[n % 3])",
    "ts": "ts",
    "price": "cast((n - 20) * 1.25 + ts as decimal(7, 2))",
    "note": "if(n % 5 = 0, null, concat('note ', n, '/', ts))",
    "born": "date_add(date'1969-12-01', int(n + ts))",
    "seen": "timestamp_micros(1700000000123456 + n * ts)",
    "tags": "if(n % 4 = 0, null, array(string(n), string(ts)))",
    "counts": "if(n % 7 = 0, null, map('n', n))",
    "point": "if(n % 6 = 0, null, named_struct('x', n / 4, 'label', string(ts)))",
    "p": "concat('p', n % 2)",
}
# Packing would put a key that an index missed into the file that holds it, and so hide the miss.
# It would also have merge-on-read rewrite these small files, and write no logs.
OPTIONS = BY_P | NO_PACKING | payload("DefaultHoodieRecordPayload")


class Ledger:
    """Batches are SQL text, which every release of Spark can run."""

    def __init__(self, seed, ordering_type="bigint"):
        self.random, self.ordering_type = random.Random(seed), ordering_type
        self.rows, self.clock, self.numbers = {}, 100, 0

    def query(self, rows):
        columns = ", ".join(f"{expression} as {name}" for name, expression in COLUMNS.items())
        values = ", ".join(f"({n}, cast({ts} as {self.ordering_type}))" for n, ts in rows)
        return f"select {columns} from values {values} as batch(n, ts)"

    def load(self, table, options=None):
        self._put(table, self._new(40), options)

    def upsert(self, table, options=None):
        """Changes some rows, sends some late, and adds some, of which a few were deleted before."""
        self.clock += 10
        changed = self.random.sample(sorted(self.rows), 8)
        gone = sorted(set(range(self.numbers)) - set(self.rows))[:2]
        late = [(n, self.rows[n] - 1) for n in changed[:2]]
        self._put(table, [*late, *((n, self.clock) for n in changed[2:] + gone), *self._new(4)], options)

    def delete(self, table, options=None):
        doomed = [(n, self.rows.pop(n)) for n in self.random.sample(sorted(self.rows), 4)]
        table.write(self.query(doomed), options=OPTIONS | operation("delete") | (options or {}))

    def check(self, table, options=None):
        assert table.rows(*COLUMNS, options=options) == table.engine.sql(self.query(self.rows.items()))

    def check_in_hudi_rs(self, table):
        found = [row for batch in HudiTable(table.path).read() for row in batch.to_pylist()]
        expected = table.spark.sql(self.query(self.rows.items())).select("id", "ts", "price", "note")
        assert sorted(((it["id"], it["ts"], it["price"], it["note"]) for it in found), key=repr) == sorted_rows(
            expected
        )

    def _new(self, count):
        self.numbers += count
        return [(n, self.clock) for n in range(self.numbers - count, self.numbers)]

    def _put(self, table, rows, options):
        table.write(self.query(rows), options=OPTIONS | (options or {}))
        self.rows |= {n: max(ts, self.rows.get(n, ts)) for n, ts in rows}
