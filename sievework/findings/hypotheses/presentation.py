"""The table `hypothesis_tests`, and the tests in words."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from sievework.findings.hypotheses.estimates import HypothesisTest
from sievework.findings.sentences import describe_class
from sievework.findings.summary import SearchSummary
from sievework.utils.formatting import create_mean_formatter, create_rate_formatter, format_count, format_list

_MIN_PRINTED_PROBABILITY = 1e-300


def build_hypothesis_table(tests: Sequence[HypothesisTest], search: SearchSummary) -> pa.Table:
    measures = ["rate", "other_rate", *(["mean", "other_mean"] if search.target_type == "number" else [])]
    schema = pa.schema(
        {"hypothesis": pa.string(), "class": pa.string(), "count": pa.int64(), "class_count": pa.int64()}
        | dict.fromkeys([*measures, "difference", "difference_low", "difference_high"], pa.float64())
        | {"p_value": pa.float64(), "q_value": pa.float64(), "significant": pa.bool_(), "sentence": pa.string()}
    )
    return pa.Table.from_pylist([_build_row(test, search) for test in tests], schema)


def summarize_hypotheses(tests: Sequence[HypothesisTest], search: SearchSummary) -> dict[str, Any]:
    return {
        "count": len(tests),
        "significant": count_significant(tests, search),
        "sentences": list_hypothesis_sentences(tests, search),
    }


def count_significant(tests: Sequence[HypothesisTest], search: SearchSummary) -> int:
    return sum(test.q_value <= search.alpha for test in tests)


def list_hypothesis_sentences(tests: Sequence[HypothesisTest], search: SearchSummary) -> list[str]:
    """One for each test, and then the guarantee."""
    if not tests:
        return []
    if search.warning:
        guarantee = f"No error rate is guaranteed for the hypotheses. {search.warning}"
    else:
        correction = " and corrected among themselves only" if len(tests) > 1 else ""
        guarantee = (
            f"Hypotheses are tested in both directions{correction}. Their family-wise error rate is at most "
            f"{search.alpha * 100:g}% if they were chosen before seeing {search.label} in these rows."
        )
    return [*(_format_test(test, search) for test in tests), guarantee]


def _build_row(test: HypothesisTest, search: SearchSummary) -> dict[str, Any]:
    return {
        "hypothesis": test.text,
        "class": test.class_name,
        "count": test.inside.count,
        "class_count": test.inside.class_count,
        "rate": test.inside.rate,
        "other_rate": test.outside.rate,
        "mean": test.inside.mean,
        "other_mean": test.outside.mean,
        **dict(zip(("difference", "difference_low", "difference_high"), test.difference or (), strict=False)),
        "p_value": test.p_value,
        "q_value": test.q_value,
        "significant": test.q_value <= search.alpha,
        "sentence": _format_test(test, search),
    }


def _format_test(test: HypothesisTest, search: SearchSummary) -> str:
    is_mean = search.statistic == "mean"
    value, other_value = (side.mean if is_mean else side.rate for side in (test.inside, test.outside))
    if value is None or other_value is None:
        return f"Hypothesis {test.text}: it selects {'no' if value is None else 'all'} rows, so it cannot be tested."
    if is_mean:
        format_value = create_mean_formatter([value], other_value)
        effect = f"mean {search.label} {format_value(value)}"
    else:
        format_value = create_rate_formatter([value], other_value)
        effect = f"{describe_class(test.class_name, search)} in {format_value(value)}"
    comparison = (
        f"Hypothesis {test.text}: {effect} {'in' if is_mean else 'of'} its {format_count(test.inside.count, 'row')}, "
        f"against {format_value(other_value)} {'in' if is_mean else 'of'} the other {test.outside.count:,}."
    )
    within = f" at equal {format_list(search.adjust_for)}" if search.adjust_for else ""
    details = _format_probability("p", test.p_value)
    if test.q_value != test.p_value:
        details += f", {_format_probability('q', test.q_value)}"
    if test.difference is None:
        return f"{comparison} The {search.design.describe_units()} show no difference{within} that can be estimated."
    difference, low, high = (format_value(bound).removesuffix("%") for bound in test.difference)
    details += f"; difference {difference}{'' if is_mean else ' percentage points'}, 95% interval {low} to {high}"
    verdict = "Not significantly different"
    if test.q_value <= search.alpha:
        verdict = f"Significantly {'higher' if test.difference.value > 0 else 'lower'}"
    return f"{comparison} {verdict}{within} ({details})."


def _format_probability(name: str, value: float) -> str:
    return f"{name} = {value:.2g}" if value >= _MIN_PRINTED_PROBABILITY else f"{name} < {_MIN_PRINTED_PROBABILITY:g}"
