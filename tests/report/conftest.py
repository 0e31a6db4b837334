import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest


@pytest.fixture
def publish(tmp_path):
    """Make results/NAME in a new home, as a run would leave it."""

    def publish(name="shop", summary=None, **tables):
        directory = tmp_path / "home" / "results" / name
        directory.mkdir(parents=True)
        dataset = {"rows": 3, "kind": "table", "features": ["a", "b"], "classes": {"x": 1, "y": 2}}
        full_summary = {"format": 1, "dataset": dataset, "checks": [], "provenance": {"name": name}} | (summary or {})
        (directory / "summary.json").write_text(json.dumps(full_summary))
        for key, columns in tables.items():
            pq.write_table(pa.table(columns), directory / f"{key}.parquet")
        return directory

    return publish
