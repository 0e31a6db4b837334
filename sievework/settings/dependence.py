"""Settings of the sampling unit."""

from pydantic import Field

from sievework.base_model import Model


class DependenceSettings(Model):
    group_column: str = Field("auto", description="`auto`, `none`, or the column that identifies a subject.")
    time_column: str = Field("auto", description="`auto`, `none`, or the column that orders rows in time.")
