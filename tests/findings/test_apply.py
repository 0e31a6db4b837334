from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from pipelines.cli.main import main
from sievework import analyze, load_results
from sievework.errors import InputError
from tests.findings.helpers import draw_labels
from tests.support.results import publish_results


def analyze_and_publish(home, path, label, settings=None, format=None):
    publish_results(home, analyze(path, label, ["findings"], settings, format=format))


@pytest.fixture
def run_apply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(main, ["apply", "data", *arguments, "--home", str(tmp_path / "home")])


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    size, note = rng.integers(-50, 50, 400) + 0.5, rng.choice(["=1+1", "plain"], 400)
    return pd.DataFrame({"y": draw_labels(rng, np.where(size >= 20, 1, 0)), "size": size, "note": note})


@pytest.mark.parametrize(
    ("header", "label", "settings"), [(True, "y", {}), (False, "1", {}), (False, "y", {"reading.names": "y,size,note"})]
)
def test_table_with_or_without_its_label(tmp_path, run_apply, frame, header, label, settings):
    frame.to_csv("labeled.csv", sep=";", decimal=",", index=False, header=header)
    frame.drop(columns="y").to_csv("new.csv", sep=";", decimal=",", index=False, header=header)
    analyze_and_publish(tmp_path / "home", "labeled.csv", label, settings)
    for name, column_count in (("labeled", 5), ("new", 4)):
        result = run_apply(f"{name}.csv")
        assert result.exit_code == 0, result.output
        written = pd.read_csv(f"{name}-findings.csv", decimal=",")
        assert written.shape == (400, column_count)
        assert written["finding_0"].equals(frame["size"] >= 20)
        assert {"'=1+1", -49.5} <= set(written.to_numpy().ravel())


def test_parquet_and_existing_files(tmp_path, run_apply, frame):
    frame.to_csv("labeled.csv", sep=";", decimal=",", index=False)
    analyze_and_publish(tmp_path / "home", "labeled.csv", "y")
    pd.DataFrame({"size": [1.234, 20.125, None]}).to_parquet("new.parquet")
    assert run_apply("new.parquet", "--output", "out.parquet").exit_code == 0
    assert pd.read_parquet("out.parquet")["finding_0"].tolist() == [False, True, False]
    frame.drop(columns="size").to_csv("other.csv", index=False)
    for arguments, message in [
        (["labeled.csv", "--output", "out.parquet"], "--force"),
        (["labeled.csv", "--output", "labeled.csv", "--force"], "is the input"),
        (["labeled.csv", "--output", "home/results/data/x.csv"], "among the results"),
        (["labeled.csv", "--set", "seed=1"], "reading.KEY=VALUE"),
        (["other.csv"], "lacks or repeats: size"),
    ]:
        result = run_apply(*arguments)
        assert (result.exit_code, message in result.output) == (2, True), result.output
    assert len(pd.read_parquet("out.parquet")) == 3
    assert run_apply("labeled.csv", "--output", "out.parquet", "--force").exit_code == 0
    assert len(pd.read_parquet("out.parquet")) == 400


@pytest.mark.parametrize("format", ["baskets", "long"])
def test_baskets_with_or_without_their_label(tmp_path, run_apply, format):
    rng = np.random.default_rng(1)
    baskets = [rng.choice(list("abcdefgh"), rng.integers(1, 5), replace=False).tolist() for _ in range(300)]
    expected = ["a" in basket for basket in baskets]
    for name, labels in (("labeled", [["yes" if flag else "no"] for flag in expected]), ("new", [[]] * 300)):
        records = [[*basket, *label] for basket, label in zip(baskets, labels, strict=True)]
        if format == "long":
            records = [["order", "item", *["y"] * len(labels[0])]]
            records += [[str(key), item, *labels[key]] for key, basket in enumerate(baskets) for item in basket]
        (tmp_path / f"{name}.csv").write_text("".join(f"{','.join(record)}\n" for record in records))
    analyze_and_publish(tmp_path / "home", "labeled.csv", "last", format=format)
    for name in ("labeled", "new"):
        result = run_apply(f"{name}.csv", "--output", f"{name}.parquet")
        assert result.exit_code == 0, result.output
        written = pd.read_parquet(f"{name}.parquet")
        assert written["items"].map(list).tolist() == baskets
        assert written["finding_0"].tolist() == expected


def test_results_of_the_earlier_release_ask_for_a_new_run():
    with pytest.raises(InputError, match="earlier release"):
        load_results("fruit", Path(__file__).parents[1] / "fixtures" / "released_home").match_findings({"x": [1]})
