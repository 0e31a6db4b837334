"""Encoding detection, and the message that reports a detected code page."""

import pytest

from sievework.errors import InputError
from sievework.reading.io import encodings
from sievework.reading.io.files import InputFile
from tests.reading.helpers import ROWS, format_table

WORDS = {
    "utf-8": "Sana 👨‍🔧 ✅",
    "utf-16-le": "Köln",
    "utf-32": "Köln",
    "gbk": "北京市朝阳区 上海市浦东新区",
    "big5": "臺北市 高雄",
    "cp932": "東京 さいたま",
    "cp949": "서울 부산",
    "cp874": "กรุงเทพ เชียงใหม่",
    "cp1250": "Łódź Kraków Gdańsk",
    "cp1251": "Москва город",
    "koi8-r": "Москва город",
    "cp1253": "Αθήνα Πάτρα",
    "cp1254": "İstanbul Eskişehir Diyarbakır Muğla",
    "cp1255": "ירושלים חיפה",
    "cp1256": "القاهرة الرياض",
    "cp1257": "Rīga Liepāja",
    "cp850": "Köln München",
    "mac-roman": "Köln München",
}


def build_table(word, count):
    return format_table().replace("Köln", "CITY", count).replace("Köln", "Bonn").replace("é", "e").replace("CITY", word)


@pytest.mark.parametrize(("encoding", "word"), WORDS.items())
def test_encoding_is_detected_from_many_words(read_source, write_file, word, encoding):
    assert read_source(write_file(build_table(word, 40).encode(encoding)), label="last").fields[0][1] == word


@pytest.mark.parametrize(("encoding", "word"), [pair for pair in WORDS.items() if not pair[0].startswith("utf")])
def test_code_page_is_always_reported_and_can_be_overridden(read_source, write_file, word, encoding):
    path = write_file(build_table(word, 1).encode(encoding))
    detected = read_source(path, label="last")
    [guess] = detected.layout.guesses
    assert "reading.encoding" in guess
    assert f"read as {encodings.detect_encoding(InputFile.from_location(path))}: '" in guess
    overridden = read_source(path, label="last", encoding=encoding)
    assert (overridden.fields[0][1], overridden.layout.guesses) == (word, ())


def test_finding_quotes_decoded_words(read_source, write_file):
    assert "'Köln', 'José'" in read_source(write_file(format_table().encode("cp1252")), label="last").layout.guesses[0]


@pytest.mark.parametrize("word", ["5°C", "µg", "±2", "ação", "£40", "naïve", "a–b", "m²"])
def test_western_symbols_are_read_as_cp1252(read_source, write_file, word):
    assert read_source(write_file(build_table(word, 40).encode("cp1252")), label="last").fields[0][1] == word


@pytest.mark.parametrize("word", ["é", "+AGE-", "~{ab~}"])
def test_utf8_and_ascii_are_not_guesses(read_source, write_file, word):
    result = read_source(write_file(build_table(word, 1)), label="last")
    assert (result.fields[0][1], result.layout.guesses) == (word, ())


def test_ascii_head_is_read_as_utf8(read_source, write_file, monkeypatch):
    monkeypatch.setattr(encodings, "DETECTION_BYTES", 500)
    head = build_table("Bonn", 1).encode()
    assert read_source(write_file(head + format_table(ROWS).encode()), label="last").fields[120][1] == "Köln"
    with pytest.raises(InputError, match=r"not valid UTF-8 near byte.*reading.encoding"):
        read_source(write_file(head + format_table(ROWS).encode("cp1252")), label="last")


def test_decoding_is_strict(read_source, write_file):
    with pytest.raises(InputError, match=r"not valid cp1252.*reading.encoding"):
        read_source(write_file(b"a,class\n\x81,x\n"), encoding="cp1252")
