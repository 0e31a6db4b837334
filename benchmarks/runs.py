"""Whole runs from the command line, as a user meets them: start-up, Dagster, checks and report included."""

import csv
import json
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.support.generated_data import (
    generate_dense_table,
    generate_mixed_table,
    generate_skewed_table,
    write_sparse_baskets,
)
from benchmarks.support.harness import DATA, MISSING, Table, create_temporary_directory, time_call
from benchmarks.support.processes import get_memory_columns, measure_command, measure_fresh_run, time_bare_spark
from sievework import analyze

ADULT = (DATA / "uci/adult/adult.data", "--label", "last")


def bench_against_bare_spark() -> Table:
    """A full default run against a bare Spark script

    The script starts a local session with Spark's default settings and counts the file's rows (the faster of two
    tries). Each run is in a new home, with kernels already compiled. The rerun changes nothing. `analyze` is the
    second call on the same file in one process.
    """
    measure_fresh_run(*ADULT)
    rows = []
    for file in (DATA / "uci/iris/iris.data", ADULT[0]):
        bare = time_bare_spark(file)
        with create_temporary_directory() as home:
            first, again = (measure_command("run", file, "--label", "last", "--home", home) for _ in range(2))
            summary = json.loads((home / "results" / file.stem / "summary.json").read_text())
            report = (home / "results" / file.stem / "report.html").stat().st_size
        times = {"bare s": bare, "run s": first.seconds, "run / bare": first.seconds / bare, "rerun s": again.seconds}
        analyze(file, "last")
        times["analyze / bare"] = time_call(partial(analyze, file, "last"))[0] / bare
        reporting = {"report s": summary["seconds"]["report"], "report kB": report // 1000}
        rows.append({"data": file.name} | times | reporting | get_memory_columns(first))
    return Table(rows)


def list_uci_files() -> list[tuple[Path, str]]:
    """Each labelled UCI file, with its label's position."""
    with (DATA / "MANIFEST.tsv").open(newline="") as manifest:
        rows = list(csv.reader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [(DATA / row[0], row[3].split()[0]) for row in rows if row[0].startswith("uci/") and row[4]]


def bench_every_uci_file() -> Table:
    """Every labelled UCI file, with default settings, in one backfill

    The five slowest files, the median and the fastest. Seconds are the sum over a data set's stages, from its
    summary.json; start-up and checks are in the total only.
    """
    from pipelines.deployment import Deployment
    from resources.catalog.registry import Catalog, DatasetRequest

    with create_temporary_directory() as home:
        catalog = Catalog(Deployment.from_environment(home).prepare().home)
        names = {}
        for file, label in list_uci_files():
            catalog.save(entry := catalog.resolve(DatasetRequest([str(file)], label=label)))
            names[file.name] = entry.name
        usage = measure_command("backfill", "--home", home)
        summaries = {
            file: json.loads((home / "results" / name / "summary.json").read_text()) for file, name in names.items()
        }
    adult = sum(summaries["adult.data"]["seconds"].values())
    rows = [
        {"file": file, "rows": summary["dataset"]["rows"], "features": len(summary["dataset"]["features"])}
        | {
            "s": sum(seconds.values()),
            "× adult": sum(seconds.values()) / adult,
            "slowest": max(seconds, key=seconds.get),
        }
        for file, summary in summaries.items()
        if (seconds := summary["seconds"])
    ]
    rows.sort(key=lambda row: -row["s"])
    conclusion = f"All {len(rows)} completed, in {usage.seconds:.0f} s. The JVM peaked at {usage.jvm_mb:,} MB."
    return Table([*rows[:5], rows[len(rows) // 2], rows[-1]], conclusion)


def bench_backfill() -> Table:
    """A backfill against separate runs

    The 1st, 3rd, 5th and so on of the 40 smallest labelled UCI files, an empty file and a binary file.
    """
    files = sorted(list_uci_files(), key=lambda pair: pair[0].stat().st_size)[:40:2]
    with create_temporary_directory() as home:
        (home / "empty.csv").touch()
        (home / "binary.csv").write_bytes(bytes(range(256)) * 10)
        measure_command("add", home / "empty.csv", home / "binary.csv", "--label", "last", "--home", home)
        for file, label in files:
            measure_command("add", file, "--label", label, "--home", home)
        together = measure_command("backfill", "--home", home, status=2).seconds
        results = len(list(home.glob("results/*/report.html")))
    apart = sum(measure_fresh_run(file, "--label", label)[0].seconds for file, label in files)
    return Table([{"results": results, "backfill s": together, "separate runs s": apart, "share": together / apart}])


def run_on(description: str, write: Callable[[Path], object], program: str = "sievework") -> dict[str, Any]:
    with create_temporary_directory() as directory:
        write(directory / "data.txt")
        usage, summary = measure_fresh_run(directory / "data.txt", program=program)
    return {"data": description, "run s": usage.seconds} | summary["seconds"] | get_memory_columns(usage)


def run_on_table(shape: str, table: pd.DataFrame, program: str = "sievework") -> dict[str, Any]:
    description = f"{shape}: {len(table):,} × {table.shape[1] - 1:,}, {table['label'].nunique()} classes"
    return run_on(description, partial(table.to_csv, index=False), program)


def bench_shapes() -> Table:
    """Wide, many-class, dense, skewed and sparse data

    Full default runs on generated files, with each stage's seconds.
    """
    return Table(
        [
            run_on_table("wide", generate_mixed_table(2_000, 2_000)),
            run_on_table("many-class", generate_mixed_table(30_000, 12, classes=150)),
            run_on_table("many-class", generate_mixed_table(10_000, 10, classes=500)),
            run_on_table("dense", generate_dense_table(50_000, 80)),
            run_on_table("skewed", generate_skewed_table(200_000, 16)),
            run_on(
                "sparse: 300,000 baskets of 50,000 items",
                partial(write_sparse_baskets, row_count=300_000, item_count=50_000),
            ),
        ]
    )


def bench_ten_times_the_rows() -> Table:
    """Ten times the rows

    Full default runs on generated CSV files with the default 2 GB heap, with each stage's seconds. The baseline is
    release 38ffb69, which has no leading findings, rule tests, AUC or detection of dependent rows.
    """
    tables = [generate_mixed_table(row_count, 12) for row_count in (500_000, 5_000_000)]
    usual, large = (run_on_table("tall", table) for table in tables)
    rows = [usual, large, {"data": "ratio"} | {key: large[key] / usual[key] for key in list(usual)[1:]}]
    if not (program := os.environ.get("SIEVEWORK_BASELINE")):
        return Table(rows, f"Baseline: {MISSING}.")
    measure_fresh_run(*ADULT, program=program)  # compiles its kernels
    baseline = run_on_table("baseline", tables[1], program)
    return Table(
        [*rows, baseline], f"The larger run takes {large['run s'] / baseline['run s']:.2f} of the baseline's time."
    )
