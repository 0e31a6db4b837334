"""Settings of pattern and rule mining."""

from fractions import Fraction
from math import ceil
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, ValidatorFunctionWrapHandler, field_validator, model_validator

from sievework.base_model import Model

Count = Annotated[int, Field(ge=1, le=2**62)]
ItemNames = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str | int) else value)
]


class ThresholdSettings(Model):
    """A minimum count, either absolute or as a fraction of the rows."""

    count_keywords: ClassVar[tuple[str, ...]] = ("auto",)

    min_count: Any = "auto"
    min_support: float | None = None

    @field_validator("min_count", mode="wrap")
    @classmethod
    def _validate_min_count(cls, value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            if not isinstance(value, bool):
                return validate(value)
        except ValueError:
            pass
        keywords = " or ".join(cls.count_keywords)
        raise ValueError(f"expected an integer >= 1, or {keywords}; for a fraction of the rows, set min_support")

    @model_validator(mode="after")
    def _validate_single_threshold(self) -> Self:
        if self.min_support is not None and self.min_count != "auto":
            raise ValueError("set min_count or min_support, not both")
        return self

    def get_explicit_count(self, row_count: int) -> int | None:
        """The explicit minimum count for `row_count` rows, or None if the budget selects it."""
        if self.min_support is not None:
            return max(ceil(to_exact_fraction(self.min_support) * row_count), 1)
        return self.min_count if isinstance(self.min_count, int) else None


def to_exact_fraction(number: float) -> Fraction:
    """The intended value of a float: 0.28 is exactly 7/25, and 1/3 is exactly a third."""
    approximation = Fraction(number).limit_denominator(10**9)
    return approximation if float(approximation) == number else Fraction(number)


class PatternSettings(ThresholdSettings):
    count_keywords = ("auto", "testable")

    min_count: Count | Literal["auto", "testable"] = Field(
        "auto",
        description="Minimum number of rows that contain a pattern. `auto` selects the lowest count within `budget`; "
        "`testable` also lets the significance stage test every count at which a pattern can be significant.",
    )
    min_support: float | None = Field(
        None, gt=0, le=1, description="The minimum count as a fraction of the rows, instead of `min_count`."
    )
    tolerance: float = Field(
        0.05,
        ge=0,
        lt=1,
        description="A representative covers each subset whose count it underestimates by at most this fraction. "
        "0 keeps every closed pattern.",
    )
    budget: int = Field(
        50_000, ge=1, le=10**8, description="Maximum number of closed patterns when the count is `auto`."
    )
    max_patterns: int = Field(
        5_000_000, ge=1, le=10**12, description="A minimum count that gives more patterns than this is an error."
    )
    min_length: int = Field(1, ge=1, le=10**6, description="Minimum number of items in a pattern.")
    max_length: int | None = Field(None, ge=1, le=10**6, description="Maximum number of items in a pattern.")
    required: ItemNames = Field((), description="Items that every pattern must contain.")
    excluded: ItemNames = Field((), description="Items removed from the baskets before mining.")
    broadcast_items: int = Field(
        25_000_000,
        ge=0,
        le=10**9,
        description="Baskets with at most this many rows plus item occurrences are searched on the driver; "
        "larger ones stay on Spark, where a mining task receives its projection, and a permutation task one block.",
    )

    @model_validator(mode="after")
    def _validate_limits(self) -> Self:
        if self.max_length is not None and self.max_length < max(self.min_length, len(set(self.required))):
            raise ValueError("max_length must be at least min_length and the number of required items")
        if conflicts := sorted(set(self.required) & set(self.excluded)):
            raise ValueError(f"{conflicts[0]!r} is both required and excluded")
        return self


class RuleSettings(ThresholdSettings):
    min_count: Count | Literal["auto"] = Field(
        "auto",
        description="Minimum count of an itemset or a rule. `auto` follows `patterns.min_count` or "
        "`patterns.min_support` if one is given, and otherwise selects the lowest count within `budget`.",
    )
    min_support: float | None = Field(
        None, gt=0, le=1, description="The minimum count as a fraction of the rows, instead of `min_count`."
    )
    min_confidence: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] = Field(
        "auto",
        description="Minimum confidence of a rule. `auto` is 0.5, and also admits less confident rules that are "
        "productive and have one item as their consequent.",
    )
    min_lift: float = Field(0, ge=0, description="Minimum lift of a rule.")
    max_consequent: int | None = Field(None, ge=1, le=10**6, description="Maximum number of items in a consequent.")
    consequent: ItemNames = Field((), description="Items allowed in a consequent. By default, all.")
    alpha: float = Field(
        0.05, gt=0, lt=1, description="The family-wise error rate at which a rule is significant and productive."
    )
    miner: Literal["lcm", "apriori"] = Field(
        "lcm", description="How frequent itemsets are found. Both give the same sets; `lcm` is faster."
    )
    budget: int = Field(
        50_000,
        ge=1,
        le=10**8,
        description="Maximum number of frequent itemsets, and of rules, when the count is `auto`.",
    )
    max_rules: int = Field(
        1_000_000,
        ge=1,
        le=10**8,
        description="Maximum number of rules. Exceeding it is an error if the count is set under `rules`; otherwise "
        "the shortest rules are listed.",
    )

    @property
    def confidence_threshold(self) -> float:
        """The confidence from which a rule is listed whatever its tests."""
        return 0.5 if self.min_confidence == "auto" else self.min_confidence

    def get_rule_limit(self, is_count_explicit: bool) -> int:
        return self.max_rules if is_count_explicit else min(self.budget, self.max_rules)
