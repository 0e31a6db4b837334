"""A table with a column for each way to store values, and conditions of every kind on each."""

from functools import cache

import numpy as np
import pandas as pd

from sievework.cleaning.call_input import load_table
from sievework.dataset import format_number
from sievework.findings.conditions import Condition
from sievework.findings.matching.frames import match_frame
from sievework.findings.matching.matcher import FindingMatcher
from sievework.findings.sql.dialects import get_dialect
from sievework.findings.sql.predicates import SqlTranslator
from sievework.settings import Settings
from tests.findings.helpers import SPECIAL_TEXTS

ROW_COUNT = 300
SPECIAL_NAME = "a.b \"c\" `d` 'e'; -- \\"
SETTINGS = {
    "dependence": {"time_column": "none", "group_column": "none"},
    "cleaning.columns": {
        "sentinel": {"missing": ["-999"]},
        "placeholder": {"missing": ["1900-01-01"]},
        "exact": {"merge_spellings": False},
        "code": {"type": "category"},
    },
}


def generate_table():
    rng = np.random.default_rng(0)

    def draw_times(years=3):
        return pd.Series(
            pd.Timestamp("1998-06-01") + pd.to_timedelta(rng.integers(years * 31_536_000, size=ROW_COUNT), "s")
        )

    def draw_zoned_times(zone):
        return draw_times().dt.tz_localize("UTC").dt.tz_convert(zone)

    def draw_amounts():
        return pd.Series(rng.integers(-100_000, 300_000, ROW_COUNT) / 100)

    def draw_values(*values):
        return pd.Series(np.array(values, object)[rng.integers(len(values), size=ROW_COUNT)]).infer_objects()

    def add_markers(values, *markers):
        return values.mask(rng.random(ROW_COUNT) < 0.15, draw_values(*markers))

    columns = {
        "float": add_markers(draw_amounts() / 7, np.nan, np.inf, -np.inf),
        "float32": pd.Series(rng.integers(10, size=ROW_COUNT) / 10, dtype=np.float32),
        "flag": draw_values(0, 1),
        "sentinel": add_markers(draw_amounts(), -999.0),
        "number_text": add_markers(draw_amounts().astype(str), "?", " ", "-", "NaN", None),
        "dollars": add_markers(draw_amounts().map(lambda x: f"${x:,.2f}" if x > 0 else f"(${-x:,.2f})"), "N/A"),
        "euros": draw_amounts().map(lambda x: f"{x:,.2f} EUR".translate(str.maketrans(",.", ".,"))),
        "rupees": draw_amounts().abs().map("Rs. {:,.0f}".format),
        "boolean": draw_values(True, False),
        "spellings": add_markers(
            draw_values("red", "red", "RED ", "Red. ", "dark  blue", "dark blue\t", "Öl", "öl\xa0"), "?", "", None
        ),
        "exact": add_markers(draw_values("aa", "Aa", " AA"), "NA", None),
        "code": add_markers(draw_values(1.0, 20_000_001.0, 2.5), np.nan),
        SPECIAL_NAME: draw_values(*SPECIAL_TEXTS, "${env:HOME}"),
        "iso": add_markers(draw_times().dt.strftime("%Y-%m-%dT%H:%M"), "?", None),
        "dotted": draw_times().dt.strftime("%d.%m.%Y"),
        "american": draw_times().dt.strftime("%-m/%-d/%y %-H:%M"),
        "slashed": draw_times().dt.strftime("%Y/%m/%d"),
        "period": draw_times().dt.strftime("%Y-%m"),
        "placeholder": add_markers(draw_times().dt.strftime("%F"), "1900-01-01"),
        "offset": draw_zoned_times("Europe/Berlin").dt.strftime("%F %T %z"),
        "naive": draw_times(),
        "day": draw_times().dt.date,
        "zoned": draw_zoned_times("America/New_York"),
        "fixed_zone": draw_zoned_times("-03:30"),
        "order_date": add_markers(draw_times().dt.strftime("%Y%m%d").astype(float), np.nan),
        "ship_date": (draw_times() - pd.Timestamp("1899-12-30")).dt.days,
        "created_at": (draw_times() - pd.Timestamp("1970-01-01")).dt.total_seconds().astype(int),
        "answer": add_markers(draw_values("Yes", "No"), None),
        "utc": draw_times().dt.strftime("%FT%TZ"),
    }
    return pd.DataFrame(columns)


def list_conditions(feature):
    yield from ((Condition(feature.name, operator),) for operator in ("is missing", "is not missing"))
    if feature.kind == "category":
        for categories in (feature.categories[:1], feature.categories[1::2], feature.categories[2::2]):
            for is_negated in (False, True) if categories else ():
                yield (Condition.from_categories(feature.name, categories, is_negated),)
    elif feature.states == ("0", "1"):
        yield from ((Condition(feature.name, "==", state),) for state in feature.states)
    else:
        low, high = (format_number(feature.edges[index], feature.unit) for index in (0, -1))
        low = "0.7" if feature.name == "float32" else low  # which float32 rounds down
        yield from ((Condition(feature.name, operator, low),) for operator in (">=", "<"))
        yield Condition(feature.name, ">=", low), Condition(feature.name, "<", high)


def build_matcher(frame, settings=None):
    parsed = Settings.from_dotted_keys(settings or {})
    clean_dataset = load_table(frame, np.arange(len(frame)) % 2, None, parsed).clean_dataset
    findings = [
        conditions for feature in clean_dataset.dataset.schema.features for conditions in list_conditions(feature)
    ]
    return FindingMatcher.from_findings(findings, clean_dataset, parsed.cleaning)


@cache
def build_case():
    frame = generate_table()
    matcher = build_matcher(frame, SETTINGS)
    assert {column.source_name for column in matcher.columns} == set(frame)
    return frame, matcher


def assert_same_rows(matcher, frame, dialect, run_query, **options):
    """`run_query` returns the rows of a query of the table `source`, which is `frame` with its position in `id`."""
    translator = SqlTranslator(matcher, get_dialect(dialect), **options)
    assert translator.list_warnings() == []
    rows = run_query(f"SELECT {', '.join(translator.list_predicates())} FROM source ORDER BY id")
    is_equal = np.array(rows, object) == match_frame(matcher, frame).to_numpy()
    assert [matcher.findings[index] for index in np.flatnonzero(~is_equal.all(axis=0))] == []
