"""The sentences that describe a comparison."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from sievework.dataset import ClassNoun, SamplingDesign
from sievework.dependence.folds import describe_held_out_units
from sievework.trees.scores import CRITERIA, NO_DIFFERENCE, Metric
from sievework.utils.formatting import format_count, format_percent

MAX_LISTED_CLASSES = 4
MIN_UNDECIDED_GAIN = 0.1  # over the baseline


def get_metric_keys(metric: Metric) -> dict[str, str]:
    """The key of each criterion's `metric`, in the summary and in the tables of differences."""
    return {criterion: criterion if metric == "accuracy" else f"{criterion}_{metric}" for criterion in CRITERIA}


def describe_difference(summary: Mapping[str, Any], dependence_warning: str | None) -> Iterator[str]:
    metric_name = summary["metric"].replace("_", " ")
    gini, entropy = (summary[key] for key in get_metric_keys(summary["metric"]).values())
    answer = (
        "No difference was found between gini and entropy"
        if summary["verdict"] == NO_DIFFERENCE
        else f"{summary['verdict'].capitalize()} grows the more accurate tree"
    )
    yield (
        f"{answer}: at depth {summary['depth']}, cross-validated {metric_name} is {gini:.1%} for gini and "
        f"{entropy:.1%} for entropy."
    )
    difference = f"Entropy minus gini is {100 * summary['difference']:+.3g} points"
    if dependence_warning:
        yield (
            f"{difference}. The scores may be optimistic, and the p-value and interval do not hold, so no difference "
            f"and no advantage over the baseline is claimed. {dependence_warning}"
        )
    else:
        low, high = (100 * bound for bound in summary["interval"])
        yield (
            f"{difference} ({100 * (1 - summary['alpha']):g}% interval {low:+.3g} to {high:+.3g}, "
            f"p = {summary['p_value']:.2g}, {summary['folds']} folds)."
        )


def is_gain_undecided(summary: Mapping[str, Any]) -> bool:
    """Whether the selected tree's gain over the baseline is large, and yet not significant."""
    gain = summary[f"chosen_{summary['metric']}"] - summary[f"majority_{summary['metric']}"]
    return not summary["beats_majority"] and gain >= MIN_UNDECIDED_GAIN


def describe_performance(
    summary: Mapping[str, Any], ranked_features: Sequence[str], dependence_warning: str | None, noun: ClassNoun
) -> str:
    sentence = describe_selected_tree(summary, noun)
    if dependence_warning:  # `describe_difference` states why no advantage is claimed
        return sentence
    if not summary["beats_majority"]:
        reason = ": there are too few independent units to tell" if is_gain_undecided(summary) else ""
        return f"{sentence} The tree is not significantly better{reason}."
    top_features = ", ".join(ranked_features[:3])
    return sentence + (top_features and f" Its most important features are {top_features}.")


def describe_validation(
    summary: Mapping[str, Any], design: SamplingDesign, tested_count: int, noun: ClassNoun
) -> Iterator[str]:
    if summary["metric"] == "balanced_accuracy":
        yield (
            f"The trees were trained with {noun.singular} weights and compared by balanced accuracy, the mean recall "
            f"of the {noun.plural}. The selected tree's accuracy is {summary['chosen_accuracy']:.1%}, and the "
            f"baseline's {summary['majority_accuracy']:.1%}. Set trees.metric=accuracy for unweighted trees."
        )
    if design.cluster_fields:
        scope = f" They score {tested_count:,} of the rows." if tested_count < summary["rows"] else ""
        yield (
            f"The folds hold out {describe_held_out_units(design)}, and the tests count {design.unit_count:,} sampling "
            f"units rather than {summary['rows']:,} rows.{scope}"
        )


def describe_selected_tree(summary: Mapping[str, Any], noun: ClassNoun) -> str:
    metric = summary["metric"]
    return (
        f"The selected tree ({summary['chosen_criterion']}, depth {summary['chosen_depth']}) has cross-validated "
        f"{metric.replace('_', ' ')} {summary[f'chosen_{metric}']:.1%}, against the majority-{noun.singular} "
        f"baseline of {summary[f'majority_{metric}']:.1%}."
    )


def describe_classes(confusion: np.ndarray, recall: np.ndarray, classes: Sequence[str], noun: ClassNoun) -> str:
    """The lowest recalls of the classes with test rows, and the largest error in the confusion matrix."""
    tested = np.flatnonzero(confusion.any(axis=1))
    lowest = tested[np.argsort(recall[tested], kind="stable")[:MAX_LISTED_CLASSES]]
    recalls = ", ".join(f"{format_percent(recall[index])} for {classes[index]}" for index in lowest)
    sentence = f"Its {'recall is' if len(lowest) == len(tested) else 'lowest recalls are'} {recalls}."
    errors = confusion - np.diag(confusion.diagonal())
    if not errors.any():
        return sentence
    actual, predicted = divmod(int(errors.argmax()), len(classes))
    return (
        f"{sentence} The most frequent error is {noun.singular} {classes[actual]} predicted as {classes[predicted]} "
        f"({format_count(int(errors.max()), 'row')})."
    )
