import pyarrow as pa
import pytest

from sievework.errors import InputError
from tests.reading.helpers import LONG_FORMAT, build_parquet

BASKETS = [["whole milk", "rye bread"], ["eggs"], ["eggs", "whole milk", "jam"], ["jam", "rye bread", "eggs", "tea"]]
KEYS = {"basket_columns": "day,till", "item_column": "thing"}


@pytest.mark.parametrize(
    "format_line",
    [
        ",".join,
        lambda items: f'"{items}"',
        lambda items: f'"{{{",".join(items)}}}"',
        str,
        "\t".join,
        "; ".join,
        lambda items: ",".join(items + [""] * (4 - len(items))),
        lambda items: ",".join(f'"{item}"' for item in items),
        lambda items: f'"{",".join(items)}"',
    ],
)
def test_one_basket_per_line(read_source, write_file, format_line):
    result = read_source(write_file("".join(format_line(items) + "\r\n" for items in BASKETS)))
    assert (result.layout.kind, result.layout.label, result.fields) == ("baskets", None, BASKETS)


@pytest.mark.parametrize("title", ["Sales of March 2020\n\n", "Our sales,,,\n,,,\n", "Shop: north\nMarch 2020\n\n"])
@pytest.mark.parametrize(("baskets", "delimiter"), [(BASKETS, ","), ([["1", "5"], ["2"], ["1", "2", "7"]], " ")])
def test_title_is_skipped(read_source, write_file, title, baskets, delimiter):
    assert (
        read_source(write_file(title + "".join(delimiter.join(items) + "\n" for items in baskets * 30))).fields
        == baskets * 30
    )


def test_ambiguous_title_requires_a_setting(read_source, write_file):
    path = write_file("Sales of March\n" + "".join(",".join(items) + "\n" for items in BASKETS * 30))
    with pytest.raises(InputError, match="could be a title or a basket: Sales of March"):
        read_source(path)
    assert read_source(path, skip_lines=1).fields == BASKETS * 30
    assert read_source(path, header=False).fields == [["Sales of March"], *BASKETS * 30]


def test_generic_header_is_skipped(read_source, write_file):
    assert read_source(write_file("Item 1,Item 2\na,b\nb,\n"), format="baskets").fields == [["a", "b"], ["b"]]


@pytest.mark.parametrize(
    ("header", "format_line"),
    [
        ("0,1,2,3\n", lambda _, items: ",".join([*items, "", "", ""][:4])),
        (",0,1,2,3\n", lambda key, items: ",".join([str(key), *items, "", "", ""][:5])),
        ("V1,V2,V3,V4\n", lambda _, items: ",".join([*items, "NA", "NA", "NA"][:4])),
        ("order,bought\n", lambda key, items: f'{key},"{",".join(items)}"'),
        ("", lambda key, items: ",".join([f"T{key}", *items])),
    ],
)
def test_headers_basket_ids_and_padding_are_not_items(read_source, write_file, header, format_line):
    text = header + "".join(format_line(key, items) + "\n" for key, items in enumerate(BASKETS * 3))
    assert read_source(write_file(text), format="baskets").fields == BASKETS * 3


def test_long_format_is_not_one_basket_per_line(read_source, write_file):
    text = "order,product\n" + "1,jam\n1,tea\n2,jam\n" * 4
    with pytest.raises(InputError, match=r"looks like a table.*--format long"):
        read_source(write_file(text), label="item:jam")


def test_one_named_column_of_numbers_is_a_table(read_source, write_file):
    assert read_source(write_file("age\n20\n31\n20\n"), label="none").names == ["age"]


def test_empty_basket_is_a_row_with_its_own_label(read_source, write_file):
    path = write_file("\n1 2 2 \n\n3\n\n\n", "shop.dat")
    assert read_source(path).fields == [[], ["1", "2", "2"], [], ["3"]]
    write_file("a\nb\nc\nd\ne\n\n", "shop.labels")
    result = read_source(path)
    assert (result.fields, result.labels) == ([[], ["1", "2", "2"], [], ["3"], []], list("abcde"))
    assert read_source(path, label="none").layout.label is None


