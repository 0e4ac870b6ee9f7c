"""Runs the benchmarks: one engine after another, each in a process of its own."""

import argparse
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tests.harness.artifacts import ROOT
from tests.harness.process import RemoteError, SparkProcess

from . import report
from .engines import ENGINES
from .inputs import Inputs
from .operations import HUDI_LOADED, ONLY_ON, OPERATIONS, Run, load_into, perform
from .results import Result, Results
from .tables import HudiTable
from .workloads import MAIN, SHAPES, WORKLOADS

WARM_UP = "fact", 0.01


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benches", formatter_class=argparse.ArgumentDefaultsHelpFormatter)

    def choose(flag: str, choices: Iterable[str], default: Iterable[str]) -> None:
        parser.add_argument(flag, nargs="*", choices=list(choices), default=list(default), help="any of these")

    def directory(text: str) -> Path:
        return Path(text).resolve()

    choose("--engines", ENGINES, ENGINES)
    choose("--workloads", WORKLOADS, (workload.name for workload in MAIN))
    choose("--types", report.TABLE_TYPES, report.TABLE_TYPES)
    choose("--operations", OPERATIONS, OPERATIONS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows of each table")
    parser.add_argument("--seed", type=int, default=1, help="of the generated rows")
    parser.add_argument("--rounds", type=int, default=3, help="batches of each write; the median counts")
    parser.add_argument("--cores", type=int, default=2, help="Spark's task slots")
    parser.add_argument("--inputs", type=directory, default=ROOT / "build/bench-inputs", help="cache of the inputs")
    parser.add_argument("--output", type=directory, default=ROOT / "build/bench", help="for results, logs and tables")
    parser.add_argument("--append", action="store_true", help="add to the results that --output already holds")
    parser.add_argument("--generate", action="store_true", help="fill the cache of inputs, and time nothing")
    parser.add_argument("--no-warm-up", action="store_true", help="time cold JVMs")
    parser.add_argument("--keep-tables", action="store_true", help="leave the tables in --output")
    parser.add_argument("--jvm-flags", default="", help="for each engine's JVM, such as a profiler's agent")
    return parser.parse_args()


def start(engine: str, arguments: argparse.Namespace) -> SparkProcess:
    home = arguments.output / engine
    shutil.rmtree(home, ignore_errors=True)
    return SparkProcess(ENGINES[engine].session(home, arguments.cores, arguments.jvm_flags))


def prepare(workloads: list[Inputs], arguments: argparse.Namespace) -> None:
    """Fills the cache with the loads, and with the tables that Apache Hudi loads for Parka to take over."""
    for inputs in workloads:
        inputs.files(0)
        if "takeover" in operations_of("parka", "cow", arguments) and "parka" in arguments.engines:
            inputs.cached(HUDI_LOADED, hudi_loader(inputs, arguments))


def hudi_loader(inputs: Inputs, arguments: argparse.Namespace) -> Callable[[Path], None]:
    def load(directory: Path) -> None:
        with start("hudi", arguments) as hudi:
            hudi.call(load_into, Run("hudi", inputs, "cow", directory / f"{inputs.name}_cow", 0))

    return load


def operations_of(engine: str, table_type: str, arguments: argparse.Namespace) -> list[str]:
    """The chosen operations that apply, after those that they build on."""
    if table_type not in arguments.types or table_type not in ENGINES[engine].table_types:
        return []
    offered = {name for name in ENGINES[engine].operations if ONLY_ON.get(name, table_type) == table_type}
    chosen = offered & set(arguments.operations)
    needed = {"load"} if chosen - {"takeover"} else set()
    if chosen & {"incremental", "compaction"}:
        needed.add("upsert")
    return [name for name in OPERATIONS if name in chosen | needed]


def run_table(process: SparkProcess, run: Run, operations: list[str]) -> Iterator[Result]:
    """A failure ends the table's run, since its history then differs from the other engines'."""
    for operation in operations:
        try:
            run, result = process.call(perform, run, operation)
        except RemoteError as failure:
            with process.log.open("a") as log:
                print(failure, file=log)
            yield Result(run.engine, run.inputs.name, run.table_type, operation, error=f"see {process.log}")
            return
        yield result


def run_engine(engine: str, workloads: list[Inputs], arguments: argparse.Namespace) -> Iterator[Result]:
    plan = {kind: chosen for kind in report.TABLE_TYPES if (chosen := operations_of(engine, kind, arguments))}
    workloads = [it for it in workloads if ENGINES[engine].table is HudiTable or it.workload not in SHAPES]
    if not plan or not workloads:
        return
    tables = arguments.output / engine / "tables"
    with start(engine, arguments) as process:
        for kind, operations in plan.items():
            if not arguments.no_warm_up:
                small = Inputs(arguments.inputs, *WARM_UP, arguments.seed)
                steps = dict.fromkeys(["load", *("upsert" if name == "takeover" else name for name in operations)])
                list(run_table(process, Run(engine, small, kind, tables / f"warm_up_{kind}", 2), list(steps)))
            for inputs in workloads:
                run = Run(engine, inputs, kind, tables / f"{inputs.name}_{kind}", arguments.rounds)
                yield from run_table(process, run, operations)
                if not arguments.keep_tables:
                    shutil.rmtree(tables, ignore_errors=True)


def main() -> int:
    arguments = parse_arguments()
    workloads = [Inputs(arguments.inputs, name, arguments.scale, arguments.seed) for name in arguments.workloads]
    prepare(workloads, arguments)
    if arguments.generate:
        return 0
    arguments.output.mkdir(parents=True, exist_ok=True)
    stored = arguments.output / "results.json"
    results = Results.read(stored) if arguments.append and stored.exists() else Results()
    results.commands.append(f'make bench ARGS="{shlex.join(sys.argv[1:])}"')
    for engine in arguments.engines:
        for result in run_engine(engine, workloads, arguments):
            rounds = " ".join(f"{sample.seconds:.2f}" for sample in result.samples)
            print(*result.key, result.error or f"{rounds} s, {result.cpu_seconds:.2f} s of CPU", flush=True)
            results.add(result)
            results.write(stored)
    (arguments.output / "results.md").write_text(report.markdown(results))
    report.chart(results, arguments.output / "results.svg")
    print(*results.faults(), f"Results are in {arguments.output}", sep="\n")
    return 1 if results.faults() else 0


if __name__ == "__main__":
    sys.exit(main())
