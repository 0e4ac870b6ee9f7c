"""A committed file that is gone or cut short is an error that names it, never an older row."""

import pytest

from tests.harness import COMPACT, MOR, table_version


def cut_short(file):
    file.write_bytes(file.read_bytes()[:-20])


def spoil_the_end(file):
    file.write_bytes(file.read_bytes()[:-8] + bytes(8))


def remove(file):
    file.unlink()


versions = pytest.mark.parametrize("version", [6, 9])


def assert_unusable(table, file):
    commits = table.commits()
    for use in lambda: table.rows("v"), lambda: table.write([("a", "newer", 3)], options=COMPACT):
        with pytest.raises(Exception) as refusal:
            use()
        assert file.name in str(refusal.value)
    assert table.commits() == commits


@versions
@pytest.mark.parametrize("harm", [cut_short, remove])
def test_damaged_base_file_fails_reads_and_writes(table, version, harm):
    table.write([("a", "old", 1)], options=table_version(version))
    table.write([("a", "new", 2)])
    newest = max(table.base_files(), key=lambda file: file.stem.split("_")[-1])
    harm(newest)
    assert_unusable(table, newest)


@versions
@pytest.mark.parametrize("harm", [cut_short, spoil_the_end, remove])
def test_damaged_log_file_fails_reads_and_writes(table, version, harm):
    table.write([("a", "old", 1)], options=MOR | table_version(version))
    table.write([("a", "new", 2)])
    (log,) = table.log_files()
    harm(log)
    assert_unusable(table, log)
