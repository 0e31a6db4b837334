import numpy as np
import pandas as pd
import pytest

from sievework.cleaning.api import prepare
from sievework.trees.binned_rows import TreeSpec, bin_rows
from sievework.trees.binning import CategoricalColumn, create_columns
from sievework.trees.folds.sampling import cut_folds_and_sample
from sievework.trees.histogram.learner import grow_histogram_trees
from sievework.trees.scores import CRITERIA, compute_class_weights
from sievework.trees.tree import LEAF, count_leaves_by_depth, get_left_mask, truncate_tree
from tests.trees.naive import grow_naive_tree


def convert_to_nested(tree, codes, node=0):
    column, left_child = tree.column[node], tree.left_child[node]
    if column == LEAF:
        return tree.prediction[node]
    left = get_left_mask(tree, node, 32)[codes[:, column]]
    subtrees = convert_to_nested(tree, codes[left], left_child), convert_to_nested(tree, codes[~left], left_child + 1)
    return column, sorted(set(codes[left, column].tolist())), *subtrees


@pytest.mark.parametrize("seed", range(16))
def test_trees_equal_the_naive_trees_at_every_depth(seed):
    rng, row_count, class_count = np.random.default_rng(seed), 200, [2, 3, 2, 9][seed % 4]
    frame = pd.DataFrame({f"number {size}": rng.integers(0, size, row_count) for size in (2, 12)})
    frame = frame.assign(**{f"category {size}": rng.choice(list("abcdefgh"[:size]), row_count) for size in (2, 5, 8)})
    label = (frame["number 12"] // 4 + frame["category 8"].map(ord) % 3 + rng.geometric(0.6, row_count)) % class_count
    dataset = prepare(frame, label)
    folds, sample = cut_folds_and_sample(dataset, 3, seed)
    features = enumerate(dataset.schema.features)
    columns = [create_columns(index, feature, sample.values[:, index], 32)[0] for index, feature in features]
    rows = bin_rows(dataset, columns, 32, folds, 0.9)
    weights = compute_class_weights(dataset.schema.class_counts, "accuracy" if seed < 8 else "balanced_accuracy")
    spec = TreeSpec(CRITERIA[seed // 4 % 2], 30, seed % 3, np.ones(len(columns), bool))
    (fitted,) = grow_histogram_trees(rows, [spec], weights)

    is_training = rows.collected.is_sampled & (rows.collected.test_fold != spec.test_fold)
    codes, label = rows.collected.codes[is_training], rows.collected.label[is_training]
    sizes = {index: column.code_count for index, column in enumerate(columns) if isinstance(column, CategoricalColumn)}
    for depth in (2, 30):
        tree = truncate_tree(fitted.tree, depth)
        assert convert_to_nested(tree, codes) == grow_naive_tree(codes, label, sizes, weights, spec.criterion, depth)
        assert count_leaves_by_depth(fitted.tree, depth)[-1] == np.count_nonzero(tree.column == LEAF)
