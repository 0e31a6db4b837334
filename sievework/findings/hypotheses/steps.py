"""From the texts in `findings.hypotheses` to their tests."""

from collections.abc import Sequence

from sievework.cleaning.result import CleanDataset
from sievework.cleaning.value_parser import build_value_parsers
from sievework.dataset import Dataset, Transactions
from sievework.errors import InputError
from sievework.findings.hypotheses.estimates import HypothesisTest, run_hypothesis_tests
from sievework.findings.hypotheses.parsing import SegmentParser
from sievework.findings.selectors import Conjunction
from sievework.findings.source import ColumnLayout, RowSource
from sievework.settings import Settings


def evaluate_hypotheses(
    data: Dataset | Transactions, clean_dataset: CleanDataset, settings: Settings
) -> tuple[HypothesisTest, ...]:
    schema = clean_dataset.dataset.schema
    if not settings.findings.hypotheses or schema.label is None:
        return ()
    source = RowSource.from_data(data)
    segments = parse_hypotheses(
        settings.findings.hypotheses, source.layout, clean_dataset, settings.significance.adjust_for
    )
    return run_hypothesis_tests(segments, source, schema.classes, settings)


def parse_hypotheses(
    texts: Sequence[str], layout: ColumnLayout, clean_dataset: CleanDataset, adjust_for: Sequence[str] = ()
) -> dict[str, Conjunction]:
    """The segment of each distinct text."""
    unusable_columns = {
        column.name: f"cleaning dropped it ({column.drop_reason}). Set cleaning.columns.{column.name}.keep=true"
        for column in clean_dataset.plan.columns
        if column.drop_reason
    }
    if layout.features is None:  # the transactions no longer hold those items
        unusable_columns |= dict.fromkeys(adjust_for, "it is named in significance.adjust_for")
    if (label := clean_dataset.dataset.schema.label) and label not in layout.names:
        unusable_columns[label] = "it is the label, and a hypothesis names only the rows to compare with the others"
    parser = SegmentParser(layout, build_value_parsers(clean_dataset.plan), unusable_columns)
    segments = {text: parser.parse_segment(text) for text in texts}
    for text, conjunction in segments.items():
        if all(layout.names[selector.column] in adjust_for for selector in conjunction):
            raise InputError(
                f"findings.hypotheses has {text!r}, which uses only columns of significance.adjust_for. Rows are "
                "compared at equal values of those, so remove the column from one of the two settings."
            )
    return segments
