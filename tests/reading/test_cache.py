"""The cache of extracted and converted files."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sievework.reading.io.cache import FileCache


def test_concurrent_misses_write_an_entry_once(tmp_path):
    written_paths = []

    def write_entry(path):
        written_paths.append(path)
        time.sleep(0.05)
        path.write_text("content")

    with ThreadPoolExecutor(4) as pool:
        contents = pool.map(lambda _: FileCache(tmp_path).get_or_create("key", write_entry).read_text(), range(4))
        assert (list(contents), len(written_paths)) == (["content"] * 4, 1)


def test_failed_write_is_not_cached(tmp_path):
    def write_and_fail(path):
        path.write_text("partial")
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        FileCache(tmp_path).get_or_create("key", write_and_fail)
    assert FileCache(tmp_path).get_or_create("key", lambda path: path.write_text("whole")).read_text() == "whole"


def test_miss_evicts_only_expired_entries(tmp_path):
    cache = FileCache(tmp_path)
    expired, recent = (cache.get_or_create(key, lambda path: path.touch()) for key in "ab")
    os.utime(expired.parents[1], (0, 0))
    cache.get_or_create("c", lambda path: path.touch())
    assert (expired.exists(), recent.exists()) == (False, True)
