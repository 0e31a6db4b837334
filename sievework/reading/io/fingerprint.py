"""A hash of everything that reading a source depends on, independent of the paths of its files."""

from pathlib import Path

from sievework.reading.io.cache import FileCache, hash_values
from sievework.reading.io.files import InputFile
from sievework.reading.options import ReadOptions
from sievework.settings import Source
from sievework.settings.reading import ReadingSettings


def fingerprint_source(source: Source, settings: ReadingSettings, cache_directory: Path) -> str:
    cache = FileCache(cache_directory)

    def hash_file(file: InputFile | None) -> object:
        if file is None:
            return None
        if file.is_directory:
            return [(member.name, hash_file(member)) for member in file.list_members()]
        file.validate_size(settings.max_gigabytes)
        return cache.hash_file(file)

    hashes = [
        tuple(map(hash_file, (file, file.find_names_file(), file.find_label_file() if source.label is None else None)))
        for file in map(InputFile.from_location, source.locations)
    ]
    label_file = ReadOptions(source.label, source.format, settings).label_file
    label = source.label if label_file is None else hash_file(InputFile.from_location(label_file))
    return hash_values(hashes, label, source.format)
