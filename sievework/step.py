"""The declaration of a step, which the assets, `analyze` and the single-stage calls all run."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

from sievework.settings import Settings
from sievework.step_record import Checked
from sievework.step_result import CheckResults

_LAZY_PREFIX = "load_"


class CheckSpec(NamedTuple):
    """A failed `blocking` check stops everything downstream, `error` fails the run, and `warn` is only reported."""

    name: str
    severity: Literal["blocking", "error", "warn"]
    description: str


@dataclass(frozen=True)
class Step:
    """`function` returns a `StepResult`, alone or with a function that checks it. Its parameters are passed by name.

    A parameter named ASSET is that asset's result, and `load_ASSET` is a function that returns it, for an input that
    only some settings need. `settings` holds only the declared keys. The caller supplies the others, as `executor`.
    """

    function: Callable[..., Any]
    settings: tuple[str, ...]  # sections or dotted keys; they enter the asset's data version
    checks: tuple[CheckSpec, ...]

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function, annotation_format=Format.STRING).parameters

    @property
    def argument_names(self) -> list[str]:
        return [name.removeprefix(_LAZY_PREFIX) for name in self.parameters]

    def call(self, settings: Settings, arguments: Mapping[str, Any], load_input: Callable[[str], Any]) -> Checked[Any]:
        """`load_input` returns the result of an asset that is not in `arguments`."""
        values = {"settings": settings.restrict_to(self.settings), **arguments}
        for name, parameter in self.parameters.items():
            if name.startswith(_LAZY_PREFIX):
                values[name] = partial(load_input, name.removeprefix(_LAZY_PREFIX))
            elif name not in values and parameter.default is parameter.empty:
                values[name] = load_input(name)
        output = self.function(**{name: values[name] for name in self.parameters if name in values})
        return output if isinstance(output, tuple) else (output, dict)

    def describe_blocking_failure(self, checks: CheckResults) -> str | None:
        for spec in self.checks:
            if spec.severity == "blocking" and (check := checks.get(spec.name)) and not check.passed:
                return f"{self.name} failed its check {spec.name}. {check.description}"
        return None


def declare_step(settings: Iterable[str] = (), *checks: CheckSpec) -> Callable[[Callable[..., Any]], Step]:
    """Declarations import their implementation when they run, so that Dagster's definitions load quickly."""
    return lambda function: Step(function, tuple(settings), checks)
