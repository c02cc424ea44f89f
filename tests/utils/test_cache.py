import os
import time

import pytest

from handnet.data.download.copying import EarlierCopy
from handnet.utils import cache as module
from handnet.utils.cache import Cache
from handnet.utils.files import digest_file, digest_path, link_file, write_text


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "work/cache.db")


@pytest.fixture
def hashed(monkeypatch):
    """The files that are read, with no wait before one is trusted."""
    files = []
    monkeypatch.setattr(module, "SETTLING_NS", 0)
    monkeypatch.setattr(
        module, "digest_file", lambda file, *copy: files.append(file) or digest_file(file, *copy)
    )
    return files


@pytest.fixture
def folder(tmp_path):
    for name in ("a.txt", "b/a.txt", "b/é.txt", ".hidden"):
        write_text(tmp_path / "data" / name, name)
    return tmp_path / "data"


def test_each_file_is_read_once_and_digests_keep_their_values(cache, folder, hashed):
    assert cache.digest_path(folder) == cache.digest_path(folder) == digest_path(folder)
    assert cache.digest_path(folder / "a.txt") == digest_path(folder / "a.txt")
    write_text(folder / "new.txt", "new")
    (folder / "b/a.txt").unlink()
    assert cache.digest_path(folder) == digest_path(folder)
    assert len(hashed) == 4


def test_an_edit_that_keeps_size_and_mtime_is_noticed(cache, folder, hashed):
    before, status = cache.digest_path(folder), (file := folder / "a.txt").stat()
    while file.stat().st_ctime_ns == status.st_ctime_ns:
        file.write_text("other")
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert before != cache.digest_path(folder) == digest_path(folder)


def test_a_file_that_was_just_written_is_not_trusted(cache, folder, hashed, monkeypatch):
    monkeypatch.setattr(module, "SETTLING_NS", time.time_ns())
    assert cache.digest_path(folder) == cache.digest_path(folder)
    assert len(hashed) == 6


def test_a_link_to_a_file_of_our_own_is_known(cache, tmp_path, hashed):
    write_text(first := tmp_path / "work/raw/a.txt", "a")
    cache.digest_path(first)
    link_file(first, second := tmp_path / "work/dataset/a.txt")
    assert cache.digest_path(second) == digest_path(first) and len(hashed) == 1


def test_a_damaged_cache_costs_only_time(cache, folder):
    write_text(cache.database, "no database" * 100)
    assert cache.digest_path(folder) == digest_path(folder)
    assert cache.remember("key", lambda: [1]) == [1]


def test_a_copy_is_not_read_again_for_its_digest(cache, folder, hashed, tmp_path):
    EarlierCopy(tmp_path / "none", cache).copy_folder(folder, copy := tmp_path / "work/raw")
    assert cache.digest_path(copy) == digest_path(copy) == digest_path(folder)
    assert len(hashed) == 3
