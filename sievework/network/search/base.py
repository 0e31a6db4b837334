"""The inputs of every search, and the log that tracks its best network."""

import logging
import time
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sievework.network.constraints import ArcConstraints
from sievework.network.graph.families import EPSILON
from sievework.network.scoring.scorer import FamilyScorer
from sievework.network.scoring.weighted_rows import LocalRows
from sievework.network.superstructure import Superstructure
from sievework.settings.network import NetworkSettings

logger = logging.getLogger(__name__)

LOG_INTERVAL_SECONDS = 2


class SearchStep(NamedTuple):
    """The best network after one step of a search."""

    phase: str
    score: float  # the objective, which includes the structure prior
    network: np.ndarray
    time: float  # wall-clock time, which is comparable between tasks and the driver


@dataclass
class SearchLog:
    deadline: float = np.inf
    steps: list[SearchStep] = field(default_factory=list)
    timed_out: bool = False
    effort_exhausted: bool = False
    stalled_steps: int = 0
    _last_log_time: float = field(default_factory=time.time)

    @property
    def best(self) -> SearchStep:
        return self.steps[-1]

    def record_step(self, phase: str, network: np.ndarray, score: float, timestamp: float | None = None) -> None:
        """Append the better of `network` and the best so far. `timestamp` marks a task's earlier step, not logged."""
        now = time.time()
        if self.steps and score <= self.best.score + EPSILON:
            network, score = self.best.network, self.best.score
            self.stalled_steps += 1
        else:
            network, self.stalled_steps = network.copy(), 0
        self.steps.append(SearchStep(phase, float(score), network, timestamp or now))
        if timestamp is None and now - self._last_log_time > LOG_INTERVAL_SECONDS:
            self._last_log_time = now
            logger.info("Network search, %s: step %d, best score %.1f", phase, len(self.steps), score)

    def check_deadline(self) -> bool:
        """Return whether the deadline has passed, and record that in `timed_out`."""
        self.timed_out = self.timed_out or time.time() > self.deadline
        return self.timed_out


@dataclass(frozen=True)
class SearchContext:
    scorer: FamilyScorer
    sample: LocalRows  # a random sample of the scorer's rows, or all rows of a small data set
    superstructure: Superstructure
    constraints: ArcConstraints
    settings: NetworkSettings
    seed: int
