"""Wall time, CPU time and peak memory of a step, from Linux's /proc."""

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def measure(pid: int, step: Callable[[], object]) -> Sample:
    """Runs `step`, which works in the process `pid`."""
    process = Path("/proc", str(pid))
    (process / "clear_refs").write_text("5")  # Resets the high-water mark of resident memory.
    cpu, began = _cpu_seconds(process), time.perf_counter()
    step()
    seconds = time.perf_counter() - began
    (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    return Sample(seconds, _cpu_seconds(process) - cpu, int(peak_kib) * 1024)


def _cpu_seconds(process: Path) -> float:
    user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def directory_bytes(directory: Path) -> int:
    return sum(file.stat().st_size for file in directory.rglob("*") if file.is_file())
