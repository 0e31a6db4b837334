"""Rejecting a text file that is truncated or has too many malformed records."""

from collections.abc import Sequence

from sievework.errors import InputError
from sievework.reading.records import FileDescription, Rejection
from sievework.utils.formatting import truncate_text
from sievework.utils.value_syntax import is_missing, is_number


def validate_not_truncated(description: FileDescription, rejections: Sequence[Rejection], line_count: int) -> None:
    """A file without a final line break is truncated if its last record is malformed or its last value incomplete."""
    file = description.file
    if not line_count or file.read(file.size - 1) in b"\r\n":
        return
    if rejections and rejections[-1].line == line_count:
        evidence = f"{rejections[-1].reason}: {truncate_text(rejections[-1].text)}"
    elif not (evidence := _describe_incomplete_value(description)):
        return
    raise InputError(
        f"{file.name} appears to be truncated: it ends in the middle of line {line_count:,} ({evidence}). "
        "Download it again, or complete or remove that line and end the file with a line break."
    )


def validate_rejected_share(
    description: FileDescription, rejections: Sequence[Rejection], rejected_count: int, row_count: int, max_share: float
) -> None:
    # Two unrelated quotes merge all rows between them into one rejected record, so each of its lines counts.
    merged_count = sum(rejection.line_count - 1 for rejection in rejections)
    rejected_count, row_count = rejected_count + merged_count, row_count + merged_count
    if rejected_count / row_count > max_share:
        examples = [f"Line {line:,}: {reason}: {truncate_text(text, 60)}." for line, reason, text, _ in rejections[:3]]
        can_be_baskets = not description.has_items and rejected_count >= row_count / 5
        hint = " If these are baskets, specify --format baskets." if can_be_baskets else ""
        raise InputError(
            f"{rejected_count:,} of the {row_count:,} rows of {description.file.name} cannot be parsed, more than the "
            f"{max_share * 100:g}% that reading.max_rejected_share allows. {' '.join(examples)}{hint}"
        )


def _describe_incomplete_value(description: FileDescription) -> str:
    """A message if the file's last value is a proper prefix of a category of its column, and otherwise ""."""
    values = [] if description.has_items else [fields[-1] for fields in description.sample[:-1]]
    categories = set(values)
    if description.delimiter is None or len(values) < 20 * max(1, len(categories)):
        return ""
    tail = description.file.read(max(0, description.file.size - 200)).decode(errors="ignore")
    value = tail.rpartition(description.delimiter)[2].strip()
    completions = [category for category in categories if category.startswith(value)]
    if not value or not completions or {value, f"{value}."} & categories or is_number(value) or is_missing(value):
        return ""
    return f"{truncate_text(value)!r} is a prefix of {truncate_text(min(completions))!r}"
