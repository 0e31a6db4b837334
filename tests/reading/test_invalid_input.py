"""Input that is empty, binary, truncated, oversized or malicious."""

import gzip
import io
import random
import tarfile

import openpyxl
import pytest

from sievework.errors import InputError
from sievework.reading.io import archives, line_reader
from sievework.settings.reading import ReadingSettings
from tests.reading.helpers import TABLE_BYTES, VARIANTS, build_nested_zip, build_tar, build_zip

INVALID_INPUTS = {
    "no bytes": (b"", "is empty"),
    "blank lines": (b"\xef\xbb\xbf\n \r\n", "is empty"),
    "only comments": (b"# nothing\n", "is empty"),
    "only a header": (b"a,b,class\n", "no data rows"),
    "empty after decompression": (gzip.compress(b""), "is empty"),
    "noise": (random.Random(0).randbytes(50_000), "binary data"),
    "zeros": (bytes(50_000), "binary data"),
    "zeros after a table": (TABLE_BYTES + bytes(5_000), "binary data"),
    "a web page": (b"<!DOCTYPE html>\n<p>Not found, sorry</p>", "web page"),
    "json": (b'[{"a": 1, "class": 2}]', "JSON"),
    "truncated row": (TABLE_BYTES[:-8], "truncated.* line 121"),
    "truncated label": (TABLE_BYTES[:-2], "truncated.*'bb' is a prefix of 'bbb'"),
    "truncated quoted field": (VARIANTS["quoted"][:-3], "truncated"),
    "truncated gzip": (VARIANTS["gzip"][:-20], "truncated"),
    "truncated zip": (build_zip({"a.csv": TABLE_BYTES})[:-30], "truncated"),
    "truncated workbook": (VARIANTS["workbook"][:-300], "truncated"),
    "truncated parquet": (VARIANTS["parquet"][:-30], "truncated"),
    "truncated arff": (b"@relation a\n@attribute b numeric\n@attr", "no @data"),
    "too wide": (b"1," * 20_000 + b"1\n", "20,001 columns, past the limit"),
    "too many features": (b"1 999999999:2\n", "past the limit"),
    "no data in the archive": (build_zip({"README": "hello"}), "no data file, only: README"),
    "deep nesting": (build_nested_zip(5), "nested more than 4"),
    "path traversal in a tar": (build_tar("../a.csv"), "outside the destination"),
    "file and directory with the same name": (build_zip({"a": TABLE_BYTES, "a/b": TABLE_BYTES}), "cannot be extracted"),
    "member name too long": (build_zip({"a" * 300: TABLE_BYTES}), "cannot be extracted"),
}


@pytest.mark.parametrize("case", INVALID_INPUTS)
def test_invalid_input_error_names_the_file(read_source, write_file, tmp_path, case):
    content, message = INVALID_INPUTS[case]
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        read_source(write_file(content), label="last")
    assert {path.name for path in tmp_path.iterdir()} <= {"data.csv", ".cache"}


@pytest.mark.parametrize(
    "content", [build_nested_zip(2), build_tar("in/a.csv"), build_zip({"a.csv": TABLE_BYTES, "__MACOSX/._a.csv": "x"})]
)
def test_single_data_member_is_selected(read_source, write_file, content):
    assert len(read_source(write_file(content), label="last").table) == 120


@pytest.mark.parametrize("name", ["../../../../../a.csv", "{directory}/a.csv"])
def test_zip_members_stay_in_the_cache(read_source, write_file, tmp_path, name):
    assert (
        len(read_source(write_file(build_zip({name.format(directory=tmp_path): TABLE_BYTES})), label="last").table)
        == 120
    )
    assert [path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("a.csv")] == [".cache"]


def test_tar_links_are_not_extracted(read_source, write_file):
    stream, link = io.BytesIO(), tarfile.TarInfo("a.csv")
    link.type, link.linkname = tarfile.SYMTYPE, str(write_file(TABLE_BYTES, "outside.csv"))
    with tarfile.open(fileobj=stream, mode="w") as archive:
        archive.addfile(link)
    with pytest.raises(InputError, match="holds no data file"):
        read_source(write_file(stream.getvalue()), label="last")


def test_archive_limits_apply_before_extraction(read_source, write_file, monkeypatch):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 2)
    with pytest.raises(InputError, match="limit of 2 files"):
        read_source(write_file(build_zip(dict.fromkeys("abc", TABLE_BYTES))))
    with pytest.raises(InputError, match="expands past the limit"):
        read_source(write_file(build_tar("a.csv")), max_gigabytes=len(gzip.decompress(build_tar("a.csv"))) * 1.01e-9)


def test_uri_with_credentials_is_rejected_without_echoing_them(read_source, write_file):
    path = write_file(TABLE_BYTES)
    uri = f"{path.as_uri()}?token=hunter2"
    for location, label in ((uri, "last"), (path, f"file:{uri}")):
        with pytest.raises(InputError, match="password, key or token") as error:
            read_source(location, label=label)
        assert "hunter2" not in str(error.value)


def test_members_are_selected_by_name(read_source, write_file):
    path = write_file(build_zip({"a/x.csv": TABLE_BYTES, "b/x.csv": TABLE_BYTES, "y.csv.gz": VARIANTS["gzip"]}))
    assert len(read_source(path, label="last", member=["b/x.csv", "y.csv.gz"]).table) == 240
    with pytest.raises(InputError, match=r"2 files named 'x.csv'"):
        read_source(path, member="x.csv")


@pytest.mark.parametrize(
    "compress",
    [gzip.compress, lambda data: build_zip({"a.csv": data}), lambda data: build_zip({"a.zip": build_zip({"a": data})})],
)
def test_decompression_bomb_is_rejected_and_deleted(read_source, write_file, tmp_path, monkeypatch, compress):
    monkeypatch.setattr(archives, "MIN_EXPANSION_LIMIT_BYTES", 1 << 20)
    path = write_file(compress(b"1,2\n" * 1_000_000))
    with pytest.raises(InputError, match="expands past the limit of 1 MB"):
        read_source(path, label="last")
    assert sum(file.stat().st_size for file in tmp_path.rglob("*")) < 1 << 20


def test_oversized_sheet_is_rejected(read_source, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1000000"] = 1
    workbook.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="XFD1000000"):
        read_source(tmp_path / "far.xlsx")


def test_oversized_files_and_lines_are_rejected(read_source, write_file, monkeypatch):
    with pytest.raises(InputError, match=r"reading.max_gigabytes"):
        read_source(write_file(TABLE_BYTES), max_gigabytes=1e-6)
    monkeypatch.setattr(line_reader, "MAX_LINE_BYTES", 1 << 17)
    with pytest.raises(InputError, match="line longer than the limit"):
        read_source(write_file(b"a" * (5 << 20)))


def test_missing_file_and_web_address_are_rejected(read_source, tmp_path):
    for location, message in [
        (tmp_path / "gone.csv", "gone.csv does not exist"),
        ("https://127.0.0.1/a", "web address"),
    ]:
        with pytest.raises(InputError, match=message):
            read_source(location)


@pytest.mark.parametrize("setting", [{"encoding": "rot13"}, {"delimiter": "ab"}, {"max_rejected_share": 2}])
def test_invalid_settings_are_rejected(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        ReadingSettings.parse(**setting)
