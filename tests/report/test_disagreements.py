import pytest

from sievework.report.disagreements import explain_disagreements


def build_summary(findings, patterns, verdict, beats_majority, blanket):
    return {
        "dataset": {"label": "y"},
        "significance": {"leading": {"count": findings, "controls": "family-wise error rate"}, "discoveries": patterns},
        "complexity": {"verdict": verdict},
        "trees": {"beats_majority": beats_majority},
        "network": {"markov_blanket": blanket},
    }


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ((0, 0, "close to chance", False, []), {}),
        ((3, 9, "separable", True, ["a"]), {}),
        ((0, 0, "too few units to tell", False, []), {}),
        ((0, 9, "close to chance", False, []), {"significance": "reports 9 significant patterns"}),
        ((0, 0, "close to chance", False, ["a"]), {"network": "relates y to a, but that is not a finding"}),
        ((0, 0, "separable", True, []), {"significance": "still predicts y", "network": "y is still associated"}),
        ((0, 0, "heavy overlap", False, None), {"significance": "still predicts y", "trees": "more flexible"}),
        ((0, 0, "close to chance", True, None), {"significance": "still predicts y", "complexity": "beat guessing"}),
        ((3, 0, "close to chance", False, ["a"]), {"complexity": "findings stand", "trees": "findings stand"}),
    ],
)
def test_only_answers_that_seem_to_conflict_are_explained(answers, expected):
    explanations = explain_disagreements(build_summary(*answers))
    assert explanations.keys() == expected.keys()
    for stage, phrase in expected.items():
        (sentence,) = explanations[stage]
        assert phrase in sentence


@pytest.mark.parametrize("section", [{"leading": {"count": 3}}, {"leading": {"count": 0}}, {"discoveries": 9}])
def test_a_stage_that_did_not_run_conflicts_with_nothing(section):
    assert explain_disagreements({"dataset": {"label": "y"}, "significance": section}) == {}


@pytest.mark.parametrize("finding_count", [0, 3])
def test_results_without_an_error_rate_are_not_called_reliable(finding_count):
    summary = build_summary(finding_count, 0, "separable", False, [])
    summary["dataset"]["dependence_warning"] = "The rows form clusters."
    summary["significance"]["leading"]["controls"] = None
    assert explain_disagreements(summary) == {}


def test_a_significant_hypothesis_is_reconciled_with_no_significant_pattern():
    section = {"leading": {"count": 0, "controls": "fwer"}, "hypotheses": {"significant": 1}, "discoveries": 0}
    [sentence] = explain_disagreements({"significance": section})["significance"]
    assert sentence.startswith("The test of the hypotheses stands although no pattern is significant")
    assert explain_disagreements({"significance": section | {"hypotheses": {"significant": 0}}}) == {}
