"""Directories as Spark writes them, typed Parquet columns, and compressed members."""

import gzip
import uuid
from datetime import timedelta

import ncompress
import pyarrow as pa
import pytest

from sievework.errors import InputError
from sievework.reading.io import archives
from tests.reading.helpers import NAMES, ROWS, TABLE_BYTES, build_parquet, build_zip, format_table

WRITERS = {
    "csv": lambda names, rows: format_table([names, *rows]),
    "headerless.csv": lambda _, rows: format_table(rows),
    "csv.gz": lambda _, rows: gzip.compress(format_table(rows).encode()),
    "parquet": lambda names, rows: build_parquet(
        pa.table({name: pa.array([row[index] for row in rows], pa.string()) for index, name in enumerate(names)})
    ),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_empty_and_tiny_parts(read_source, write_file, suffix):
    parts = [[], *([row] for row in ROWS[:20]), [], ROWS[20:22]]
    for index, rows in enumerate(parts):
        write_file(WRITERS[suffix](NAMES, rows), f"out/part-{index:05}-c000.{suffix}")
    write_file("crc", "out/.part-00000.crc")
    result = read_source(write_file("", "out/_SUCCESS").parent, label="last")
    assert (result.fields, result.labels) == ([row[:3] for row in ROWS[:22]], [row[3] for row in ROWS[:22]])


@pytest.mark.parametrize("suffix", WRITERS)
def test_partition_keys_are_the_last_columns(read_source, write_file, tmp_path, suffix):
    directories = ["class=a%2Fb/year=2020", "class=a%2Fb/year=__HIVE_DEFAULT_PARTITION__", "class=c/year=2021"]
    for index, directory in enumerate(directories):
        write_file(WRITERS[suffix](NAMES, ROWS[index::3]), f"out/{directory}/part-00000.{suffix}")
    result = read_source(tmp_path / "out")
    assert (result.names[-1], result.classes) == ("year", {"a/b": 80, "c": 40})
    assert result.fields == [
        [*row, year] for index, year in enumerate(["2020", None, "2021"]) for row in ROWS[index::3]
    ]


def test_parts_with_different_headers_are_matched_by_name(read_source, write_file):
    write_file(format_table(), "out/part-0.csv")
    directory = write_file(format_table([row[::-1] for row in (NAMES, *ROWS)]), "out/part-1.csv").parent
    assert read_source(directory, label="kind").fields == [row[:3] for row in ROWS] * 2


def test_partitioned_baskets_take_the_key_as_label(read_source, write_file, tmp_path):
    for name in "ab":
        write_file(build_parquet(pa.table({"items": [["x", name], []]})), f"out/class={name}/part-0.parquet")
    result = read_source(tmp_path / "out")
    assert (result.fields, result.labels) == ([["x", "a"], [], ["x", "b"], []], list("aabb"))


def test_unrelated_directories_are_not_one_data_set(read_source, write_file, tmp_path):
    for directory in ("train", "test"):
        write_file(TABLE_BYTES, f"out/{directory}/part-0.csv")
    with pytest.raises(InputError, match="several data files"):
        read_source(tmp_path / "out", label="last")


def test_parquet_types_become_fields(read_source, write_file):
    key = uuid.UUID(int=2**127 + 1)
    columns = {
        "key": pa.array([key.bytes], pa.uuid()),
        "blob": [b"\xff\0"],
        "wait": [timedelta(minutes=2)],
        "ok": [True],
    }
    result = read_source(write_file(build_parquet(pa.table(columns))), label="none")
    assert result.fields == [[key.hex, "ff00", "120", "True"]]
    assert [column.has_typed_numbers for column in result.layout.columns] == [False, False, True, False]


def test_unix_compress_member(read_source, write_file, monkeypatch):
    archive = build_zip({"toy.data.Z": ncompress.compress(TABLE_BYTES), "Index": "toy.data.Z"})
    assert read_source(write_file(archive), label="last").fields == [row[:3] for row in ROWS]
    monkeypatch.setattr(archives, "MIN_EXPANSION_LIMIT_BYTES", 1 << 20)
    with pytest.raises(InputError, match="expands past the limit"):
        read_source(write_file(ncompress.compress(b"1,2\n" * 1_000_000)), label="last")
    with pytest.raises(InputError, match="corrupt"):
        read_source(write_file(b"\x1f\x9d\x90" + b"\xff" * 50), label="last")
