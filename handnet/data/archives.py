"""Unpacking zip and tar archives, only ever inside the folder given."""

import gzip
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from handnet.errors import HandnetError
from handnet.files import is_litter

DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
)


class BadArchiveError(HandnetError):
    """Its message continues a sentence about the file."""


def unpack(archive: Path, folder: Path) -> None:
    with archive.open("rb") as file:
        start = file.read(512)
    if start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<"):
        raise BadArchiveError("it is a web page, not an archive")
    try:
        for name, content in (_zip_files if start.startswith(b"PK") else _tar_files)(archive):
            if target := path_inside(folder, name):
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
    except DAMAGE as error:
        raise BadArchiveError("it is cut off, damaged, or not a zip or tar archive") from error


def path_inside(folder: Path, name: str) -> Path | None:
    """Where a member goes, or None for litter."""
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts:
        raise BadArchiveError(f"its member {name} points outside its own folder")
    return None if is_litter(path) else folder / path


def _zip_files(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise BadArchiveError("it is protected by a password")
            if not member.filename.endswith(("/", "\\")):
                with archive.open(member) as content:
                    yield member.filename, content


def _tar_files(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """No link is ever made: one to another member becomes a copy, and any other is refused."""
    with tarfile.open(path) as archive:
        for member in archive:
            try:
                content = archive.extractfile(member)
            except (KeyError, RecursionError):
                raise BadArchiveError(
                    f"its link {member.name} leads to none of its files"
                ) from None
            if content:
                yield member.name, content
        # tarfile takes a cut between members for the end, and stops short of gzip's checksum.
        if not archive.fileobj.read(-1):
            raise EOFError
