"""Digests, folder listings, and files that appear whole or not at all."""

import hashlib
import itertools
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path, PurePath
from typing import IO, Any

from handnet.errors import HandnetError


def is_litter(path: PurePath) -> bool:
    """Whether a relative path is hidden, or something that a file browser left behind."""
    return any(map(_is_litter, path.parts))


def _is_litter(name: str) -> bool:
    return (name.startswith(".") and name != "..") or name in ("__MACOSX", "Thumbs.db")


def list_files(folder: Path) -> Iterator[Path]:
    """The files below a folder in a fixed order, following links and passing over litter."""
    sibling = folder / "_"  # paths that are made from it share their parts, and take half the room
    for entry in _entries(folder):
        if not _is_folder(entry):
            yield sibling.with_name(entry.name)
        elif not _leads_back(entry):
            yield from list_files(folder / entry.name)


def walk_files(folder: Path | str) -> Iterator[str]:
    """The same as text, which for a million files saves most of the time."""
    for entry in _entries(folder):
        if not _is_folder(entry):
            yield entry.path
        elif not _leads_back(entry):
            yield from walk_files(entry.path)


def list_folders(folder: Path) -> list[Path]:
    """Those directly in it."""
    return [folder / entry.name for entry in _entries(folder) if _is_folder(entry)]


def _entries(folder: Path | str) -> list[os.DirEntry[str]]:
    kept = (entry for entry in os.scandir(folder) if not _is_litter(entry.name))
    return sorted(kept, key=attrgetter("name"))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return Path(entry).is_dir() if entry.is_symlink() else entry.is_dir()  # a link may be a loop


def _leads_back(entry: os.DirEntry[str]) -> bool:
    return any(parent.samefile(entry) for parent in Path(entry).parents)


def counted(paths: Sequence[Path | str]) -> str:
    """For a message: how many there are, and the first few."""
    return f"{len(paths):,}, such as {', '.join(map(str, paths[:3]))}"


def copy_file(source: Path | str, target: Path | str) -> None:
    """Copy contents only, so that the copy of a read-only file can be replaced."""
    try:
        shutil.copyfile(source, target)
    except FileNotFoundError:  # cheaper than making sure of the folder for every file
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)


def link_file(source: Path | str, target: Path | str) -> None:
    """For files of our own, which are never edited in place."""
    try:
        try:
            os.link(source, target)
        except FileNotFoundError:
            Path(target).parent.mkdir(parents=True, exist_ok=True)
            os.link(source, target)
    except OSError:  # not every file system has hard links
        copy_file(source, target)


def digest_path(path: Path) -> str:
    """The sha256 of a file, or of the names and contents of a folder's files."""
    if path.is_dir():
        return digest_json(
            {file.relative_to(path).as_posix(): digest_file(file) for file in list_files(path)}
        )
    return digest_file(path)


def digest_file(path: Path | str, copy: IO[bytes] | None = None) -> str:
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        while block := file.read(1 << 16):  # `file_digest` clears 256 kB for the smallest file
            digest.update(block)
            if copy:
                copy.write(block)
    return digest.hexdigest()


def digest_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def read_json(path: Path, object_hook: Callable[[dict[str, Any]], Any] | None = None) -> Any:
    try:
        return json.loads(_decoded(path.read_bytes()), object_hook=object_hook)
    except ValueError as error:
        raise HandnetError(f"{path} is not valid JSON: {error}") from error


def _decoded(content: bytes) -> str:
    """`json.loads` would hold on to the bytes beside the text."""
    return content.decode(json.detect_encoding(content), "surrogatepass")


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
