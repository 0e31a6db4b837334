import numpy as np

from sievework.dataset import ClassNoun
from sievework.trees.sentences import describe_classes, describe_performance


def test_a_class_without_test_rows_has_no_recall():
    confusion = np.array([[4, 0, 0], [0, 0, 0], [0, 0, 2]])
    sentence = describe_classes(confusion, np.array([1.0, 0.0, 1.0]), ["a", "untested", "b"], ClassNoun())
    assert sentence == "Its recall is 100.0% for a, 100.0% for b."


def test_a_dependence_warning_is_not_reported_as_too_few_units():
    summary = {
        "metric": "accuracy",
        "chosen_criterion": "gini",
        "chosen_depth": 2,
        "chosen_accuracy": 0.9,
        "majority_accuracy": 0.5,
        "beats_majority": False,
    }
    assert "too few independent units" in describe_performance(summary, [], None, ClassNoun())
    assert "significantly" not in describe_performance(summary, [], "The rows form clusters.", ClassNoun())
