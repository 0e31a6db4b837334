"""Settings of the significance tests."""

from typing import Literal

from pydantic import Field

from sievework.base_model import Model

Method = Literal["yb", "dpfdr", "westfall_young", "bh", "by", "holm", "bonferroni", "lamp"]


class SignificanceSettings(Model):
    alpha: float = Field(
        0.05,
        gt=0,
        lt=1,
        description="The false discovery rate allowed, or the family-wise error rate, by `method`. "
        "It is also the family-wise error rate of the leading findings.",
    )
    method: Method = Field(
        "yb",
        description="The correction that decides what is reported. `yb`, `dpfdr`, `bh` and `by` control the false "
        "discovery rate, the others the family-wise error rate. All are shown side by side.",
    )
    family: Literal["closed", "representative"] = Field(
        "closed",
        description="The patterns tested: all closed patterns, or only their representatives within "
        "`patterns.tolerance`, as in the DPFDR paper. A representative may contain an uninformative item.",
    )
    adjust_for: tuple[str, ...] = Field(
        (), description="Columns to condition on: tests are made within their strata, and no pattern uses them."
    )
    permutations: int = Field(
        1000, ge=1, le=100_000, description="Number of label permutations in the null distribution."
    )
    workers: int | None = Field(
        None, ge=1, le=1024, description="Number of tasks; by default one per core. Results do not depend on it."
    )
    leading: int = Field(5, ge=1, le=20, description="Maximum number of leading findings per class.")
    max_reported: int = Field(
        1_000_000,
        ge=1,
        le=10_000_000,
        description="Maximum rows in `significant_patterns`. The strongest discoveries are listed; all are counted.",
    )
    max_tested: int = Field(
        200_000_000,
        ge=1,
        le=4_000_000_000,
        description="Maximum number of tests with `patterns.min_count=testable`. Exceeding it is an error.",
    )
