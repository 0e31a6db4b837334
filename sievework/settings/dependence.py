"""Settings of the sampling unit."""

from typing import Annotated

from pydantic import Field

from sievework.base_model import Model

ColumnNames = Annotated[tuple[str, ...], Field(min_length=1)]


class DependenceSettings(Model):
    group_column: str | ColumnNames = Field(
        "auto", description="`auto`, `none`, the column that identifies a subject, or a list that does so together."
    )
    time_column: str = Field("auto", description="`auto`, `none`, or the column that orders rows in time.")
