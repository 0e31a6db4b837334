"""Each stage asks its own question with its own test. Where two answers seem to conflict, this says what each means."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from sievework.complexity.verdict import VERDICTS
from sievework.utils.formatting import format_count, format_list


@dataclass(frozen=True)
class _Answers:
    """What each stage says about the label, or None if it gave no reliable answer."""

    label: str | None
    finding_count: int | None
    has_significant_hypothesis: bool
    discovery_count: int | None
    is_separated: bool | None
    is_tree_predictive: bool | None
    markov_blanket: list[str] | None

    @property
    def standing_claim(self) -> str | None:
        """The start of a sentence on the tested differences between groups, if there are any."""
        if self.finding_count:
            return "The findings stand"
        return "The test of the hypotheses stands" if self.has_significant_hypothesis else None

    @classmethod
    def from_summary(cls, summary: Mapping[str, Any]) -> Self:
        significance = summary.get("significance", {})
        leading = significance.get("leading", {})
        hypotheses = significance.get("hypotheses", {})
        is_unconfirmed = leading.get("count") and not leading.get("controls")
        # With a dependence warning the scores may be optimistic, so they are evidence for neither answer.
        model_summary = {} if summary.get("dataset", {}).get("dependence_warning") else summary
        verdict = model_summary.get("complexity", {}).get("verdict")
        return cls(
            label=summary.get("dataset", {}).get("label"),
            finding_count=None if is_unconfirmed else leading.get("count"),
            has_significant_hypothesis=bool(leading.get("controls") and hypotheses.get("significant")),
            discovery_count=significance.get("discoveries"),
            is_separated=verdict != VERDICTS[-1] if verdict in VERDICTS else None,
            is_tree_predictive=model_summary.get("trees", {}).get("beats_majority"),
            markov_blanket=summary.get("network", {}).get("markov_blanket"),
        )


def explain_disagreements(summary: Mapping[str, Any]) -> dict[str, list[str]]:
    """Stage → the sentences to show beside its answer. `summary` may hold any subset of the stages."""
    answers = _Answers.from_summary(summary)
    explanations = {
        "significance": list(_explain_findings(answers)),
        "complexity": list(_explain_overlap(answers)),
        "trees": list(_explain_trees(answers)),
        "network": list(_explain_network(answers)),
    }
    return {stage: sentences for stage, sentences in explanations.items() if sentences}


def _explain_findings(answers: _Answers) -> Iterator[str]:
    if answers.has_significant_hypothesis and answers.discovery_count == 0:
        yield (
            "The test of the hypotheses stands although no pattern is significant: a pattern is corrected for all "
            "the others that were tested, so it needs stronger evidence."
        )
    if answers.finding_count != 0:
        return
    if answers.discovery_count:
        yield (
            f"A separate test reports {format_count(answers.discovery_count, 'significant pattern')}. It covers a "
            "fixed list of frequent patterns, while a finding must stand out among all conditions that the search "
            "could try. Confirm a pattern on new rows before relying on it."
        )
    if answers.is_tree_predictive or answers.is_separated:
        yield (
            f"A model still predicts {answers.label} better than chance. It can combine many columns and small "
            "effects, while a finding is a short description that must be significant on its own."
        )


def _explain_overlap(answers: _Answers) -> Iterator[str]:
    if answers.is_separated is not False:
        return
    if answers.standing_claim:
        yield f"{answers.standing_claim}: a group can differ on average while its rows are hard to predict."
    if answers.is_tree_predictive:
        yield "The decision tree does beat guessing, but a significant gain can be too small to change this verdict."


def _explain_trees(answers: _Answers) -> Iterator[str]:
    if answers.is_tree_predictive is not False:
        return
    if answers.standing_claim:
        yield (
            f"{answers.standing_claim}: it takes less data to compare groups than to show that a tree predicts "
            "single rows."
        )
    elif answers.is_separated:
        yield "The overlap verdict is better than chance because it uses more flexible models than one tree."


def _explain_network(answers: _Answers) -> Iterator[str]:
    if answers.markov_blanket and answers.finding_count == 0:
        yield (
            f"The network relates {answers.label} to {format_list(answers.markov_blanket)}, but that is not a "
            "finding: arcs are chosen by how well the network fits, with no guarantee against chance."
        )
    if answers.markov_blanket == [] and (answers.standing_claim or answers.is_tree_predictive or answers.is_separated):
        yield (
            f"{answers.label} is still associated with other columns: the network keeps only dependencies that are "
            "strong across a whole binned column."
        )
