"""Pattern and rule mining against pyfim, rusket, MLlib and mlxtend, and at scale."""

import gc
import gzip
import json
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.support.harness import (
    DATA,
    MISSING,
    Table,
    compute_geometric_mean,
    create_temporary_directory,
    import_peer,
    pin_to_one_core,
    time_call,
)
from benchmarks.support.processes import get_memory_columns, measure_command
from sievework import mine_patterns, mine_rules

DATA_DIRECTORY = DATA / "transactions"
CASES = (
    ("mushroom/mushroom.dat", 813),
    ("mushroom/mushroom.dat", 82),
    ("chess/chess.dat", 1_918),
    ("a9a/a9a.dat", 326),
    ("ijcnn1/ijcnn1.dat", 918),
    ("cod-rna/cod-rna.dat", 272),
    ("bms-web2/bms-web2_new.dat", 16),
    ("T10I4D100K/T10I4D100K_new.dat", 20),
    ("breast-cancer/breast-cancer.dat", 15),
    ("retail/retail.dat", 9),
    ("covtype/covtype.dat.gz", 5_811),
)
MLLIB_CASES = (CASES[0], CASES[2], CASES[3], CASES[7])
RUSKET_CASES = [*product((CASES[0], CASES[2], CASES[3]), ("closed", "frequent")), (CASES[7], "frequent")]
REPEATS = 3
ERROR_RUN_COUNT = 200
SCALE_BASKET_COUNT = 5_000_000


def read_content(file: str) -> bytes:
    content = (DATA_DIRECTORY / file).read_bytes()
    return gzip.decompress(content) if file.endswith(".gz") else content


def read_baskets(file: str) -> list[list[int]]:
    return [list(map(int, line.split())) for line in read_content(file).splitlines()]


def run_sievework(baskets: Any, min_count: int, kind: str) -> pd.DataFrame:
    return mine_patterns(baskets, min_count, kind=kind).table


def run_pyfim(algorithm: Callable[..., Any], baskets: Any, min_count: int, kind: str) -> list[Any]:
    """With the collector paused, as it is while Sievework makes lists. A file is only split, the fastest way in."""
    gc.disable()
    try:
        rows = [line.split() for line in baskets.read_bytes().splitlines()] if isinstance(baskets, Path) else baskets
        return algorithm(rows, target={"frequent": "s"}.get(kind, kind[0]), supp=-min_count, report="a")
    finally:
        gc.enable()


def compare_with_pyfim(baskets: Any, min_count: int, kind: str) -> dict[str, Any]:
    seconds, table = time_call(partial(run_sievework, baskets, min_count, kind), REPEATS + 1)
    row = {"patterns": len(table), "ours s": seconds}
    del table
    if not (fim := import_peer("fim")):
        return row | {"pyfim s": MISSING, "times faster": MISSING}
    best_seconds = np.inf
    for algorithm in (fim.fpgrowth, fim.eclat):
        peer_seconds, patterns = time_call(partial(run_pyfim, algorithm, baskets, min_count, kind), REPEATS)
        # pyfim leaves out the set of items that are in every basket.
        assert row["patterns"] - len(patterns) in (0, 1)
        best_seconds = min(best_seconds, peer_seconds)
    return row | {"pyfim s": best_seconds, "times faster": best_seconds / seconds}


def build_comparison_table(rows: list[dict[str, Any]]) -> Table:
    return Table(rows, f"Geometric mean of the ratios: {compute_geometric_mean(row['times faster'] for row in rows)}.")


def describe_case(file: str, min_count: int) -> dict[str, Any]:
    return {"data": file.partition("/")[0], "min count": min_count}


def compare_from_lists(kind: str, cases: tuple[tuple[str, int], ...]) -> Table:
    pin_to_one_core()
    return build_comparison_table(
        [describe_case(file, count) | compare_with_pyfim(read_baskets(file), count, kind) for file, count in cases]
    )


def bench_closed_from_a_file() -> Table:
    """Closed patterns from a file, against pyfim

    From an uncompressed file to Python lists of items, on one core, warm. pyfim's time is the better of its FP-growth
    and Eclat.
    """
    pin_to_one_core()
    rows = []
    with create_temporary_directory() as directory:
        for file, min_count in CASES:
            (path := directory / "baskets.dat").write_bytes(read_content(file))
            rows.append(describe_case(file, min_count) | compare_with_pyfim(path, min_count, "closed"))
    return build_comparison_table(rows)


def bench_closed_from_lists() -> Table:
    """Closed patterns from Python lists, against pyfim

    Both sides get the same lists of integers and return Python objects.
    """
    return compare_from_lists("closed", CASES)


def bench_frequent_from_lists() -> Table:
    """Frequent itemsets from Python lists, against pyfim

    Mushroom at 82 is left out: its 45 million itemsets are past the default limit.
    """
    return compare_from_lists("frequent", (CASES[0], *CASES[2:]))


def bench_maximal_from_lists() -> Table:
    """Maximal patterns from Python lists, against pyfim"""
    return compare_from_lists("maximal", CASES)


