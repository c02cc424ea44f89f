"""Digests, JSON files and folder listings."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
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


def copy_file(source: Path, target: Path) -> None:
    """Copy contents only, so that the copy of a read-only file can be replaced."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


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
    """Replace a file in one move, so that an interruption leaves the old one whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
