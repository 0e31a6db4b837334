"""Settings of the readers."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from sievework.base_model import Model


def _parse_names(value: Any) -> Any:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",")]
    return [value] if isinstance(value, int) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_parse_names)]  # a list, or a comma-separated string
_DELIMITER_ALIASES = {
    "tab": "\t",
    "\\t": "\t",
    "blanks": " ",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
}


class ReadingSettings(Model):
    encoding: str | None = Field(None, description="Encoding of a text file, such as cp1252. Detected by default.")
    delimiter: str | None = Field(
        None, description="One character, tab, or blanks (any run of spaces and tabs). Detected by default."
    )
    header: bool | None = Field(None, description="Whether the first row holds names. Detected by default.")
    skip_lines: int = Field(0, ge=0, le=10_000, description="Lines to ignore at the top of each file.")
    skip_footer: int | None = Field(
        None, ge=0, le=100_000, description="Lines to ignore at the end of each table. Detected by default."
    )
    pad_short_rows: bool = Field(False, description="Read the absent last fields of a table's short rows as missing.")
    ignore_weights: bool = Field(False, description="Read a file that has instance weights, and count each row once.")
    names: Names = Field((), description="A name for every column, the label's included, in place of the file's.")
    member: Names = Field((), description="The files to read from an archive or a directory that holds several.")
    sheet: str | None = Field(None, description="The sheet to read from a workbook, by name or position.")
    source_column: str | None = Field(
        None, min_length=1, description="Adds to a table a column of this name, which holds each row's file name."
    )
    basket_columns: Names = Field((), description="Long format: the columns that together identify a basket.")
    item_column: str | None = Field(None, description="Long format: the column that holds the item.")
    quantity_column: str | None = Field(
        None, description="Long format: the column in which 0 means no purchase, or none. Detected by its name."
    )
    max_rejected_share: float = Field(
        0.01, ge=0, le=0.5, description="The run fails when more than this share of a file's rows cannot be parsed."
    )
    max_gigabytes: float = Field(
        50, gt=0, le=100_000, description="A larger file, compressed or extracted, is rejected."
    )
    max_expansion: int = Field(
        100,
        ge=1,
        le=100_000,
        description="A compressed file that expands past 512 MB and past this multiple of its size is rejected.",
    )

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{encoding!r} is not a text encoding; examples are utf-8, cp1252 and gbk") from None
        return encoding

    @field_validator("delimiter")
    @classmethod
    def _parse_delimiter(cls, delimiter: str | None) -> str | None:
        if delimiter is None:
            return None
        character = _DELIMITER_ALIASES.get(delimiter, delimiter)
        if len(character) != 1 or character.isalnum() or character in "\"'\\\r\n":
            raise ValueError(f"{delimiter!r} is not one punctuation mark, tab or blanks")
        return character
