"""The answer to a query: the network's probabilities, beside what the rows show."""

from collections.abc import Callable
from functools import cached_property
from html import escape
from typing import Any

import pandas as pd

from sievework.utils.formatting import format_count


class QueryResult(pd.Series):
    """The probabilities. The rows are counted only when `table` is read, or when the result is displayed."""

    def __init__(self, probabilities: pd.Series, estimate_rates: Callable[[], pd.DataFrame] | None) -> None:
        super().__init__(probabilities)
        self._estimate_rates = estimate_rates

    @cached_property
    def table(self) -> pd.DataFrame:
        """`probability`, the `rate` among the `count` matching rows with its interval, and whether they disagree."""
        table = self.to_frame("probability")
        if self._estimate_rates is None:
            return table
        table = table.join(self._estimate_rates().set_axis(self.index))
        return table.assign(disagrees=~table["probability"].between(table["rate_low"], table["rate_high"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return pd.Series, (self.to_numpy(), self.index, None, self.name)

    def __repr__(self) -> str:
        return "\n".join([self.table.round(4).to_string(max_rows=60), *self._list_notes()])

    def _repr_html_(self) -> str:
        return "".join(
            [self.table.round(4).to_html(max_rows=60), *(f"<p>{escape(note)}</p>" for note in self._list_notes())]
        )

    def _list_notes(self) -> list[str]:
        if self._estimate_rates is None:
            return ["These results do not hold the rows' states. Run the data set again to compare with the rows."]
        if not (count := int(self.table["count"].iloc[0])):
            return ["No row matches the evidence, so the probabilities rest on the network alone."]
        note = (
            f"The network disagrees significantly with the {format_count(count, 'matching row')}: it omits a "
            "dependency that matters here. Prefer their rate."
        )
        return [note] if self.table["disagrees"].any() else []
