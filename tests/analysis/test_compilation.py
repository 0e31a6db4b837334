"""The first `analyze` says once that it compiles and starts other processes, and `sievework compile` does it ahead."""

import logging
import os
import signal
import subprocess
import sys

import pytest

from sievework.analysis import background_compilation
from sievework.analysis.background_compilation import compile_in_background
from sievework.kernels import jit
from sievework.stages import list_assets
from tests.support.pipeline import SIEVEWORK

ANALYZE_WINE = "import sievework, sklearn.datasets as d; sievework.analyze(d.load_wine(as_frame=True).frame, 'target')"


def increment(value):
    return value + 1


def decrement(value):
    return value - 1


@pytest.fixture
def processes(tmp_path, monkeypatch, caplog):
    """Those that are started for an empty cache on two cores."""
    started = []

    def start_process(assets):
        started.append(subprocess.Popen(["sleep", "60"]))
        return started[-1]

    monkeypatch.setattr(background_compilation, "_start_process", start_process)
    monkeypatch.setattr(jit, "_find_kernel_directory", lambda module: str(tmp_path))
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)
    caplog.set_level(logging.INFO, "sievework.execution.progress")
    return started


@pytest.mark.parametrize(("stages", "process_count"), [(["report"], 2), (["findings", "trees"], 1), (["trees"], 0)])
def test_the_first_compilation_logs_once_and_its_processes_end_with_the_block(processes, caplog, stages, process_count):
    with compile_in_background(list_assets(stages)):
        assert jit.njit(increment)(jit.njit(decrement)(5)) == 5
    assert caplog.text.count("Compiling") == 1
    assert [process.returncode for process in processes] == [-signal.SIGKILL] * process_count


def test_a_cached_kernel_starts_no_process_even_for_a_new_signature(processes, caplog):
    jit.njit(increment)(1)
    with compile_in_background(list_assets(["report"])):
        assert jit.njit(increment)(1.5) == 2.5
    assert not processes
    assert not caplog.text


def test_the_background_process_computes_its_assets():
    assert background_compilation._start_process(["superstructure"]).wait() == 0


@pytest.mark.system
def test_analyze_compiles_nothing_after_the_compile_command(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "SIEVEWORK_HOME": str(tmp_path / "home")}
    assert str(tmp_path) in subprocess.check_output([SIEVEWORK, "compile"], env=environment, text=True)
    compiled = set(tmp_path.rglob("*.nbc"))
    subprocess.run([sys.executable, "-c", ANALYZE_WINE], env=environment, check=True)
    assert set(tmp_path.rglob("*.nbc")) == compiled
    assert not (tmp_path / "home").exists()
