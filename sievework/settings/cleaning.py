"""Settings of cleaning and of the data-quality checks."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from sievework.base_model import Model
from sievework.utils.value_syntax import MISSING_MARKERS

MAX_STATES = 1_000
MAX_LEVELS = 100
_ANNOTATION_KEYS = ("id", "meta", "notes", "description", "rendered_content")
_SEVERITIES = {"critical": "blocking", "warning": "warn", "info": "warn"}

StringTuple = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: [value] if isinstance(value, str | int | float) else value)
]


class ColumnSettings(Model):
    """Overrides for one column. What is left out is decided from the data."""

    type: Literal["number", "category", "date"] | None = Field(None, description="How the column's text is read.")
    keep: bool | None = Field(None, description="Keep a column that would be dropped, or drop one that would be kept.")
    missing: StringTuple | None = Field(
        None, description="Texts that mean a missing value in this column, in place of all others."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark of this column.")
    date_order: Literal["day_first", "month_first"] | None = Field(None, description="How 01/02/2020 is read here.")
    first_year: int | None = Field(
        None, ge=1700, le=2200, description="The first of the 100 years that a two-digit year can mean."
    )
    unitless: Literal["same", "fraction"] | None = Field(
        None, description="Whether a number without a unit has that of the others, or is a fraction beside percentages."
    )
    bins: int | None = Field(None, ge=2, le=100, description="Quantile bins of this column.")
    edges: tuple[float, ...] | None = Field(
        None, min_length=1, max_length=99, description="Ascending bin edges, in place of quantiles."
    )
    merge_spellings: bool | None = Field(None, description="Whether this column's spelling variants are one value.")

    @model_validator(mode="after")
    def _validate_edges(self) -> Self:
        if any(left >= right for left, right in pairwise(self.edges or ())):
            raise ValueError(f"edges must be in ascending order, without repeats, but is {self.edges}")
        return self


class CleaningSettings(Model):
    bins: int = Field(4, ge=2, le=100, description="Quantile bins of a number.")
    max_levels: int = Field(
        10, ge=2, le=MAX_LEVELS, description="A number with at most this many distinct values keeps them, unbinned."
    )
    max_categories: int = Field(
        100, ge=2, le=MAX_STATES, description="A category keeps this many values; rarer ones become one, (other)."
    )
    max_classes: int = Field(500, ge=2, le=MAX_STATES, description="A label with more classes is refused.")
    missing: StringTuple = Field(
        MISSING_MARKERS,
        description="Texts that mean a missing value, in upper or lower case. An empty cell always does.",
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark. By default the data decides.")
    date_order: Literal["day_first", "month_first"] | None = Field(
        None, description="How 01/02/2020 is read. By default the data decides."
    )
    max_stray_share: float = Field(
        0.05, ge=0, le=0.5, description="Share of a column of numbers or dates that may be other text, read as missing."
    )
    merge_spellings: bool = Field(True, description="Whether values that differ only in case or spacing are one.")
    calendar_features: bool = Field(
        True, description="Whether a date also gives `weekday(NAME)` and `month(NAME)`, and a timestamp `hour(NAME)`."
    )
    basket_features: int = Field(
        50, ge=1, le=2_000, description="How many of the most frequent items of baskets serve as features."
    )
    keep_common_items: bool = Field(
        False, description="Keep values that most rows have as items, even in a table whose patterns they would crowd."
    )
    count_column: str | None = Field(
        None,
        description="In a frequency table, the column that holds each row's number of cases; none if it is not one.",
    )
    columns: dict[str, ColumnSettings] = Field({}, description="Overrides by column name, the label's included.")

    @field_validator("columns", mode="before")
    @classmethod
    def _rejoin_dotted_names(cls, columns: Any) -> Any:
        """`--set cleaning.columns.size.cm.keep=true` is split at every dot. A nested mapping is part of the name."""
        if not isinstance(columns, Mapping):
            return columns
        joined = {}
        for name, overrides in columns.items():
            if not isinstance(overrides, Mapping):
                joined[name] = overrides
                continue
            nested = {f"{name}.{key}": value for key, value in overrides.items() if isinstance(value, Mapping)}
            if direct_overrides := {key: value for key, value in overrides.items() if not isinstance(value, Mapping)}:
                joined[name] = direct_overrides
            joined |= cls._rejoin_dotted_names(nested)
        return joined

    def get_overrides(self, name: str) -> ColumnSettings:
        return self.columns.get(name, _NO_OVERRIDES)

    def is_merging_spellings(self, name: str) -> bool:
        override = self.get_overrides(name).merge_spellings
        return self.merge_spellings if override is None else override


class Expectation(Model):
    """One expectation, in the form in which Great Expectations stores it."""

    type: str = Field(pattern="^expect_", description="Its name, such as expect_column_values_to_be_between.")
    kwargs: dict[str, Any] = Field({}, description="Its arguments, with the data set's own column names.")
    severity: Literal["blocking", "warn"] = Field(
        "blocking",
        description="Whether a failure stops the analyses. `critical`, `warning` and `info` are accepted too.",
    )

    @model_validator(mode="before")
    @classmethod
    def _convert_stored_form(cls, fields: Any) -> Any:
        """Accept the severities of Great Expectations, and drop its annotations."""
        if not isinstance(fields, Mapping):
            return fields
        retained = {key: value for key, value in fields.items() if key not in _ANNOTATION_KEYS}
        return retained | (
            {"severity": _SEVERITIES[severity]} if (severity := str(retained.get("severity"))) in _SEVERITIES else {}
        )


class CheckSettings(Model):
    max_missing_share: float = Field(0.2, ge=0, le=1, description="Warn of a column with more missing values.")
    max_imbalance: float = Field(
        10, ge=1, description="Warn if the ratio of the largest class to the smallest is higher."
    )
    max_label_share: float = Field(
        0.98,
        ge=0,
        le=1,
        description="Warn of a feature with a higher leak score: how well it alone predicts the label.",
    )
    max_drift: float = Field(
        0.1, ge=0, le=1, description="Warn of a column whose distribution moved further since the previous version."
    )
    expectations: tuple[Expectation, ...] = Field((), max_length=200, description="Your own expectations of the data.")


_NO_OVERRIDES = ColumnSettings()
