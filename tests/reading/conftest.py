import pytest

from sievework.reading.api import open_source
from sievework.settings import Source
from sievework.settings.reading import ReadingSettings
from tests.reading.helpers import CollectedResult


@pytest.fixture
def write_file(tmp_path):
    def write_file(content, name="data.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def read_source(tmp_path):
    def read_source(*paths, label=None, format=None, spark=None, **settings):
        source = Source(locations=tuple(map(str, paths)), label=label, format=format)
        return CollectedResult(open_source(source, ReadingSettings.parse(**settings), tmp_path / ".cache").read(spark))

    return read_source
