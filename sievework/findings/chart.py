"""The chart of the leading findings."""

import math
import textwrap
from collections.abc import Sequence

from sievework.findings.estimates import LeadingFinding, select_first_per_class
from sievework.findings.summary import SearchSummary
from sievework.utils.formatting import format_percent, truncate_text
from sievework.utils.plotting import PALETTE, Margins, create_chart, estimate_text_width

MAX_CHARTED_FINDINGS = 30
LEGEND_COLUMNS = 4


def draw_chart(findings: Sequence[LeadingFinding], search: SearchSummary) -> str:
    """Each finding's expected rate or mean, with its interval, against the baseline; and its coverage."""
    findings = select_first_per_class(findings, max(MAX_CHARTED_FINDINGS // len(search.classes), 1))
    findings = findings[:MAX_CHARTED_FINDINGS]
    positions, is_numeric = range(len(findings)), search.statistic == "mean"
    is_class = search.target_type == "class"
    labels = [textwrap.fill(truncate_text(finding.segment_text, 130), 48) for finding in findings]
    legend_rows = math.ceil((1 + len({finding.class_name for finding in findings})) / LEGEND_COLUMNS)
    margins = Margins(left=0.2 + estimate_text_width(labels, 8), top=0.2 + 0.22 * legend_rows)
    with create_chart(8.4, 0.8 + margins.top + 0.55 * len(findings), margins) as chart:
        layout = {"width_ratios": (3, 1), "wspace": 0.08}
        effect_axes, coverage_axes = chart.figure.subplots(1, 2, sharey=True, gridspec_kw=layout)
        for position, finding in enumerate(findings):
            color, shift = (
                PALETTE[search.classes.index(finding.class_name) % len(PALETTE)],
                finding.shift if is_numeric else None,
            )
            estimate = shift.expected_mean if shift else finding.expected_rate
            baseline = shift.overall_mean if shift else finding.overall_rate
            effect_axes.plot([baseline, estimate.value], [position] * 2, ":", color=PALETTE[6], linewidth=0.8)
            effect_axes.plot(baseline, position, "|", color=PALETTE[6], markersize=14, label="overall")
            effect_axes.plot(estimate[1:], [position] * 2, color=color, linewidth=2.5)
            # The leading space keeps matplotlib from hiding a label that begins with an underscore.
            name = f" {search.label} = {finding.class_name}" if is_class else f" {finding.class_name} {search.label}"
            effect_axes.plot(estimate.value, position, "o", color=color, label=truncate_text(name, 40))
            coverage = finding.count / search.row_count
            bars = coverage_axes.barh(position, coverage, 0.5, color=color)
            coverage_axes.bar_label(bars, [format_percent(coverage)], padding=3, fontsize=8)
        effect_axes.set_yticks(positions, labels, fontsize=8)
        effect_axes.set_ylim(len(findings) - 0.5, -0.5)
        effect_axes.set_xlabel(f"expected {'mean' if is_numeric else 'rate'} on new rows")
        if is_numeric:
            effect_axes.locator_params(axis="x", nbins=4)  # more labels of six digits would overlap
        else:
            effect_axes.set_xlim(-0.02, 1.02)
            effect_axes.xaxis.set_major_formatter("{x:.0%}")
        coverage_axes.set(xlabel="coverage", xlim=(0, 1.2), xticks=[])
        coverage_axes.tick_params(left=False)
        handles, names = effect_axes.get_legend_handles_labels()
        legend = dict(zip(names, handles, strict=True))
        chart.figure.legend(legend.values(), legend.keys(), loc="upper center", ncols=LEGEND_COLUMNS)
    return chart.svg
