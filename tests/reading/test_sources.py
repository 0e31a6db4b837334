"""The sources resource: fingerprints, and UCI through a local server."""

import json
import threading
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from resources import uci
from resources.sources import FingerprintUnknownError, SourceReader
from sievework.errors import InputError, ServiceError
from sievework.reading.io import cache
from sievework.reading.io.locations import is_side_file, to_absolute_source
from sievework.settings import Source
from sievework.settings.reading import ReadingSettings
from tests.reading.helpers import TABLE_BYTES, CollectedResult, Handler, build_zip

SETTINGS = ReadingSettings()
API, CSV = "/api/dataset?id=7", "/static/public/7/data.csv"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(uci, "UciClient", partial(uci.UciClient, backoff_seconds=0))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.requests = {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def sources(server, tmp_path):
    return SourceReader(cache_directory=str(tmp_path / ".cache"), uci_address=f"http://127.0.0.1:{server.server_port}")


def build_api_reply(targets=("kind",)):
    variables = [
        {"name": "length", "role": "Feature", "type": "Continuous"},
        {"name": "town", "role": "ID", "type": "Integer"},
        {"name": "count", "role": "Feature", "type": "Categorical"},
    ]
    data = {"repository_url": "/dataset/7/toy", "data_url": CSV, "target_col": targets, "variables": variables}
    return json.dumps({"status": 200, "data": data}).encode()


def read_uci(sources, location="uci:7", label=None):
    return CollectedResult(sources.open(Source(locations=(location,), label=label), SETTINGS).read())


def test_recorded_reply_declares_the_label_and_a_rerun_sends_no_request(server, sources, data):
    recorded = (data / "uci-api/dataset_id94_spambase.json").read_bytes()
    header = ",".join(variable["name"] for variable in json.loads(recorded)["data"]["variables"])
    table = header.encode() + b"\n" + (data / "uci/spambase/spambase.data").read_bytes()
    server.replies = {"/api/dataset?id=94": [recorded], "/static/public/94/data.csv": [table]}
    fingerprint = sources.fingerprint(Source(locations=("uci:94",)), SETTINGS)
    server.replies = {}
    result = read_uci(sources, "uci:94")
    assert (result.layout.label.name, result.classes) == ("Class", {"0": 2788, "1": 1813})
    assert sources.fingerprint(Source(locations=("uci:94",)), SETTINGS) == fingerprint
    assert len(server.requests) == 2


def test_without_a_csv_the_archive_is_read(server, sources, data):
    server.replies = {
        "/api/dataset?id=573": [(data / "uci-api/dataset_id573_no_data_url.json").read_bytes()],
        "/static/public/573/south+german+credit+update.zip": [b"PK\3\4", build_zip({"credit.asc": TABLE_BYTES})],
    }
    assert len(read_uci(sources, "uci:573", "kind").table) == 120


def test_roles_and_types_are_declared(server, sources):
    server.replies = {API: [build_api_reply()], CSV: [TABLE_BYTES]}
    declarations = [(column.kind, column.role) for column in read_uci(sources).layout.columns]
    assert declarations == [("number", "feature"), ("number", "id"), ("category", "feature")]


def test_several_targets_require_a_label(server, sources):
    server.replies = {API: [build_api_reply(["count", "kind"])], CSV: [TABLE_BYTES]}
    with pytest.raises(InputError, match="several targets: count, kind"):
        read_uci(sources)
    assert read_uci(sources, label="kind").layout.columns[2].role == "other"


@pytest.mark.parametrize(
    ("path", "failure", "reason"),
    [
        (API, 502, "HTTP 502"),
        (API, b'{"status": 500}', "status 500"),
        (API, b"<html>Down</html>", "not the API's"),
        (CSV, "truncated", "truncated download"),
        (CSV, "truncated without Content-Length", "truncated download"),
        (CSV, b"<html>Down</html>", "web page"),
    ],
)
def test_failures_are_retried_then_reported_and_never_cached(server, sources, path, failure, reason):
    server.replies = {API: [build_api_reply()], CSV: [TABLE_BYTES]}
    server.replies[path][:0] = [failure] * 5
    with pytest.raises(ServiceError, match=f"Network error.*3 times.*{reason}"):
        read_uci(sources)
    assert server.requests.count(path) == 3
    assert len(read_uci(sources).table) == 120


def test_unresponsive_server_times_out(server, sources, tmp_path):
    server.replies = {API: ["timeout"]}
    with pytest.raises(ServiceError, match="a timeout"):
        uci.UciClient(sources.uci_address, tmp_path, 1e9, timeout_seconds=0.02).fetch(7)


def test_unknown_ids_are_bad_input(server, sources):
    server.replies = {API: [b'{"status": 404, "message": "Dataset not found"}']}
    with pytest.raises(InputError, match="no data set with the id 7"):
        read_uci(sources)
    with pytest.raises(InputError, match="not a UCI id"):
        read_uci(sources, "uci:../7")
    assert server.requests == [API]


def test_tls_failure_is_named_and_not_retried(server, tmp_path):
    client = uci.UciClient(f"https://127.0.0.1:{server.server_port}?token=hunter2", tmp_path, 1e9)
    with pytest.raises(ServiceError, match=r"TLS error.*REQUESTS_CA_BUNDLE") as error:
        client.fetch(7)
    assert "hunter2" not in str(error.value)


def test_wrong_mirror_path_is_not_an_unknown_id(server, sources, tmp_path):
    with pytest.raises(ServiceError, match=r"/wrong/api/dataset is not UCI's API.*SIEVEWORK_UCI_URL"):
        uci.UciClient(f"{sources.uci_address}/wrong", tmp_path, 1e9).fetch(7)


def test_reply_without_a_file_is_requested_again(server, sources):
    server.replies = {API: [build_api_reply().replace(f'"{CSV}"'.encode(), b"null"), build_api_reply()]}
    with pytest.raises(InputError, match="has no file"):
        read_uci(sources)
    server.replies[CSV] = [TABLE_BYTES]
    assert len(read_uci(sources).table) == 120


def test_retry_after_sets_the_delay_or_ends_the_attempts(server, sources, monkeypatch):
    delays = []
    monkeypatch.setattr(uci, "time", SimpleNamespace(sleep=delays.append, time=lambda: 0))
    server.replies = {
        API: [(429, "7"), (503, "Thu, 01 Jan 1970 00:00:09 GMT"), build_api_reply()],
        CSV: [(429, "3600")],
    }
    with pytest.raises(ServiceError, match=r"HTTP 429\. Try again in 3,600 s"):
        read_uci(sources)
    assert (delays, server.requests.count(CSV)) == ([0, 7, 9, 0], 1)


@pytest.mark.parametrize("name", ["reply.json", "uci-7.csv"])
def test_truncated_download_is_fetched_again(server, sources, tmp_path, name):
    server.replies = {API: [build_api_reply()], CSV: [TABLE_BYTES]}
    read_uci(sources)
    (file,) = tmp_path.rglob(name)
    file.write_bytes(file.read_bytes()[:100])
    assert len(read_uci(sources).table) == 120


def test_quick_fingerprint_sends_no_request(server, sources):
    server.replies, source = {API: [build_api_reply()], CSV: [TABLE_BYTES]}, Source(locations=("uci:7",))
    with pytest.raises(FingerprintUnknownError):
        sources.fingerprint(source, SETTINGS, quick=True)
    assert server.requests == []
    assert sources.fingerprint(source, SETTINGS) == sources.fingerprint(source, SETTINGS, quick=True)
    sources.delete_cached_files("uci-7", {"uci:7"})
    with pytest.raises(FingerprintUnknownError):
        sources.fingerprint(source, SETTINGS, quick=True)


def test_fingerprint_follows_content_and_side_files_but_not_the_path(sources, write_file, monkeypatch):
    monkeypatch.setattr(cache, "MAX_UNCACHED_HASH_BYTES", 0)

    def compute_fingerprint(path, label=None):
        return sources.fingerprint(Source(locations=(str(path),), label=label), SETTINGS)

    path, labels = write_file("1 2\n", "a/x.dat"), write_file("1\n", "y.txt")
    assert compute_fingerprint(path) == compute_fingerprint(write_file("1 2\n", "b/y.dat").as_uri())
    fingerprints = [compute_fingerprint(path, label) for label in (None, f"file:{labels}")]
    for content, name in [("1 3\n", "a/x.dat"), ("1\n", "a/x.labels"), ("2\n", "a/x.labels"), ("a.\n", "a/x.names")]:
        write_file(content, name)
        fingerprints.append(compute_fingerprint(path))
    fingerprints += [compute_fingerprint(path, f"file:{write_file(content, 'y.txt')}") for content in ("1\n", "2\n")]
    assert len(set(fingerprints)) == len(fingerprints)


def test_unchanged_file_is_hashed_once(sources, write_file, monkeypatch):
    monkeypatch.setattr(cache, "MAX_UNCACHED_HASH_BYTES", 0)
    monkeypatch.setattr(cache, "MIN_AGE_SECONDS", -1)
    source = Source(locations=(str(write_file(TABLE_BYTES)),))
    first = sources.fingerprint(source, SETTINGS)
    monkeypatch.delattr(cache, "_hash_content")
    assert sources.fingerprint(source, SETTINGS) == first


def test_locations():
    source = to_absolute_source(
        Source(locations=("a/../b.csv", "uci:5", "s3://x/y"), label="file:c.txt"), Path("/base")
    )
    assert (source.locations, source.label) == (("/base/b.csv", "uci:5", "s3://x/y"), "file:/base/c.txt")
    assert all(map(is_side_file, ["a.names", "a.LABELS", "README", "bank-names.txt", ".a.csv", "~$a.xlsx"]))
    assert not any(map(is_side_file, ["names.csv", "index.csv", "seeds_dataset.txt", "a.dat.gz"]))
