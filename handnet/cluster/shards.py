"""Getting a converted dataset to nodes that share no disk with this machine."""

import os
import tarfile
import tempfile
from bisect import bisect
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, Self

from filelock import FileLock

from handnet.data.dataset import IMAGES
from handnet.errors import HandnetError
from handnet.utils.cache import Cache
from handnet.utils.files import (
    digest_json,
    digest_path,
    read_json,
    replacing_in,
    walk_files,
    write_json,
)
from handnet.utils.storage import Folder

SHARD_BYTES = 32 * 2**20  # on average
UPLOADERS = 8
INDEX = ".shards.json"  # in a node's copy

Files = dict[str, str]  # digests, by their names in the dataset


class StorageError(Exception):
    """It may pass, so it must not be taken for an image that cannot be read."""


@dataclass(frozen=True)
class ShardedDataset:
    """Archives in shared storage, each named by its content."""

    storage: Folder
    labels: str  # the shard with all but the images
    images: dict[str, str]  # the other shards by their first files, in order

    @classmethod
    def upload(cls, dataset: Path, storage: Folder, digests: Cache) -> Self:
        """Only the shards that `storage` lacks."""
        root, storage = f"{dataset.resolve()}{os.sep}", storage / "datasets"
        names = sorted(file.removeprefix(root) for file in walk_files(root))
        files = dict(zip(names, digests.digest_files(root + name for name in names), strict=True))
        labels = {n: files.pop(n) for n in names if IMAGES not in Path(n).parts[:-2]}
        shards = {digest_json(shard): shard for shard in (labels, *_cut(files, root))}
        if missing := shards.keys() - storage.names():
            print(f"Uploading {len(missing):,} of {len(shards):,} shards to {storage}.", flush=True)
            with ThreadPoolExecutor(UPLOADERS) as pool:
                list(pool.map(lambda name: _send(dataset, shards[name], storage, name), missing))
        first, *others = shards
        return cls(storage, first, {min(shards[name]): name for name in others})

    def open(self, node_folder: Path) -> "ShardedPath":
        """The dataset's folder on a node. It has the labels, and gets images as they are read."""
        folder = node_folder / digest_json([self.storage.address, self.labels, self.images])
        _fetch(self.storage, self.labels, folder)
        write_json(folder / INDEX, {"storage": self.storage.address, "images": self.images})
        return ShardedPath(folder)


class ShardedPath(Path):
    """A path in a node's copy. Loader processes thus fetch shards side by side, as they train."""

    def open(self, *arguments: Any, **options: Any) -> IO[Any]:  # type: ignore[override]
        if not self.exists():
            folder = Path(next(parent for parent in self.parents if (parent / INDEX).exists()))
            storage, firsts, shards = _read_index(folder)
            _fetch(storage, shards[bisect(firsts, str(self.relative_to(folder))) - 1], folder)
        return super().open(*arguments, **options)


def _cut(files: Files, root: str) -> Iterator[Files]:
    """A file's own digest says whether it ends a shard, so a new file changes only its own."""
    shard: Files = {}
    for name, digest in files.items():
        shard[name] = digest
        if int(digest[:8], 16) / 16**8 < Path(root + name).stat().st_size / SHARD_BYTES:
            yield shard
            shard = {}
    yield from [shard] * bool(shard)


def _send(dataset: Path, files: Files, storage: Folder, shard: str) -> None:
    with tempfile.TemporaryFile(dir=dataset.parent) as file:
        with tarfile.open(fileobj=file, mode="w", dereference=True) as tar:
            for name in files:
                tar.add(dataset / name, name)
        file.seek(0)
        storage.put(shard, file)


@cache
def _read_index(folder: Path) -> tuple[Folder, list[str], list[str]]:
    index = read_json(folder / INDEX)
    return Folder.at(index["storage"]), [*index["images"]], [*index["images"].values()]


def _fetch(storage: Folder, shard: str, folder: Path) -> None:
    """Only the first caller on a node does."""
    with FileLock(folder / f".{shard}.lock"):
        if (done := folder / f".{shard}.done").exists():
            return
        with replacing_in(folder) as draft:
            if not (_extract(storage, shard, draft) and digest_path(draft) == shard):
                storage.remove(shard)
                raise HandnetError(
                    f"{storage / shard} was damaged, and has been removed. "
                    "Run the command again to upload it anew."
                )
        done.touch()


def _extract(storage: Folder, shard: str, target: Path) -> bool:
    with tempfile.TemporaryFile(dir=target) as archive:
        try:
            storage.get(shard, archive)
            archive.seek(0)
            with tarfile.open(fileobj=archive) as tar:
                tar.extractall(target, filter="data")
        except tarfile.TarError:
            return False
        except OSError as error:
            raise StorageError(f"cannot fetch {storage / shard}: {error}") from error
    return True
