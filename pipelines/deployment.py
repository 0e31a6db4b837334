"""The home directory that a command works on, and where its assets are stored."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from resources.catalog.home_directory import HomeDirectory
from sievework.environment import get_default_home, get_variable
from sievework.errors import InputError
from sievework.utils.cache_directory import get_cache_directory
from sievework.utils.uris import validate_no_credentials


@dataclass(frozen=True)
class Deployment:
    home: HomeDirectory
    storage: str

    @classmethod
    def from_environment(cls, home_directory: Path | None = None) -> Self:
        home = HomeDirectory((home_directory or get_default_home()).expanduser().resolve())
        if not (storage := get_variable("STORAGE")):
            return cls(home, str(home.work / "store"))
        validate_no_credentials(storage)
        if "://" not in storage and not Path(storage).is_absolute():
            raise InputError(f"SIEVEWORK_STORAGE is an absolute path or a URI, not {storage}.")
        # A subdirectory for this home, so that a deletion cannot touch the user's files or another home's.
        subdirectory = f"sievework-{hashlib.sha256(bytes(home.root)).hexdigest()[:8]}"
        address, separator, query = storage.partition("?")
        return cls(home, f"{address.rstrip('/')}/{subdirectory}{separator}{query}")

    def prepare(self) -> Self:
        """Create the home's directories and its Dagster configuration, where they are missing."""
        self.home.create()
        if not (configuration := self.home.dagster / "dagster.yaml").exists():
            from sievework.utils.storage_path import StoragePath  # `--help` does not load pyarrow

            StoragePath.parse(configuration).write_bytes(Path(__file__).with_name("dagster.yaml").read_bytes())
        return self

    def get_instance_directory(self) -> Path:
        """HOME/dagster, or a symbolic link to it if Dagster's SQLite URL, which it does not quote, would misread it."""
        if not {"%", "?"} & set(str(self.home.dagster)):
            return self.home.dagster
        link = get_cache_directory() / "instances" / hashlib.sha256(bytes(self.home.root)).hexdigest()[:16]
        link.parent.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            link.symlink_to(self.home.dagster)
        return link
