"""What is slow to work out, kept between runs: above all, the digests of files."""

import functools
import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

from handnet.utils.files import digest_file, digest_json, walk_files
from handnet.utils.json_stream import Items, digest_stream

# A file this fresh could be edited again within one tick of its clock, which FAT makes 2 s.
SETTLING_NS = 2 * 10**9
KEYS_PER_QUERY = 900
BATCH = 50_000  # files whose digests are in memory at once


@dataclass(frozen=True)
class Cache:
    """A SQLite file. One that cannot be read or written costs only time.

    A file is hashed once, and then known by its size and times. Those in the cache's own folder
    are linked and moved, which changes their ctime, so they are known without it.
    """

    database: Path

    def get(self, keys: Sequence[str]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        with suppress(sqlite3.Error, OSError), self._open() as connection:
            for start in range(0, len(keys), KEYS_PER_QUERY):
                part = keys[start : start + KEYS_PER_QUERY]
                query = f"SELECT * FROM cache WHERE key IN ({','.join('?' * len(part))})"
                found.update(connection.execute(query, part))
        return found

    def put(self, values: Mapping[str, str | bytes]) -> None:
        if values:
            with suppress(sqlite3.Error, OSError), self._open() as connection:
                connection.executemany("REPLACE INTO cache VALUES (?, ?)", values.items())

    def remember(self, identity: Any, compute: Callable[[], Any]) -> Any:
        """Both are JSON. `identity` must hold all that decides the value."""
        if (text := self.get([key := digest_json(identity)]).get(key)) is None:
            self.put({key: (text := json.dumps(compute()))})
        return json.loads(text)

    def digest_path(self, path: Path) -> str:
        """As `files.digest_path`."""
        if not path.is_dir():
            return next(self.digest_files([path]))
        root = f"{path.resolve()}{os.sep}"
        files = sorted(walk_files(root), key=lambda file: file.replace(os.sep, "/"))
        stamps, fresh = self._stamps(files)
        listing = hashlib.sha256(os.fsencode(root))
        for file, stamp in zip(files, stamps, strict=True):
            listing.update(f"\0{file}\0{stamp}".encode(errors="surrogatepass"))
        if (digest := self.get([key := listing.hexdigest()]).get(key)) is None:
            names = (file.removeprefix(root).replace(os.sep, "/") for file in files)
            batches = zip(batched(files, BATCH), batched(stamps, BATCH), strict=True)
            digests = (each for batch in batches for each in self._digests(*batch, fresh))
            digest = digest_stream(Items(zip(names, digests, strict=True)))
            self.put({} if fresh else {key: digest})
        return digest

    def digest_files(self, paths: Iterable[Path | str]) -> Iterator[str]:
        resolve = functools.cache(os.path.realpath)
        for batch in batched(map(os.path.split, paths), BATCH):
            files = [f"{resolve(folder)}{os.sep}{name}" for folder, name in batch]
            yield from self._digests(files, *self._stamps(files))

    def copy_files(self, pairs: Iterable[tuple[str, str]]) -> None:
        """To real paths in folders that exist. It notes the copies' digests on the way."""
        for batch in batched(pairs, BATCH):
            digests = []
            for file, target in batch:
                with open(target, "wb") as copy:  # noqa: PTH123
                    digests.append(digest_file(file, copy))
            stamps, fresh = self._stamps([target for _, target in batch])
            self.put({s: d for s, d in zip(stamps, digests, strict=True) if s not in fresh})

    def _stamps(self, files: list[str]) -> tuple[list[str], set[str]]:
        """What each is known by, and those of the stamps that cannot be trusted yet."""
        own, stamps, fresh = f"{self.database.parent}{os.sep}", [], set()
        settled = time.time_ns() - SETTLING_NS
        for file in files:
            status = os.stat(file)  # noqa: PTH116 (pathlib would take thrice as long)
            if file.startswith(own):
                name, changed = file.rpartition(os.sep)[2], status.st_mtime_ns
            else:
                name, changed = file, status.st_ctime_ns
            stamps.append(
                f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {changed} {name!a}"
            )
            if changed > settled:
                fresh.add(stamps[-1])
        return stamps, fresh

    def _digests(self, files: Sequence[str], stamps: Sequence[str], fresh: set[str]) -> list[str]:
        known, new = self.get(stamps), {}
        digests = [
            known.get(stamp) or digest_file(file) for file, stamp in zip(files, stamps, strict=True)
        ]
        for stamp, digest in zip(stamps, digests, strict=True):
            if stamp not in known and stamp not in fresh:
                new[stamp] = digest
        self.put(new)
        return digests

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.database.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.database)) as connection, connection:
            connection.execute("CREATE TABLE IF NOT EXISTS cache (key TEXT PRIMARY KEY, value)")
            yield connection
