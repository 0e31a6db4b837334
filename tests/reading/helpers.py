"""Generated input files, a mock UCI server, and a collected view of a read's result."""

import bz2
import gzip
import io
import lzma
import tarfile
import time
import zipfile
from collections import Counter
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sievework.execution.executor import collect_table
from sievework.reading.api import ReadResult
from sievework.reading.delimited.dialect_detection import SampleRow

ARFF = r"""% A comment, with a quote: '
@RELATION 'two words'
@attribute 'net pay' NUMERIC
@attribute "it's" {'a, b', "c d",
   e}
@attribute note string
@attribute verdict{no,yes}
@DATA
"""
KEEL = "@relation k\n@attribute A real[0, 1]\n@attribute Sort {p,n}\n@attribute B integer [1,9]\n@attribute C {u,v}\n"
HEADERLESS_TABLE = "".join(f"{index / 4},{'xyz'[index % 3]},{'pq'[index % 2]}\n" for index in range(40))
UCI_NAMES = "1. Title: Test\n\n7. Attribute Information:\n{}\n\n8. Missing Attribute Values: none\n"
LONG_FORMAT = "day,till,thing,paid\n1,7,jam,card\n2,7,tea,cash\n1,7,eggs,card\n1,8,jam,cash\n1,7,jam,card\n2,9,,cash\n"


@dataclass
class CollectedResult:
    raw: ReadResult

    def __post_init__(self):
        self.table = collect_table(self.raw.rows)
        self.layout = self.raw.layout
        self.names = [column.name for column in self.layout.columns]
        self.labels = self.table["label"].to_pylist()
        self.classes = Counter(self.labels)
        self.rejected = self.raw.rejected_rows.to_pylist()
        assert self.raw.record_counts.read == len(self.table) + self.raw.record_counts.rejected

    @property
    def fields(self):
        return self.table["fields"].to_pylist()


NAMES = ["length", "town", "count", "kind"]
ROWS = [
    [f"{4 + index % 7}.{1 + index % 9}", ["Köln", "San José", "Oslo"][index % 3], str(index % 11), "ab"[index % 2] * 3]
    for index in range(120)
]


def format_table(rows=(NAMES, *ROWS), delimiter=",", quote="", end="\n"):
    return "".join(delimiter.join(quote + field + quote for field in row) + end for row in rows)


def parse_rows(lines, delimiter=","):
    return [SampleRow(index, line, line.split(delimiter)) for index, line in enumerate(lines) if line]


def build_workbook(**sheets):
    workbook, stream = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(stream)
    return stream.getvalue()


def build_ods(rows):
    def format_cell(value):
        typed = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        return f"<table:table-cell office:value-type={typed}><text:p>{value}</text:p></table:table-cell>"

    body = "".join(f"<table:table-row>{''.join(map(format_cell, row))}</table:table-row>" for row in rows)
    prefixes = ("table", "office", "text")
    namespaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in prefixes)
    empty_rows = '<table:table-row table:number-rows-repeated="1048000"><table:table-cell/></table:table-row>'
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table {namespaces} table:name="data">{body}{empty_rows}</table:table>')
    return stream.getvalue()


def build_parquet(table, **options):
    stream = io.BytesIO()
    pq.write_table(table, stream, **options)
    return stream.getvalue()


TYPED_ROWS = [[float(length), town, int(count), kind] for length, town, count, kind in ROWS]
VARIANTS = {
    "commas": format_table(),
    "semicolons": format_table(delimiter=";"),
    "tabs": format_table(delimiter="\t"),
    "pipes": format_table(delimiter="|"),
    "padded": format_table(delimiter=" ,  "),
    "quoted": format_table(quote='"'),
    "quoted after a space": format_table(delimiter=", ", quote='"'),
    "single quotes": format_table(quote="'"),
    "whitespace": format_table(delimiter=" \t ", quote='"'),
    "windows": "\ufeff" + format_table(end="\r\n"),
    "old mac": format_table(end="\r"),
    "no final line break": format_table().rstrip(),
    "trailing delimiter": format_table(end=",\n"),
    "empty lines": format_table(end="\n\n  \n") + ",,,\n",
    "title": "Survey of 2020,,,\n,,,\n" + format_table(),
    "export details": "Exported,2020-01-28\nRows,120\n\n" + format_table(),
    "comments": "# made by hand\n"
    + format_table([NAMES, *ROWS[:9]])
    + "#4.1,Oslo,1,aaa\n%pause\n"
    + format_table(ROWS[9:]),
    "header in a comment": "# " + format_table(),
    "excel's hint": "sep=;\n" + format_table(delimiter=";"),
    "units": format_table([NAMES, ["cm", "", "-", ""], *ROWS]),
    "groups": format_table([["size", "place", "size", ""], NAMES, *ROWS]),
    "totals": format_table([NAMES, *ROWS, ["Total", "", "595", ""]]),
    "means and a source": format_table([NAMES, *ROWS, ["Mean", "", "4.9", ""]]) + "\nSource: our survey\n",
    "psql": format_table([NAMES, ["-" * 6] * 4, *ROWS], " | ") + "(120 rows)\n",
    "mysql": format_table([NAMES], " | ")
    + "+---+---+\n"
    + format_table(ROWS, " | ")
    + "+---+---+\n120 rows in set (0.01 sec)\n",
    "sqlcmd": format_table() + "\n(120 rows affected)\n",
    "concatenated files": format_table([NAMES, *ROWS[:60], NAMES, *ROWS[60:]]),
    "decomposed accents": format_table().replace("ö", "o\u0308"),
    "cp1252": format_table().encode("cp1252"),
    "utf-16": format_table(delimiter="\t").encode("utf-16"),
    "gzip": gzip.compress(format_table().encode(), mtime=0),
    "bzip2": bz2.compress(format_table().encode()),
    "ods": build_ods([NAMES, *TYPED_ROWS]),
    "xz": lzma.compress(format_table().encode()),
    "workbook": build_workbook(notes=[["Cite us"]], data=[["Survey"], [], ["X1", "X2", "X3", "Y"], NAMES, *TYPED_ROWS]),
    "parquet": build_parquet(pa.table(list(zip(*TYPED_ROWS, strict=True)), NAMES), row_group_size=50),
    "parquet with an index": pd.DataFrame(TYPED_ROWS, columns=NAMES).set_index("length").to_parquet(),
}


TABLE_BYTES = format_table().encode()


def build_zip(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def build_nested_zip(depth):
    return build_zip({"inner.zip": build_nested_zip(depth - 1)} if depth else {"a.csv": TABLE_BYTES})


def build_tar(name):
    stream, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(TABLE_BYTES)
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(TABLE_BYTES))
    return stream.getvalue()


class Handler(BaseHTTPRequestHandler):
    """Sends each path's replies in order, and then repeats the last one."""

    def do_GET(self):
        self.server.requests.append(self.path)
        replies = self.server.replies.get(self.path, [404])
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if reply == "timeout":
            time.sleep(0.3)
        elif isinstance(reply, tuple):  # a status and its Retry-After header
            self.send_response(reply[0])
            self.send_header("Retry-After", reply[1])
            self.end_headers()
        elif isinstance(reply, int):
            self.send_error(reply)
        else:
            self.send_response(200)
            if reply != "truncated without Content-Length":
                self.send_header("Content-Length", str(len(TABLE_BYTES if reply == "truncated" else reply)))
            self.end_headers()
            self.wfile.write(TABLE_BYTES[:500] if isinstance(reply, str) else reply)

    def log_message(self, *_):
        pass
