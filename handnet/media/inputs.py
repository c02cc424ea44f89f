"""What the command's arguments stand for, and where each annotated copy goes."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from handnet.data.locations import without_secrets
from handnet.errors import HandnetError
from handnet.files import list_files
from handnet.images import IMAGE_SUFFIXES

H264_SUFFIXES = (".mp4", ".mov", ".mkv", ".m4v")  # other videos' copies get `.mp4` added
VIDEO_SUFFIXES = (
    *H264_SUFFIXES,
    *(".avi", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".flv", ".3gp", ".ogv"),
    *(".h264", ".hevc", ".mjpeg", ".mxf", ".y4m"),
)
MEDIA_SUFFIXES = (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES)
CAMERA = re.compile(r"(?:camera:|/dev/video)(\d+)")


class Input(NamedTuple):
    source: Path | str  # text is a stream's address, or a camera
    copy: Path | None = None

    @property
    def name(self) -> str:
        return without_secrets(self.source) if isinstance(self.source, str) else str(self.source)

    @property
    def is_video(self) -> bool:
        return isinstance(self.source, str) or self.source.suffix.lower() in VIDEO_SUFFIXES


def list_inputs(arguments: list[str], drawings: Path | None) -> list[Input]:
    """Copies keep their paths below the folder that all files share, so equal names stay apart."""
    sources: dict[str, Path | str] = {}  # a file that is named twice is done once
    folders = []
    for argument in arguments:
        if "://" in argument or CAMERA.fullmatch(argument):
            sources[argument] = argument
            continue
        path = Path(argument).expanduser()
        files = _media_in(path) if path.is_dir() else [path]
        for file in files:
            sources.setdefault(_absolute(file), file)
        folders.append(_absolute(path if path.is_dir() else path.parent))
    if drawings is None:
        return [Input(source) for source in sources.values()]
    root = os.path.commonpath(folders) if folders else ""
    return [Input(source, drawings / _copy_name(source, root)) for source in sources.values()]


def refuse_overwriting(inputs: list[Input], json: Path | None, others: Iterable[Path]) -> None:
    """Also through links, and before anything is written."""
    if json and json.suffix.lower() in MEDIA_SUFFIXES:
        raise HandnetError(f"--json takes the file to write, and {json} is named like an input")
    files = [*(each.source for each in inputs if isinstance(each.source, Path)), *others]
    protected, taken = set(map(_identity, files)), set()
    for output in filter(None, [json, *(each.copy for each in inputs)]):
        if _identity(output) in protected:
            raise HandnetError(f"{output} is an input and would be overwritten; write elsewhere")
        if _identity(output) in taken:
            raise HandnetError(f"two outputs would both be {output}; do their inputs separately")
        taken.add(_identity(output))


def _media_in(folder: Path) -> list[Path]:
    return [path for path in list_files(folder) if path.suffix.lower() in MEDIA_SUFFIXES] or [
        folder
    ]


def _copy_name(source: Path | str, root: str) -> str:
    if isinstance(source, str):
        return re.sub(r"[^\w.-]+", "-", without_secrets(source)).strip("-") + ".mp4"
    name, suffix = os.path.relpath(_absolute(source), root), source.suffix.lower()
    if suffix in VIDEO_SUFFIXES:
        return name if suffix in H264_SUFFIXES else f"{name}.mp4"
    return name if suffix in IMAGE_SUFFIXES else f"{name}.png"


def _absolute(path: Path) -> str:
    """With links kept, so that a folder of links has copies under the links' names."""
    return os.path.normpath(path.absolute())


def _identity(path: Path) -> tuple[int, int] | Path:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return path.resolve()
