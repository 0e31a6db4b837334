"""The additions that count a set of patterns, compiled once and run for every class and permutation.

A program is a list of steps. Each step sums terms, and stores the sum in a slot or outputs it as the class support
of a pattern. A term is a row index, or `~slot`. A slot holds the sum of rows that no remaining pattern distinguishes,
so long patterns need only a few terms.
"""

from typing import NamedTuple

import numpy as np

from sievework.kernels.jit import njit_inline

LOOKAHEAD = 64  # `rows` has this many entries after the last term, which prefetching reads
TARGET, ROWS_END, SLOTS_END = range(3)  # the columns of `CountingProgram.steps`
STEPS, ROWS, SLOTS, SLOT_COUNT = range(4)  # the entries of `CountingProgram.used`


class CountingProgram(NamedTuple):
    steps: np.ndarray  # int32 (steps, 3): a pattern or `~slot`, and the step's end offsets in `rows` and `slots`
    rows: np.ndarray  # uint32
    slots: np.ndarray  # uint32
    used: np.ndarray  # int64 (4,): the used lengths of `steps`, `rows` and `slots`, and the number of distinct slots

    @classmethod
    def allocate(cls, term_count: int) -> CountingProgram:
        rows, slots = np.empty((2, term_count + LOOKAHEAD), np.uint32)
        return cls(np.empty((term_count, 3), np.int32), rows, slots, np.zeros(4, np.int64))

    @property
    def patterns(self) -> np.ndarray:
        """The indices of the patterns that the program counts, in output order."""
        targets = self.steps[: self.used[STEPS], TARGET]
        return targets[targets >= 0]


@njit_inline
def has_capacity(program: CountingProgram, term_count: int) -> bool:
    return max(program.used[STEPS], program.used[ROWS], program.used[SLOTS]) + term_count < len(program.steps)


@njit_inline
def add_term(program: CountingProgram, rows_end: int, slots_end: int, term: int, is_included: bool) -> tuple[int, int]:
    # Branchless: write both arrays, and advance at most one offset.
    program.rows[np.uint64(rows_end)], program.slots[np.uint64(slots_end)] = term, ~term
    return rows_end + (is_included & (term >= 0)), slots_end + (is_included & (term < 0))


@njit_inline
def end_step(program: CountingProgram, target: int, rows_end: int, slots_end: int) -> None:
    step = program.used[STEPS]
    program.steps[step, TARGET], program.steps[step, ROWS_END] = target, rows_end
    program.steps[step, SLOTS_END] = slots_end
    program.used[STEPS], program.used[ROWS], program.used[SLOTS] = step + 1, rows_end, slots_end
    program.used[SLOT_COUNT] = max(program.used[SLOT_COUNT], -target)
