"""Naive reference implementations, and the generated data that the tests share."""

import math
import re

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.feature import VectorAssembler
from pyspark.sql.functions import col

from sievework.cleaning.api import prepare
from sievework.dataset import Dataset, SamplingDesign
from sievework.trees.tree import LEAF


def generate_mixed_table(row_count, class_count, seed=0):
    """Low-cardinality features, on which MLlib's binning and ours are identical."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": rng.integers(0, 20, row_count),
            "age": rng.integers(-3, 9, row_count),
            "colour": pd.Categorical(rng.choice(list("abcd"), row_count)),
            "town": pd.Categorical(rng.choice(list("klmnopqrs"), row_count)),
        }
    )
    signal = frame["size"] / 6 + frame["age"] / 4 + 2 * frame["colour"].isin(["a", "c"]) + frame["town"].cat.codes % 3
    return frame, pd.qcut(signal + rng.normal(size=row_count), class_count, labels=False).to_numpy()


def prepare_with_units(frame, label, unit, sampling_unit="group"):
    """A data set whose sampling units are given, not inferred."""
    dataset = prepare(frame, label)
    unit_count = len(np.unique(unit))
    block_count = unit_count if sampling_unit == "time_block" else 0
    design = SamplingDesign(
        unit=sampling_unit, unit_count=unit_count, cluster_fields=["unit"], time_block_count=block_count
    )
    rows = dataset.rows.append_column("unit", pa.array(unit, pa.int64()))
    return Dataset(dataset.schema.model_copy(update={"design": design}), rows)


def grow_naive_tree(codes, label, categorical_sizes, weights, criterion, depth):
    """A leaf is its class, and a split is (column, left codes among the node's rows, left subtree, right subtree)."""

    def sum_weights(mask):
        return (np.bincount(label[mask], minlength=len(weights)) * weights).tolist()

    def compute_impurity(mask):
        totals, impurity = sum_weights(mask), float(criterion == "gini")
        for fraction in (total / sum(totals) for total in totals if total):
            impurity -= fraction * (fraction if criterion == "gini" else math.log(fraction) / math.log(2))
        return impurity

    def list_left_codes(column):
        values, size = codes[:, column], categorical_sizes.get(column)
        order = sorted(set(values.tolist()))
        if size and len(weights) == 2:
            order.sort(key=lambda code: sum_weights(values == code)[1])
        elif size and size <= 5:
            return [[code for code in order if subset >> code & 1] for subset in range(1, 2 ** (size - 1))]
        elif size:
            order.sort(key=lambda code: compute_impurity(values == code))
        return [order[:stop] for stop in range(1, len(order))]

    everything, best_gain, best = np.ones(len(label), bool), 0, None
    for column in range(codes.shape[1] if depth else 0):
        for left_codes in list_left_codes(column):
            left, gain = np.isin(codes[:, column], left_codes), compute_impurity(everything)
            for side in (left, ~left):
                gain -= sum(sum_weights(side)) / sum(sum_weights(everything)) * compute_impurity(side)
            if left.any() and not left.all() and gain > best_gain:
                best_gain, best = gain, (column, sorted(left_codes), left)
    if best is None:
        return int(np.argmax(sum_weights(everything)))
    column, left_codes, left = best
    subtrees = [
        grow_naive_tree(codes[side], label[side], categorical_sizes, weights, criterion, depth - 1)
        for side in (left, ~left)
    ]
    if isinstance(subtrees[0], int) and subtrees[0] == subtrees[1]:
        return subtrees[0]
    return column, left_codes, *subtrees


def fit_estimator(spark, frame, label, criterion, depth, weights):
    """Fit MLlib's public estimator on the unbinned features."""
    categories = {name: list(frame[name].cat.categories) for name in frame.select_dtypes("category")}
    rows = spark.createDataFrame(
        encode_as_numbers(frame).assign(label=label.astype(float), weight=weights[label])
    ).coalesce(1)
    for name, values in categories.items():
        rows = rows.withColumn(name, col(name).alias(name, metadata={"ml_attr": {"type": "nominal", "vals": values}}))
    rows = VectorAssembler(inputCols=list(frame), outputCol="features").transform(rows)
    return DecisionTreeClassifier(impurity=criterion, maxDepth=depth, weightCol="weight").fit(rows)


def encode_as_numbers(frame):
    return frame.apply(lambda column: column.cat.codes if column.dtype == "category" else column).astype(float)


def list_preorder_class_counts(model):
    def walk_nodes(node):
        yield list(node.impurityStats().stats())
        if node.numDescendants():
            yield from walk_nodes(node.leftChild())
            yield from walk_nodes(node.rightChild())

    return list(walk_nodes(model._java_obj.rootNode()))


def list_preorder_nodes(tree, node=0):
    children = () if tree.column[node] == LEAF else (tree.left_child[node], tree.left_child[node] + 1)
    return [node, *(descendant for child in children for descendant in list_preorder_nodes(tree, child))]


def evaluate_condition(frame, condition):
    """Parse one condition of a rule, and return the mask of the rows that satisfy it."""
    if match := re.fullmatch(r"(\w+) is (not )?missing", condition):
        return frame[match[1]].isna() ^ bool(match[2])
    if match := re.fullmatch(r"(\w+) (=|≠|in|not in) \{?(.*?)\}?", condition):
        values = frame[match[1]].astype(object).fillna("(missing)").astype(str)
        return values.isin(match[3].split(", ")) ^ (match[2] in ("≠", "not in"))
    lower, name, sign, bound, or_missing = re.fullmatch(
        r"(?:(.+) < )?(\w+) ([≤>]) (.+?)( or missing)?", condition
    ).groups()
    values = frame[name]
    parse = pd.Timestamp if values.dtype.kind == "M" else float
    matches = values <= parse(bound) if sign == "≤" else values > parse(bound)
    if lower:
        matches &= values > parse(lower)
    return matches | (values.isna() & bool(or_missing))
