"""The settings and the cleaned data of a single-stage library call."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from sievework.base_model import reject_settings
from sievework.cleaning import declarations
from sievework.cleaning.encoding.common_item_filter import describe_excluded_items
from sievework.cleaning.result import CleanDataset, Part
from sievework.cleaning.steps import clean_raw_dataset
from sievework.errors import InputError
from sievework.execution.executor import Executor
from sievework.frames.basket_formats import BasketFormat
from sievework.frames.baskets import read_baskets
from sievework.frames.conversion import to_arrow_array
from sievework.frames.raw_rows import get_executor, read_data
from sievework.reading.steps import RawDataset
from sievework.settings import Settings
from sievework.settings.cleaning import MAX_STATES
from sievework.step_runner import StepRunner
from sievework.utils.arrow_text import to_field_strings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_DEFAULT_SETTINGS = Settings()
_ITEM_KEYS = ("patterns.required", "patterns.excluded", "rules.consequent")
_LABEL_KEYS = ("max_classes", "bins", "max_levels", "columns")  # the cleaning settings that change only a label


def parse_call_settings(settings: Mapping[str, Any] | None, arguments: Mapping[str, Any]) -> Settings:
    """Merge a call's `settings` with its other `arguments`. Both have dotted keys."""
    given = Settings.from_dotted_keys({} if settings is None else settings)
    reject_settings(given.checks, "checks", "a single-stage call, because only analyze runs checks")
    changed = {
        key: value for key, value in arguments.items() if not _is_same(value, _get_value(_DEFAULT_SETTINGS, key))
    }
    explicit = dict(_flatten_sections(given.model_dump(exclude_unset=True)))
    merged = Settings.from_dotted_keys(explicit | changed)
    for key in changed.keys() & explicit.keys():
        if _get_value(merged, key) != _get_value(given, key):
            raise InputError(f"{key} is {changed[key]!r} as an argument, but {explicit[key]!r} in settings. Give one.")
    return merged


def select_arguments(arguments: Mapping[str, Any], section: str) -> dict[str, Any]:
    """The `arguments` that are named after a setting of `section`, by dotted key. Lists of items are omitted."""
    names = type(getattr(_DEFAULT_SETTINGS, section)).model_fields.keys() & arguments.keys()
    return {f"{section}.{name}": arguments[name] for name in sorted(names) if f"{section}.{name}" not in _ITEM_KEYS}


def _get_value(settings: Settings, key: str) -> Any:
    return reduce(getattr, key.split("."), settings)


def _is_same(value: Any, default: Any) -> bool:
    return type(value) is type(default) and value == default


def _flatten_sections(values: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    for name, value in values.items():
        is_section = isinstance(value, Mapping)
        yield from ((f"{name}.{key}", inner) for key, inner in value.items()) if is_section else [(name, value)]


@dataclass(frozen=True)
class CallInput:
    clean_dataset: CleanDataset
    executor: Executor
    messages: tuple[str, ...]  # on how the data was read and cleaned
    items: np.ndarray  # objects by item id: the caller's own where it gave any, and otherwise the names
    classes: np.ndarray  # likewise, by class index

    def name_items(self, items: Iterable[Hashable] | Hashable) -> tuple[str, ...]:
        """The caller's items as the settings hold them."""
        items = list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
        names = dict(zip(self.items.tolist(), self.clean_dataset.item_counts, strict=True)) if items else {}
        return tuple(names.get(item, str(item)) for item in items)

    def create_runner(self, settings: Settings, **arguments: Any) -> StepRunner:
        return StepRunner(settings, self.executor, clean_dataset=self.clean_dataset, **arguments)

    def list_messages(self, runner: StepRunner) -> tuple[str, ...]:
        """`messages`, and those on the items."""
        result = runner.compute(declarations.transactions)
        return (*self.messages, *describe_excluded_items(result.transactions.item_names, result.is_excluded))


def load_table(
    data: Any, label: Any, spark: SparkSession | None, settings: Settings, max_categories: int | None = None
) -> CallInput:
    """The input of a stage that reads features. `max_categories` replaces that setting's default for a table."""
    executor = get_executor(data, spark)
    raw = read_data(data, label, executor, None, settings.reading)
    if max_categories and raw.layout.kind == "table":
        settings = _replace_cleaning_default(settings, "max_categories", max_categories)
    return _clean_input(raw, settings, executor, Part.FEATURES | Part.COPIES)


def load_baskets(
    data: Any,
    label: Any,
    spark: SparkSession | None,
    settings: Settings,
    format: BasketFormat | None,
    parts: Part = Part.ITEMS | Part.COPIES,
) -> CallInput:
    """The input of a stage that reads transactions."""
    executor = get_executor(data, spark)
    raw, items, labels = read_baskets(data, label, executor, format, settings)
    if raw.layout.items is not None:
        reject_settings(settings.cleaning, "cleaning", "items that are used as given", _LABEL_KEYS)
    return _clean_input(raw, settings, executor, parts, items, labels)


def _replace_cleaning_default(settings: Settings, key: str, value: int) -> Settings:
    if key in settings.cleaning.model_fields_set:
        return settings
    return settings.model_copy(update={"cleaning": settings.cleaning.model_copy(update={key: value})})


def _clean_input(
    raw: RawDataset,
    settings: Settings,
    executor: Executor,
    parts: Part,
    items: np.ndarray | None = None,
    labels: pd.Series | None = None,
) -> CallInput:
    if raw.layout.label:
        settings = _replace_cleaning_default(settings, "max_classes", MAX_STATES)
    clean = clean_raw_dataset(raw, settings.cleaning, executor, settings.dependence, parts)
    schema = clean.dataset.schema
    class_by_name = {}
    if labels is not None and schema.target_type == "class":
        distinct = labels.drop_duplicates()
        class_by_name = dict(zip(to_field_strings(to_arrow_array(distinct)).to_pylist(), distinct, strict=True))
    return CallInput(
        clean,
        executor,
        (*raw.present().messages, *clean.list_messages()),
        np.fromiter(clean.item_counts, object) if items is None else items,
        np.fromiter((class_by_name.get(name, name) for name in schema.classes), object),
    )