@pytest.mark.parametrize("label_count", [2, 4])
def test_label_count_must_equal_basket_count(read_source, write_file, label_count):
    write_file("1\n" * label_count, "shop.labels")
    with pytest.raises(InputError, match=f"shop.labels has {label_count} labels, but shop.dat has 3 rows"):
        read_source(write_file("1 2\n3\n4 5 6\n", "shop.dat"))


def test_label_files_are_per_file_or_per_source(read_source, write_file):
    paths = write_file("1 2\n3\n\n", "a.dat"), write_file("4\n5 6\n", "b.dat")
    write_file("x\ny\n", "a.labels")
    with pytest.raises(InputError, match=r"b.dat has no .labels"):
        read_source(*paths)
    write_file("z\nx\n", "b.labels")
    assert read_source(*paths).labels == list("xyzx")
    shared_labels = write_file("p\nq\nr\ns\n", "all.txt")
    assert read_source(*paths, label=f"file:{shared_labels}").labels == list("pqrs")


def test_label_item_is_removed_from_the_baskets(read_source, write_file):
    path = write_file("".join(",".join(items) + "\n" for items in BASKETS))
    result = read_source(path, label="item:eggs")
    assert result.labels == ["not eggs", "eggs", "eggs", "eggs"]
    assert result.fields == [[item for item in items if item != "eggs"] for items in BASKETS]
    assert read_source(path, label="item:whole milk,jam").labels == ["whole milk", None, None, "jam"]
    with pytest.raises(InputError, match="has the item 'egg'"):
        read_source(path, label="item:egg")


def test_first_or_last_item_as_the_label(read_source, write_file):
    path = write_file("a 1 2 x\n\nb y\n")
    first, last = (read_source(path, label=label, format="baskets") for label in ("1", "last"))
    assert (first.labels, first.fields) == (["a", None, "b"], [["1", "2", "x"], [], ["y"]])
    assert (last.labels, last.fields) == (["x", None, "y"], [["a", "1", "2"], [], ["b"]])


def test_ambiguous_layout_requires_the_format(read_source, write_file):
    path = write_file("3 1 2\n5 9 4\n3 2 7\n")
    with pytest.raises(InputError, match="--format table or --format baskets"):
        read_source(path, label="none")
    assert [read_source(path, label="none", format=kind).layout.kind for kind in ("table", "baskets")] == [
        "table",
        "baskets",
    ]
    assert read_source(path, label="last").layout.kind == "table"


def test_long_format(read_source, write_file):
    result = read_source(write_file(LONG_FORMAT), label="paid", **KEYS)
    assert result.table.to_pydict() == {
        "row": [0, 1, 2, 3],
        "label": ["card", "cash", "cash", "cash"],
        "fields": [["jam", "eggs", "jam"], ["tea"], ["jam"], []],
    }
    assert read_source(write_file(LONG_FORMAT), label="item:jam", **KEYS).labels == ["jam", "not jam", "jam", "not jam"]
    labels = write_file("a\nb\nc\nd\n", "y.txt")
    assert read_source(write_file(LONG_FORMAT), label=f"file:{labels}", **KEYS).labels == list("abcd")
    assert read_source(write_file("1,a\n2,b\n1,b\n"), format="long").fields == [["a", "b"], ["b"]]
    assert read_source(write_file("product,order\na,1\nb,2\nb,1\n"), format="long").fields == [["a", "b"], ["b"]]


