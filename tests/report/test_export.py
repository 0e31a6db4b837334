import csv
import datetime
import json
import math
import random

import pyarrow as pa
import pytest

from sievework.errors import InputError
from sievework.report import published_table
from sievework.report.export import export_results


def read_json(path):
    return json.loads(path.read_bytes(), parse_constant=pytest.fail)


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_random_tables_come_back_the_same_across_batches(publish, tmp_path, monkeypatch):
    rng = random.Random(0)

    def text():
        return "x" + "".join(rng.choices("a,;\"'\\\n\r\t =中😀<", k=rng.randrange(5)))

    makers = {
        'te"xt': text,
        "items": lambda: [text() for _ in range(rng.randrange(3))],
        "ids": lambda: [rng.randrange(9) for _ in range(rng.randrange(3))],
        "conditions": lambda: [
            {"column": text(), "value": rng.choice([text(), None])} for _ in range(rng.randrange(3))
        ],
        "count": lambda: rng.randrange(-(2**62), 2**62),
        "value": lambda: rng.uniform(-1, 1) * 10.0 ** rng.randrange(-300, 300),
        "flag": lambda: rng.random() < 0.5,
    }
    rows = [{key: make() if rng.random() < 0.8 else None for key, make in makers.items()} for _ in range(200)]
    directory = publish(mixed=pa.Table.from_pylist(rows))
    monkeypatch.setattr(published_table, "_VALUES_PER_BATCH", 50)

    summary, table = export_results(directory, "json", tmp_path / "out")
    assert read_json(summary) == read_json(directory / "summary.json")
    assert read_json(table) == rows

    header, *lines = read_csv(export_results(directory, "csv", tmp_path / "out")[1])
    assert header == list(makers)
    parsed = [[line[0] or None, *(json.loads(cell or "null") for cell in line[1:])] for line in lines]
    assert parsed == [list(row.values()) for row in rows]


def test_json_is_strict(publish, tmp_path):
    day = datetime.date(2024, 2, 29)
    directory = publish(rules={"conviction": [math.inf, -math.inf, math.nan], "day": [day] * 3})
    rows = read_json(export_results(directory, "json", tmp_path / "out")[1])
    assert rows == [{"conviction": value, "day": "2024-02-29"} for value in ("Infinity", "-Infinity", None)]


def test_a_time_has_a_fraction_only_if_it_needs_one(publish, tmp_path):
    times = [datetime.datetime(2024, 2, 29, 13, 5, 0, fraction) for fraction in (0, 500_000)]
    path = export_results(publish(table={"when": times}), "csv", tmp_path / "out")[1]
    assert read_csv(path)[1:] == [["2024-02-29 13:05:00"], ["2024-02-29 13:05:00.500000"]]


def test_a_spreadsheet_finds_no_formula_and_the_right_encoding(publish, tmp_path):
    formulas = ["=1+1", "+1", "-a", "@SUM(A1)", "\t=1", "\r=1", "  =1", "＝1"]
    directory = publish(table={"=name": [*formulas, "a=b", "收入"], "number": [-1.5] * 10})
    path = export_results(directory, "csv", tmp_path / "out")[1]
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    texts = [*(f"'{formula}" for formula in formulas), "a=b", "收入"]
    assert read_csv(path) == [["'=name", "number"], *([text, "-1.5"] for text in texts)]


def test_an_empty_table_keeps_its_header(publish, tmp_path):
    directory = publish(patterns={"items": pa.array([], pa.list_(pa.string()))})
    assert read_csv(export_results(directory, "csv", tmp_path / "out")[1]) == [["items"]]
    assert read_json(export_results(directory, "json", tmp_path / "out")[1]) == []


def test_only_an_earlier_export_of_the_same_data_set_is_overwritten(publish, tmp_path):
    directory, other = publish(items={"count": [1]}), publish("other", items={"count": [2]})
    assert export_results(directory, "csv", tmp_path / "out") == export_results(directory, "csv", tmp_path / "out")
    (tmp_path / "items.csv").write_text("mine")
    for target in (tmp_path, tmp_path / "out", other, other.parent / "new", tmp_path / "items.csv"):
        with pytest.raises(InputError, match=r"(?i)export to"):
            export_results(other, "csv", target)
    assert (tmp_path / "items.csv").read_text() == "mine"
    assert read_csv(tmp_path / "out" / "items.csv") == [["count"], ["1"]]
