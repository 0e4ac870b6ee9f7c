"""A Spark session in a child process: for other jars, for other settings, and for killing."""

import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self, TypeVar

from .artifacts import ROOT
from .session import Engine, SessionSpec

T = TypeVar("T")


class RemoteError(Exception):
    """A call failed in the child. The message is the child's traceback."""


class SparkProcess(Engine):
    """Starts at once, in the background, and then serves calls one at a time. Its output goes to `log`."""

    def __init__(self, spec: SessionSpec, pyspark: Path | None = None) -> None:
        spec.home.mkdir(parents=True, exist_ok=True)
        self.log = spec.home / "output.log"
        self._channel, theirs = Pipe()
        environment = {key: value for key, value in os.environ.items() if key != "SPARK_HOME"}
        environment["PYTHONPATH"] = os.pathsep.join(str(path) for path in (pyspark, ROOT) if path)
        with theirs, self.log.open("ab") as log:
            self._child = subprocess.Popen(
                [sys.executable, "-c", f"from {__name__} import serve; serve({theirs.fileno()})"],
                cwd=spec.home,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # One process group with its JVM, so that one signal ends both.
            )
        self._channel.send(spec)

    def submit(self, function: Callable[..., Any], *args: Any) -> None:
        """Begins `function(spark, *args)`. `result` waits for it."""
        self._channel.send((function, args))

    def result(self) -> Any:
        try:
            succeeded, value = self._channel.recv()
        except (EOFError, ConnectionResetError):
            raise RemoteError(f"the Spark process ended:\n{self.log.read_text(errors='replace')[-4000:]}") from None
        if not succeeded:
            raise RemoteError(value)
        return value

    def call(self, function: Callable[..., T], *args: Any) -> T:
        self.submit(function, *args)
        value: T = self.result()
        return value

    def kill(self) -> None:
        """SIGKILL for the driver and its JVM: no shutdown hook runs."""
        if self._child.returncode is None:
            os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()
            self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


def serve(descriptor: int) -> None:
    """The child's side. It ends when the parent does."""
    channel = Connection(descriptor)
    spark = channel.recv().start()
    while True:
        try:
            function, args = channel.recv()
        except EOFError:
            return
        try:
            channel.send((True, function(spark, *args)))
        except Exception:
            channel.send((False, traceback.format_exc()))
