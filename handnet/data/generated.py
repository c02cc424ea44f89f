"""Generated datasets, written in Oxford's and EgoHands' own layouts so that their readers run."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.io import savemat
from scipy.spatial import ConvexHull

from handnet.data import egohands, oxford
from handnet.data.readers import GENERATED_NOTICE
from handnet.data.scenes import draw_scene
from handnet.files import write_text

NOTICE = "handnet drew these images. They are not photographs, nor part of any real dataset.\n"
# Official names, which decide the split: six for training, one for validation and two for testing.
VIDEOS = (
    "CARDS_COURTYARD_H_S",
    "CARDS_OFFICE_B_S",
    "CHESS_OFFICE_B_S",
    "CHESS_LIVINGROOM_B_S",
    "JENGA_OFFICE_B_S",
    "PUZZLE_OFFICE_B_H",
    "CARDS_LIVINGROOM_S_H",
    "CARDS_COURTYARD_B_T",
    "CHESS_LIVINGROOM_T_H",
)


def write_oxford(root: Path, counts: tuple[int, int, int] = (600, 50, 80)) -> None:
    """Stills with small hands; `counts` are the images for training, validation and testing."""
    write_text(root / GENERATED_NOTICE, NOTICE)
    for part, (folder, count) in enumerate(zip(oxford.FOLDERS.values(), counts, strict=True)):
        for kind in ("images", "annotations"):
            (root / folder / kind).mkdir(parents=True)
        for number in range(1, count + 1):
            random = np.random.default_rng([0, part, number])
            sides = random.choice(["left", "right"], random.integers(1, 4)).tolist()
            size = (192, 144) if random.random() < 0.75 else (144, 192)
            image, hands = draw_scene(size, sides, (28, 60), random)
            boxes = [
                dict(zip("abcd", hand.corners[:, ::-1], strict=True))
                | {"handtype": hand.side[0].upper()}
                for hand in filter(None, hands)
            ]
            image.save(root / folder / f"images/Drawn_{number}.jpg", quality=90)
            _save(
                root / folder / f"annotations/Drawn_{number}.mat", "boxes", np.array(boxes, object)
            )


def write_egohands(root: Path, frames: int = 40, videos: tuple[str, ...] = VIDEOS) -> None:
    """Wide frames with up to four large hands."""
    write_text(root / GENERATED_NOTICE, NOTICE)
    sides = [attributes["side"] for attributes in egohands.HANDS.values()]
    for part, video in enumerate(videos):
        folder = root / egohands.FOLDER / video
        folder.mkdir(parents=True)
        polygons = np.empty((1, frames), dtype=[(key, object) for key in egohands.HANDS])
        for frame in range(frames):
            random = np.random.default_rng([1, part, frame])
            shown = np.flatnonzero(random.random(len(sides)) < 0.7)
            image, hands = draw_scene((320, 180), [sides[i] for i in shown], (55, 110), random)
            entry = [np.empty((0, 0))] * len(sides)
            for place, hand in zip(shown, hands, strict=True):
                if hand:  # in MATLAB's coordinates, where the first pixel's centre is 1
                    entry[place] = hand.outline[ConvexHull(hand.outline).vertices] + 0.5
            polygons[0, frame] = tuple(entry)
            image.save(folder / f"frame_{frame + 1:04}.jpg", quality=90)
        _save(folder / egohands.LABELS, "polygons", polygons)


WRITERS: dict[str, Callable[[Path], None]] = {
    "generated:oxford": write_oxford,
    "generated:egohands": write_egohands,
}


def _save(path: Path, variable: str, value: np.ndarray) -> None:
    savemat(path, {variable: value})
    with path.open("r+b") as file:  # the header's free text holds the time; equal data stays equal
        file.write(b"MATLAB 5.0 MAT-file".ljust(116))
