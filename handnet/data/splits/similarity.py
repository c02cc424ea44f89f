"""Finding copies and near-duplicates by their thumbnails.

A k-d tree over coarse means gives each image a few candidates, so no step compares all pairs.
"""

import math
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from handnet.images import THUMBNAIL_SIDE, ImageFacts

LUMA, CHROMA = THUMBNAIL_SIDE**2, 2 * (THUMBNAIL_SIDE // 4) ** 2
# Distances are the root mean square of the difference, as a fraction of the images' contrast.
# Unrelated photographs are 0.6 apart or more, and a video's neighbouring frames mostly under 0.2.
NEAR = 0.3
COPY = 0.2
# In a fixed camera's frames a moved hand changes a few cells by more than compression does.
# Resizing blurs edges by as much, so this limit is for images of one size.
COPY_LEVELS = 14
BLANK = 2.0  # with less contrast, an image says nothing about where it came from
CANDIDATES = 8
THINNINGS = (1, 8, 64)  # the nearest of all would never lead out of a video's still moments
CHUNK = 2048

_CELLS = np.arange(LUMA + CHROMA)
_PLANES = _CELLS[:LUMA].reshape(-1, THUMBNAIL_SIDE), _CELLS[LUMA:].reshape(-1, THUMBNAIL_SIDE // 4)
MIRROR = np.hstack([plane[:, ::-1].ravel() for plane in _PLANES])
_BLOCKS = np.kron(np.arange(16).reshape(4, 4), np.ones((THUMBNAIL_SIDE // 4,) * 2, int))
_MEMBERS = np.eye(18)[np.hstack([_BLOCKS.ravel(), np.repeat([16, 17], CHROMA // 2)])]
BLOCK_MEANS = (_MEMBERS / _MEMBERS.sum(axis=0)).astype(np.float32)  # exact: they are 1 / 64


class ThumbnailFile:
    """Rows in a temporary file: a million would take 1.2 GB of memory."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, thumbnail: bytes) -> int:
        """Returns its place."""
        place = self._file.tell() // (LUMA + CHROMA)
        self._file.write(thumbnail)
        return place

    def __getitem__(self, places: np.ndarray) -> np.ndarray:
        """It is mapped anew each time, so that the pages that were read do not add up."""
        self._file.flush()
        return np.asarray(np.memmap(self._file, (np.uint8, LUMA + CHROMA), "r")[places])


@dataclass(frozen=True)
class Thumbnails:
    store: np.ndarray | ThumbnailFile  # rows of LUMA + CHROMA, uint8
    places: np.ndarray  # (N,) in it
    areas: np.ndarray  # (N,) of the images, in pixels
    is_mirrored: bool = False

    @classmethod
    def of(cls, images: Sequence[ImageFacts]) -> Self:
        rows = np.frombuffer(b"".join(image.thumbnail for image in images), np.uint8)
        areas = np.array([math.prod(image.shape.size) for image in images])
        return cls(rows.reshape(-1, LUMA + CHROMA), np.arange(len(images)), areas)

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, chosen: np.ndarray | list[int] | slice) -> Self:
        return replace(self, places=self.places[chosen], areas=self.areas[chosen])

    def mirrored(self) -> Self:
        return replace(self, is_mirrored=not self.is_mirrored)

    @property
    def rows(self) -> np.ndarray:
        """All of them, in memory."""
        if not len(self):
            return np.empty((0, LUMA + CHROMA), np.uint8)
        rows = self.store[self.places]
        return rows[:, MIRROR] if self.is_mirrored else rows

    @property
    def contrast(self) -> np.ndarray:
        return self._summaries[0]

    @property
    def coarse(self) -> np.ndarray:
        """The means of 4×4 blocks of luma, and of each chroma."""
        return self._summaries[1]

    @cached_property
    def _summaries(self) -> tuple[np.ndarray, np.ndarray]:
        contrast, coarse = np.empty(len(self)), np.empty((len(self), BLOCK_MEANS.shape[1]))
        for part in (slice(start, start + CHUNK) for start in range(0, len(self), CHUNK)):
            rows = self[part].rows
            coarse[part] = rows.astype(np.float32) @ BLOCK_MEANS
            squares = np.einsum("nc,nc->n", rows[:, :LUMA], rows[:, :LUMA], dtype=np.int32)
            contrast[part] = np.sqrt(squares / LUMA - coarse[part, :-2].mean(axis=1) ** 2)
        return contrast, coarse

    def compare(self, other: "Thumbnails", pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (P, 2) indices into both: the distances, and the largest differences in a cell."""
        spread, largest = np.empty((2, len(pairs)))
        for start in range(0, len(pairs), CHUNK):
            part = slice(start, start + CHUNK)
            gaps = self[pairs[part, 0]].rows.astype(np.float32) - other[pairs[part, 1]].rows
            spread[part] = np.sqrt(np.einsum("pc,pc->p", gaps, gaps) / gaps.shape[1])
            largest[part] = abs(gaps).max(axis=1)
        contrast = np.minimum(self.contrast[pairs[:, 0]], other.contrast[pairs[:, 1]])
        return np.where(contrast < BLANK, np.inf, spread / contrast.clip(min=BLANK)), largest

    def near(self, other: "Thumbnails", limit: float = NEAR) -> np.ndarray:
        """(P, 2) indices: for each of these, its nearest few among the others."""
        usable = np.flatnonzero(other.contrast >= BLANK)
        if not (len(self) and len(usable)):
            return np.empty((0, 2), int)
        # Averaging only shrinks a distance, so no pair within the limit is further apart than this.
        reach = np.sqrt(self.coarse.shape[1]) * limit * self.contrast
        tree = KDTree(other.coarse[usable])
        search, near = partial(tree.query, eps=1, distance_upper_bound=reach.max(), workers=-1), []
        for start in range(0, len(self), CHUNK):
            gaps, found = search(self.coarse[start : start + CHUNK], CANDIDATES)
            own, rank = np.nonzero(gaps <= reach[start : start + CHUNK, None])
            pairs = np.column_stack([start + own, usable[found[own, rank]]])
            near.append(pairs[self.compare(other, pairs)[0] <= limit])
        return np.vstack(near)

    def near_duplicates(self) -> np.ndarray:
        """(P, 2) indices: enough pairs to link all of these that are near, or mirrored copies."""
        pairs = [self.near(self[np.arange(0, len(self), step)]) * [1, step] for step in THINNINGS]
        return np.vstack([*pairs, self.near(self.mirrored(), COPY)])

    def are_copies(self, other: "Thumbnails") -> np.ndarray:
        """For each of these, whether it is one of the others: recompressed, resized or mirrored."""
        is_copy = np.zeros(len(self), bool)
        for others in (other, other.mirrored()) if len(other) else ():
            pairs = self.near(others, COPY)
            is_resized = self.areas[pairs[:, 0]] != others.areas[pairs[:, 1]]
            is_copy[pairs[is_resized | (self.compare(others, pairs)[1] <= COPY_LEVELS), 0]] = True
        return is_copy
