"""The selected tree as a saved MLlib `PipelineModel`, which reads the user's columns and needs only Spark.

The files are written here, in MLlib's format. Its own writer takes six Spark jobs, and on a cluster it would leave
them on the executors' disks.
"""

import json
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from sievework.cleaning.inference.cleaning_plan import ColumnDecision
from sievework.trees.binning import CategoricalColumn
from sievework.trees.mllib.input_sql import build_input_sql
from sievework.trees.mllib.sql_syntax import Aliases
from sievework.trees.selected_tree import SelectedTree
from sievework.trees.tree import LEAF, get_left_mask
from sievework.utils import arrow_lists

# MLlib's NodeData and SplitData.
_NUMBERS = pa.list_(pa.float64())
_SPLIT = pa.struct(
    [("featureIndex", pa.int32()), ("leftCategoriesOrThreshold", _NUMBERS), ("numCategories", pa.int32())]
)
_NODE_SCHEMA = pa.schema(
    [
        ("id", pa.int32()),
        ("prediction", pa.float64()),
        ("impurity", pa.float64()),
        ("impurityStats", _NUMBERS),
        ("rawCount", pa.int64()),
        ("gain", pa.float64()),
        ("leftChild", pa.int32()),
        ("rightChild", pa.int32()),
        ("split", _SPLIT),
    ]
)


def serialize_model(selected_tree: SelectedTree, decisions: Mapping[str, ColumnDecision]) -> dict[str, bytes]:
    """Map each path within the model's directory to its content."""
    used_columns = sorted(set(selected_tree.tree.column.tolist()) - {LEAF})
    aliases = Aliases()
    # A tree that is one leaf reads no column, but MLlib requires a non-empty vector.
    expressions = [build_input_sql(selected_tree.columns[index], decisions, aliases) for index in used_columns] or [
        "0D"
    ]
    inputs = {f"tree_input_{index}": expression for index, expression in enumerate(expressions)}
    tree = {
        "featuresCol": "tree_inputs",
        "predictionCol": "tree_class_index",
        "probabilityCol": "class_probabilities",
        "rawPredictionCol": "",
        "impurity": selected_tree.criterion,
        "maxDepth": selected_tree.depth,
    }
    label_parameters = {
        "inputCol": "tree_class_index",
        "outputCol": "predicted_class",
        "labels": list(selected_tree.classes),
    }
    shape = {"numFeatures": len(inputs), "numClasses": len(selected_tree.classes)}
    stages = {
        "encode": _serialize_metadata(
            "feature.SQLTransformer", "encode", {"statement": aliases.build_select_sql(inputs, "__THIS__")}
        ),
        "gather": _serialize_metadata(
            "feature.VectorAssembler", "gather", {"inputCols": [*inputs], "outputCol": "tree_inputs"}
        ),
        "tree": _serialize_metadata("classification.DecisionTreeClassificationModel", "tree", tree, **shape),
        "name": _serialize_metadata("feature.IndexToString", "name", label_parameters),
    }
    return {
        "metadata/part-00000": _serialize_metadata("PipelineModel", "sievework_tree", {"stageUids": list(stages)}),
        **{f"stages/{index}_{uid}/metadata/part-00000": stages[uid] for index, uid in enumerate(stages)},
        "stages/2_tree/data/part-00000.parquet": _serialize_nodes(selected_tree, used_columns),
    }


def _serialize_metadata(class_name: str, uid: str, parameters: Mapping[str, Any], **extra: int) -> bytes:
    header = {
        "class": f"org.apache.spark.ml.{class_name}",
        "timestamp": 0,
        "sparkVersion": version("pyspark"),
        "uid": uid,
    }
    return json.dumps({**header, "paramMap": parameters, "defaultParamMap": {}, **extra}).encode()


def _serialize_nodes(selected_tree: SelectedTree, used_columns: list[int]) -> bytes:
    """MLlib predicts the class of the highest `impurityStats`, so those are weighted, and `rawCount` is not."""
    tree, splits, is_leaf = selected_tree.tree, [], selected_tree.tree.column == LEAF
    for node, index in enumerate(tree.column.tolist()):
        split = (LEAF, list[float](), -1)
        if index != LEAF:
            column = selected_tree.columns[index]
            left = np.flatnonzero(get_left_mask(tree, node, column.code_count))
            if isinstance(column, CategoricalColumn):
                split = (used_columns.index(index), left.astype(float).tolist(), column.code_count)
            else:
                split = (used_columns.index(index), [column.thresholds[left[-1]]], -1)
        splits.append(split)
    weights = selected_tree.counts * selected_tree.class_weights
    fields = [
        np.arange(len(splits)),
        tree.prediction,
        selected_tree.impurity,
        arrow_lists.from_matrix(weights),
        selected_tree.counts.sum(axis=1),
        np.where(is_leaf, -1.0, selected_tree.impurity_decrease / weights.sum(axis=1)),
        np.where(is_leaf, LEAF, tree.left_child),
        np.where(is_leaf, LEAF, tree.left_child + 1),
        splits,
    ]
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(fields, schema=_NODE_SCHEMA), sink)
    return sink.getvalue().to_pybytes()
