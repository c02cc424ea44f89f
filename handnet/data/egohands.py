"""EgoHands (Bambach, Lee, Crandall and Yu, ICCV 2015) in its original layout."""

from pathlib import Path
from typing import Any

import numpy as np

from handnet.data.matlab import as_points, read_structs
from handnet.errors import HandnetError
from handnet.files import list_files
from handnet.images import image_size
from handnet.structures import Hand, Sample, enclosing_box

NAME = "egohands"
FOLDER = "_LABELLED_SAMPLES"
LABELS = "polygons.mat"
HANDS = {
    "myleft": {"side": "left", "owner": "self"},
    "myright": {"side": "right", "owner": "self"},
    "yourleft": {"side": "left", "owner": "other"},
    "yourright": {"side": "right", "owner": "other"},
}
# The official split. The other 36 videos are for training.
HELD_OUT = {
    "CARDS_LIVINGROOM_S_H": "val",
    "CHESS_COURTYARD_H_S": "val",
    "JENGA_COURTYARD_T_S": "val",
    "PUZZLE_OFFICE_S_T": "val",
    "CARDS_COURTYARD_B_T": "test",
    "CARDS_OFFICE_S_B": "test",
    "CHESS_COURTYARD_B_T": "test",
    "CHESS_LIVINGROOM_T_H": "test",
    "JENGA_LIVINGROOM_S_T": "test",
    "JENGA_OFFICE_H_T": "test",
    "PUZZLE_COURTYARD_H_T": "test",
    "PUZZLE_LIVINGROOM_T_B": "test",
}


def recognises(root: Path) -> bool:
    return (root / FOLDER).is_dir() or any(root.glob(f"*/{LABELS}"))


def read_split(root: Path, split: str) -> list[Sample]:
    root = root / FOLDER if (root / FOLDER).is_dir() else root
    videos: dict[Path, list[Path]] = {}
    for path in list_files(root):
        if path.stem.startswith("frame_") and path.suffix.lower() == ".jpg":
            videos.setdefault(path.parent, []).append(path)
        elif path.name == LABELS:
            videos.setdefault(path.parent, [])
    return [
        sample
        for video, frames in videos.items()
        if HELD_OUT.get(video.name.upper(), "train") == split
        for sample in _read_video(video, frames)
    ]


def _read_video(video: Path, frames: list[Path]) -> list[Sample]:
    entries = read_structs(video / LABELS, "polygons")
    if len(entries) != len(frames):
        raise HandnetError(
            f"{video} has {len(frames)} frames, but {LABELS} labels {len(entries)}; "
            "they pair up by order, so none may be missing or added"
        )
    return [_read_frame(frame, entry) for frame, entry in zip(frames, entries, strict=True)]


def _read_frame(path: Path, entry: dict[str, Any]) -> Sample:
    width, height = image_size(path)
    hands = []
    for key, attributes in HANDS.items():
        if np.size(entry.get(key, [])):
            polygon = as_points(entry[key], where=f"{path.parent / LABELS}, {path.name}, {key}")
            # The official box: 1-based, inclusive, and rounded as MATLAB does, halves upward.
            pixels = np.floor(enclosing_box(polygon) + 0.5).clip(1, [width, height] * 2)
            hands.append(Hand(tuple((pixels - [1, 1, 0, 0]).tolist()), attributes=dict(attributes)))
    video = path.parent.name
    return Sample(path, f"{video}/{path.name}", width, height, tuple(hands), video)
