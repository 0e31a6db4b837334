"""Settings of the questions that the user asks: named segments, and a contrast."""

from numbers import Number
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from sievework.base_model import Model


def _format_scalar(value: object) -> object:
    """A boolean or a number, of Python or of numpy, as the text of a class or a category."""
    return str(value) if isinstance(value, Number) or getattr(value, "shape", None) == () else value


ValueText = Annotated[str, BeforeValidator(_format_scalar)]


def _to_text_list(value: object) -> object:
    """One text is a list of one. YAML reads an unquoted text that contains a colon as a mapping."""
    texts = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(text, dict) for text in texts):
        raise ValueError("""put each hypothesis in quotes, as in ["rx = placebo", "site in {a, b}"]""")
    return [value] if isinstance(value, str) else value


class FindingSettings(Model):
    hypotheses: Annotated[tuple[str, ...], BeforeValidator(_to_text_list)] = Field(
        (),
        description="Segments named before looking at the results, written as findings are printed: "
        '`["rx = placebo", "age >= 60 and sex = f"]`. They are tested first, and corrected among themselves only.',
    )
    contrast: str | None = Field(
        None, description="A column with two values: the arms of an experiment, or two periods."
    )
    baseline: ValueText | None = Field(
        None,
        description="The value of `contrast` with which the other is compared. By default one named like a control, "
        "or else the lower or earlier one.",
    )

    @model_validator(mode="after")
    def _require_contrast(self) -> Self:
        if self.baseline is not None and self.contrast is None:
            raise ValueError("findings.baseline needs findings.contrast, the column that has that value")
        return self
