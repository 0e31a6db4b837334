"""Formats and side files that declare their columns."""

import pytest

from sievework.errors import InputError, MissingLabelError
from tests.reading.helpers import ARFF, HEADERLESS_TABLE, KEEL, UCI_NAMES


def get_column_kinds(result):
    return [(column.name, column.kind) for column in result.layout.columns]


def test_arff_with_quoted_values(read_source, write_file):
    result = read_source(write_file(ARFF + "1, 'a, b','it\\'s 5%',yes\n% gone\n\n?,\"c d\",'',no % why\n"))
    assert get_column_kinds(result) == [("net pay", "number"), ("it's", "category"), ("note", None)]
    assert (result.fields, result.labels) == ([["1", "a, b", "it's 5%"], [None, "c d", None]], ["yes", "no"])


def test_sparse_arff_defaults_to_zero_and_the_first_category(read_source, write_file):
    result = read_source(write_file(ARFF + "{0 5, 3 yes}\n{}\n{1 'c d', 2 'x, y'}\n{9 1}\n"), max_rejected_share=0.3)
    assert result.fields == [["5", "a, b", None], ["0", "a, b", None], ["0", "c d", "x, y"]]
    assert (result.labels, [row["line"] for row in result.rejected]) == (["yes", "no", "no"], [12])


def test_keel_takes_the_label_from_outputs(read_source, write_file):
    rows = "@data\n0.5, p, 3, u\n0.1, n, 4, v\n"
    result = read_source(write_file(KEEL + "@inputs A, B\n@outputs Sort\n" + rows))
    assert result.labels == ["p", "n"]
    assert [column.role for column in result.layout.columns] == ["feature", "feature", "other"]
    several = write_file(KEEL + "@inputs A, B\n@outputs Sort, C\n" + rows)
    with pytest.raises(InputError, match="several targets: Sort, C"):
        read_source(several)
    assert [column.role for column in read_source(several, label="C").layout.columns] == ["feature", "other", "feature"]


def test_libsvm_with_values_is_a_table_as_wide_as_all_its_files(read_source, write_file):
    result = read_source(write_file("+1 1:0.5 2:-1e3 # note\n-1\n"), write_file("-1 qid:4 3:2\n", "test"))
    assert get_column_kinds(result) == [(f"feature {index}", "number") for index in (1, 2, 3)]
    assert result.fields == [["0.5", "-1e3", "0"], ["0", "0", "0"], ["0", "0", "2"]]
    assert result.labels == ["+1", "-1", "-1"]


def test_libsvm_of_ones_is_baskets(read_source, write_file):
    path = write_file("1 0:1 7:1.0\n0 2:0\n")
    assert (read_source(path).fields, read_source(path).labels) == ([["0", "7"], []], ["1", "0"])
    assert read_source(path, format="table").fields[0] == ["1", "0", "0", "0", "0", "0", "0", "1.0"]
    assert read_source(write_file("1 3:0.5 99999:1\n"), format="baskets").fields == [["3:0.5", "99999"]]


@pytest.mark.parametrize(
    "names",
    [
        "| note\np, q.  | classes\n\nsize: continuous.\nshape: x, y,\n  z.\n",
        "class.\nsize: continuous.\nshape: discrete 3.\nclass: p, q.\n",
    ],
)
def test_c45_names(read_source, write_file, names):
    write_file(names, "toy.names")
    result = read_source(write_file(HEADERLESS_TABLE, "toy.test"), label="class")
    assert (get_column_kinds(result), result.labels[0]) == ([("size", "number"), ("shape", "category")], "p")


def test_uci_attribute_list_gives_names_and_value_names(read_source, write_file):
    write_file(UCI_NAMES.format(" 1. size: continuous\n 2. shape: cross=x, fork=y,\n    zigzag=z"), "toy.names")
    result = read_source(write_file(HEADERLESS_TABLE, "toy.data"), label="last")
    assert result.names == ["size", "shape"]
    assert result.layout.columns[1].value_names == {"x": "cross", "y": "fork", "z": "zigzag"}


