"""Verify that the published folds, the training rows and the test rows form one partition of the rows."""

from collections.abc import Sequence

import numpy as np

from sievework.dataset import SamplingDesign
from sievework.dependence.folds import UNTESTED
from sievework.execution.executor import Batches, Rows, collect_partitions, is_local, to_spark_frame
from sievework.utils.hashing import hash_integers


def find_fold_errors(
    rows: Rows,
    folds: Rows,
    class_counts: Sequence[int],
    trained: np.ndarray,
    tested: np.ndarray,
    design: SamplingDesign,
) -> list[str]:
    """`rows` has the column `row`, and `folds` also `fold`; both have `unit` if the rows are dependent.

    `trained` and `tested` are counts (folds, classes).
    """
    errors = []
    has_units = bool(design.cluster_fields)
    # Crossed fields leave rows untested, and a fold neither trains nor tests on the gaps around its period.
    is_tested = np.less_equal if len(design.cluster_fields) > 1 else np.equal
    is_used = np.less_equal if design.time_field else np.equal
    if _compute_checksum(folds) != _compute_checksum(rows):
        errors.append("The table of folds does not hold each clean row exactly once.")
    if not is_tested(tested.sum(axis=0), class_counts).all():
        errors.append("The folds' test rows do not add up to the rows of each class.")
    if invalid_folds := np.flatnonzero(~is_used(trained + tested, class_counts).all(axis=1)).tolist():
        errors.append(f"In folds {invalid_folds}, the training rows are not exactly those outside the fold.")
    if has_units and (unit_count := _count_divided_units(folds)):
        errors.append(f"{unit_count:,} sampling units have rows in more than one fold.")
    if not has_units and np.ptp(tested, axis=0).max() > 1:
        errors.append("A class is spread unevenly over the folds.")
    return errors


def _count_divided_units(folds: Rows) -> int:
    if is_local(folds):
        bounds = (
            folds.filter(folds["fold"].to_numpy() != UNTESTED)
            .group_by("unit")
            .aggregate([("fold", "min"), ("fold", "max")])
        )
        return int(np.count_nonzero(bounds["fold_min"].to_numpy() != bounds["fold_max"].to_numpy()))
    tested = to_spark_frame(folds).where(f"fold != {UNTESTED}")
    return tested.select("unit", "fold").distinct().groupBy("unit").count().where("count > 1").count()


def _compute_checksum(rows: Rows) -> int:
    """A sum of row hashes: independent of order, and changed by a missing or duplicated row, or by another unit."""
    return sum(collect_partitions(rows, _sum_row_hashes)) % 2**64


def _sum_row_hashes(batches: Batches) -> int:
    total = 0
    for batch in batches:
        hashes = hash_integers(batch["row"].to_numpy(), 0)
        if "unit" in batch.column_names:
            hashes = hash_integers(hashes + batch["unit"].to_numpy().astype(np.uint64), 0)
        total += int(hashes.sum())
    return total
