"""The SIEVEWORK_* variables."""

import os
from pathlib import Path


def get_variable(name: str) -> str | None:
    return os.environ.get(f"SIEVEWORK_{name}") or None


def get_default_home() -> Path:
    return Path(get_variable("HOME") or "~/sievework-home").expanduser()
