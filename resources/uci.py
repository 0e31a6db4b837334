"""The UCI Machine Learning Repository: a data set's file and metadata, fetched once and then kept."""

import json
import logging
import re
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote, urlsplit

import requests
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from sievework.errors import InputError, ServiceError
from sievework.reading.plan import SourceMetadata
from sievework.reading.schema import SourceColumn

CACHE_VERSION = "v1"
_KINDS: dict[str | None, Literal["number", "category"]] = {
    "Categorical": "category",
    "Binary": "category",
    "Integer": "number",
    "Continuous": "number",
}
_ROLES: dict[str | None, Literal["id", "other"]] = {"ID": "id", "Other": "other"}
logger = logging.getLogger(__name__)


class _Variable(BaseModel):
    name: str
    role: str | None = None
    type: str | None = None


class _DatasetRecord(BaseModel):
    """The part of the API's reply that is used."""

    repository_url: str
    data_url: str | None = None
    target_col: list[str] | None = None
    variables: list[_Variable] | None = None

    def to_metadata(self) -> SourceMetadata:
        variables = self.variables or []
        columns = (
            SourceColumn(name=variable.name, kind=_KINDS.get(variable.type), role=_ROLES.get(variable.role, "feature"))
            for variable in variables
        )
        targets = self.target_col or [variable.name for variable in variables if variable.role == "Target"]
        return SourceMetadata(tuple(columns), tuple(targets))


class _RetryableError(Exception):
    """A failure that another attempt may not have."""

    def __init__(self, reason: str, retry_after_seconds: float = 0) -> None:
        super().__init__(reason)
        self.retry_after_seconds = retry_after_seconds


class _NotFoundError(Exception):
    """HTTP 404."""


class _UnknownIdError(Exception):
    """The API's own reply that it has no such data set."""


class _Endpoint(NamedTuple):
    base_url: str  # without credentials, so it can be logged
    auth: tuple[str, str] | None
    query: str


@dataclass(frozen=True)
class UciClient:
    address: str = field(repr=False)  # may hold USER:PASSWORD@ or a query with a token
    cache_directory: Path
    max_bytes: float
    attempts: int = 3
    timeout_seconds: float = 20
    backoff_seconds: float = 0.5  # doubled after each attempt
    max_retry_after_seconds: float = 60

    @cached_property
    def _endpoint(self) -> _Endpoint:
        scheme, separator, remainder = self.address.partition("://")
        user_info, _, location = remainder.rpartition("@")
        (user, _, password), (base, _, query) = user_info.partition(":"), location.partition("?")
        if not separator or scheme.lower() not in ("http", "https"):
            raise InputError("SIEVEWORK_UCI_URL must start with http:// or https://.")
        return _Endpoint(
            f"{scheme}://{base.rstrip('/')}", (unquote(user), unquote(password)) if user_info else None, query
        )

    def get_directory(self, dataset_id: int) -> Path:
        return self.cache_directory / CACHE_VERSION / str(dataset_id)

    def find_cached(self, dataset_id: int) -> tuple[Path, SourceMetadata] | None:
        """What `fetch` would return, if that needs no request."""
        directory = self.get_directory(dataset_id)
        for suffix, check in ((".zip", _check_archive), (".csv", _check_table)):
            file = directory / f"uci-{dataset_id}{suffix}"
            if _is_intact(file, check) and _is_intact(directory / "reply.json", _check_reply):
                return file, _read_record(directory / "reply.json").to_metadata()
        return None

    def fetch(self, dataset_id: int) -> tuple[Path, SourceMetadata]:
        """The data set's CSV file, or its archive where it has none."""
        directory = self.get_directory(dataset_id)
        directory.mkdir(parents=True, exist_ok=True)
        with FileLock(directory / ".lock"):
            if cached := self.find_cached(dataset_id):
                return cached
            # A reply counts as cached only together with its file, since UCI may add a missing file later.
            try:
                reply = self._download(f"/api/dataset?id={dataset_id}", directory / "reply.json", _check_reply)
            except _UnknownIdError:
                raise InputError(f"UCI has no data set with the id {dataset_id}.") from None
            except _NotFoundError:
                raise ServiceError(
                    f"{self._endpoint.base_url}/api/dataset is not UCI's API (HTTP 404). Check SIEVEWORK_UCI_URL: it "
                    "is the base address, without /api."
                ) from None
            record = _read_record(reply)
            return self._download_data(dataset_id, record, directory), record.to_metadata()

    def _download_data(self, dataset_id: int, record: _DatasetRecord, directory: Path) -> Path:
        # Only paths are taken from the reply, so no request leaves the configured address.
        slug = urlsplit(record.repository_url).path.rstrip("/").rpartition("/")[2]
        candidates = [(f"/static/public/{dataset_id}/{slug}.zip", directory / f"uci-{dataset_id}.zip", _check_archive)]
        if record.data_url:
            candidates.insert(0, (urlsplit(record.data_url).path, directory / f"uci-{dataset_id}.csv", _check_table))
        candidates[-1][1].unlink(missing_ok=True)  # `find_cached` would prefer an earlier archive
        for candidate in candidates:
            with suppress(_NotFoundError):
                return self._download(*candidate)
        raise InputError(f"UCI lists data set {dataset_id} but has no file for it. See {record.repository_url}.")

    def _download(self, path: str, target: Path, check: Callable[[Path], None]) -> Path:
        url, temporary_path = f"{self._endpoint.base_url}/{path.lstrip('/')}", target.with_name(".download")
        logger.info("Fetching %s", url)
        delay_seconds = 0.0
        for attempt in range(self.attempts):
            time.sleep(delay_seconds)
            try:
                self._stream_to_file(url, temporary_path)
                check(temporary_path)
                _get_size_path(target).write_text(str(temporary_path.stat().st_size))
                return temporary_path.replace(target)
            except requests.exceptions.SSLError as error:  # a retry would meet the same certificate
                raise ServiceError(
                    f"TLS error: no verified connection to {url} ({_describe_tls_error(error)}). Check the system "
                    "clock and SIEVEWORK_UCI_URL. Behind a proxy, set REQUESTS_CA_BUNDLE to its CA certificate."
                ) from None
            except (requests.RequestException, _RetryableError) as error:
                reason, retry_after_seconds = _describe_error(error), getattr(error, "retry_after_seconds", 0)
                if retry_after_seconds > self.max_retry_after_seconds:
                    raise ServiceError(
                        f"Network error: {url} answered {reason}. Try again in {retry_after_seconds:,.0f} s."
                    ) from None
                delay_seconds = max(self.backoff_seconds * 2**attempt, retry_after_seconds)
            finally:
                temporary_path.unlink(missing_ok=True)
        raise ServiceError(f"Network error: {url} failed {self.attempts} times, last with: {reason}. Try again later.")

    def _stream_to_file(self, url: str, temporary_path: Path) -> None:
        _, auth, query = self._endpoint
        response = requests.get(url, query, auth=auth, stream=True, timeout=self.timeout_seconds)
        with response, temporary_path.open("wb") as file:
            if response.status_code == 404:
                with suppress(ValueError, LookupError, TypeError):
                    if "/api/" in url and json.loads(next(response.iter_content(4096), b""))["status"] == 404:
                        raise _UnknownIdError
                raise _NotFoundError
            if not response.ok:
                retry_after_seconds = _parse_retry_after(response.headers.get("Retry-After", ""))
                raise _RetryableError(f"HTTP {response.status_code}", retry_after_seconds)
            block = b""
            for block in response.iter_content(1 << 20):
                file.write(block)
                if file.tell() > self.max_bytes:
                    raise InputError(f"{url} is past the limit of {self.max_bytes / 1e9:g} GB, reading.max_gigabytes.")
            # Only a stated length or chunks let the library tell a dropped connection from the end.
            is_framed = "Content-Length" in response.headers or "Transfer-Encoding" in response.headers
            if url.endswith(".csv") and not is_framed and not block.endswith(b"\n"):
                raise _RetryableError("a truncated download")


