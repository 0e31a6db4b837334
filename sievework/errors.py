"""The outcomes that users are told about in words, without a traceback."""

from collections.abc import Sequence


class InputError(ValueError):
    """Bad data or settings. The message names the cause and, where there is one, the remedy."""


class MissingLabelError(InputError):
    """The source has no evident label. Each of `candidates` is a valid value for `--label`."""

    def __init__(self, message: str, candidates: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.candidates = tuple(candidates)


class NotApplicable(InputError):
    """A stage has nothing to say about this data. The pipeline records the reason and runs the other stages."""


class ServiceError(RuntimeError):
    """A step or an outside service failed, through no fault of the input."""