@pytest.mark.parametrize(
    "names",
    [
        "p, q.\nsize: continuous.\n",
        "p, q.\nshape: x, y, z.\nsize: continuous.\n",
        UCI_NAMES.format(" 1. shape: x, y, z\n 2. size: continuous\n 3. class: p, q"),
        UCI_NAMES.format(" 1. size\n 2. class: p, q\n 3. shape: x, y, z"),
        UCI_NAMES.format(" 1. shape\n 2. class"),
        UCI_NAMES.format(" 1. size\n 3. shape\n 4. sort"),
        "1. Title: Test\n2. Sources: none\n3. Past usage: none\n",
    ],
)
def test_mismatched_names_are_ignored(read_source, write_file, names):
    write_file(names, "toy.names")
    result = read_source(write_file(HEADERLESS_TABLE, "toy.data"), label="last")
    assert result.names == ["column 1", "column 2"]
    assert "toy.names has no list" in result.layout.notes[-1]


def test_list_with_two_alignments_is_ignored(read_source, write_file):
    write_file(UCI_NAMES.format(" 1. left\n 2. right"), "toy.names")
    assert read_source(write_file("1,2,1\n2,1,2\n" * 20, "toy.data"), label="1").names == ["column 2", "column 3"]


def test_another_data_sets_names_are_not_used(read_source, write_file):
    write_file("p, q.\nsize: continuous.\nshape: x, y, z.\n", "toy.names")
    assert read_source(write_file(HEADERLESS_TABLE, "toyota.data"), label="last").names == ["column 1", "column 2"]


def test_arff_comment_starts_anywhere_outside_quotes(read_source, write_file):
    rows = "1,e,'5% off',yes% a comment, 'with a quote\n2,e,x,no%,\n"
    result = read_source(write_file(ARFF.replace("{no,yes}", "{no,yes}% or {maybe}") + rows))
    assert (result.fields[0][2], result.labels, result.layout.label.categories) == (
        "5% off",
        ["yes", "no"],
        ("no", "yes"),
    )


@pytest.mark.parametrize("row", ["1,e,x,yes,{{{}}}\n", "{{0 1, 1 e, 2 x, 3 yes}}, {{{}}}\n"])
def test_arff_weights_are_rejected_unless_ignored(read_source, write_file, row):
    path = write_file(ARFF + row.format(1) + row.format(2.5))
    with pytest.raises(InputError, match=r"instance weights \(first on line 10\).*reading.ignore_weights"):
        read_source(path)
    assert read_source(path, ignore_weights=True).fields == [["1", "e", "x"]] * 2
    assert read_source(write_file(ARFF + row.format(1))).labels == ["yes"]


def test_unsupported_arff_date_format_is_rejected(read_source, write_file):
    with pytest.raises(InputError, match="'ww' is not supported"):
        read_source(write_file("@relation r\n@attribute d date yyyy-ww\n@attribute c {a}\n@data\n2020-03,a\n"))


@pytest.mark.parametrize(("option", "targets"), [("-C 2", ("a", "b")), ("-C -2 -split-number 1", ("c", "d"))])
def test_meka_declares_several_targets(read_source, write_file, option, targets):
    attributes = "".join(f"@attribute {name} {{0,1}}\n" for name in "abcd")
    path = write_file(f"@relation 'tags: {option}'\n{attributes}@data\n0,1,0,1\n")
    with pytest.raises(MissingLabelError) as error:
        read_source(path)
    assert error.value.candidates == targets
    roles = {column.name: column.role for column in read_source(path, label=targets[0]).layout.columns}
    assert [name for name, role in roles.items() if role == "other"] == [targets[1]]


@pytest.mark.parametrize(("value", "fields"), [("1", ["2"]), ("0.5", ["0", "0", "0", "0.5"])])
def test_multi_label_libsvm_has_a_target_per_label(read_source, write_file, value, fields):
    path = write_file(f"0,3 1:1 2:1\n3 1:1\n 2:{value}\n10,3 1:1\n")
    with pytest.raises(MissingLabelError, match=r"multi-label LIBSVM.*label 0, label 3, label 10"):
        read_source(path)
    result = read_source(path, label="label 3")
    assert (result.labels, result.fields[2]) == (list("1101"), fields)
