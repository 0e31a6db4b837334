"""The user's label, format and settings, and what they imply for reading."""

from dataclasses import dataclass, replace
from typing import Literal

from sievework.settings.reading import ReadingSettings

CONVENTIONAL_LABEL_NAMES = ("class", "label", "target", "y")


@dataclass(frozen=True)
class ReadOptions:
    label: str | None
    format: Literal["table", "baskets", "long"] | None
    settings: ReadingSettings

    @property
    def label_items(self) -> str | None:
        return self._get_label_argument("item:")

    @property
    def label_file(self) -> str | None:
        return self._get_label_argument("file:")

    @property
    def label_column(self) -> str | None:
        is_column = self.label not in (None, "none") and self.label_items is None and self.label_file is None
        return self.label if is_column else None

    @property
    def is_long_format(self) -> bool:
        has_keys = bool(self.settings.basket_columns or self.settings.item_column)
        return self.format == "long" or (self.format is None and has_keys)

    @property
    def line_layout(self) -> Literal["table", "baskets"] | None:
        """What a line of the file holds, or None if the options leave that to detection."""
        if self.format == "baskets" or not (self.format or self.label_items is None or self.is_long_format):
            return "baskets"
        is_table = self.format or self.is_long_format or self.label_column or self.settings.pad_short_rows
        return "table" if is_table else None

    @property
    def expected_names(self) -> set[str]:
        """Lower-case column names that identify a row as the header."""
        columns = (self.label_column, self.settings.item_column, *self.settings.basket_columns)
        names = {name.lower() for name in columns if name and not name.isdigit() and name != "last"}
        return names | set(CONVENTIONAL_LABEL_NAMES) - {"y"}

    def update_settings(self, **changes: object) -> ReadOptions:
        return replace(self, settings=self.settings.model_copy(update=changes))

    def _get_label_argument(self, prefix: str) -> str | None:
        return self.label.removeprefix(prefix) if self.label and self.label.startswith(prefix) else None
