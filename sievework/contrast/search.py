"""The step behind the asset `contrast_findings`: the search for leading findings, on another score."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import batched

import numpy as np

from sievework.cleaning.result import CleanDataset
from sievework.contrast.decomposition import Segmenter, decompose_difference
from sievework.contrast.differences import SegmentSides, SideTotals, estimate_margins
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
    is_comparison = sample.match_rows([sides[1].selector])
    # The search reads a class as a target of 0 and 1, because it compares means.
    shift = outcome if isinstance(outcome, ShiftOutcome) else ShiftOutcome("high", 1, "mean", 0.0, 1.0)
    if sample.target is None:
        sample = replace(sample, target=outcome.compute_scores(sample))
    _validate_sides(name, shift.compute_scores(sample), is_comparison)

    determining = find_determining_columns(schema, sample, is_comparison)
    excluded = {*determining, *map(layout.names.index, find_item_columns(schema, set(settings.patterns.excluded)))}
    max_conditions = min(settings.patterns.max_length or MAX_CONDITIONS, MAX_CONDITIONS)
    space, strata = ConditionSpace(sample, layout, excluded), np.zeros(len(is_comparison), np.int64)
    builder = ListBuilder(sample, layout, space, strata, settings.significance.alpha, 2, max_conditions)
    segmenter = Segmenter(builder, builder.stratify_outcome(shift), is_comparison)
    directions = compute_contrast_scores(segmenter, sorted(set(range(len(layout.names))) - excluded))
    selected = builder.select_strongest(directions, settings.significance.leading).findings
    selected.sort(key=lambda finding: round(finding.log_p + finding.cost, 6))
    conjunctions = [finding.conjunction for finding in selected]
    segments = segmenter.select_segments(conjunctions)

    (overall, *compared), disjoint, sums = _count_sides(source, all_sampled, outcome, sides, conjunctions, segments)
    contributions = list(decompose_difference(overall, disjoint))
    is_reversed = sum(contribution.rate_effect for contribution in contributions) * overall.difference < 0
    correlations = replace(segmenter.outcome, strata=1 * is_comparison).correlations
    margins = estimate_margins(sums, outcome is not shift, max((serial for _, serial in correlations), default=0.0))
    adjusted_difference = directions[0].adjusted_difference if directions else None
    return Contrast(
        column=name,
        values=(sides[0].name, sides[1].name),
        label=schema.label,
        class_name=None if outcome is shift else outcome.name,
        overall=overall,
        interval=None if margins is None else tuple((overall.difference + margins * (-1, 1) * shift.scale).tolist()),
        adjusted_difference=adjusted_difference and adjusted_difference * shift.scale,
        findings=[
            ContrastFinding(segment, finding.log_p / math.log(10), math.exp(finding.log_p + finding.cost))
            for segment, finding in zip(compared, selected, strict=True)
        ],
        contributions=contributions,
        reversal_p_value=segmenter.run_reversal_test(segments, overall.difference) if is_reversed else 1.0,
        sensitivity=compute_sensitivity(builder, directions[0], shift.scale) if directions else None,
        determining_columns=[layout.names[index] for index in determining if index != column],
        alpha=settings.significance.alpha,
        design=layout.design,
        row_count=schema.row_count,
        searched_row_count=len(is_comparison),
    )


def _select_outcome(schema: Schema, sample: ColumnBatch, positive_class: str | None) -> FindingOutcome:
    """The mean of a numeric target; or `positive_class`, by default the rarer of two or the largest of more."""
    if sample.target is not None:
        return replace(list_outcomes((), (), sample.target, None)[0], statistic="mean")
    if positive_class is None and len(schema.classes) > 2:
        positive_class = schema.classes[int(np.argmax(schema.class_counts))]
    return list_outcomes(schema.classes, schema.class_counts, None, positive_class)[0]


def _validate_sides(name: str, values: np.ndarray, is_comparison: np.ndarray) -> None:
    by_side = values[~is_comparison], values[is_comparison]
    if (count := min(map(len, by_side))) < MIN_SIDE_COUNT:
        raise InputError(
            f"findings.contrast needs {MIN_SIDE_COUNT} rows on each side, but one of {name!r} has {count}."
        )
    if not any(map(np.ptp, by_side)):
        raise InputError(
            f"findings.contrast names {name!r}, which copies the label: its side alone gives the outcome that is "
            "compared. Name the column of the arms or periods."
        )


def _count_sides(
    source: RowSource,
    sample: ColumnBatch,
    outcome: FindingOutcome,
    sides: Sequence[Side],
    findings: Sequence[Conjunction],
    segments: Sequence[Conjunction],
) -> tuple[list[SegmentSides], list[SegmentSides], list[SegmentSums]]:
    """All rows and each of `findings`; each of `segments` without the earlier ones; and the sums of each side."""
    layout = source.layout

    def split_sides(conjunctions: Sequence[Conjunction]) -> list[tuple[FindingOutcome, Conjunction]]:
        return [(outcome, (*conjunction, side.selector)) for conjunction in conjunctions for side in sides]

    def compare_sides(
        conjunction: Conjunction, totals: Iterable[RowTotals], is_remainder: bool = False
    ) -> SegmentSides:
        is_mean = outcome.statistic == "mean"
        baseline, comparison = (
            SideTotals(side.count, side.target_sum if is_mean else Fraction(side.class_count)) for side in totals
        )
        return SegmentSides(word_conjunction(conjunction, layout, sample), baseline, comparison, is_remainder)

    counter = SegmentCounter(layout, layout.stratify(sample, ()), split_sides(segments), split_sides([(), *findings]))
    counts, totals = counter.count_rows(source, sample)
    disjoint = [
        compare_sides(conjunction, (side.added for side in pair), any(side.added != side.inside for side in pair))
        for conjunction, pair in zip(segments, batched(counts, 2, strict=True), strict=True)
    ]
    compared = list(map(compare_sides, [(), *findings], batched(totals, 2, strict=True), strict=True))
    return compared, disjoint, [side.score_sums for side in counts[-2:]]
