from dataclasses import replace

import numpy as np
import pytest

from sievework.execution.executor import distribute_table, to_spark_frame
from sievework.findings.checks import check_findings
from sievework.findings.search import search_findings
from tests.dependence import generators
from tests.dependence.trials import clean_frame

DESIGNS = {
    "subjects": lambda rng: generators.generate_treated_subjects(rng, 1.5, is_equal=False, noise=1),
    "series": lambda rng: generators.generate_treated_series(rng, 1.5, prevalence=None),
    "panel": lambda rng: (frame := generators.generate_panel(rng, prevalence=None)).assign(
        treated=(is_treated := rng.random(len(frame)) < 0.5), y=frame.y + 3 * is_treated
    ),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_all_rows_are_counted_in_any_order(design):
    frame = DESIGNS[design](np.random.default_rng(0))
    dataset = clean_frame(frame).dataset
    result = search_findings(dataset)
    assert dataset.schema.design.unit_count < len(frame) / 2
    assert result.findings[0].conditions[0].column == "treated"
    assert result.findings[0].count in frame.treated.value_counts().tolist()
    assert check_findings(result, dataset)["findings_match_a_recount"].passed
    shuffled = search_findings(clean_frame(frame.sample(frac=1, random_state=0, ignore_index=True)).dataset)
    assert shuffled.present().messages == result.present().messages
    assert shuffled.findings[0].log10_p == pytest.approx(result.findings[0].log10_p)


def test_results_do_not_depend_on_partitions(spark):
    dataset = clean_frame(DESIGNS["panel"](np.random.default_rng(1))).dataset
    expected = search_findings(dataset, max_sample_rows=600)
    assert len(dataset.schema.design.cluster_fields) == 2
    assert expected.findings
    rows = to_spark_frame(distribute_table(dataset.rows, spark)).repartition(3)
    assert search_findings(replace(dataset, rows=rows), max_sample_rows=600) == expected


def test_intervals_of_a_subjects_trait_are_those_of_one_row_each():
    frame = generators.generate_subjects(np.random.default_rng(2), 200, between=2, spread=0)
    options = {"max_conditions": 1, "leading": 1, "positive_class": "ill"}
    clustered, single = (
        search_findings(clean_frame(rows).dataset, **options).findings[0] for rows in (frame, frame[::10])
    )
    assert clustered.count == 10 * single.count
    assert 0.6 < (clustered.rate.high - clustered.rate.low) / (single.rate.high - single.rate.low) < 1.3


@pytest.mark.parametrize(
    ("subject_count", "expected"),
    [(6, "With only 6 groups, too few to compare"), (60, "With 60 groups, a difference of less than about")],
)
def test_no_finding_says_what_could_have_been_missed(subject_count, expected):
    frame = generators.generate_treated_subjects(np.random.default_rng(3), subject_count=subject_count, noise=1)
    messages = search_findings(clean_frame(frame).dataset).present().messages
    assert messages[1].startswith(expected)
    assert ("varies within each group" in messages[1]) == (subject_count == 60)
