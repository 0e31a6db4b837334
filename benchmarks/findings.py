"""The leading findings on public data: held-out quality, published rules, and speed."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from benchmarks.findings_calibration import compute_best_jaccard, generate_frame
from benchmarks.support.harness import MISSING, Table, compute_geometric_mean, import_peer, pin_to_one_core
from benchmarks.support.tree_data import read_uci
from sievework import analyze
from sievework.cleaning.api import prepare
from sievework.dataset import Dataset
from sievework.findings.beam_search import BEAM_WIDTH
from sievework.findings.condition_space import ConditionSpace
from sievework.findings.conditions import Operator
from sievework.findings.outcomes import ClassOutcome
from sievework.findings.search import search_findings
from sievework.findings.selection import ListBuilder
from sievework.findings.selectors import SET_OPERATORS
from sievework.findings.source import MAX_SAMPLE_ROWS, RowSource

DEVELOPMENT_SETS = ("adult", "ai4i2020", "bank-marketing", "german", "magic04", "online-shoppers", "spambase", "wdbc")
OTHER_SETS = ("breast-cancer-wisconsin", "crx", "house-votes-84", "ionosphere", "kr-vs-kp", "mushroom", "tic-tac-toe")
DEPTH = 3


def _read_binary(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The features, and a label that is True for the rarer class."""
    frame, labels = read_uci(name)
    if name == "bank-marketing":
        frame = frame.drop(columns="xduration")  # known only after the outcome
    return frame.astype(dict.fromkeys(frame.select_dtypes(bool), str)), labels == labels.value_counts().idxmin()


def _split_datasets(names: tuple[str, ...]) -> Iterator[tuple[str, list[Any]]]:
    for name in names:
        frame, labels = _read_binary(name)
        yield name, train_test_split(frame, labels, test_size=0.5, stratify=labels, random_state=1)


def _measure_cpu_seconds(work: Callable[[], Any], repeat_count: int = 3) -> float:
    durations = []
    for _ in range(repeat_count):
        start = time.process_time()
        work()
        durations.append(time.process_time() - start)
    return min(durations)


def bench_held_out() -> Table:
    """Findings on held-out rows.

    `analyze` finds them in one half of each data set, and they are scored on the other. AUC is that of a logistic
    regression on their indicators, and Youden's J that of the finding with the highest J in training. The
    overstatements are mean differences from the held-out rates, in points. The search's constants were chosen with all
    of these data sets in view.
    """
    rows = []
    for name, (train, test, train_labels, test_labels) in _split_datasets(DEVELOPMENT_SETS + OTHER_SETS):
        results = analyze(train, train_labels, ["findings"])
        findings = results.tables["leading_findings"].to_dict("records")
        masks = [results.match_findings(half).to_numpy() for half in (train, test)]
        train_j, test_j = (
            mask[labels].mean(axis=0) - mask[~labels].mean(axis=0)
            for mask, labels in zip(masks, (train_labels, test_labels), strict=True)
        )
        best_index = np.abs(train_j).argmax()
        model = LogisticRegression(max_iter=500).fit(masks[0], train_labels)
        pairs = [
            (finding, (test_labels[mask].astype(str) == finding["class"]).mean())
            for finding, mask in zip(findings, masks[1].T, strict=True)
            if mask.any()
        ]
        rows.append(
            {
                "data": name,
                "findings": len(findings),
                "AUC": float(roc_auc_score(test_labels, model.decision_function(masks[1]))),
                "Youden's J": float(np.sign(train_j[best_index]) * test_j[best_index]),
                "rate overstates": 100 * statistics.fmean(finding["rate"] - rate for finding, rate in pairs),
                "expected_rate overstates": 100
                * statistics.fmean(finding["expected_rate"] - rate for finding, rate in pairs),
            }
        )
    means = pd.DataFrame(rows[: len(DEVELOPMENT_SETS)]).mean(numeric_only=True)
    return Table(rows, f"Means of the first eight: {', '.join(f'{key} {value:.3g}' for key, value in means.items())}.")


def bench_published_rules() -> Table:
    """Known rules in public data.

    The Jaccard index of the rule's rows and those of the closest finding. ai4i2020 has an added temperature difference.
    """
    machines, failures = _read_binary("ai4i2020")
    machines["difference"] = machines["xProcess temperature [K]"] - machines["xAir temperature [K]"]
    heat_dissipation = (machines["difference"] < 8.6) & (machines["xRotational speed [rpm]"] < 1380)
    clients, subscriptions = _read_binary("bank-marketing")
    cases = {
        "ai4i2020: difference < 8.6 and speed < 1380": (machines, failures, heat_dissipation),
        "bank-marketing: poutcome = success": (clients, subscriptions, clients["xpoutcome"] == "success"),
    }
    rows = []
    for name, (frame, labels, expected) in cases.items():
        matches = analyze(frame, labels, ["findings"]).match_findings(frame)
        jaccard = compute_best_jaccard(matches.to_numpy().T, expected.to_numpy())
        rows.append({"rule": name, "Jaccard": jaccard})
    return Table(rows)


