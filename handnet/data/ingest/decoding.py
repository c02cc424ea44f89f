"""Decoding many images side by side, and each of them only once."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import PIL
from joblib import Parallel, cpu_count, delayed

from handnet import images
from handnet.errors import HandnetError
from handnet.images import ImageFacts, ImageShape, examine_image
from handnet.utils.cache import Cache
from handnet.utils.files import digest_json, digest_path
from handnet.utils.progress import progress_bar

MAX_WORKERS = 8  # each holds one decoded image
BATCH = 4096  # images between two writes to the cache
PROCESSES_FROM = 1000  # threads hold one another up on small images, but start at once


def examine_images(
    paths: list[Path], cache: Cache | None
) -> Iterator[tuple[Path, ImageFacts | str]]:
    """Each one's facts, or why it cannot be read."""
    decoder = digest_json([digest_path(Path(images.__file__)), PIL.__version__])[:8]
    with progress_bar("Reading images", len(paths)) as show:
        for start in range(0, len(paths), BATCH):
            batch = paths[start : start + BATCH]
            keys = [f"{decoder} {digest}" for digest in cache.digest_files(batch)] if cache else []
            known = cache.get(keys) if cache else {}
            found: dict[int, ImageFacts | str] = {
                n: _decode(known[key]) for n, key in enumerate(keys) if key in known
            }
            new = [n for n in range(len(batch)) if n not in found]
            for n, result in zip(new, _examine_all([batch[n] for n in new]), strict=True):
                found[n] = result
                show(start + len(found))
            if cache:
                cache.put({keys[n]: _encode(f) for n in new if not isinstance(f := found[n], str)})
            yield from ((path, found[n]) for n, path in enumerate(batch))


def _examine_all(paths: list[Path]) -> Iterator[ImageFacts | str]:
    kind = "processes" if len(paths) >= PROCESSES_FROM else "threads"
    pool = Parallel(min(MAX_WORKERS, cpu_count()), prefer=kind, return_as="generator")
    here = Path.cwd()  # a process is reused, and keeps the folder in which it started
    return pool(delayed(_examine)(os.path.join(here, path)) for path in paths)  # noqa: PTH118


def _examine(file: str) -> ImageFacts | str:
    try:
        return examine_image(Path(file))
    except HandnetError as error:
        return str(error).replace(str(Path(file)), "it")


def _encode(facts: ImageFacts) -> bytes:
    return json.dumps([*facts.shape, facts.digest]).encode() + b"\n" + facts.thumbnail


def _decode(content: bytes) -> ImageFacts:
    head, _, thumbnail = content.partition(b"\n")
    size, orientation, digest = json.loads(head)
    return ImageFacts(ImageShape(tuple(size), orientation), digest, thumbnail)
