"""Settings of the complexity measures."""

from pydantic import Field

from sievework.base_model import Model

FOLD_COUNT = 5


class ComplexitySettings(Model):
    sample_rows: int = Field(
        4_000,
        ge=100,
        le=10_000,
        description="Past this many rows, overlap, the AUC, ONB, N1, N3 and the study use stratified samples.",
    )
    max_columns: int | None = Field(
        None,
        ge=10,
        le=5_000,
        description="Columns after one-hot encoding; past this, the rarest values of categories get none. "
        "By default it is between 300 and 2,500, and lower for more rows.",
    )
    local_budget: int = Field(
        30_000_000,
        ge=1,
        le=10**12,
        description="Rows × features of local DMOI. Past this it leaves out only some features in turn, at least 16.",
    )
