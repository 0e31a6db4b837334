"""The decisions on published files, and on the same table saved in other ways."""

import pandas as pd
import pytest

from sievework.cleaning.clean import clean_rows
from sievework.reading.api import open_source
from sievework.settings import Source
from sievework.settings.cleaning import CheckSettings, CleaningSettings
from sievework.settings.reading import ReadingSettings


@pytest.fixture
def clean_files(tmp_path):
    def read_and_clean(*paths, label="last"):
        source = Source(locations=[str(path) for path in paths], label=label)
        raw = open_source(source, ReadingSettings(), tmp_path / "cache").read()
        return clean_rows(raw.rows, raw.layout, raw.rows.num_rows, CleaningSettings())

    return read_and_clean


@pytest.mark.parametrize(
    ("path", "label", "drop_reasons"),
    [
        ("glass/glass.data", "last", {0: "identifier"}),
        ("wdbc/wdbc.data", "2", {0: "identifier"}),
        ("breast-cancer-wisconsin/breast-cancer-wisconsin.data", "last", {0: "identifier"}),
        ("ecoli/ecoli.data", "last", {0: "identifier"}),
        ("yeast/yeast.data", "last", {0: "identifier"}),
        ("ionosphere/ionosphere.data", "last", {1: "constant"}),
        ("mushroom/agaricus-lepiota.data", "1", {15: "constant"}),
        ("wine/wine.data", "1", {}),
        ("magic04/magic04.data", "last", {}),
    ],
)
@pytest.mark.parametrize("shuffle_without_metadata", [False, True])
def test_dropped_columns(data, clean_files, tmp_path, path, label, drop_reasons, shuffle_without_metadata):
    file = data / "uci" / path
    if shuffle_without_metadata:
        lines = pd.Series(file.read_text().split("\n")).sample(frac=1, random_state=0)
        file = tmp_path / "bare.data"
        file.write_text("\n".join(filter(None, lines)))
    cleaned = clean_files(file, label=label)
    assert {column.index: column.drop_reason for column in cleaned.plan.columns if column.drop_reason} == drop_reasons
    leaks = cleaned.leakage
    assert max(leak.score for leak in leaks.values()) <= CheckSettings().max_label_share


def test_failure_modes_leak_machine_failure(data, clean_files):
    cleaned = clean_files(data / "uci/ai4i2020/ai4i2020.csv", label="Machine failure")
    leaks = cleaned.leakage
    assert [column.name for column in cleaned.plan.columns if column.drop_reason] == ["UDI", "Product ID"]
    assert [name for name, leak in leaks.items() if leak.score > 0.9] == ["TWF", "HDF", "PWF", "OSF"]


def test_the_two_adult_files_share_two_classes(data, clean_files):
    cleaned = clean_files(data / "uci/adult/adult.data", data / "uci/adult/adult.test")
    assert cleaned.plan.label.class_counts == {"<=50K": 24720 + 12435, ">50K": 7841 + 3846}
    assert {"age in [17, 28)", "marital-status = Married-civ-spouse", "capital-gain = 0"} <= cleaned.item_counts.keys()


def test_clean_data_does_not_depend_on_the_file_format(data, clean_files, tmp_path):
    frame = pd.read_csv(data / "uci/crx/crx.data", header=None, na_values="?").add_prefix("A")
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(frame.index % 300, "D")
    frame["money"] = frame.index * 1234.5
    frame.to_csv(tmp_path / "plain.csv", index=False)
    frame.to_excel(tmp_path / "book.xlsx", index=False)
    frame.to_parquet(tmp_path / "typed.parquet")
    frame.to_csv(tmp_path / "german.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y", na_rep="#N/A")
    formatted = frame.assign(money=frame["money"].map("${:,.2f}".format), A14=frame["A14"].map("{:,}".format))
    formatted.to_csv(tmp_path / "us.csv", index=False, date_format="%m/%d/%Y", na_rep="NA", encoding="utf-8-sig")

    expected = clean_files(tmp_path / "plain.csv", label="A15")
    for name in ("book.xlsx", "typed.parquet", "german.csv", "us.csv"):
        actual = clean_files(tmp_path / name, label="A15")
        assert actual.dataset.schema == expected.dataset.schema, name
        assert actual.typed_rows == expected.typed_rows, name
