"""Finds Parka's jars, and fetches other projects' releases the first time that they are needed."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DEPS = Path(os.environ.get("PARKA_DEPS", ROOT / "build" / "deps"))
DROP_IN = "parka-hudi-spark3.5_2.12"
PLAIN = "parka-spark3.5_2.12"


def parka_jar(artifact: str = DROP_IN) -> Path:
    """The jar that `make jars` built last."""
    dist = Path(os.environ.get("PARKA_DIST", ROOT / "dist"))
    jars = list(dist.glob(f"{artifact}-*.jar"))
    if not jars:
        raise FileNotFoundError(f"{dist} has no {artifact} jar: run `make jars`")
    return max(jars, key=lambda jar: jar.stat().st_mtime)


def maven_jar(coordinates: str) -> Path:
    """The jar of `group:artifact:version`, without its dependencies."""
    _, artifact, version = coordinates.split(":")
    jar = DEPS / f"{artifact}-{version}.jar"
    _fetch(jar, ["mvn", "-q", "-B", "dependency:copy", f"-Dartifact={coordinates}", "-DoutputDirectory=."])
    return jar


def pyspark_release(version: str) -> Path:
    """A directory that, put first on Python's path, gives that release of PySpark."""
    home = DEPS / f"pyspark-{version}"
    _fetch(home, [sys.executable, "-m", "pip", "install", "-q", f"--target={home.name}", f"pyspark=={version}"])
    return home


def _fetch(target: Path, command: list[str]) -> None:
    """Runs a command that creates `target.name` in its directory. An interrupted fetch leaves no target."""
    if target.exists():
        return
    DEPS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DEPS) as scratch:
        subprocess.run(command, cwd=scratch, check=True)
        Path(scratch, target.name).rename(target)
