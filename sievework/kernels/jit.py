"""The decorator of every numba kernel, with a compile cache that is writable and never stale."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba

from sievework.kernels.compilation import Kernel
from sievework.utils.cache_directory import find_cache_directory
from sievework.utils.source_hash import hash_import_closure


def njit[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code for later processes."""
    return _compile(function)


def njit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """A small helper of a kernel, inlined so that passing it arrays costs no reference counting."""
    return _compile(function, inline="always")


def njit_no_refcount[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that neither allocates nor returns an array, so that it needs no atomic reference counting."""
    return _compile(function, _nrt=False)


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    options |= {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    kernel = Kernel(function, targetoptions=options)
    if directory := _find_kernel_directory(function.__module__):
        # numba reads the directory from its global configuration when caching is enabled.
        config: Any = numba.config
        original_directory = config.CACHE_DIR
        config.CACHE_DIR = directory
        try:
            kernel.enable_caching()
        finally:
            config.CACHE_DIR = original_directory
    return cast(Function, kernel)


@cache
def _find_kernel_directory(module: str) -> str | None:
    """Named after the source of `module` and all that it imports, because numba checks only the kernel's own file.

    None if nothing is writable. Each process then compiles its kernels.
    """
    for root in filter(None, (os.environ.get("NUMBA_CACHE_DIR"), find_cache_directory())):
        directory = Path(str(root), "kernels", hash_import_closure(module))
        with suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            if os.access(directory, os.W_OK):
                return str(directory)
    return None