def test_ambiguous_or_inconsistent_long_format_is_rejected(read_source, write_file):
    with pytest.raises(InputError, match=r"reading.basket_columns.*day, till, thing, paid"):
        read_source(write_file(LONG_FORMAT), format="long")
    with pytest.raises(InputError, match="basket 7 has the labels card and cash"):
        read_source(write_file(LONG_FORMAT), label="paid", basket_columns="till", item_column="thing")
    with pytest.raises(InputError, match="1 of the 7 rows have a missing value"):
        read_source(write_file(LONG_FORMAT + "3,,jam,cash\n"), **KEYS)
    assert (
        "were dropped"
        in read_source(write_file(LONG_FORMAT + "3,,jam,cash\n"), max_rejected_share=0.2, **KEYS).layout.notes[-1]
    )


@pytest.mark.parametrize(("delimiter", "remedy"), [(":", "delimiter=:"), ("~", "delimiter=~"), ("::", "replace it")])
def test_unusual_delimiter_does_not_make_baskets_of_one_item(read_source, write_file, delimiter, remedy):
    path = write_file("".join(f"{row}{delimiter}{row % 3}{delimiter}red\n" for row in range(30)))
    with pytest.raises(InputError, match=remedy):
        read_source(path)
    assert read_source(path, delimiter="tab").fields[1] == [f"1{delimiter}1{delimiter}red"]


def format_lines(format_line, header="", baskets=BASKETS * 10):
    return header + "".join(format_line(key, items) + "\n" for key, items in enumerate(baskets))


@pytest.mark.parametrize(("end", "encoding"), [("\r\r\n", "utf-8"), ("\r\r\n", "utf-16"), ("\n\n", "utf-8")])
def test_doubled_line_breaks_add_no_baskets(read_source, write_file, end, encoding):
    text = "".join(",".join(items) + end for items in BASKETS * 10)
    assert read_source(write_file(text.encode(encoding))).fields == BASKETS * 10


@pytest.mark.parametrize("heading", ["Values,,\n", "Transactions\n", "Report\n\n"])
def test_heading_of_a_small_file_is_skipped(read_source, write_file, heading):
    assert read_source(write_file(format_lines(lambda _, items: ",".join(items), heading))).fields == BASKETS * 10


def test_unknown_heading_of_a_small_file_requires_a_setting(read_source, write_file):
    with pytest.raises(InputError, match="could be a title or a basket"):
        read_source(write_file(format_lines(lambda _, items: ",".join(items), "Einkäufe\n")))


@pytest.mark.parametrize(
    "format_line",
    [
        lambda key, items: ",".join([*items[:1], *[""] * (key % 3 == 0), *items[1:], *[""] * (3 - len(items))]),
        *(
            lambda _, items, marker=marker: ",".join([*items, *[marker] * 3][:4])
            for marker in ("nan", "None", "?", '"NA"')
        ),
    ],
)
def test_gaps_and_padding_are_not_items(read_source, write_file, format_line):
    assert read_source(write_file(format_lines(format_line))).fields == BASKETS * 10


@pytest.mark.parametrize(
    ("header", "format_line"),
    [
        ("basket\n", lambda _, items: f'"{items}"'),
        ("bought\n", lambda _, items: f'"{", ".join(items)}"'),
        ("order,bought\n", lambda key, items: f'{key},"{",".join(items)}"'),
        ("order,bought\n", lambda key, items: f"A{key},{'|'.join(items)}"),
        (",bought\n", lambda key, items: f'{key},"{items}"'),
        ("bought;order\n", lambda key, items: f"{str(items).replace(',', '')};{key}"),
        ("order\tbought\n", lambda key, items: f"{key}\t{tuple(items)}"),
    ],
)
def test_column_of_lists_is_baskets(read_source, write_file, header, format_line):
    assert read_source(write_file(format_lines(format_line, header)), label="none").fields == BASKETS * 10


