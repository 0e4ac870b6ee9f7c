"""What a run found, and its form on disk."""

import json
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

from .measure import Sample


@dataclass
class Result:
    engine: str
    workload: str
    table_type: str
    operation: str
    # The inputs, the writes so far and the query. Results with the same subject must have the same digest.
    subject: str = ""
    digest: str = ""
    samples: list[Sample] = field(default_factory=list)
    table_bytes: int = 0
    error: str | None = None

    @property
    def key(self) -> tuple[str, str, str, str]:
        return self.engine, self.workload, self.table_type, self.operation

    @property
    def seconds(self) -> float:
        return median(sample.seconds for sample in self.samples)

    @property
    def cpu_seconds(self) -> float:
        return median(sample.cpu_seconds for sample in self.samples)

    @property
    def peak_bytes(self) -> int:
        return max(sample.peak_bytes for sample in self.samples)


@dataclass
class Results:
    commands: list[str] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)

    @classmethod
    def read(cls, file: Path) -> "Results":
        stored = json.loads(file.read_text())
        found = [Result(**item | {"samples": [Sample(**s) for s in item["samples"]]}) for item in stored["results"]]
        return cls(stored["commands"], found)

    def write(self, file: Path) -> None:
        file.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def add(self, result: Result) -> None:
        self.results = [*(earlier for earlier in self.results if earlier.key != result.key), result]

    def find(self, engine: str, workload: str, table_type: str, operation: str) -> Result | None:
        """That measurement, if it was made and succeeded."""
        key = engine, workload, table_type, operation
        return next((result for result in self.results if result.key == key and not result.error), None)

    def faults(self) -> list[str]:
        """The operations that failed, and the subjects on which engines found different rows."""
        found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for result in self.results:
            if not result.error:
                found[result.subject][result.digest].append(f"{result.engine} {result.table_type} {result.operation}")
        failed = [f"{' '.join(result.key)} failed: {result.error}" for result in self.results if result.error]
        return failed + [f"rows differ in {subject}: {dict(by)}" for subject, by in found.items() if len(by) > 1]
