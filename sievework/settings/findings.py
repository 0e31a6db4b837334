"""Settings of the questions that the user asks: named segments, and a contrast."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from sievework.base_model import Model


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
