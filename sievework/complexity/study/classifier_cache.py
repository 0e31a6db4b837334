"""A disk cache of classifier scores, keyed by the content of the sample."""

import hashlib
import json
import logging
from collections.abc import Callable, Iterable
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

import sklearn

from sievework.complexity.measures.stratified_sample import StratifiedSample
from sievework.complexity.study.classifiers import ClassifierScores, score_classifiers
from sievework.execution.executor import run_tasks
from sievework.utils.storage_path import StoragePath

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)

CACHE_VERSION = 1  # increment when the file format or the classifiers change
BATCH_SIZE = 16  # bounds the driver's memory, and the work that a failure loses


def get_classifier_scores(
    samples: Iterable[tuple[str, StratifiedSample]], directory: Path, start_spark: Callable[[], SparkSession | None]
) -> dict[str, ClassifierScores]:
    """Return the scores of each named sample. `start_spark` is called only on a cache miss."""
    paths: dict[str, Path] = {}
    for batch in map(dict, batched(samples, BATCH_SIZE, strict=False)):
        paths |= {name: directory / f"{_compute_cache_key(sample)}.json" for name, sample in batch.items()}
        if misses := [name for name in batch if not paths[name].exists()]:
            log.info("Fitting the classifiers on %s", ", ".join(misses))
            batch_scores = run_tasks(score_classifiers, [batch[name] for name in misses], start_spark())
            for name, scores in zip(misses, batch_scores, strict=True):
                StoragePath.parse(paths[name]).write_bytes(json.dumps(scores).encode())
    return {name: json.loads(path.read_text()) for name, path in paths.items()}


def _compute_cache_key(sample: StratifiedSample) -> str:
    digest = hashlib.sha256(f"{CACHE_VERSION} {sklearn.__version__} {sample.points.shape}".encode())
    for array in (sample.points, sample.labels, *sample.folds):
        digest.update(array.tobytes())
    return digest.hexdigest()
