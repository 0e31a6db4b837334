"""What the step functions return."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sievework.execution.executor import Rows


@dataclass(frozen=True)
class Presentation:
    """The part of a step's result that users see: in results/NAME, the report, the terminal and the UI."""

    tables: Mapping[str, Rows] = field(default_factory=dict)  # published as KEY.parquet; the main table is first
    summary: Mapping[str, Any] = field(default_factory=dict)  # strict JSON, merged into the stage's section
    messages: Sequence[str] = ()  # sentences
    charts: Mapping[str, str] = field(default_factory=dict)  # SVG, published as KEY.svg
    files: Mapping[str, bytes] = field(default_factory=dict)  # published under these relative paths
    metadata: Mapping[str, Any] = field(default_factory=dict)  # for the UI: numbers, strings and lists of flat dicts
    report_context: Mapping[str, Any] = field(default_factory=dict)  # strict JSON, for the report's templates


class StepResult(ABC):
    """The typed value of one asset: a frozen dataclass whose fields are what later steps and checks read.

    The IO manager pickles it and stores distributed rows as Parquet, so a field may not hold a Spark session, a
    broadcast or a connection.
    """

    @abstractmethod
    def present(self) -> Presentation:
        """Build the tables, charts and sentences. A library call that does not need them does not pay for them."""


@dataclass(frozen=True)
class CheckResult:
    passed: bool
    description: str  # on failure: which column, which values, and what to do
    metadata: Mapping[str, Any] = field(default_factory=dict)  # as `Presentation.metadata`


type CheckResults = dict[str, CheckResult]  # by the names of the step's `CheckSpec`s