def bench_against_rusket() -> Table:
    """Closed patterns and frequent itemsets against rusket

    On one core, warm. rusket gets a prebuilt CSR matrix, its fastest input, and returns an Arrow column of itemsets;
    Sievework gets lists and returns lists. rusket runs its LCM for closed patterns, and its FP-growth, which is
    faster than its Eclat, for frequent itemsets. It has no maximal patterns. Sievework's numbers of patterns equal
    pyfim's.
    """
    from scipy import sparse

    pin_to_one_core()
    rusket, rows = import_peer("rusket"), []
    for (file, min_count), kind in RUSKET_CASES:
        baskets = read_baskets(file)
        seconds, table = time_call(partial(run_sievework, baskets, min_count, kind), REPEATS + 1)
        row = describe_case(file, min_count) | {"kind": kind, "patterns": len(table), "ours s": seconds}
        rows.append(row | {"rusket s": MISSING, "its patterns": MISSING, "times faster": MISSING})
        if rusket:
            offsets, items = np.cumsum([0, *map(len, baskets)]), np.concatenate(baskets)
            matrix = sparse.csr_matrix((np.ones(len(items), bool), items, offsets)).sorted_indices()
            miner = rusket.LCM if kind == "closed" else rusket.FPGrowth
            support = (min_count - 0.5) / len(baskets)
            peer_seconds, patterns = time_call(miner(matrix, min_support=support, use_colnames=False).mine, 2)
            rows[-1] |= {
                "rusket s": peer_seconds,
                "its patterns": len(patterns),
                "times faster": peer_seconds / seconds,
            }
    return Table(rows)


def bench_representatives() -> Table:
    """The cost of representatives

    From the same lists to the table, at the default tolerance. Finding representatives includes mining the closed
    patterns.
    """
    pin_to_one_core()
    rows = []
    for file, min_count in (CASES[3], CASES[1], CASES[2], CASES[9]):
        run = partial(run_sievework, read_baskets(file), min_count)
        (closed_seconds, closed), (representative_seconds, representatives) = (
            time_call(partial(run, kind), REPEATS) for kind in ("closed", "representative")
        )
        sizes = {"closed": len(closed), "representative": len(representatives)}
        times = {"closed s": closed_seconds, "representative s": representative_seconds}
        rows.append(describe_case(file, min_count) | sizes | times | {"ratio": representative_seconds / closed_seconds})
    return Table(rows)


def bench_rules() -> Table:
    """Association rules for groceries, against mlxtend

    From lists of names to the table of rules, at a support of 0.001 and a confidence of 0.1, on one core.
    """
    pin_to_one_core()
    lines = (DATA_DIRECTORY / "groceries/groceries.csv").read_text().splitlines()
    baskets = [[item.strip() for item in line.split(",")] for line in lines]
    # No ratio of counts equals this, so rounding decides nothing.
    support, confidence = 0.001, 0.10001
    seconds, table = time_call(
        lambda: mine_rules(baskets, min_support=support, min_confidence=confidence).table, REPEATS
    )
    row = {"rules": len(table), "ours s": seconds, "mlxtend s": MISSING}
    if (mining := import_peer("mlxtend.frequent_patterns")) and (preprocessing := import_peer("mlxtend.preprocessing")):

        def run_mlxtend() -> pd.DataFrame:
            incidence = pd.DataFrame(preprocessing.TransactionEncoder().fit_transform(baskets))
            return mining.association_rules(mining.fpgrowth(incidence, support), len(baskets), min_threshold=confidence)

        peer_seconds, rules = time_call(run_mlxtend)
        row |= {"mlxtend s": peer_seconds, "its rules": len(rules), "times faster": peer_seconds / seconds}
    return Table([row])


def bench_rule_errors() -> Table:
    """Headline rules among independent items

    Each item occurs independently, with a probability drawn uniformly from the range. With `min_confidence=0`, so
    that every rule is tested; the default `alpha` allows a significant rule in 5% of runs.
    """
    rows = []
    for shape in ((100, 20, 0.1, 0.5), (2_000, 10, 0.3, 0.7), (2_000, 50, 0.01, 0.2), (5_000, 300, 0.002, 0.04)):
        row_count, item_count, low, high = shape
        summaries = []
        for seed in range(ERROR_RUN_COUNT):
            rng = np.random.default_rng(seed)
            incidence = rng.random((row_count, item_count)) < rng.uniform(low, high, item_count)
            baskets = [row.nonzero()[0].tolist() for row in incidence]
            summaries.append(mine_rules(baskets, min_confidence=0).summary)
        rows.append(
            {"baskets": row_count, "items": item_count, "probabilities": f"{low} to {high}", "runs": ERROR_RUN_COUNT}
            | {"median rules": int(np.median([summary["rules"] for summary in summaries]))}
            | {"runs with a significant rule": sum(summary["significant"] > 0 for summary in summaries)}
            | {"runs with a headline": sum(summary["headlines"] > 0 for summary in summaries)}
        )
    return Table(rows)


