import numpy as np
import pandas as pd
import pytest

import sievework
from sievework.reading.api import open_source
from sievework.settings import Source
from sievework.settings.reading import ReadingSettings
from tests.contrast.trials import SEGMENTS, generate_experiment
from tests.support.cli import invoke_cli


def read_files(directory, names, source_column="file"):
    source = Source(locations=tuple(str(directory / name) for name in names), label="class")
    return open_source(source, ReadingSettings(source_column=source_column), directory / "cache").read()


def test_each_row_gets_the_name_of_its_file(tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "may.csv").write_text('size,class\n"1",a\n2,b\n')
    (tmp_path / "other" / "may.csv").write_text("class,size\na,3\nb,4\n")
    (tmp_path / "parts").mkdir()
    for part in range(2):
        pd.DataFrame({"size": [5 + part], "class": ["a"]}).to_parquet(tmp_path / "parts" / f"part-{part}.parquet")
    result = read_files(tmp_path, ["may.csv", "other/may.csv", "parts"])
    names = ["may.csv"] * 2 + ["may.csv (2)"] * 2 + ["parts"] * 2
    assert result.rows["fields"].to_pylist() == [[str(size), name] for size, name in enumerate(names, 1)]
    assert result.rows["label"].to_pylist() == list("ababaa")


def test_the_name_of_an_existing_column_is_refused(tmp_path):
    (tmp_path / "may.csv").write_text("size,class\n1,a\n2,b\n")
    with pytest.raises(sievework.InputError, match="has a column of that name"):
        read_files(tmp_path, ["may.csv"], "size")


def test_a_run_contrasts_two_files_with_the_first_as_the_baseline(tmp_path, spark):
    frame = generate_experiment(np.random.default_rng(0), 6000, select_rows=SEGMENTS["one category"])
    for side, name in {"control": "week9.csv", "test": "week10.csv"}.items():
        frame[frame["side"] == side].drop(columns="side").to_csv(tmp_path / name, index=False)
    arguments = ["--name", "weeks", "--label", "y", "--only", "contrast"]
    arguments += ["--set", "reading.source_column=week", "--set", "findings.contrast=week"]
    run = invoke_cli(tmp_path / "home", "run", str(tmp_path / "week9.csv"), str(tmp_path / "week10.csv"), *arguments)
    assert run.status == 0, run.output
    assert "plan = pro: y = 1 in" in run.output
    results = sievework.load_results("weeks", tmp_path / "home")
    assert results.summary["contrast"]["values"] == ["week9.csv", "week10.csv"]
    assert results.tables["contrast_findings"]["items"][0] == ["plan = pro"]
