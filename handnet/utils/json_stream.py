"""JSON whose long lists are iterators, so that it is never in memory as a whole."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

from handnet.utils.files import replacing

BATCH = 1000


class Items(NamedTuple):
    """A long object. For a digest, its keys must be in order."""

    pairs: Iterable[tuple[str, Any]]


def digest_stream(value: Any) -> str:
    """As `digest_json`."""
    digest = hashlib.sha256()
    for piece in _pieces(value, sort_keys=True):
        digest.update(piece.encode())
    return digest.hexdigest()


def write_stream(path: Path, value: Any) -> None:
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(_pieces(value, sort_keys=False))
        file.write("\n")


def _pieces(value: Any, sort_keys: bool) -> Iterator[str]:
    def inside(batch: Any) -> list[str]:
        return [json.dumps(batch, sort_keys=sort_keys)[1:-1]]

    def member(key: str) -> Iterator[str]:
        yield f"{json.dumps(key)}: "
        yield from _pieces(value[key], sort_keys)

    match value:
        case Items(pairs):
            return _joined("{}", (inside(dict(batch)) for batch in batched(pairs, BATCH)))
        case Iterator():
            return _joined("[]", map(inside, batched(value, BATCH)))
        case dict():
            return _joined("{}", map(member, sorted(value) if sort_keys else value))
        case list():
            return _joined("[]", (_pieces(item, sort_keys) for item in value))
    return iter([json.dumps(value, sort_keys=sort_keys)])


def _joined(brackets: str, parts: Iterable[Iterable[str]]) -> Iterator[str]:
    yield brackets[0]
    for number, part in enumerate(parts):
        yield ", " * bool(number)
        yield from part
    yield brackets[1]
