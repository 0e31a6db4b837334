"""What the name of a column indicates about its values."""

import re
from functools import lru_cache

QUANTITIES = {"year", "month", "week", "day", "hour", "time", "age", "dose", "depth", "temperature"}
MEASUREMENT_WORDS = QUANTITIES | {"price", "cost", "amount", "count", "score", "days", "years", "duration", "quantity"}
ENTITIES = "sample|code|serial|record|row|line|case|account|customer|client|patient|order|invoice|ticket|phone|seq"
IDENTIFIER_NAME = re.compile(
    rf"(.* )?(id|uid|udi|uuid|guid|identifier)|id (no|nr|num|number|code)|(.* )?({ENTITIES})(id| ?(no|nr|num|number))"
    r"|(user|item|product)id|index|idx|key|row|no|nr|unnamed 0"
)


def is_identifier_name(name: str) -> bool:
    return IDENTIFIER_NAME.fullmatch(normalize_name(name)) is not None


def is_measurement_name(name: str) -> bool:
    return not MEASUREMENT_WORDS.isdisjoint(normalize_name(name).split())


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """PassengerId and passenger_id both become "passenger id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
