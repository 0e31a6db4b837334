"""A contrast in words. No sentence claims a cause."""

import re
from collections.abc import Iterator

from sievework.contrast.differences import SegmentSides
from sievework.contrast.result import Contrast
from sievework.findings.sensitivity import describe_sensitivity
from sievework.utils.formatting import create_mean_formatter, create_rate_formatter, format_count, format_list

MAX_REVERSAL_P_VALUE = 0.1  # for a reversal to be mentioned as possible


class ContrastWriter:
    """Writes all numbers of one contrast with the same precision."""

    def __init__(self, contrast: Contrast) -> None:
        self.contrast = contrast
        overall = contrast.overall
        baseline = overall.baseline.mean
        # A difference far inside its interval needs no more digits than that interval.
        magnitude = max(map(abs, contrast.interval or (overall.difference,)))
        create_formatter = create_mean_formatter if contrast.class_name is None else create_rate_formatter
        self.format_value = create_formatter([baseline + magnitude], baseline)

    def format_difference(self, difference: float, has_unit: bool = True) -> str:
        text = self.format_value(abs(difference)).replace("%", " points" if has_unit else "")
        return f"{'−' if difference < 0 and re.search('[1-9]', text) else '+'}{text}"

    def describe_finding(self, segment: SegmentSides) -> str:
        elsewhere = self.format_difference(segment.compute_difference_elsewhere(self.contrast.overall), has_unit=False)
        return f"{segment.name}: {self._compare_sides(segment)}; elsewhere it is {elsewhere}."

    def build_sentences(self) -> Iterator[str]:
        contrast = self.contrast
        if contrast.design.warning:
            yield f"No error rate is guaranteed for the contrast. {contrast.design.warning}"
        interval = "too few sampling units for an interval"
        if contrast.interval:
            interval = "95% interval " + " to ".join(self.format_difference(end, False) for end in contrast.interval)
        yield f"By {contrast.column}: {self._compare_sides(contrast.overall)} ({interval})."
        if contrast.adjusted_difference is not None:
            yield (
                "The sides differ in other columns too, so the tests of segments adjust for those. The model that "
                f"does so puts the average difference at about {self.format_difference(contrast.adjusted_difference)}."
            )
        yield from (self.describe_finding(finding.segment) for finding in contrast.findings)
        if contrast.sensitivity is None:
            yield "No segment was tested, because no other column is left whose values occur on both sides."
        elif not contrast.findings:
            yield "The difference looks uniform: in no segment does it depart significantly from the other rows'."
            is_mean = contrast.class_name is None
            yield describe_sensitivity(contrast.sensitivity, contrast.design, (), is_mean, "departure")
        yield from self._describe_decomposition()
        yield from self._describe_method()

    def _compare_sides(self, segment: SegmentSides) -> str:
        contrast = self.contrast
        baseline, comparison = (
            f"{self.format_value(side.mean)} for {name} ({format_count(side.row_count, 'row')})"
            for name, side in zip(contrast.values, segment.sides, strict=True)
        )
        subject = f"{contrast.label} = {contrast.class_name} in"
        if contrast.class_name is None:
            subject = f"mean {contrast.label}"
        difference = self.format_difference(segment.difference)
        return f"{subject} {comparison}, against {baseline}, a difference of {difference}"

    def _describe_decomposition(self) -> Iterator[str]:
        contrast = self.contrast
        if len(contrast.contributions) < 2:
            return
        rate_effect = self.format_difference(contrast.rate_effect)
        mix_effect = self.format_difference(contrast.overall.difference - contrast.rate_effect)
        yield (
            f"Over {len(contrast.contributions)} disjoint segments, the difference is the sum of {rate_effect} within "
            f"them (the rate effect) and {mix_effect} from their shares of the rows (the mix effect). This "
            "decomposition is descriptive, not a test."
        )
        if contrast.reversal_p_value <= MAX_REVERSAL_P_VALUE:
            verb, adverb = ("is", "significantly") if contrast.is_reversal else ("may be", "though not significantly")
            yield (
                f"This {verb} a reversal (Simpson's paradox): on average within the segments, the difference has the "
                f"opposite sign, {adverb}."
            )

    def _describe_method(self) -> Iterator[str]:
        contrast = self.contrast
        if contrast.findings and not contrast.design.warning:
            yield (
                f"If the difference were the same everywhere, a segment would be listed in at most about "
                f"{contrast.alpha * 100:g}% of data sets (the family-wise error rate of the search)."
            )
        if contrast.design.cluster_fields:
            yield f"The uncertainty is that of {contrast.design.describe_units()}, not of independent rows."
        if contrast.determining_columns:
            names = format_list(contrast.determining_columns, 30)
            yield f"Left out of the segments, because each determines {contrast.column}: {names}."
        compared_count = sum(side.row_count for side in contrast.overall.sides)
        if other_count := contrast.row_count - compared_count:
            yield f"Left out, with neither value of {contrast.column}: {format_count(other_count, 'row')}."
        if contrast.searched_row_count < compared_count:
            yield f"Segments were tested on a sample of {contrast.searched_row_count:,} rows, and counted on all."