def _read_record(reply: Path) -> _DatasetRecord:
    return _DatasetRecord.model_validate(json.loads(reply.read_bytes())["data"])


def _get_size_path(file: Path) -> Path:
    return file.with_name(f".{file.name}.size")


def _is_intact(file: Path, check: Callable[[Path], None]) -> bool:
    """Whether a cached file passes `check` and has its downloaded size. Older homes recorded no size."""
    with suppress(OSError, _RetryableError, _UnknownIdError):
        check(file)
        return not _get_size_path(file).exists() or _get_size_path(file).read_bytes() == b"%d" % file.stat().st_size
    return False


def _parse_retry_after(value: str) -> float:
    """The header holds seconds or a date."""
    with suppress(ValueError):
        return int(value) if value.isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    return 0


def _check_reply(path: Path) -> None:
    """The status that counts is the one in the body."""
    try:
        reply: Any = json.loads(path.read_bytes())
        if reply["status"] in (400, 404):
            raise _UnknownIdError
        if reply["status"] != 200:
            raise _RetryableError(f"status {reply['status']} in the reply")
        _DatasetRecord.model_validate(reply["data"])
    except ValueError, KeyError, TypeError, ValidationError:
        raise _RetryableError("a reply that is not the API's") from None


def _check_archive(path: Path) -> None:
    if not zipfile.is_zipfile(path):
        raise _RetryableError("a truncated archive")


def _check_table(path: Path) -> None:
    with path.open("rb") as stream:
        start = stream.read(1024).lstrip().lower()
    if not start or start.startswith((b"<!doctype", b"<html")):
        raise _RetryableError("a web page or nothing in place of the data")


def _describe_tls_error(error: Exception) -> str:
    """OpenSSL's reason alone, because requests quotes the URL with its query."""
    match = re.search(r"\[SSL: \w+\] ([^(]+)", str(error))
    return match[1].strip() if match else "the handshake failed"


def _describe_error(error: Exception) -> str:
    if isinstance(error, requests.Timeout):
        return "a timeout"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "a truncated download"
    if isinstance(error, requests.ConnectionError):
        return "no connection"
    # requests quotes the URL with its query, which may hold a token.
    return str(error) if isinstance(error, _RetryableError) else type(error).__name__
