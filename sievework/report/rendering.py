"""Self-contained HTML from the templates. Users' text is escaped, and a policy forbids all but the page's own code."""

import base64
import hashlib
import re
from functools import cache, partial
from inspect import getmembers, isfunction
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from sievework.complexity.measures.names import MEASURES
from sievework.report import bars, filters, table_views
from sievework.report.disagreements import explain_disagreements
from sievework.report.table_views import ViewColumn, view_all
from sievework.utils.formatting import format_count, format_list

_PIXELS_PER_POINT = 4 / 3
_MAX_SHRINKABLE_WIDTH = 560


class Image(NamedTuple):
    uri: str
    width: int
    height: int

    @property
    def fits(self) -> bool:
        """Whether it stays legible when shrunk to a phone's width. A wider one scrolls."""
        return self.width <= _MAX_SHRINKABLE_WIDTH


def render_template(template: str, **context: Any) -> str:
    return _create_environment().get_template(template).render(context)


def to_image(svg: str) -> Image:
    """As the source of an <img>, in which a browser runs no script and fetches nothing."""
    box = re.search(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', svg)
    assert box, "create_chart gives every chart a viewBox"
    width, height = (round(float(side) * _PIXELS_PER_POINT) for side in box.groups())
    return Image(f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}", width, height)


@cache
def _create_environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader("sievework.report")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    style, script = (loader.get_source(environment, name)[0] for name in ("style.css", "tables.js"))
    formatters: dict[str, Any] = dict(getmembers(filters, isfunction))
    formatters.update(format_count=format_count, format_list=format_list)
    columns = {kind: partial(ViewColumn, kind=kind) for kind in ("number", "text", "items", "choice", "link")}
    environment.filters.update(formatters)
    environment.globals.update(formatters, **columns, views=table_views, view_all=view_all, to_image=to_image)
    environment.globals.update(
        bars=bars,
        explain_disagreements=explain_disagreements,
        measure_columns=[ViewColumn(title, key, filters.format_decimal) for key, title in MEASURES.items()],
        style=Markup(style),
        script=Markup(script),
        policy=f"default-src 'none'; img-src data:; style-src {_hash_for_policy(style)}; "
        f"script-src {_hash_for_policy(script)}; base-uri 'none'; form-action 'none'",
    )
    return environment


def _hash_for_policy(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
