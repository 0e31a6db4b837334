"""Compiling the kernels ahead of the first run."""

import tempfile
from pathlib import Path
from typing import cast

from pipelines.cli import console
from sievework.analysis.api import analyze
from sievework.analysis.precompilation import generate_examples
from sievework.errors import ServiceError
from sievework.kernels.compilation import Kernel
from sievework.kernels.sorting import sort_sets
from sievework.patterns.api import mine_patterns


def compile_kernels() -> None:
    if not (index_file := cast(Kernel, sort_sets).index_file):
        raise ServiceError("No cache directory is writable. Set NUMBA_CACHE_DIR to a writable directory.")
    for example in generate_examples():
        console.echo(f"Compiling for {example.description}")
        analyze(example.table, "label", settings=example.settings)
    _mine_fimi_file()
    console.echo(f"Kernels: {index_file.parents[2]}")


def _mine_fimi_file() -> None:
    """The single-stage calls have kernels of their own for integer items and for queries."""
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory, "baskets.dat")
        file.write_text("1 3 5\n1 3\n3 5\n" * 10)
        mine_patterns(file).supersets([3])
