"""A numba dispatcher that omits the compiler's work on code that never runs. A kernel's body is optimized as usual.

numba gives every function two wrappers and machine code, although a caller uses only the callee's LLVM IR.
"""

import fcntl
import gc
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys

_LOCK_TIMEOUT_SECONDS = 60  # the process that holds the lock may be suspended
_ENVIRONMENT_PREFIX = "_ZN08NumbaEnv"


class Kernel(CPUDispatcher):
    """Compiled in full for a call from Python, and only to LLVM IR for a call from another kernel."""

    @property
    def index_file(self) -> Path | None:
        """The list of this kernel's cached signatures, which exists once it has one. None if caching is disabled."""
        return Path(self._cache._cache_file._index_path) if self._cache.cache_path else None

    def compile(self, sig: Any) -> Any:
        with _lock_cache(self.index_file), _configure_compiler():
            return super().compile(sig)

    def __reduce__(self) -> str:
        """Pickle by name. numba would pickle the function, and a Spark worker would compile it without the cache."""
        return self.py_func.__qualname__

    @property
    def _numba_type_(self) -> Any:
        return self._callee._numba_type_

    @cached_property
    def _callee(self) -> CPUDispatcher:
        return CPUDispatcher(self.py_func, targetoptions=self.targetoptions | {"no_cpython_wrapper": True})


@contextmanager
def _lock_cache(index_file: Path | None) -> Iterator[None]:
    """Of several processes that need a kernel, one compiles it and the others then load it.

    filelock is not used, because importing it installs a permanent audit hook in the process.
    """
    with ExitStack() as stack:
        if index_file:
            with suppress(OSError):  # without the lock, the kernel may be compiled twice
                lock_file = stack.enter_context(index_file.with_suffix(".lock").open("a"))
                _wait_for_lock(lock_file)
                stack.callback(fcntl.flock, lock_file, fcntl.LOCK_UN)  # a forked process may keep the file open
        yield


def _wait_for_lock(file: TextIO) -> None:
    deadline = time.monotonic() + _LOCK_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        time.sleep(0.05)


@contextmanager
def _configure_compiler() -> Iterator[None]:
    """numba's global lock keeps the application's own functions from being compiled meanwhile."""
    with global_compiler_lock, ExitStack() as stack:
        rtsys.initialize(cpu_target.target_context)  # numba's runtime needs machine code, although it has no wrapper
        codegen = cpu_target.target_context.codegen()
        stack.callback(setattr, codegen, "_library_class", codegen._library_class)
        codegen._library_class = _Library
        if gc.isenabled():  # traversing the compiler's objects would take a tenth of the time
            stack.callback(gc.enable)
            gc.disable()
        yield


class _Library(JITCodeLibrary):
    """The code of one function. It becomes machine code only if Python can call it."""

    _has_python_wrapper = False

    def add_ir_module(self, ir_module: ir.Module) -> None:
        if ir_module.name == "wrapper":
            self._has_python_wrapper = True
            for function in ir_module.functions:
                if function.name.startswith("_ZN7cpython"):  # it only passes the arguments to numba's C functions
                    function.attributes.add("noinline")
                    function.attributes.add("optnone")
        if ir_module.name != "cfunc_wrapper":
            super().add_ir_module(ir_module)

    def _optimize_functions(self, ll_module: binding.ModuleRef) -> None:
        """numba also builds and runs a pass manager for each declaration."""
        ll_module.data_layout = self._codegen._data_layout
        for function in ll_module.functions:
            if not function.is_declaration:
                pass_manager, pass_builder = self._codegen._function_pass_manager()
                pass_manager.run(function, pass_builder)

    def _finalize_final_module(self) -> None:
        is_from_cache = self._shared_module is not None
        if self._has_python_wrapper or is_from_cache:
            super()._finalize_final_module()
            return
        # numba stores a pointer in each function's environment variable, so only these need an address.
        module = self._codegen._create_empty_module(self.name)
        for variable in self._final_module.global_variables:
            if variable.name.startswith(_ENVIRONMENT_PREFIX):
                cpu_target.target_context.declare_env_global(module, variable.name)
        self._codegen._add_module(binding.parse_assembly(str(module)))
        self._finalized = True