def _run_beam_search(dataset: Dataset) -> tuple[RowSource, ConditionSpace]:
    source = RowSource.from_data(dataset)
    sample = source.collect_sample(MAX_SAMPLE_ROWS, 0)
    space = ConditionSpace(sample, source.layout, ())
    builder = ListBuilder(sample, source.layout, space, np.zeros(len(sample.labels), np.int64), 0.05, 2, DEPTH)
    builder.create_search(builder.stratify_outcome(ClassOutcome("True", 1))).propose_conjunctions(DEPTH)
    return source, space


def _run_peer(module: Any, frame: pd.DataFrame, source: RowSource, space: ConditionSpace) -> None:
    selectors = []
    for selector in map(space.coarse.get_selector, range(len(space.coarse.conditions))):
        name, operator, value = source.layout.names[selector.column], selector.operator, selector.values[0]
        if operator in (Operator.AT_LEAST, Operator.LESS_THAN):
            bounds = (value, np.inf) if operator == Operator.AT_LEAST else (-np.inf, value)
            selectors.append(module.IntervalSelector(name, *bounds))
        elif operator not in SET_OPERATORS:
            equality = module.EqualitySelector(
                name, value if operator in (Operator.EQUAL, Operator.NOT_EQUAL) else np.nan
            )
            is_negated = operator in (Operator.NOT_EQUAL, Operator.NOT_MISSING)
            selectors.append(module.NegatedSelector(equality) if is_negated else equality)
    target = module.BinaryTarget("label", True)
    task = module.SubgroupDiscoveryTask(frame, target, selectors, module.WRAccQF(), result_set_size=5, depth=DEPTH)
    module.BeamSearch(beam_width=BEAM_WIDTH).execute(task)


def bench_speed() -> Table:
    """Against pysubgroup's beam search.

    CPU seconds on one core, for half of each data set. Both read the same encoded columns and coarse conditions, with
    width 8 and depth 3. pysubgroup runs one beam search. "One search" is the same work, plus category sets and the
    listing of thresholds. "Whole list" is `search_findings`: about 15 searches, with their tests and estimates.
    """
    pin_to_one_core()
    module, rows = import_peer("pysubgroup"), []
    for name, (train, _, labels, _) in _split_datasets(DEVELOPMENT_SETS):
        dataset = prepare(train, labels)
        source, space = _run_beam_search(dataset)
        frame = pd.DataFrame(source.collect_sample(MAX_SAMPLE_ROWS, 0).values, columns=source.layout.names)
        run_peer = partial(_run_peer, module, frame.assign(label=labels.to_numpy()), source, space)
        peer_seconds = _measure_cpu_seconds(run_peer, 1) if module else None
        row = {"data": name, "conditions": len(space.coarse.conditions), "pysubgroup": peer_seconds or MISSING}
        for key, work in (
            ("one search", _run_beam_search),
            ("whole list", partial(search_findings, max_conditions=DEPTH)),
        ):
            row[key] = seconds = _measure_cpu_seconds(partial(work, dataset))
            row[f"speedup, {key}"] = peer_seconds / seconds if peer_seconds else MISSING
        rows.append(row)
    one, whole = (
        compute_geometric_mean(row[f"speedup, {key}"] for row in rows) for key in ("one search", "whole list")
    )
    return Table(rows, f"Geometric mean speedup: {one} for one search, and {whole} for the whole list.")


def bench_scaling() -> Table:
    """Time against rows.

    CPU seconds of `search_findings` in one process, on eight generated columns. It samples above 400,000 rows.
    """
    rows: list[dict[str, Any]] = []
    for row_count in (2_000, 20_000, 200_000, 2_000_000):
        frame = generate_frame(rng := np.random.default_rng(0), row_count)
        signal = (frame["normal"] - 50) / 10 + 2 * frame["uniform"] + np.log(frame["skewed"])
        dataset = prepare(frame, signal + rng.logistic(size=row_count) > 2)
        seconds = _measure_cpu_seconds(partial(search_findings, dataset))
        ratio = seconds / rows[-1]["seconds"] if rows else None
        findings = search_findings(dataset).findings
        rows.append({"rows": row_count, "findings": len(findings), "seconds": seconds, "ratio to previous": ratio})
    return Table(rows)
