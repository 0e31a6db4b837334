import json
import stat
from unittest.mock import Mock

import pandas as pd
import pytest

from sievework import InputError, analyze, load_results
from sievework.report import results_directory
from tests.support.pipeline import assert_equal_results, hash_files, write_table


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    return pd.read_csv(write_table(tmp_path_factory.mktemp("source") / "fruit.csv"))


@pytest.fixture(scope="module")
def results(frame):
    return analyze(frame, "outcome", ["findings"])


def test_saved_results_load_as_they_were(results, frame, tmp_path):
    loaded = load_results(path=results.save(tmp_path / "new" / "fruit"))
    assert loaded.summary == json.loads(json.dumps(results.summary))
    assert loaded.charts == results.charts
    assert_equal_results(loaded, results)
    pd.testing.assert_frame_equal(loaded.evaluate_findings(frame), results.evaluate_findings(frame))


def test_distributed_tables_are_saved_whole(frame, spark, tmp_path):
    results = analyze(spark.createDataFrame(frame), "outcome", ["clean"])
    assert_equal_results(load_results(path=results.save(tmp_path / "fruit")), results)


def test_saving_again_replaces_the_earlier_files_or_none(results, frame, tmp_path, monkeypatch):
    directory = results.save(tmp_path)
    analyze(frame, "outcome", ["clean"]).save(directory)
    assert "leading_findings" not in load_results(path=directory).tables
    expected = hash_files(directory)
    monkeypatch.setattr(results_directory.pq, "write_table", Mock(side_effect=OSError("No space left on device")))
    with pytest.raises(InputError, match="Cannot save"):
        results.save(directory)
    assert hash_files(directory) == expected


def test_a_private_directory_stays_private(results, tmp_path):
    tmp_path.chmod(0o700)
    assert stat.S_IMODE(results.save(tmp_path).stat().st_mode) == 0o700


@pytest.mark.parametrize("is_saved", [False, True])
def test_other_files_are_never_replaced(results, tmp_path, is_saved):
    if is_saved:
        results.save(tmp_path)
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "mine.parquet").write_text("mine")
    expected = hash_files(tmp_path)
    for path, message in ((tmp_path, "notes/mine.parquet"), (tmp_path / "notes" / "mine.parquet", "is a file")):
        with pytest.raises(InputError, match=message):
            results.save(path)
    assert hash_files(tmp_path) == expected


@pytest.mark.parametrize("arguments", [{}, {"name": "a", "path": "b"}, {"home": "a", "path": "b"}])
def test_either_a_name_or_a_path_is_loaded(arguments):
    with pytest.raises(InputError, match="either name"):
        load_results(**arguments)
