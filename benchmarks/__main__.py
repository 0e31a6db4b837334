"""Run the benchmarks and write their tables: `python -m benchmarks [AREA | AREA.NAME]...`.

Each table replaces its own section of docs/benchmarks/AREA.md, so a part can be measured again by itself.
"""

import importlib
import inspect
import os
import pkgutil
import platform
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import benchmarks
from benchmarks.support.harness import Table, run_isolated

PAGES = Path(__file__).parents[1] / "docs" / "benchmarks"


def list_benchmarks() -> Iterator[tuple[str, str, Callable[[], Table]]]:
    """Area, name and function. The modules AREA.py, AREA_*.py and AREA/*.py make up one area."""
    for module_info in pkgutil.walk_packages(benchmarks.__path__, "benchmarks."):
        if module_info.name != "benchmarks.__main__":
            module = importlib.import_module(module_info.name)
            for name, function in vars(module).items():
                if name.startswith("bench_") and function.__module__ == module.__name__:
                    yield re.split(r"[._]", module_info.name)[1], name.removeprefix("bench_"), function


def format_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else str(value).replace("|", "\\|")


def render_section(area: str, name: str, function: Callable[[], Table], table: Table) -> str:
    title, _, method = (inspect.getdoc(function) or name).partition("\n\n")
    columns = list(dict.fromkeys(column for row in table.rows for column in row))
    lines = [
        columns,
        ["---"] * len(columns),
        *([format_cell(row.get(column)) for column in columns] for row in table.rows),
    ]
    parts = (
        f"## {' '.join(title.split()).rstrip('.')}",
        method,
        "\n".join(f"| {' | '.join(line)} |" for line in lines),
        table.conclusion,
        f"`python -m benchmarks {area}.{name}` on {describe_machine()}.",
    )
    return "\n\n".join(filter(None, parts)) + "\n"


def describe_machine() -> str:
    cpus = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpus.read_text()) if cpus.exists() else None
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, Python {platform.python_version()}"


def save_section(area: str, name: str, text: str, order: list[str]) -> None:
    page = PAGES / f"{area}.md"
    old = re.split(r"\n(?=## )", page.read_text())[1:] if page.exists() else []
    sections = {re.findall(rf"-m benchmarks {area}\.(\w+)`", part)[-1]: part for part in old} | {name: text}
    PAGES.mkdir(parents=True, exist_ok=True)
    page.write_text("\n".join([f"# Benchmarks: {area}\n", *(sections[key] for key in order if key in sections)]))


def main(requested: list[str]) -> int:
    benchmark_list = list(list_benchmarks())
    names = {key for area, name, _ in benchmark_list for key in (area, f"{area}.{name}")}
    if unknown := set(requested) - names:
        sys.exit(f"There is no benchmark {unknown.pop()}. There are: {', '.join(sorted(names))}")
    failures = 0
    for area, name, function in benchmark_list:
        if not requested or {area, f"{area}.{name}"} & set(requested):
            start_time = time.monotonic()
            try:
                table, _ = run_isolated(function)
            except Exception:
                failures += 1
                traceback.print_exc()
                continue
            text = render_section(area, name, function, table)
            save_section(area, name, text, [other for its_area, other, _ in benchmark_list if its_area == area])
            print(f"{text}({time.monotonic() - start_time:.0f} s)\n", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
