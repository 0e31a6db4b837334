"""Detects the column that identifies a subject with several rows."""

import math
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sievework.dependence.series import SampleSeries, standardize_values
from sievework.utils.arrow_text import match_pattern
from sievework.utils.column_names import QUANTITIES, is_identifier_name, normalize_name

SUBJECTS = (
    "subject|subj|patient|participant|person|individual|respondent|user|customer|client|member|student|pupil|employee"
    "|household|family|account|animal|speaker|writer|player|driver|donor|volunteer|visitor|borrower"
)
ENTITIES = "device|machine|session|sensor|engine|unit|vehicle|site|store|school|hospital|batch|lot|group|cluster|entity"
SUBJECT_ID = re.compile(rf"(.* )?({SUBJECTS}) ?(id|uid|uuid|no|nr|num|number|code|key|name)|id|pid|mrn")
ENTITY_ID = re.compile(rf"({ENTITIES}) ?(id|no|nr|num|number|key)")
SUBJECT_NOUN = re.compile(SUBJECTS)
ENTITY_NOUN = re.compile(ENTITIES)
CATEGORY_WORD = re.compile(
    "country|nation|state|region|province|county|city|zip|zipcode|postcode|postal|category|type|class|status|level"
    "|grade|language|currency|brand|department|occupation|industry|diagnosis|source|channel"
)
KEY_SHAPE = r"[A-Za-z]{1,12}[-_ #]?\d+|\d+(-\d+)+|0\d{3,}|[0-9A-Fa-f-]{8,}|[^@\s]+@[^@\s]+"
TOKEN_SHAPE = r"[A-Za-z0-9_-]{5,}"

MIN_SUBJECTS = 5  # distinct values of a column that is named as a subject's identifier
MIN_NUMBERED_SUBJECTS = 10  # of a bare noun
MIN_KEYS = 20  # of any other key
MIN_REPEATED_PAIRS = 5
MIN_MEAN_MATCH_COUNT = 0.1  # other rows with the same key, averaged over the rows
MAX_KEY_SHARE = 0.25  # a count, such as a household's size, has a more frequent value
MIN_Z_SCORE = 4
MIN_LABEL_CORRELATION = 0.1
MIN_FEATURE_CORRELATION = 0.3
MAX_ADJACENT_CORRELATION = 0.4
SUBJECT_NAME_WEIGHT = 1.5


class KeyRule(NamedTuple):
    name: str
    matches: Callable[[str, pa.Array], bool]  # of the normalized column name and the distinct values
    min_count: int = MIN_KEYS
    is_identifier: bool = True  # otherwise the key also stays a feature, so that a wrong guess loses no column
    needs_correlation: bool = True  # of the rows with one key
    max_share: float = 1  # of the rows, for one value
    may_be_measurement: bool = False  # then adjacent keys must also be uncorrelated


KEY_RULES = (
    KeyRule("subject id", lambda words, _: bool(SUBJECT_ID.fullmatch(words)), MIN_SUBJECTS, needs_correlation=False),
    KeyRule(
        "numbered subject",
        lambda words, distinct: bool(SUBJECT_NOUN.fullmatch(words)) and _is_numbered(distinct),
        MIN_NUMBERED_SUBJECTS,
        max_share=MAX_KEY_SHARE,
        needs_correlation=False,
    ),
    KeyRule("other id", lambda words, _: is_identifier_name(words) or bool(ENTITY_ID.fullmatch(words))),
    KeyRule("numbered entity", lambda words, distinct: bool(ENTITY_NOUN.fullmatch(words)) and _is_numbered(distinct)),
    KeyRule("bare noun", lambda words, _: bool(re.fullmatch(f"{SUBJECTS}|{ENTITIES}", words)), is_identifier=False),
    KeyRule("serial number", lambda _, distinct: _is_serial_number(distinct), may_be_measurement=True),
    KeyRule(
        "dense or long number",
        lambda _, distinct: _is_dense_range(distinct) or _is_long_number(distinct, digit_count=5),
        is_identifier=False,
        max_share=MAX_KEY_SHARE,
        may_be_measurement=True,
    ),
    KeyRule("short code", lambda _, distinct: _is_code(distinct) and _is_short(distinct), is_identifier=False),
    KeyRule("code", lambda _, distinct: _is_code(distinct)),
)


class SubjectKey(NamedTuple):
    name: str
    is_identifier: bool


class KeyGroups(NamedTuple):
    """A column's rows grouped by value. Rows without a value are left out."""

    is_present: np.ndarray
    indices: np.ndarray  # for each present row, the rank of its value
    sizes: np.ndarray

    @property
    def pair_count(self) -> int:
        return int(self.sizes @ (self.sizes - 1)) // 2


def get_min_key_count(name: str) -> float:
    """The fewest distinct values with which the column `name` can be a subject key. Infinite for a category's name."""
    words = normalize_name(name)
    if SUBJECT_ID.fullmatch(words) or SUBJECT_NOUN.fullmatch(words):
        return MIN_SUBJECTS
    is_category = any(word in QUANTITIES or CATEGORY_WORD.fullmatch(word) for word in words.split())
    return math.inf if is_category else MIN_KEYS


def match_key_rule(name: str, distinct: pa.Array) -> KeyRule | None:
    """The first rule by which the column `name`, with these `distinct` values, is named or shaped like a key."""
    if len(distinct) < get_min_key_count(name):
        return None
    words = normalize_name(name)
    return next((rule for rule in KEY_RULES if len(distinct) >= rule.min_count and rule.matches(words, distinct)), None)


