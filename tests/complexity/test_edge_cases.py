import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from sievework.complexity import verdict
from sievework.complexity.api import measure_complexity
from sievework.complexity.charts import compute_class_fractions
from sievework.complexity.checks import find_out_of_range_scores
from sievework.complexity.measures.auc import AucEstimate
from sievework.complexity.measures.stratified_sample import StratifiedSample
from sievework.errors import InputError
from tests.complexity import naive

pytestmark = pytest.mark.filterwarnings("error")

NOISE = np.random.default_rng(0).normal(size=(60, 200))
BALANCED_LABELS = np.arange(60) % 2
EDGE_CASES = {
    "a constant feature": (np.column_stack([NOISE[:, :2], np.ones(60)]), BALANCED_LABELS),
    "a singular covariance": (NOISE[:, :2] @ [[1, 0, 1, 2], [0, 1, 1, 0]], BALANCED_LABELS),
    "more columns than rows": (NOISE, BALANCED_LABELS),
    "one feature": (NOISE[:, :1], BALANCED_LABELS),
    "two rows": (NOISE[:2, :3], [0, 1]),
    "a class of one row": (NOISE[:, :3], [2, *BALANCED_LABELS[1:]]),
    "a class of two rows": (NOISE[:, :3], [2, 2, *BALANCED_LABELS[2:]]),
    "a class for each two rows": (NOISE[:, :3], "c" + (np.arange(60) // 2).astype(str)),
    "a huge outlier": (np.vstack([NOISE[1:, :3], [1e308, -1e308, np.inf]]), BALANCED_LABELS),
    "one row that differs": (np.eye(60)[:, :1], BALANCED_LABELS),
}


@pytest.mark.parametrize("case", EDGE_CASES)
def test_every_score_has_a_value(case):
    result = measure_complexity(*EDGE_CASES[case])
    assert not result.table.isna().any(axis=None)
    assert find_out_of_range_scores(result.table.to_dict("records")) == []
    assert json.loads(json.dumps(result.summary, allow_nan=False)) == result.summary


def test_mahalanobis_ties_every_row_when_columns_outnumber_rows():
    summary = measure_complexity(NOISE, BALANCED_LABELS).summary
    assert summary["dmoi_global_mahalanobis"] == summary["dmoi_local_mahalanobis"] == pytest.approx(31 / 60)


@pytest.mark.parametrize(
    ("case", "note"),
    [("one feature", "only feature"), ("a class of two rows", "1 of the 3"), ("two rows", "unreliable")],
)
def test_findings_include_the_notes(case, note):
    assert note in measure_complexity(*EDGE_CASES[case]).findings[-1]


@pytest.mark.parametrize(
    ("features", "labels", "reason"),
    [
        (np.ones((60, 2)), BALANCED_LABELS, "No column is left"),
        (np.where(NOISE[:, :2] > 0, 1, np.nan), BALANCED_LABELS, "once missing values are filled"),
        (NOISE, None, "needs a label"),
    ],
)
def test_inapplicable_data_raises_with_the_reason(features, labels, reason):
    with pytest.raises(InputError, match=reason):
        measure_complexity(features, labels)


@pytest.mark.parametrize("setting", [{"sample_rows": 10**6}, {"seed": -1}, {"local_budget": 0}])
def test_an_invalid_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        measure_complexity(NOISE, BALANCED_LABELS, **setting)


def test_max_columns_omits_the_rarest_categories():
    common = np.repeat(list("abcdefghi"), 20).tolist()
    frame = pd.DataFrame({"town": common + [f"rare {n}" for n in range(20)], "size": NOISE[0]})
    result = measure_complexity(frame, frame["town"].isin(["c", "h"]), max_columns=10)
    assert result.columns.state.tolist() == [*range(9), -1]
    assert result.summary["overlap"] < 0.1
    assert "10 of 30 one-hot columns" in result.findings[-1]


def test_max_columns_selects_evenly_spaced_features():
    result = measure_complexity(NOISE, BALANCED_LABELS, max_columns=10)
    assert result.table.equals(measure_complexity(NOISE[:, ::20], BALANCED_LABELS).table)
    assert "10 evenly spaced features of the 200" in result.findings[-1]


def test_local_budget_limits_the_subspaces():
    frame = pd.DataFrame(NOISE[:, :32])
    result = measure_complexity(frame, BALANCED_LABELS, local_budget=1)
    distances = (naive.compute_centre_distances(frame.drop(columns=name), "mahalanobis") for name in range(0, 32, 2))
    expected = np.mean([naive.compute_runs_per_row(subspace, BALANCED_LABELS) for subspace in distances])
    assert result.summary["dmoi_local_mahalanobis"] == pytest.approx(expected)
    assert "16 evenly spaced features of the 32" in result.findings[-1]


def test_the_chart_shows_class_names_as_text():
    names = ["<b>&", "_under", "$x$", "类别"]
    svg = measure_complexity(NOISE[:, :2], names * 15).present().charts["sorted_labels"]
    assert set(names) <= set(ElementTree.fromstring(svg).itertext())


def test_the_chart_spreads_tied_rows_evenly():
    class_masks = np.array([[True, True, False, False], [False, False, True, True]])
    assert compute_class_fractions(np.array([1.0, 2, 2, 3]), class_masks)[0].tolist() == [1, 0.5, 0.5, 0]


def test_a_dozen_units_need_stronger_evidence_than_the_normal_quantile():
    # 2.8 standard errors: significant among many rows, and not among 12.
    for class_size, expected in ((6, verdict.UNDECIDED), (40, verdict.VERDICTS[3])):
        auc = AucEstimate(0.5 + 2.8 * np.sqrt(2 / class_size) * verdict.AUC_NULL_SCALE, np.arange(2), [])
        sample = StratifiedSample(np.zeros((2 * class_size, 1)), np.repeat([0, 1], class_size))
        assert verdict.choose_verdict(1.0, auc, sample).text == expected
