"""Every public file, as it was published, against the rows and classes that its manifest lists."""

import csv
import re

import pytest

from sievework.errors import InputError

LONG_FORMAT_KEYS = {
    "BreadBasket_DMS.csv": {"basket_columns": "Transaction", "item_column": "Item"},
    "Groceries_dataset.csv": {"basket_columns": "transaction_number,date", "item_column": "items"},
}


def read_manifest(data, directory):
    with (data / "MANIFEST.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.reader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
    entries = [row for row in rows if row[0].startswith(directory) and row[1] and not row[0].endswith(".labels")]
    assert len(entries) > 15
    return [(data / row[0], int(row[1]), *row[2:6]) for row in entries]


def assert_classes(result, expected, path):
    if expected.endswith(" classes"):
        assert len(result.classes) == int(expected.split()[0]), path
    else:
        pairs = (pair.rsplit(":", 1) for pair in expected.split())
        assert result.classes == {name: int(count) for name, count in pairs}, path


@pytest.mark.parametrize("directory", ["uci/", "keel/"])
def test_tables(data, read_source, directory):
    for path, row_count, column_count, label, classes, _ in read_manifest(data, directory):
        position, _, name = label.partition(" ")
        is_declared = path.suffix in (".arff", ".dat")
        result = read_source(path, label=None if is_declared else position)
        assert (len(result.table), len(result.names) + 1, result.rejected) == (row_count, int(column_count), []), path
        assert not name or result.layout.label.name == name[1:-1], path
        assert_classes(result, classes, path)


def test_baskets_need_no_options_except_long_format_keys(data, read_source):
    for path, row_count, items, label, classes, notes in read_manifest(data, "transactions/"):
        by_items = label == "items 1 and 2"
        result = read_source(path, label="item:1,2" if by_items else None, **LONG_FORMAT_KEYS.get(path.name, {}))
        baskets = re.search(r"(\d+) baskets", notes)
        assert (result.layout.kind, result.raw.record_count, result.rejected) == ("baskets", row_count, []), path
        assert len(result.table) == (int(baskets[1]) if baskets else row_count), path
        distinct = len(result.table["fields"].combine_chunks().flatten().unique())
        assert distinct + 2 * by_items == int(re.search(r"(\d+) items", items)[1]), path
        if classes:
            assert_classes(result, classes, path)
        else:
            assert result.layout.label is None


@pytest.mark.parametrize(
    ("archive", "member", "row_count", "first_name"),
    [
        ("spambase/spambase.zip", (), 4601, "word_freq_make"),
        ("iris/iris.zip", "iris.data", 150, "sepal length in cm"),
        ("bank-marketing/bank+marketing.zip", "bank-full.csv", 45211, "age"),
        ("bank-marketing/bank+marketing.zip", "bank-additional.csv", 4119, "age"),
        ("heart-disease/heart+disease.zip", "processed.cleveland.data", 303, "age"),
    ],
)
def test_archives(data, read_source, archive, member, row_count, first_name):
    result = read_source(data / "uci" / archive, label="last", member=member)
    assert (len(result.table), result.names[0]) == (row_count, first_name)


def test_archive_with_several_files_requires_the_member(data, read_source):
    with pytest.raises(InputError, match=r"bank.zip/bank-full.csv.*reading.member"):
        read_source(data / "uci/bank-marketing/bank+marketing.zip")


def test_adult_from_its_two_files(data, read_source):
    result = read_source(data / "uci/adult/adult.data", data / "uci/adult/adult.test", label="last")
    assert result.table["row"].to_pylist() == list(range(48842))
    assert result.classes == {"<=50K": 24720, ">50K": 7841, "<=50K.": 12435, ">50K.": 3846}


@pytest.mark.parametrize(
    ("file", "label", "first", "last"),
    [
        ("adult/adult.test", "last", "age", "native-country"),
        ("spambase/spambase.data", "last", "word_freq_make", "capital_run_length_total"),
        ("mushroom/agaricus-lepiota.data", "1", "cap-shape", "habitat"),
        ("breast-cancer-wisconsin/breast-cancer-wisconsin.data", "last", "Sample code number", "Mitoses"),
        ("car/car.data", "last", "buying", "safety"),
        ("crx/crx.data", "last", "A1", "A15"),
        ("ecoli/ecoli.data", "last", "Sequence Name", "alm2"),
        ("glass/glass.data", "last", "Id number", "Fe"),
        ("heart-disease/processed.cleveland.data", "last", "age", "thal"),
        ("hepatitis/hepatitis.data", "1", "AGE", "HISTOLOGY"),
        ("house-votes-84/house-votes-84.data", "1", "handicapped-infants", "export-administration-act-south-africa"),
        ("letter-recognition/letter-recognition.data", "lettr", "x-box", "yegvx"),
        ("nursery/nursery.data", "last", "parents", "health"),
        ("segmentation/segmentation.data", "1", "REGION-CENTROID-COL", "HUE-MEAN"),
        ("wdbc/wdbc.data", "2", "column 1", "column 32"),
        ("credit-default/default of credit card clients.xlsx", "Y", "ID", "PAY_AMT6"),
    ],
)
def test_column_names(data, read_source, file, label, first, last):
    names = read_source(data / "uci" / file, label=label).names
    assert (names[0], names[-1]) == (first, last)


def test_mushroom_codes_have_their_meanings(data, read_source):
    layout = read_source(data / "uci/mushroom/agaricus-lepiota.data", label="1").layout
    assert all(column.value_names for column in layout.columns)
    assert (layout.columns[4].name, layout.columns[4].value_names["f"]) == ("odor", "foul")
    assert layout.columns[0].value_names["b"] == "bell"
    assert "?" not in layout.columns[10].value_names
    assert layout.label.value_names == {}


def test_extra_commas_in_the_kidney_file_shift_no_value(data, read_source):
    result = read_source(data / "uci/chronic-kidney-disease/chronic_kidney_disease.arff")
    assert result.fields[369][-6:] == ["no", "no", "no", "good", "no", "no"]
    assert {row[result.names.index("dm")] for row in result.fields} == {"yes", "no", None}
