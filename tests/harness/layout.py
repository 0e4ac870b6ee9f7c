"""Looks at a table's files directly, with no engine."""

from pathlib import Path

WRITES = ("commit", "deltacommit", "replacecommit")


def properties(path: str) -> dict[str, str]:
    """`hoodie.properties`, with its escapes as stored; empty where there is no table."""
    file = Path(path, ".hoodie", "hoodie.properties")
    lines = file.read_text("latin-1").splitlines() if file.exists() else []
    return dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))


def timeline(path: str) -> list[str]:
    """The names of the active timeline's files, oldest first."""
    meta = Path(path, ".hoodie")
    return sorted(file.name for file in [*meta.glob("[0-9]*"), *meta.glob("timeline/[0-9]*")])


def completed(path: str, actions: tuple[str, ...] = WRITES) -> list[str]:
    """The requested times of the completed instants of these actions, oldest first."""
    return [_requested_time(name) for name in timeline(path) if name.split(".", 1)[1] in actions]


def pending(path: str) -> list[str]:
    """The requested times of the instants that have not completed, oldest first."""
    begun = {name for name in timeline(path) if name.endswith((".requested", ".inflight"))}
    done = set(timeline(path)) - begun
    return sorted(set(map(_requested_time, begun)) - set(map(_requested_time, done)))


def data_files(path: str, pattern: str) -> list[Path]:
    """The files outside `.hoodie` whose names match, checksums aside."""
    return sorted(file for file in Path(path).rglob(pattern) if ".hoodie" not in file.parts and file.suffix != ".crc")


def _requested_time(name: str) -> str:
    return name.split(".")[0].split("_")[0]
