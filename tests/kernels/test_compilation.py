import fcntl
import gc
import importlib
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError
from pyspark import cloudpickle

from sievework.kernels import compilation, jit

SOURCE = """
from sievework.kernels.jit import njit

@njit
def double(value):
    if value < 0:
        raise ValueError("value is negative")
    return 2 * value

@njit
def quadruple(value):
    return double(double(value))
"""


@pytest.fixture
def import_kernels(tmp_path, monkeypatch):
    """Each import creates new dispatchers on the same cache, as a new process does."""
    (tmp_path / "example_kernels.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(jit, "_find_kernel_directory", lambda module: str(tmp_path / "cache"))

    def import_module():
        sys.modules.pop("example_kernels", None)
        return importlib.import_module("example_kernels")

    yield import_module
    sys.modules.pop("example_kernels")


def test_a_callee_is_compiled_for_python_only_when_python_calls_it(import_kernels):
    kernels = import_kernels()
    assert kernels.quadruple(3) == 12
    assert not kernels.double.signatures
    assert kernels.double(3) == 6
    with pytest.raises(ValueError, match="value is negative"):
        kernels.quadruple(-1)


def test_a_kernel_loads_from_the_cache_with_its_callees(import_kernels):
    import_kernels().quadruple(1)
    quadruple = import_kernels().quadruple
    assert quadruple(3) == 12
    assert not quadruple.stats.cache_misses


def test_a_kernel_is_pickled_by_name(import_kernels):
    pickled = cloudpickle.dumps(import_kernels().quadruple)
    kernels = import_kernels()
    assert cloudpickle.loads(pickled) is kernels.quadruple


def test_compilation_waits_for_the_lock_until_the_timeout(import_kernels, monkeypatch):
    double = import_kernels().double
    double(1)
    monkeypatch.setattr(compilation, "_LOCK_TIMEOUT_SECONDS", 1)
    with double.index_file.with_suffix(".lock").open("a") as lock_file, ThreadPoolExecutor(1) as thread:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        result = thread.submit(import_kernels().double, 1)
        assert wait([result], timeout=0.5).not_done
        assert result.result() == 2


def test_the_applications_own_functions_compile_as_usual_after_a_failure(import_kernels):
    with pytest.raises(TypingError):
        import_kernels().quadruple(None)
    assert gc.isenabled()
    assert numba.cfunc("float64(float64)")(lambda value: np.sqrt(value)).ctypes(4.0) == 2
