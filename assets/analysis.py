"""The analyses of each data set, its report, and the studies across data sets."""

from typing import Any

import dagster as dg

from assets.support.materialization import AssetEvents, materialize
from assets.support.options import build_options
from resources.catalog.resource import CatalogResource
from resources.io_manager import VersionedIOManager
from resources.score_cache import ScoreCacheResource
from resources.storage.versioning import DatasetOutputs, VersionedOutputs


@dg.asset(**build_options("closed_patterns", "numba"))
def closed_patterns(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a frequent pattern to which no item can be added without lowering its support, and its count."""
    yield from materialize(context)


@dg.asset(**build_options("maximal_patterns", "numba"))
def maximal_patterns(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a frequent pattern to which no item can be added without making it infrequent, and its count."""
    yield from materialize(context)


@dg.asset(**build_options("representative_patterns", "numba"))
def representative_patterns(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a closed pattern that represents its subsets of nearly the same count. Together they cover all."""
    yield from materialize(context)


@dg.asset(**build_options("frequent_itemsets", "numba"))
def frequent_itemsets(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a set of items that occur together in at least the minimum count of rows, and its count."""
    yield from materialize(context)


@dg.asset(**build_options("association_rules", "numba"))
def association_rules(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a rule from an antecedent to a consequent, with its count, measures and tests."""
    yield from materialize(context)


@dg.asset(**build_options("work_plan", "numba"))
def work_plan(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a task of the balanced plan, or of one by hashing, with its estimated and measured time in a trial."""
    yield from materialize(context, lambda _: {"run_trial": True})


@dg.asset(**build_options("permutation_null", "numba"))
def permutation_null(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a p-value threshold, with the tests at or under it: observed, under permutation, and in theory."""
    yield from materialize(context)


@dg.asset(**build_options("significant_patterns", "numba"))
def significant_patterns(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a pattern and a class that are significantly associated. The strongest are first."""
    yield from materialize(context)


@dg.asset(**build_options("leading_findings", "numba"))
def leading_findings(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a segment, such as `age >= 60 and smoker = yes`, with its rate of a class or its mean target."""
    yield from materialize(context)


@dg.asset(**build_options("contrast_findings", "numba"))
def contrast_findings(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a segment in which the two values of `findings.contrast` do not differ as they do elsewhere."""
    yield from materialize(context)


@dg.asset(**build_options("finding_changes"))
def finding_changes(context: dg.AssetExecutionContext, catalog: CatalogResource) -> AssetEvents:
    """One row is an earlier finding, with whether it holds on the rows that the source gained, or a new finding."""

    def build_arguments(outputs: DatasetOutputs) -> dict[str, Any]:
        from sievework.findings.monitoring.changes import MonitoredRun

        history_file = catalog.home.get_history_file(outputs.config.name)
        version = outputs.versions["finding_changes"]
        return {"monitored_run": MonitoredRun(history_file, outputs.fingerprint, version, outputs.config.source.label)}

    yield from materialize(context, build_arguments)


@dg.asset(**build_options("complexity_scores", "numba"))
def complexity_scores(context: dg.AssetExecutionContext) -> AssetEvents:
    """Overlap, the four DMOI measures and the baselines: one row for all classes, then one for each class."""
    yield from materialize(context)


@dg.asset(**build_options("criterion_comparison"))
def criterion_comparison(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a split criterion at one depth, with its cross-validated accuracy and tree size."""
    yield from materialize(context)


@dg.asset(**build_options("superstructure", "numba"))
def superstructure(context: dg.AssetExecutionContext) -> AssetEvents:
    """One row is a pair of variables, with its mutual information and whether it is a candidate edge."""
    yield from materialize(context)


@dg.asset(**build_options("bayesian_network", "numba"))
def bayesian_network(context: dg.AssetExecutionContext, score_cache: ScoreCacheResource) -> AssetEvents:
    """One row is an arc: its parent and child, the score that it adds, and whether the data decides its direction."""
    yield from materialize(context, lambda _: {"redis_url": score_cache.redis_url})


@dg.asset(**build_options("dataset_report", "html"))
def dataset_report(context: dg.AssetExecutionContext) -> AssetEvents:
    """report.html: the four answers, how far to trust them, and their evidence, in one page that works offline."""

    def build_arguments(outputs: VersionedOutputs) -> dict[str, Any]:
        inputs = outputs.require_inputs("dataset_report")
        return {"summary": outputs.build_summary(inputs), "records": {key: inputs[key].record for key in inputs}}

    yield from materialize(context, build_arguments)


@dg.asset(**build_options("complexity_study", "scikitlearn"))
def complexity_study(
    context: dg.AssetExecutionContext, sievework_io: dg.ResourceParam[VersionedIOManager]
) -> AssetEvents:
    """One row is Pearson's r, across the data sets, of a measure with a classifier's cross-validated score."""

    def build_arguments(_: object) -> dict[str, Any]:
        inputs = sievework_io.list_study_inputs("complexity_study")
        scores = {name: stored.load_result() for name, stored in inputs.items()}
        return {"complexity_scores": scores, "cache_directory": sievework_io.catalog.home.cache}

    yield from materialize(context, build_arguments)


@dg.asset(**build_options("criterion_study"))
def criterion_study(
    context: dg.AssetExecutionContext, sievework_io: dg.ResourceParam[VersionedIOManager]
) -> AssetEvents:
    """One row is a data set, with the accuracy of each criterion and the verdict on their difference."""

    def build_arguments(_: object) -> dict[str, Any]:
        inputs = sievework_io.list_study_inputs("criterion_study")
        return {"criterion_comparison": {name: stored.record.presentation.summary for name, stored in inputs.items()}}

    yield from materialize(context, build_arguments)
