"""The ways that a job gets Parka: with none of Hudi's settings, and beside Apache Hudi's own bundle."""

from dataclasses import replace

import pytest

from tests.harness import HUDI_SETTINGS
from tests.harness.artifacts import PLAIN, parka_jar
from tests.harness.hudi import hudi_bundle
from tests.ledger import Ledger


def test_job_needs_no_kryo_extension_or_catalog(table, bare, kind):
    plain, ledger = table.via(bare), Ledger(7)
    for step in ledger.load, ledger.upsert, ledger.delete:
        step(plain)
    ledger.check(plain)


@pytest.mark.slow
def test_plain_jar_shares_a_session_with_apache_hudi(table, start_parka, kind):
    both = table.via(start_parka(HUDI_SETTINGS, [parka_jar(PLAIN), hudi_bundle("0.15.0")]))
    ours, theirs, ledger = replace(both, format="parka"), replace(both, format="hudi"), Ledger(8)
    ledger.load(ours)
    for writer, reader in (theirs, ours), (ours, theirs):
        ledger.upsert(writer)
        ledger.check(reader)
