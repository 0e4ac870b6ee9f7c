"""Turns results into Markdown tables and a chart."""

from collections.abc import Callable
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .engines import ENGINES
from .operations import OPERATIONS
from .results import Result, Results
from .workloads import MAIN, WORKLOADS

TABLE_TYPES = {"cow": "copy-on-write", "mor": "merge-on-read"}
CHARTED = [("upsert", "cow"), ("load", "cow"), ("upsert", "mor"), ("scan", "mor")]
MEGABYTE = 10**6

Cell = Callable[[Result, Result | None], str]


def markdown(results: Results) -> str:
    sections: dict[str, Cell] = {
        "Seconds, and times as long as Parka": lambda it, parka: _compared(it.seconds, parka.seconds if parka else 0),
        "CPU seconds": lambda it, parka: _compared(it.cpu_seconds, parka.cpu_seconds if parka else 0),
        "Peak resident memory, MB": lambda it, _: f"{it.peak_bytes / MEGABYTE:.0f}",
        "Size of the table afterwards, MB": lambda it, _: f"{it.table_bytes / MEGABYTE:.1f}",
    }
    lines = ["# Benchmark results", "", *(f"    {command}" for command in results.commands), ""]
    lines += [f"- {fault}" for fault in results.faults()] or ["No operation failed, and no two engines' rows differ."]
    for title, cell in sections.items():
        lines += ["", f"## {title}", "", *_table(results, cell)]
    return "\n".join(lines) + "\n"


def _table(results: Results, cell: Cell) -> list[str]:
    engines = [name for name in ENGINES if any(result.engine == name for result in results.results)]
    rows = [["Operation", "Table", *(ENGINES[name].label for name in engines)], ["---"] * 2 + ["--:"] * len(engines)]
    for operation, title in OPERATIONS.items():
        for table_type in TABLE_TYPES:
            for workload in WORKLOADS:
                found = {name: results.find(name, workload, table_type, operation) for name in engines}
                if not any(found.values()):
                    continue
                if operation == "takeover" and "hudi" in found:  # Hudi's own upserts are into a table that it loaded.
                    found["hudi"] = results.find("hudi", workload, table_type, "upsert")
                parka = found.pop("parka", None)
                cells = [cell(it, parka) if it else "" for it in found.values()]
                own = [cell(parka, None) if parka else ""] if "parka" in engines else []
                rows.append([title, f"`{workload}`, {TABLE_TYPES[table_type]}", *own, *cells])
    return [f"| {' | '.join(row)} |" for row in rows]


def _compared(value: float, parka: float) -> str:
    return f"{value:.2f} ({value / parka:.1f}x)" if parka else f"{value:.2f}"


def chart(results: Results, file: Path) -> None:
    """Seconds of each engine, in a panel for each main workload and charted operation that was measured."""
    grid = {
        (operation, table_type, workload.name): found
        for operation, table_type in CHARTED
        for workload in MAIN
        if (found := [it for name in ENGINES if (it := results.find(name, workload.name, table_type, operation))])
    }
    rows = list(dict.fromkeys(key[:2] for key in grid))
    columns = [workload.name for workload in MAIN if any(key[2] == workload.name for key in grid)]
    figure = Figure(figsize=(1.5 + 2.6 * len(columns), 0.3 + 1.9 * len(rows)), layout="constrained")
    for (operation, table_type, workload), found in grid.items():
        position = rows.index((operation, table_type)) * len(columns) + columns.index(workload) + 1
        axes = figure.add_subplot(len(rows), len(columns), position)
        colours = ["#d9480f" if it.engine.startswith("parka") else "#868e96" for it in found]
        bars = axes.barh([ENGINES[it.engine].label for it in found], [it.seconds for it in found], color=colours)
        axes.bar_label(bars, fmt="%.2f s", padding=3, fontsize=8)
        axes.set_title(f"{workload}: {TABLE_TYPES[table_type]} {operation}", loc="right", fontsize=9, weight="bold")
        axes.invert_yaxis()
        axes.margins(x=0.4)
        axes.set_xticks([])
        axes.tick_params(length=0, labelsize=8)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "parka"}):
        figure.savefig(file, metadata={"Date": None})
