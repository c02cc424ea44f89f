"""Copying a local source. Never by links, through which an edit would reach the other side."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from handnet.utils.cache import Cache
from handnet.utils.files import copy_file, walk_files


def copy_folder(source: Path, target: Path) -> None:
    for file, copy in _pairs(source, target):
        copy_file(file, copy)


class EarlierCopy:
    """A folder that is about to be deleted, and so can give up the files that are still wanted."""

    def __init__(self, folder: Path, cache: Cache) -> None:
        self.folder, self.cache = folder, cache

    def copy_folder(self, source: Path, target: Path) -> None:
        pairs = _pairs(source.resolve(), target.resolve())
        for folder in {copy.rpartition(os.sep)[0] for _, copy in pairs}:
            Path(folder).mkdir(parents=True, exist_ok=True)
        self.cache.copy_files(self._without_moved(pairs) if self.folder.exists() else pairs)

    def _without_moved(self, pairs: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        """Moves those that are here into their places."""
        earlier, spare = [*walk_files(self.folder)], defaultdict(list)
        for file, digest in zip(earlier, self.cache.digest_files(earlier), strict=True):
            spare[digest, file.rpartition(os.sep)[2]].append(file)
        digests = self.cache.digest_files(file for file, _ in pairs)
        for (file, copy), digest in zip(pairs, digests, strict=True):
            if same := spare.get((digest, file.rpartition(os.sep)[2])):
                os.rename(same.pop(), copy)  # noqa: PTH104
            else:
                yield file, copy


def _pairs(source: Path, target: Path) -> list[tuple[str, str]]:
    root = os.path.join(source, "")  # noqa: PTH118
    return [(file, f"{target}{os.sep}{file.removeprefix(root)}") for file in walk_files(root)]
