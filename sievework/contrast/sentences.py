"""A contrast in words. No sentence claims a cause."""

import re
from collections.abc import Iterator

from sievework.contrast.differences import Comparison
from sievework.contrast.result import Contrast
from sievework.findings.sensitivity import describe_sensitivity
from sievework.utils.formatting import create_mean_formatter, create_rate_formatter, format_count, format_list


class ContrastWriter:
    """Writes all numbers of one contrast with the same precision."""

    def __init__(self, contrast: Contrast) -> None:
        self.contrast = contrast
        overall = contrast.overall
        baseline = overall.baseline.mean or 0.0
        # A difference far inside its interval needs no more digits than that interval.
        gaps = [abs(bound) for bound in contrast.interval or (overall.difference,)]
        create_formatter = create_mean_formatter if contrast.class_name is None else create_rate_formatter
        self.format_value = create_formatter([baseline + max(gaps)], baseline)

    def format_difference(self, difference: float, has_unit: bool = True) -> str:
        text = self.format_value(abs(difference)).replace("%", " points" if has_unit else "")
        return f"{'−' if difference < 0 and re.search('[1-9]', text) else '+'}{text}"

    def describe_finding(self, comparison: Comparison) -> str:
        elsewhere = self.format_difference(comparison.compare_rest(self.contrast.overall).difference, has_unit=False)
        return f"{comparison.name}: {self._compare_sides(comparison)}; elsewhere it is {elsewhere}."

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
                "The sides differ in other columns too, so segments are also tested at equal values of those. "
                f"Adjusted for them, the difference is about {self.format_difference(contrast.adjusted_difference)}."
            )
        yield from (self.describe_finding(finding.comparison) for finding in contrast.findings)
        if not contrast.findings:
            yield "The difference looks uniform: in no segment does it depart significantly from the other rows'."
            is_mean = contrast.class_name is None
            yield describe_sensitivity(contrast.sensitivity, contrast.design, contrast.adjust_for, is_mean, "departure")
        yield from self._describe_decomposition()
        yield from self._describe_method()

    def _compare_sides(self, comparison: Comparison) -> str:
        contrast = self.contrast
        baseline, second = (
            f"{self.format_value(side.mean or 0)} for {name} ({format_count(side.count, 'row')})"
            for name, side in zip(contrast.values, (comparison.baseline, comparison.second), strict=True)
        )
        subject = f"{contrast.label} = {contrast.class_name} in"
        if contrast.class_name is None:
            subject = f"mean {contrast.label}"
        return (
            f"{subject} {second}, against {baseline}, a difference of {self.format_difference(comparison.difference)}"
        )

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
        if contrast.is_reversal:
            where = "Within every segment" if contrast.is_reversed_everywhere else "On average within the segments"
            caveat = "" if contrast.is_reversal_significant else " The reversed difference is not significant."
            yield f"This is a reversal (Simpson's paradox). {where}, the difference has the opposite sign.{caveat}"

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
        compared_count = contrast.overall.baseline.count + contrast.overall.second.count
        if other_count := contrast.row_count - compared_count:
            yield f"Left out, with neither value of {contrast.column}: {format_count(other_count, 'row')}."
        if contrast.searched_row_count < compared_count:
            yield f"Segments were tested on a sample of {contrast.searched_row_count:,} rows, and counted on all."
