"""Seeded fuzzing. SIEVEWORK_FUZZ_ROUNDS sets the number of rounds."""

import csv
import io
import os
import random
from contextlib import suppress

import pytest

from sievework.errors import InputError
from sievework.reading.delimited import scanners
from tests.reading.helpers import (
    ARFF,
    HEADERLESS_TABLE,
    KEEL,
    LONG_FORMAT,
    UCI_NAMES,
    VARIANTS,
    build_nested_zip,
    build_tar,
)

ROUNDS = int(os.environ.get("SIEVEWORK_FUZZ_ROUNDS", "40"))
CORPUS = {
    **{
        variant: VARIANTS[variant]
        for variant in ("title", "quoted", "whitespace", "utf-16", "gzip", "workbook", "parquet")
    },
    "tiny": "a,b\n1,x\n2,x\n",
    "arff": ARFF + "1,'a, b','x',yes\n?,e,y,no\n",
    "sparse": ARFF + "{0 5, 3 yes}\n{1 'c d'}\n",
    "keel": KEEL + "@inputs A, B\n@outputs Sort\n@data\n0.5, p, 3, u\n",
    "libsvm": "+1 1:0.5 2:1\n-1 3:1\n" * 4,
    "fimi": "1 2 3\n\n2 5\n7\n",
    "long": LONG_FORMAT,
    "zip": build_nested_zip(1),
    "tar": build_tar("a.csv"),
}
TOKENS = [
    *"\"',;\t \n\r\\{}:@%#|?.-=()09\0é²\u2028\xa0",
    '""',
    "\n\n",
    "@data\n",
    "1e999",
    "9" * 30,
    "sep=;\n",
    "Total",
]


def mutate_content(content, rng):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.choice([1, 1, 2, 5, 20])):
        offset, token = int(rng.random() ** 2 * len(data)), rng.choice(TOKENS).encode()
        match rng.randrange(10):
            case 0:
                del data[offset:]
            case 1 | 2:
                del data[offset : offset + rng.randrange(1, 30)]
            case 3:
                data[offset : offset + 1] = rng.randbytes(1)
            case 4:
                data = data.replace(rng.choice(TOKENS).encode(), token)
            case _:
                data[offset : offset + rng.randrange(2)] = token
    return bytes(data)


@pytest.mark.parametrize("corpus_name", CORPUS)
def test_mutated_files_give_valid_rows_or_an_input_error(read_source, write_file, corpus_name):
    rng = random.Random(corpus_name)
    for _ in range(ROUNDS):
        options = {
            "label": rng.choice([None, "last", "last", "1", "none", "item:2"]),
            "format": rng.choice([None] * 4 + ["table", "baskets", "long"]),
            "header": rng.choice([None] * 4 + [True, False]),
        }
        with suppress(InputError):
            result = read_source(
                write_file(mutate_content(CORPUS[corpus_name], rng)), max_rejected_share=0.5, **options
            )
            result.table.validate(full=True)
            assert result.layout.kind == "baskets" or {len(row) for row in result.fields} == {len(result.names)}


@pytest.mark.parametrize(
    "names",
    ["p, q.\nsize: continuous.\nshape: x, y, z.\n", UCI_NAMES.format(" 1. size: real\n 2. shape: a=x, b=y, c=z")],
)
def test_mutated_names_file_never_changes_the_rows(read_source, write_file, names):
    rng, path = random.Random(1), write_file(HEADERLESS_TABLE, "toy.data")
    expected = read_source(path, label="last").table
    for _ in range(ROUNDS):
        write_file(mutate_content(names, rng), "toy.names")
        assert read_source(path, label="last").table == expected


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "|"])
def test_csv_module_output_round_trips_for_any_chunk_size(read_source, write_file, monkeypatch, delimiter):
    rng = random.Random(delimiter)
    letters = ["a", "é", '"', "\n", " ", "#", "\\", "'", delimiter]
    for _ in range(ROUNDS // 8):
        fields = ["".join(rng.choices(letters, k=rng.randrange(6))) for _ in range(60)]
        rows = [[f"r{index}", *fields[2 * index : 2 * index + 2]] for index in range(30)]
        stream = io.StringIO()
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        csv.writer(stream, delimiter=delimiter, quoting=quoting).writerows([["id", "left", "right"], *rows])
        monkeypatch.setattr(scanners, "CHUNK_BYTES", rng.choice([7, 50, 10_000]))
        result = read_source(write_file(stream.getvalue()), label="id", delimiter=delimiter)
        assert result.fields == [[field.strip() or None for field in row[1:]] for row in rows]
        assert result.table["row"].to_pylist() == list(range(30))
