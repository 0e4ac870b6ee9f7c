"""Fixtures for every test. A JVM starts only when a selected test first needs it, and then serves the rest."""

from contextlib import ExitStack

import pytest

from tests.harness import COW, EMBEDDED_HIVE, HUDI_SETTINGS, MOR, Table
from tests.harness.artifacts import parka_jar
from tests.harness.hudi import Hudi
from tests.harness.process import SparkProcess
from tests.harness.session import LocalEngine, SessionSpec
from tests.sql import in_own_database


def pytest_addoption(parser):
    parser.addoption("--option", action="append", default=[], help="KEY=VALUE given to every write of `table`")


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    """Parka's drop-in jar under Hudi's usual settings; with an embedded metastore if any test is marked `hive`."""
    hive = any(item.get_closest_marker("hive") for item in request.session.items)
    conf = HUDI_SETTINGS | (EMBEDDED_HIVE if hive else {})
    session = SessionSpec(tmp_path_factory.mktemp("spark"), [parka_jar()], conf).start()
    yield session
    session.stop()


@pytest.fixture
def table(spark, pytestconfig, tmp_path):
    """A path with no table yet, written and read by Parka."""
    options = dict(pair.split("=", 1) for pair in pytestconfig.getoption("option"))
    return Table(LocalEngine(spark), str(tmp_path / "t"), options)


@pytest.fixture(params=[COW, MOR], ids=["cow", "mor"])
def kind(request, table):
    """Runs the test on both table types: sets the type on `table`, and gives `COW` or `MOR`."""
    table.options |= request.param
    return request.param


@pytest.fixture(scope="session")
def hudi(tmp_path_factory):
    """`hudi(release, conf=None)` gives Apache Hudi. The same arguments give the same process."""
    peers = {}
    with ExitStack() as stack:

        def peer(release, conf=None):
            key = release, frozenset((conf or {}).items())
            if key not in peers:
                peers[key] = stack.enter_context(Hudi(release, tmp_path_factory.mktemp(f"hudi-{release}-"), conf))
            return peers[key]

        yield peer


@pytest.fixture(scope="session")
def bare(tmp_path_factory):
    """Parka's drop-in jar in a second process, with no Kryo, extension, catalog or metastore. Tasks get two tries."""
    spec = SessionSpec(tmp_path_factory.mktemp("bare"), [parka_jar()], {"spark.master": "local[2,2]"})
    with SparkProcess(spec) as process:
        yield process


@pytest.fixture
def start_parka(tmp_path_factory):
    """`start_parka(conf=None, jars=None)` gives a new process that ends with the test."""
    with ExitStack() as stack:

        def start(conf=None, jars=None):
            spec = SessionSpec(tmp_path_factory.mktemp("parka"), jars or [parka_jar()], conf or {})
            return stack.enter_context(SparkProcess(spec))

        yield start


@pytest.fixture
def sql(table):
    """Runs statements in a database of the test's own, whose table `t` is to lie at `table.path`."""
    with in_own_database(table) as statements:
        yield statements