def test_column_of_lists_keeps_the_label_and_needs_the_format_among_features(read_source, write_file):
    result = read_source(write_file(format_lines(lambda key, items: f'"{items}",{key % 2}', "bought,class\n")))
    assert (result.fields, result.labels) == (BASKETS * 10, ["0", "1"] * 20)
    path = write_file(format_lines(lambda key, items: f'{key % 7},"{items}",{key % 2}', "age,bought,paid\n"))
    assert "--format baskets" in read_source(path, label="3").layout.guesses[0]
    result = read_source(path, label="3", format="baskets")
    assert (result.fields, result.layout.label.name) == (BASKETS * 10, "paid")


def test_names_with_commas_are_not_lists(read_source, write_file):
    text = format_lines(lambda key, _: f'"Name{key % 9}, First{key % 5}",{key % 2}', "person,class\n")
    assert read_source(write_file(text)).layout.kind == "table"


@pytest.mark.parametrize(
    ("present", "absent"), [("True", "False"), ("1", "0"), ("t", "?"), ("x", ""), ("3", "0"), ("{item}", "")]
)
@pytest.mark.parametrize("has_index", [False, True])
def test_one_column_per_item(read_source, write_file, present, absent, has_index):
    names, baskets = ["eggs", "jam", "rye bread", "tea", "whole milk"], [*BASKETS * 10, []]

    def format_line(key, items):
        flags = [present.format(item=name) if name in items else absent for name in names]
        return ",".join([str(key + 100)] * has_index + flags)

    path = write_file(format_lines(format_line, "," * has_index + ",".join(names) + "\n", baskets))
    assert read_source(path, format="baskets").fields == list(map(sorted, baskets))
    assert read_source(path, label="item:tea").classes == {"tea": 10, "not tea": 31}


def test_typed_flag_columns_are_baskets_on_request(read_source, write_file):
    table = pa.table({"jam": [True, False, True], "tea": [1, 0, None], "class": list("aba")})
    result = read_source(write_file(build_parquet(table)), format="baskets")
    assert (result.fields, result.labels) == ([["jam", "tea"], [], ["jam"]], list("aba"))


def test_quantity_of_zero_is_no_purchase(read_source, write_file):
    path = write_file("order,product,Qty\n1,jam,2\n1,tea,0\n2,jam,0.0\n3,tea,-1\n3,jam,0.5\n3,oats,\n")
    assert read_source(path, format="long").fields == [["jam"], [], ["jam", "oats"]]
    keys = {"basket_columns": "order", "item_column": "product"}
    assert read_source(path, quantity_column="none", **keys).fields[1] == ["jam"]


def test_missing_marker_is_no_basket_key(read_source, write_file):
    path = write_file("order,product\n" + "1,jam\n1,tea\n2,jam\n" * 3 + "NaN,jam\nNULL,tea\n")
    assert len(read_source(path, format="long", max_rejected_share=0.2).table) == 2


@pytest.mark.parametrize(
    "text",
    [
        "1 2 -1 3 -1 -2\n2 -1 -2\n",
        "@CONVERTED_FROM_TEXT\n<0> 1 2 -1 <5> 3 -1 -2\n<1> 2 -1 -2\n",
        "1[4] 2[1] -1 3[2] -1 -2 SUtility:7\n2[3] -1 -2 SUtility:3\n",
        "1 2 3:9:4 3 2\n2:5:5\n",
    ],
)
def test_spmf_separators_and_annotations_are_not_items(read_source, write_file, text):
    result = read_source(write_file(text))
    assert result.fields == [["1", "2", "3"], ["2"]]
    assert "SPMF" in result.layout.guesses[0]


def test_spmf_output_is_rejected(read_source, write_file):
    with pytest.raises(InputError, match="SPMF output"):
        read_source(write_file("1 2 #SUP: 3\n2 #SUP: 4\n"))


def test_space_separated_lists_are_split_on_request(read_source, write_file):
    baskets = [["jam", "tea"], ["tea"], ["oats", "jam", "tea"]] * 5
    path = write_file(format_lines(lambda key, items: f"{key},{' '.join(items)}", "order,bought\n", baskets))
    assert read_source(path, format="baskets").fields == baskets