def bench_against_mllib() -> Table:
    """frequent_itemsets against MLlib's FPGrowth

    On one warm Spark session. Each side reads the baskets from the same Parquet table, as the asset does, and writes
    the itemsets as Parquet. MLlib writes item ids, and Sievework names. The better of two runs.
    """
    from pyspark.ml.fpm import FPGrowth

    from sievework.dataset import Transactions
    from sievework.execution.executor import Executor, write_parquet
    from sievework.execution.session import start_session
    from sievework.frames.fimi import read_fimi
    from sievework.patterns.data.itemsets import Baskets
    from sievework.patterns.steps import mine_frequent_itemsets
    from sievework.settings.patterns import PatternSettings, RuleSettings
    from sievework.utils.storage_path import StoragePath

    spark, rows = start_session(), []

    def write_with_sievework(source: Path, names: pa.Array, counts: np.ndarray, min_count: int, target: Path) -> None:
        table = pq.read_table(source)
        (output_directory := StoragePath.parse(str(target))).delete()
        executor = Executor(lambda: spark, lambda itemsets: write_parquet(itemsets, output_directory, lambda: spark))
        transactions = Transactions(table, table.num_rows, names, counts)
        mine_frequent_itemsets(transactions, PatternSettings(min_count=min_count), RuleSettings(), executor)

    def write_with_mllib(source: Path, support: float, target: Path) -> None:
        baskets = spark.read.schema("items array<int>").parquet(str(source))
        model = FPGrowth(minSupport=support, numPartitions=spark.sparkContext.defaultParallelism).fit(baskets)
        model.freqItemsets.write.parquet(str(target), mode="overwrite")

    for file, min_count in MLLIB_CASES:
        offsets, ids, names = read_fimi(DATA_DIRECTORY / file)
        baskets = Baskets(offsets, ids, len(names))
        with create_temporary_directory() as directory:
            pq.write_table(baskets.to_arrow(), source := directory / "baskets.parquet")
            item_columns = pa.array(map(str, names)), baskets.count_items()
            seconds, _ = time_call(
                partial(write_with_sievework, source, *item_columns, min_count, directory / "ours"), 2
            )
            peer_seconds, _ = time_call(
                partial(write_with_mllib, source, (min_count - 0.5) / baskets.row_count, directory / "theirs"), 2
            )
            actual, expected = (pq.read_table(directory / side).num_rows for side in ("ours", "theirs"))
        assert actual == expected
        times = {"ours s": seconds, "MLlib s": peer_seconds, "times faster": peer_seconds / seconds}
        rows.append(describe_case(file, min_count) | {"itemsets": actual} | times)
    return build_comparison_table(rows)


def write_synthetic_baskets(path: Path, count: int) -> None:
    """Each is a random basket of T10I4D100K and one more random item, so that few are duplicates."""
    lines, rng = read_content(CASES[7][0]).splitlines(), np.random.default_rng(0)
    samples = zip(rng.integers(len(lines), size=count).tolist(), rng.integers(1000, size=count).tolist(), strict=True)
    with path.open("wb") as file:
        file.writelines(b"%s %d\n" % (lines[line].strip(), item) for line, item in samples)


def bench_scale() -> Table:
    """Default settings on sparse, dense and many baskets

    `sievework run --only patterns,rules`, with a 2 GB JVM and the peak memory of each process. The last run raises
    `patterns.broadcast_items` so that the baskets which went through the shuffle are broadcast instead.
    """
    keys = ("closed_patterns", "maximal_patterns", "representative_patterns", "frequent_itemsets", "association_rules")
    rows, tables = [], []
    with create_temporary_directory() as home:
        write_synthetic_baskets(large_file := home / "many.dat", SCALE_BASKET_COUNT)
        runs = [(DATA_DIRECTORY / "retail/retail.dat", ()), (DATA_DIRECTORY / "chess/chess.dat", ()), (large_file, ())]
        for file, options in [*runs, (large_file, ("--set", f"patterns.broadcast_items={10**9}"))]:
            usage = measure_command(
                "run", file, "--format", "baskets", "--only", "patterns,rules", "--home", home, *options
            )
            results = home / "results" / file.stem
            summary = json.loads((results / "summary.json").read_text())
            tables.append([pq.read_table(results / f"{key}.parquet") for key in keys])
            row = {"data": file.stem + (", broadcast" if options else ""), "baskets": summary["dataset"]["rows"]}
            row |= {key: summary["patterns"][key] for key in ("min_count", "closed")}
            row |= {"rules": summary["rules"]["rules"]}
            rows.append(
                row
                | {f"{stage} s": summary["seconds"][stage] for stage in ("patterns", "rules")}
                | get_memory_columns(usage)
            )
    are_equal = all(shuffled.equals(broadcast) for shuffled, broadcast in zip(tables[-2], tables[-1], strict=True))
    return Table(rows, f"The shuffle and the broadcast gave {'the same' if are_equal else 'DIFFERENT'} tables.")
