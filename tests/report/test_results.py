import pickle
import shutil

import pytest

import sievework
from sievework.environment import get_default_home
from sievework.errors import InputError
from sievework.report import published_table, snapshot


def test_tables_are_frames_and_lists_are_lists(publish, tmp_path):
    publish(patterns={"items": [["milk", "面包"], [], None], "count": [3, 2, 1]})
    results = sievework.load_results("shop", tmp_path / "home")
    assert results.summary["dataset"]["rows"] == 3
    assert list(results.tables) == ["patterns"]
    assert results.tables["patterns"].to_dict("list") == {"items": [["milk", "面包"], [], None], "count": [3, 2, 1]}
    with pytest.raises(KeyError, match="The tables are: patterns"):
        results.tables["rules"]


def test_the_home_comes_from_the_environment(publish, tmp_path, monkeypatch):
    directory = publish()
    monkeypatch.setenv("HOME", str(tmp_path))
    assert get_default_home() == tmp_path / "sievework-home"
    monkeypatch.setenv("SIEVEWORK_HOME", "~/home")
    assert sievework.load_results("shop").directory == directory


@pytest.mark.parametrize("name", ["other", "", ".", "..", "../../outside", "shop/", "*", ".shop.draft", "a\0b", None])
def test_a_name_reaches_only_published_results(publish, tmp_path, name):
    shutil.copytree(publish(), tmp_path / "outside")
    publish(".shop.draft")
    with pytest.raises(InputError, match=r"has no results named .* It has: shop\.$"):
        sievework.load_results(str(tmp_path / "outside") if name is None else name, tmp_path / "home")


@pytest.mark.parametrize(
    ("content", "message"), [('{"format": 2}', "format 2.*format 1"), ("[]", "format None"), ("{", "damaged")]
)
def test_an_unreadable_summary_is_explained(publish, tmp_path, content, message):
    (publish() / "summary.json").write_text(content)
    with pytest.raises(InputError, match=message):
        sievework.load_results("shop", tmp_path / "home")


@pytest.mark.parametrize("max_bytes", [0, 10**6])
def test_loaded_results_outlast_a_later_run(publish, tmp_path, monkeypatch, max_bytes):
    monkeypatch.setattr(published_table, "MAX_PRELOADED_BYTES", max_bytes)
    directory = publish(patterns={"count": [1]})
    results = sievework.load_results("shop", tmp_path / "home")
    shutil.rmtree(directory)
    publish(patterns={"count": [2]})
    assert pickle.loads(pickle.dumps(results)).tables["patterns"]["count"].tolist() == [1]
    assert results.tables["patterns"]["count"].tolist() == [1]


def test_a_run_that_publishes_meanwhile_mixes_nothing(publish, tmp_path, monkeypatch):
    directory = publish(summary={"run": 1}, a={"run": [1]}, b={"run": [1]})

    def open_then_publish(path):
        table = published_table.PublishedTable(path)
        monkeypatch.undo()
        shutil.rmtree(directory)
        publish(summary={"run": 2}, a={"run": [2]}, b={"run": [2]})
        return table

    monkeypatch.setattr(snapshot, "PublishedTable", open_then_publish)
    results = sievework.load_results("shop", tmp_path / "home")
    assert [results.summary["run"], results.tables["a"]["run"][0], results.tables["b"]["run"][0]] == [2, 2, 2]


def test_overwriting_a_loaded_file_neither_kills_the_process_nor_changes_a_table(publish, tmp_path):
    directory = publish(small={"count": range(3000)}, large={"count": range(400_000)}, other={"count": [1]})
    results = sievework.load_results("shop", tmp_path / "home")
    for key in ("small", "large"):
        (directory / f"{key}.parquet").write_bytes((directory / "other.parquet").read_bytes())
    assert len(results.tables["small"]) == 3000
    with pytest.raises(InputError, match=r"large\.parquet was overwritten"):
        results.tables["large"]


def test_an_unreadable_table_is_named(publish, tmp_path):
    (publish() / "patterns.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"patterns\.parquet is damaged"):
        sievework.load_results("shop", tmp_path / "home").tables["patterns"]
