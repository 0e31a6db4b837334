"""Machines without a writable home, pyarrow's use of JAVA_HOME, and dynamic allocation."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from sievework.execution.java import get_java_home
from sievework.execution.parallelism import MAX_ASSUMED_EXECUTORS, get_worker_count
from sievework.utils import source_hash

KERNEL_SCRIPT = """
import os, tempfile
tempfile.tempdir = os.environ["TMPDIR"]
from sievework.kernels import jit
def increment(value):
    return value + 1
increment.__module__ = jit.__name__
print(jit.njit(increment)(1), jit._find_kernel_directory(jit.__name__))
"""


@pytest.mark.parametrize("has_temporary_directory", [True, False])
def test_kernels_run_without_a_writable_home(tmp_path, has_temporary_directory):
    (file := tmp_path / "file").touch()  # nobody can create a directory under a file, not even root
    environment = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(file / "absent"))
    environment["TMPDIR"] = str(tmp_path if has_temporary_directory else file)
    (script := tmp_path / "script.py").write_text(KERNEL_SCRIPT)
    output = subprocess.check_output([sys.executable, script], env=environment, text=True)
    assert output.startswith(f"2 {tmp_path}/sievework-" if has_temporary_directory else "2 None")


def test_the_kernel_cache_digest_follows_imported_constants(tmp_path, monkeypatch):
    monkeypatch.setattr(source_hash, "PROJECT_ROOT", tmp_path)
    (package := tmp_path / "sievework").mkdir()
    (package / "kernel.py").write_text("from sievework.limits import LIMIT\n")
    (package / "limits.py").write_text("from sievework.constants import (\n    LIMIT,\n)\n")
    digests = set()
    for limit in (1, 2):
        (package / "constants.py").write_text(f"LIMIT = {limit}\n")
        digests.add(source_hash.hash_import_closure.__wrapped__("sievework.kernel"))
    assert len(digests) == 2


def test_libjvm_is_under_our_java_home():
    assert list((get_java_home() / "lib" / "server").glob("libjvm.*"))


@pytest.mark.parametrize(
    ("master", "settings", "expected"),
    [
        ("yarn", {"dynamicAllocation.enabled": "false", "dynamicAllocation.maxExecutors": "10"}, 2),
        ("yarn", {"dynamicAllocation.maxExecutors": "10", "executor.cores": "4"}, 40),
        ("yarn", {"dynamicAllocation.maxExecutors": "10", "executor.cores": "4", "task.cpus": "2"}, 20),
        ("yarn", {}, MAX_ASSUMED_EXECUTORS),
        ("yarn", {"default.parallelism": "2"}, 2),
        ("spark://master:7077", {"executor.cores": "4", "cores.max": "32"}, 32),
        ("local[2]", {}, 2),
    ],
)
def test_plans_count_the_executors_that_dynamic_allocation_can_add(master, settings, expected):
    conf = {f"spark.{key}": value for key, value in ({"dynamicAllocation.enabled": "true"} | settings).items()}
    context = SimpleNamespace(master=master, defaultParallelism=2, getConf=lambda: SimpleNamespace(getAll=conf.items))
    assert get_worker_count(SimpleNamespace(sparkContext=context)) == expected
