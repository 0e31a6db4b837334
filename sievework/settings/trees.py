"""Settings of the tree comparison."""

from typing import Literal

from pydantic import Field

from sievework.base_model import Model


class TreeSettings(Model):
    depth: int = Field(8, ge=1, le=30, description="Depth at which the criteria are compared. MLlib allows 30.")
    bins: int = Field(
        32, ge=2, le=1_024, description="Most bins of a number, and most values of a category; rarer values are pooled."
    )
    folds: int = Field(5, ge=2, le=50, description="Stratified folds of the cross-validation.")
    metric: Literal["auto", "accuracy", "balanced_accuracy"] = Field(
        "auto",
        description="The score that compares and selects trees. `balanced_accuracy` also trains with class weights; "
        "`auto` uses it if one class has over 4 times the rows of another.",
    )
    engine: Literal["histogram", "mllib"] = Field(
        "histogram",
        description="`mllib` fits and times each tree with MLlib's `DecisionTreeClassifier`, which is much slower.",
    )
    alpha: float = Field(0.05, gt=0, lt=1, description="Level of the test behind the verdict, and of its interval.")
    subsamples: int = Field(
        0, ge=0, le=12, description="Also compare on a half, a quarter, … of the training rows, this many times."
    )
    max_features: int | None = Field(
        None,
        ge=1,
        le=5_000,
        description="Wider data is screened down to this many features. By default 100, or fewer with many classes.",
    )
