"""The step behind the asset `contrast_findings`: the search for leading findings, on another score."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import batched

import numpy as np

from sievework.cleaning.result import CleanDataset
from sievework.contrast import decomposition
from sievework.contrast.differences import Comparison, SideTotals, estimate_interval
from sievework.contrast.result import Contrast, ContrastFinding
from sievework.contrast.scores import MIN_SIDE_COUNT, compute_contrast_scores
from sievework.contrast.sides import Side, find_contrast_column, find_determining_columns, list_sides
from sievework.dataset import Schema
from sievework.errors import InputError
from sievework.findings.condition_space import ConditionSpace
from sievework.findings.counting import RowTotals, SegmentCounter
from sievework.findings.outcomes import FindingOutcome, ShiftOutcome, list_outcomes
from sievework.findings.search import MAX_CONDITIONS
from sievework.findings.segment_tests import SegmentSums
from sievework.findings.selection import ListBuilder
from sievework.findings.selectors import Conjunction
from sievework.findings.sensitivity import compute_sensitivity
from sievework.findings.source import MAX_SAMPLE_ROWS, ColumnBatch, RowSource
from sievework.findings.steps import find_item_columns
from sievework.findings.wording import word_conjunction
from sievework.settings import Settings


def search_contrast(
    clean_dataset: CleanDataset, name: str, settings: Settings, max_sample_rows: int = MAX_SAMPLE_ROWS
) -> Contrast:
    """Compare the two values of the column `name`. Segments are tested on a sample, and counted on all rows."""
    schema = clean_dataset.dataset.schema
    if schema.label is None:
        raise InputError("findings.contrast compares a label between two sides, but the data has no label.")
    column = find_contrast_column(name, schema, clean_dataset.plan)
    source = RowSource.from_data(clean_dataset.dataset)
    layout = source.layout
    all_sampled = source.collect_sample(max_sample_rows, settings.seed, is_case_control=False)
    sides = list_sides(column, schema, all_sampled, settings.findings.baseline)
    outcome = _select_outcome(schema, all_sampled, settings.positive_class)
    sample = all_sampled.select_rows(~np.isnan(all_sampled.get_column(column)))
    is_second = sample.match_rows([sides[1].selector])
    # The search reads a class as a target of 0 and 1, because it compares means.
    shift = outcome if isinstance(outcome, ShiftOutcome) else ShiftOutcome("high", 1, "mean", 0.0, 1.0)
    if sample.target is None:
        sample = replace(sample, target=outcome.compute_scores(sample))
    _validate_sides(name, shift.compute_scores(sample), is_second)

    adjust_for = [other for other in settings.significance.adjust_for if other != name]
    strata = layout.stratify(sample, adjust_for).assign_strata(sample.get_column, len(is_second))
    determining = find_determining_columns(schema, sample, is_second)
    excluded = {*adjust_for, *find_item_columns(schema, set(settings.patterns.excluded))}
    columns = [index for index, other in enumerate(layout.names) if other not in excluded and index not in determining]
    space = ConditionSpace(sample, layout, set(range(len(layout.names))) - set(columns))
    max_conditions = min(settings.patterns.max_length or MAX_CONDITIONS, MAX_CONDITIONS)
    builder = ListBuilder(sample, layout, space, strata, settings.significance.alpha, 2, max_conditions)
    directions = compute_contrast_scores(builder, shift, is_second, columns)
    scores = directions[0]
    selected = builder.select_strongest(directions, settings.significance.leading).findings
    selected.sort(key=lambda finding: round(finding.log_p + finding.cost, 6))
    conjunctions = [finding.conjunction for finding in selected]
    segments = decomposition.select_segments(builder, scores, conjunctions)

    (overall, *compared), disjoint, sums = _count_sides(source, all_sampled, outcome, sides, conjunctions, segments)
    by_side = replace(builder.stratify_outcome(shift), strata=1 * is_second)
    return Contrast(
        column=name,
        values=(sides[0].name, sides[1].name),
        label=schema.label,
        class_name=None if isinstance(outcome, ShiftOutcome) else outcome.name,
        overall=overall,
        interval=estimate_interval(overall.difference, sums, outcome, by_side.correlations),
        adjusted_difference=None if scores.is_balanced else scores.difference * shift.scale,
        findings=[
            ContrastFinding(comparison, finding.log_p / math.log(10), math.exp(finding.log_p + finding.cost))
            for comparison, finding in zip(compared, selected, strict=True)
        ],
        contributions=list(decomposition.decompose_difference(overall, disjoint)),
        is_reversal_significant=decomposition.run_reversal_test(builder, scores, segments, overall.difference),
        sensitivity=compute_sensitivity(builder, scores, shift.scale),
        determining_columns=[layout.names[index] for index in determining if index != column],
        adjust_for=adjust_for,
        alpha=settings.significance.alpha,
        design=layout.design,
        row_count=schema.row_count,
        searched_row_count=len(is_second),
    )


def _select_outcome(schema: Schema, sample: ColumnBatch, positive_class: str | None) -> FindingOutcome:
    """The mean of a numeric target; or `positive_class`, by default the rarer of two or the largest of more."""
    if sample.target is not None:
        return replace(list_outcomes((), (), sample.target, None)[0], statistic="mean")
    if positive_class is None and len(schema.classes) > 2:
        positive_class = schema.classes[int(np.argmax(schema.class_counts))]
    return list_outcomes(schema.classes, schema.class_counts, None, positive_class)[0]


def _validate_sides(name: str, values: np.ndarray, is_second: np.ndarray) -> None:
    by_side = values[~is_second], values[is_second]
    if (count := min(map(len, by_side))) < MIN_SIDE_COUNT:
        raise InputError(
            f"findings.contrast needs {MIN_SIDE_COUNT} rows on each side, but one of {name!r} has {count}."
        )
    if not any(map(np.ptp, by_side)):
        raise InputError(
            f"findings.contrast names {name!r}, which copies the label: the label is constant on each of its sides. "
            "Name the column of the arms or periods."
        )


def _count_sides(
    source: RowSource,
    sample: ColumnBatch,
    outcome: FindingOutcome,
    sides: Sequence[Side],
    findings: Sequence[Conjunction],
    segments: Sequence[Conjunction],
) -> tuple[list[Comparison], list[Comparison], list[SegmentSums]]:
    """All rows and each of `findings`; each of `segments` without the earlier ones; and the sums of each side."""
    layout = source.layout
    whole = [(), *findings]

    def split_sides(conjunctions: Sequence[Conjunction]) -> list[tuple[FindingOutcome, Conjunction]]:
        return [(outcome, (*conjunction, side.selector)) for conjunction in conjunctions for side in sides]

    def compare_sides(conjunction: Conjunction, totals: Iterable[RowTotals], is_remainder: bool = False) -> Comparison:
        baseline, second = (SideTotals.from_totals(side_totals, outcome) for side_totals in totals)
        return Comparison(word_conjunction(conjunction, layout, sample), baseline, second, is_remainder)

    counter = SegmentCounter(layout, layout.stratify(sample, ()), split_sides(segments), split_sides(whole))
    counts, totals = counter.count_rows(source, sample)
    disjoint = [
        compare_sides(conjunction, (side.added for side in pair), any(side.added != side.inside for side in pair))
        for conjunction, pair in zip(segments, batched(counts, 2, strict=True), strict=True)
    ]
    compared = list(map(compare_sides, whole, batched(totals, 2, strict=True), strict=True))
    return compared, disjoint, [side.score_sums for side in counts[-2:]]
