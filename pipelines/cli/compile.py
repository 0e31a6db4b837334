"""Compiling the kernels ahead of the first run."""

from typing import cast

from pipelines.cli import console
from sievework.analysis.api import analyze
from sievework.analysis.precompilation import generate_examples
from sievework.errors import ServiceError
from sievework.kernels.compilation import Kernel
from sievework.kernels.sorting import sort_sets


def compile_kernels() -> None:
    if not (index_file := cast(Kernel, sort_sets).index_file):
        raise ServiceError("No cache directory is writable. Set NUMBA_CACHE_DIR to a writable directory.")
    for example in generate_examples():
        console.echo(f"Compiling for {example.description}")
        analyze(example.table, "label", settings=example.settings)
    console.echo(f"Kernels: {index_file.parents[2]}")
