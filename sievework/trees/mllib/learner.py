"""The engine `mllib`: one fit of `DecisionTreeClassifier` for each tree, through MLlib's public API."""

import logging
import re
import time
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pyspark.ml.classification import DecisionTreeClassificationModel, DecisionTreeClassifier
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from sievework.errors import InputError
from sievework.execution.caching import cache_frame
from sievework.execution.executor import Batches, map_partitions, to_spark_frame
from sievework.trees.binned_rows import BinnedRows, FittedTree, TreeSpec, get_fold_bit
from sievework.trees.binning import BinnedColumn, CategoricalColumn
from sievework.trees.tree import allocate_tree, sum_subtrees
from sievework.utils import arrow_lists

log = logging.getLogger(__name__)

POINT_SCHEMA = pa.schema(
    [("codes", pa.list_(pa.float64())), ("label", pa.float64()), ("weight", pa.float64()), ("excluded", pa.int64())]
)
# A node in `toDebugString`: a split's column and its threshold or left categories, or a leaf.
_NODE = re.compile(r"^ *(?:If \(feature (\d+) (?:<= (\S+)|in \{(.*)\})\)|Predict: .*)$", re.MULTILINE)


def grow_mllib_trees(
    spark: SparkSession, rows: BinnedRows, specs: Sequence[TreeSpec], class_weights: np.ndarray
) -> list[FittedTree]:
    bin_batches = rows.bin_batches

    def generate_points(batches: Batches) -> Batches:
        for batch in bin_batches(batches):
            codes, label, excluded = (
                array[batch.is_sampled] for array in (batch.codes, batch.label, batch.excluded_folds)
            )
            fields = [arrow_lists.from_matrix(codes.astype(float)), label.astype(float), class_weights[label]]
            yield pa.record_batch([*fields, excluded.astype(np.int64)], schema=POINT_SCHEMA)

    points = cache_frame(to_spark_frame(map_partitions(rows.source, generate_points, POINT_SCHEMA), spark))
    return [_fit_tree(points, rows.columns, rows.max_bins, spec, class_weights) for spec in specs]


def _fit_tree(
    points: DataFrame, columns: Sequence[BinnedColumn], max_bins: int, spec: TreeSpec, class_weights: np.ndarray
) -> FittedTree:
    log.info("Fitting a tree by %s to depth %s with MLlib", spec.criterion, spec.depth)
    column_indices = np.flatnonzero(spec.column_mask).tolist()
    attributes: dict[str, list[dict[str, int]]] = {"numeric": [], "nominal": []}
    for position, column in enumerate(columns[index] for index in column_indices):
        if isinstance(column, CategoricalColumn):
            attributes["nominal"].append({"idx": position, "num_vals": column.code_count})
        else:
            attributes["numeric"].append({"idx": position})
    features = array_to_vector(sql.array(*(sql.col("codes")[index] for index in column_indices)))
    training = points.where(sql.col("excluded").bitwiseAND(get_fold_bit(spec.test_fold)) == 0).select(
        features.alias("features", metadata={"ml_attr": {"attrs": attributes, "num_attrs": len(column_indices)}}),
        sql.col("label").alias("label", metadata={"ml_attr": {"type": "nominal", "num_vals": len(class_weights)}}),
        "weight",
    )
    required_row_count = max([1, *(attribute["num_vals"] for attribute in attributes["nominal"])])
    if (row_count := training.count()) < required_row_count:
        raise InputError(
            f"MLlib needs a training row for each of a feature's {required_row_count} categories, and a fold has "
            f"{row_count}. Lower trees.bins, or set trees.engine=histogram."
        )
    estimator = DecisionTreeClassifier(
        impurity=spec.criterion, maxDepth=spec.depth, maxBins=max_bins, weightCol="weight", leafCol="leaf", seed=0
    )
    start = time.perf_counter()
    model = estimator.fit(training)
    seconds = time.perf_counter() - start
    code_count = max(column.code_count for column in columns)
    return _convert_model(model, training, column_indices, code_count, class_weights)._replace(seconds=seconds)


def _convert_model(
    model: DecisionTreeClassificationModel,
    training: DataFrame,
    column_indices: list[int],
    code_count: int,
    class_weights: np.ndarray,
) -> FittedTree:
    """The splits come from `toDebugString`, and the leaves' class weights from `rawPrediction`, both in preorder."""
    tree, leaves, stack, node_count = allocate_tree(model.numNodes, code_count), [], [0], 1
    for position, threshold, categories in _NODE.findall(model.toDebugString):
        node = stack.pop()
        if not position:
            leaves.append(node)
            continue
        codes = np.arange(code_count)
        goes_left = codes <= float(threshold) if threshold else np.isin(codes, np.array(categories.split(","), float))
        tree.column[node], tree.left_child[node] = column_indices[int(position)], node_count
        tree.left_codes[node] = np.packbits(goes_left, bitorder="little")
        stack += [node_count + 1, node_count]
        node_count += 2
    counts = np.zeros((node_count, len(class_weights)), np.int64)
    for leaf, weights in model.transform(training).select("leaf", "rawPrediction").distinct().collect():
        counts[leaves[int(leaf)]] = np.rint(weights.toArray() / class_weights)
    sum_subtrees(tree, counts)
    tree.prediction[:] = (counts * class_weights).argmax(axis=1)
    return FittedTree(tree, counts[0], 0.0)
