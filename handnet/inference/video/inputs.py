"""What the command's arguments stand for, and where each annotated copy goes."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from handnet.data.download.locations import without_secrets
from handnet.errors import HandnetError
from handnet.images import IMAGE_SUFFIXES, open_image
from handnet.utils.files import list_files

H264_SUFFIXES = (".mp4", ".mov", ".mkv", ".m4v")  # other videos' copies get `.mp4` added
VIDEO_SUFFIXES = (
    *H264_SUFFIXES,
    *(".avi", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".flv", ".3gp", ".ogv"),
    *(".h264", ".hevc", ".mjpeg", ".mxf", ".y4m"),
)
MEDIA_SUFFIXES = (*IMAGE_SUFFIXES, *VIDEO_SUFFIXES)
ANIMATION_SUFFIXES = (".gif", ".png", ".apng", ".webp", ".avif")
CAMERA_SUFFIXES = (".heic", ".heif", ".hif", ".mpo")  # their copies get `.jpg` added
CAMERA = re.compile(r"(?:camera:|/dev/video)(\d+)")


class Input(NamedTuple):
    source: Path | str  # text is a stream's address, or a camera
    copy: Path | None = None
    is_animation: bool = False
    crops: Path | None = None  # the folder for its hands

    @property
    def name(self) -> str:
        return without_secrets(self.source) if isinstance(self.source, str) else str(self.source)

    @property
    def is_video(self) -> bool:
        is_stream = isinstance(self.source, str)
        return is_stream or self.is_animation or Path(self.source).suffix.lower() in VIDEO_SUFFIXES


def list_inputs(
    arguments: list[str], drawings: Path | None, crops: Path | None = None
) -> tuple[list[Input], list[Path]]:
    """Also the folders' files that are neither images nor videos.

    Copies keep their paths below the folder that all files share, so equal names stay apart.
    """
    inputs: dict[str, Input] = {}  # a file that is named twice is done once
    folders, others = [], []
    for argument in map(as_named, arguments):
        if isinstance(argument, str):
            inputs[argument] = Input(argument)
            continue
        files = [argument]
        if argument.is_dir():
            found = list(list_files(argument))
            files = [path for path in found if path.suffix.lower() in MEDIA_SUFFIXES] or files
            others += [path for path in found if path.suffix.lower() not in MEDIA_SUFFIXES]
        for file in files:
            inputs.setdefault(_absolute(file), Input(file, is_animation=_is_animation(file)))
        folders.append(_absolute(argument if argument.is_dir() else argument.parent))
    root, placed = os.path.commonpath(folders) if folders else "", []
    for each in inputs.values():
        name = _copy_name(each, root)
        placed.append(
            each._replace(
                copy=drawings and drawings / name, crops=crops and crops / f"{name}.hands"
            )
        )
    return placed, others


def as_named(argument: str) -> Path | str:
    is_stream = "://" in argument or CAMERA.fullmatch(argument)
    return argument if is_stream else Path(argument).expanduser()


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


def _is_animation(path: Path) -> bool:
    if path.suffix.lower() in ANIMATION_SUFFIXES and path.is_file():
        with suppress(HandnetError), open_image(path) as image:  # reading it will say what is wrong
            return image.format != "MPO" and getattr(image, "is_animated", False)
    return False


def _copy_name(given: Input, root: str) -> str:
    if isinstance(given.source, str):
        return re.sub(r"[^\w.-]+", "-", given.name).strip("-") + ".mp4"
    name, suffix = os.path.relpath(_absolute(given.source), root), given.source.suffix.lower()
    if given.is_video:
        return name if suffix in H264_SUFFIXES else f"{name}.mp4"
    if suffix in CAMERA_SUFFIXES:
        return f"{name}.jpg"
    return name if suffix in IMAGE_SUFFIXES else f"{name}.png"


def _absolute(path: Path) -> str:
    """With links kept, so that a folder of links has copies under the links' names."""
    return os.path.normpath(path.absolute())


def _identity(path: Path) -> tuple[int, int] | Path:
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return path.resolve()