def is_identifier(name: str, keys: pa.Array) -> bool:
    rule = match_key_rule(name, keys.drop_null().unique())
    return rule is not None and rule.is_identifier


def find_subject_key(columns: Mapping[str, pa.Array], series: SampleSeries) -> SubjectKey | None:
    """The key among `columns`, which hold the sample's strings or integers. Of several, the largest design effect."""
    sampled_fraction = len(series.sample.row) / series.schema.row_count
    design_effects = {}
    for name, keys in columns.items():
        if (rule := match_key_rule(name, distinct := keys.drop_null().unique())) is None:
            continue
        indices = pc.index_in(keys, distinct.sort())
        present = indices.drop_null().to_numpy().astype(np.intp)
        groups = KeyGroups(indices.is_valid().to_numpy(zero_copy_only=False), present, np.bincount(present))
        match_count = 2 * groups.pair_count / len(keys) / sampled_fraction
        if groups.pair_count < MIN_REPEATED_PAIRS or match_count < MIN_MEAN_MATCH_COUNT:
            continue
        if groups.sizes.max() > rule.max_share * len(keys):
            continue
        correlation = _measure_clustering(name, groups, rule.may_be_measurement, series)
        if correlation or not rule.needs_correlation:
            weight = 1 if rule.needs_correlation else SUBJECT_NAME_WEIGHT
            design_effects[SubjectKey(name, rule.is_identifier)] = weight * (1 + match_count * correlation)
    return max(design_effects, key=design_effects.__getitem__, default=None)


def _is_numbered(distinct: pa.Array) -> bool:
    return bool(match_pattern(distinct.cast(pa.string())[:1000], r"\d+").all()) or _is_code(distinct)


def _is_serial_number(distinct: pa.Array) -> bool:
    """A dense range from a start such as 1001 that is no year, or numbers too long for a usual measurement."""
    if not _is_dense_range(distinct):
        return _is_long_number(distinct, digit_count=7)
    minimum = pc.min(distinct).as_py()
    return bool(minimum >= 1000 and minimum % 1000 <= 1 and minimum // 1000 != 2)


def _is_short(distinct: pa.Array) -> bool:
    """Codes such as E11 and J45, which are usually the values of a classification."""
    strings = distinct.cast(pa.string())
    initials = pc.utf8_slice_codeunits(strings, 0, 1).unique()
    return bool(pc.max(pc.utf8_length(strings)).as_py() <= 4 and len(initials) > 2)


def _is_dense_range(distinct: pa.Array) -> bool:
    """Integers that fill most of a range from a start such as 1 or 1001."""
    if not pa.types.is_integer(distinct.type):
        return False
    minimum, maximum = pc.min_max(distinct).as_py().values()
    return bool(len(distinct) >= 0.8 * (maximum - minimum + 1) and minimum >= 0 and minimum % 100 <= 1)


def _is_long_number(distinct: pa.Array, digit_count: int) -> bool:
    """Integers of one width, `digit_count` or more, that are not rounded."""
    if not pa.types.is_integer(distinct.type):
        return False
    numbers = distinct.to_numpy()
    is_one_width = len(str(numbers.min())) == len(str(numbers.max()))
    return bool(numbers.min() >= 10 ** (digit_count - 1) and is_one_width and np.mean(numbers % 10 == 0) < 0.5)


def _is_code(distinct: pa.Array) -> bool:
    """A prefix with a serial number, a hexadecimal hash, an email address, or tokens of one length with digits."""
    if pa.types.is_integer(distinct.type):
        return False
    strings = distinct.cast(pa.string())[:1000]
    if match_pattern(strings, KEY_SHAPE).mean() >= 0.95:
        return True
    is_token = match_pattern(strings, TOKEN_SHAPE).all() and len(pc.utf8_length(strings).unique()) == 1
    return bool(is_token and match_pattern(strings, r".*\d.*").mean() >= 0.5)


def _measure_clustering(name: str, groups: KeyGroups, is_ordered: bool, series: SampleSeries) -> float:
    """The label's intraclass correlation, or a lower weight if only the features cluster, or 0."""
    label_correlation = max((_correlate_within(y, groups, is_ordered) for y in series.label_series), default=0)
    if label_correlation >= MIN_LABEL_CORRELATION:
        return label_correlation
    is_clustered = [
        _correlate_within(values, groups, is_ordered) >= MIN_FEATURE_CORRELATION
        for feature_name, values in series.feature_series.items()
        if feature_name != name
    ]
    return MIN_LABEL_CORRELATION / 2 if 2 * sum(is_clustered) >= max(len(is_clustered), 1) else 0


def _correlate_within(values: np.ndarray, groups: KeyGroups, is_ordered: bool) -> float:
    """The correlation over pairs of rows in one group; 0 if it is not significant, or is smooth in ordered keys."""
    if len(groups.indices) < len(values):  # otherwise the series is standardized already
        values = standardize_values(values[groups.is_present])
    sums = np.bincount(groups.indices, values)
    correlation = float(sums @ sums - values @ values) / (2 * groups.pair_count)
    if correlation * math.sqrt(groups.pair_count) < MIN_Z_SCORE:
        return 0
    if is_ordered:
        # Both sides have the same weights, since a few large groups would otherwise dominate one of them.
        means = sums / groups.sizes
        within = (sums**2 - np.bincount(groups.indices, values**2)) / np.maximum(groups.sizes * (groups.sizes - 1), 1)
        weights = np.minimum(groups.sizes[1:], groups.sizes[:-1]) - 1
        if weights @ (means[1:] * means[:-1]) > MAX_ADJACENT_CORRELATION * weights @ (within[1:] + within[:-1]) / 2:
            return 0
    return min(correlation, 1)
