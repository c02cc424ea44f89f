"""Digests, folder listings, and files that appear whole or not at all."""

import hashlib
import itertools
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from handnet.errors import HandnetError


def is_litter(path: PurePath) -> bool:
    """Whether a relative path is hidden, or something that a file browser left behind."""
    return any(
        (part.startswith(".") and part != "..") or part in ("__MACOSX", "Thumbs.db")
        for part in path.parts
    )


def list_files(folder: Path) -> Iterator[Path]:
    """The files below a folder in a fixed order, following links and passing over litter."""
    for path in sorted(folder.iterdir()):
        if is_litter(PurePath(path.name)):
            continue
        if not path.is_dir():
            yield path
        elif not any(os.path.samefile(path, parent) for parent in path.parents):  # noqa: PTH121
            yield from list_files(path)


def counted(paths: Sequence[Path | str]) -> str:
    """For a message: how many there are, and the first few."""
    return f"{len(paths):,}, such as {', '.join(map(str, paths[:3]))}"


def copy_file(source: Path, target: Path) -> None:
    """Copy contents only, so that the copy of a read-only file can be replaced."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def link_file(source: Path, target: Path) -> None:
    """For files of our own, which are never edited in place."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        target.hardlink_to(source)
    except OSError:  # not every file system has hard links
        copy_file(source, target)


def digest_path(path: Path) -> str:
    """The sha256 of a file, or of the names and contents of a folder's files."""
    if path.is_dir():
        return digest_json(
            {file.relative_to(path).as_posix(): digest_path(file) for file in list_files(path)}
        )
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise HandnetError(f"{path} is not valid JSON: {error}") from error


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(value, indent=indent) + "\n")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a draft that takes the file's place in one move. A failure leaves the old one."""
    if path.exists() and not path.is_file():  # a pipe or a device, which a move would destroy
        yield path
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        if draft.exists():
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_in(folder: Path) -> Iterator[Path]:
    """Yields a draft folder. Once all its files are written, they replace their namesakes."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
        yield Path(scratch)
        for draft in list(list_files(Path(scratch))):
            target = folder / draft.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(target)


def unused_path(path: Path, mark: str) -> Path:
    """`a.json` and `old` give `a.old.json`, or else `a.old2.json` and so on."""
    names = (f"{path.stem}.{mark}{n if n > 1 else ''}{path.suffix}" for n in itertools.count(1))
    return next(other for other in map(path.with_name, names) if not other.exists())
