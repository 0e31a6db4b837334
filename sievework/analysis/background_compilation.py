"""Compiling the last stages' kernels in other processes while `analyze` compiles those of the first."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from numba.core import event

from sievework.execution import progress
from sievework.kernels.compilation import Kernel
from sievework.stages import ASSET_STAGES

# One process for each group. Each takes about as long as the earlier stages, which the caller compiles.
_STAGE_GROUPS = (("significance",), ("complexity", "trees", "network"))


@contextmanager
def compile_in_background(assets: Sequence[str]) -> Iterator[None]:
    """If the block compiles a kernel that was never cached, say so and start the processes. They end with the block."""
    with ExitStack() as stack, event.install_listener("numba:compile", _FirstCompilationListener(assets, stack)):
        yield


class _FirstCompilationListener(event.Listener):
    def __init__(self, assets: Sequence[str], stack: ExitStack) -> None:
        self._assets = assets
        self._stack = stack
        self._has_fired = False

    def on_start(self, compilation: event.Event) -> None:
        kernel = compilation.data["dispatcher"]
        if self._has_fired or not isinstance(kernel, Kernel) or (kernel.index_file and kernel.index_file.exists()):
            return
        self._has_fired = True
        progress.log.info("Compiling kernels; later calls load them. `sievework compile` does this ahead.")
        stages = {ASSET_STAGES[asset] for asset in self._assets} - {"clean"}
        if kernel.index_file and len(stages) > 1 and (os.process_cpu_count() or 1) > 1:
            with suppress(OSError):  # this process compiles whatever is not in the cache
                self._start_processes()

    def on_end(self, compilation: event.Event) -> None:
        pass

    def _start_processes(self) -> None:
        for group in _STAGE_GROUPS:
            if assets := [asset for asset in reversed(self._assets) if ASSET_STAGES[asset] in group]:
                process = self._stack.enter_context(_start_process(assets))
                self._stack.callback(process.kill)  # numba writes each cache file atomically


def _start_process(assets: Sequence[str]) -> subprocess.Popen[bytes]:
    """Unlike multiprocessing, this neither forks the caller's threads nor imports its main module."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "sievework.analysis.precompilation", *assets],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
