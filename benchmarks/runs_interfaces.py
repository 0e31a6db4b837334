"""Each feature through each interface, at three sizes."""

from contextlib import chdir
from pathlib import Path
from typing import Any

from benchmarks.support.generated_data import generate_mixed_table
from benchmarks.support.harness import Table, create_temporary_directory
from benchmarks.support.processes import Usage, measure_command, measure_fresh_run, time_bare_spark

SIZES = {"small": 1_000, "usual": 30_000, "ten times": 300_000}
_READ_TABLE = "import sievework, pandas; table = pandas.read_csv('table.csv'); labels = table.pop('label')"
_READ_LABELS = "import sievework; baskets, labels = 'baskets.dat', 'baskets.labels'"
# Stage → its last asset, and a script that gets its table from the library.
FEATURES = {
    "patterns": ("representative_patterns", _READ_LABELS, "mine_patterns(baskets, kind='representative')"),
    "rules": ("association_rules", _READ_LABELS, "mine_rules(baskets)"),
    "significance": ("significant_patterns", _READ_LABELS, "find_significant(baskets, labels)"),
    "complexity": ("complexity_scores", _READ_TABLE, "measure_complexity(table, labels)"),
    "trees": ("criterion_comparison", _READ_TABLE, "compare_criteria(table, labels)"),
    "network": ("bayesian_network", _READ_TABLE, "learn_network(table, labels)"),
}


def write_inputs(rows: int) -> None:
    """The table, and the same rows as a FIMI file of its bins and categories."""
    from sievework.cleaning.api import prepare
    from sievework.cleaning.encoding.items import encode_transactions

    table = generate_mixed_table(rows, 15, classes=3, seed=21)
    table.to_csv("table.csv", index=False)
    table["label"].to_csv("baskets.labels", index=False, header=False)
    baskets = encode_transactions(prepare(table.drop(columns="label")))["items"].to_pylist()
    Path("baskets.dat").write_text("".join(f"{' '.join(map(str, basket))}\n" for basket in baskets))


def measure_dagster_run(asset: str) -> Usage:
    with create_temporary_directory() as home:
        measure_command("add", "table.csv", "--home", home)
        selection = ("--select", f"*{asset}", "--partition", "table")
        variables = {"SIEVEWORK_HOME": str(home), "DAGSTER_HOME": str(home / "dagster")}
        arguments = ["asset", "materialize", "-m", "pipelines.code_location", *selection]
        return measure_command(*arguments, program="dagster", **variables)


def get_usage_columns(interface: str, usage: Usage) -> dict[str, Any]:
    return {f"{interface} s": usage.seconds, f"{interface} MB": usage.python_mb + usage.jvm_mb}


def bench_interfaces() -> Table:
    """Each feature through the library, the command line and Dagster

    Every cell is a new process with default settings, from the file to the feature's table, with kernels already
    compiled. The data is a generated table of 15 columns and 3 classes. The command line (`run --only`) and Dagster
    (`dagster asset materialize`) start in an empty home, so they also start Spark, clean, run the checks and store
    all that the feature needs. Memory is the peak of the driver's Python process plus that of the JVM. The bare Spark
    script counts the same file's rows; each feature's own peer is on its page.
    """
    rows = []
    with create_temporary_directory() as directory, chdir(directory):
        for size, count in SIZES.items():
            write_inputs(count)
            bare = time_bare_spark(directory / "table.csv")
            for stage, (asset, reading, call) in FEATURES.items():
                library = measure_command("-c", f"{reading}; sievework.{call}.table", program="python")
                rows.append(
                    {"feature": stage, "size": f"{size}: {count:,} rows"}
                    | get_usage_columns("library", library)
                    | get_usage_columns("command line", measure_fresh_run("table.csv", "--only", stage)[0])
                    | get_usage_columns("Dagster", measure_dagster_run(asset))
                    | {"bare Spark s": bare}
                )
    return Table(sorted(rows, key=lambda row: list(FEATURES).index(row["feature"])))
