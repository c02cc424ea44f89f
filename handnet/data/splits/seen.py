"""The images that a model was trained on, as hashes from which no picture can be recovered."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.fft import dctn

from handnet.data.splits.similarity import BLANK, LUMA, Thumbnails
from handnet.images import THUMBNAIL_SIDE, ImageFacts
from handnet.structures import Sample

# A fingerprint is the first three fields. The last tells apart a fixed camera's frames.
RECORD = np.dtype([("digest", "<u8"), ("phash", "<u8"), ("colour", "u1", 3), ("box", "u1", 4)])
MAX_BITS, MAX_LEVELS = 6, 3  # by which a recompressed or resized copy differs


def fingerprints(images: Sequence[ImageFacts]) -> Iterator[str]:
    """A digest of the pixels, a perceptual hash (0 for a blank image) and the mean colour."""
    thumbnails = Thumbnails.of(images)
    luma = thumbnails.rows[:, :LUMA].reshape(-1, THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    low = dctn(luma.astype(float), axes=(1, 2))[:, :8, :8].reshape(-1, 64)
    bits = (low > np.median(low, axis=1)[:, None]) & (thumbnails.contrast >= BLANK)[:, None]
    colours = np.column_stack([thumbnails.coarse[:, :-2].mean(axis=1), thumbnails.coarse[:, -2:]])
    rows = np.hstack([np.packbits(bits, axis=1), colours.astype(np.uint8)])
    return (i.digest[-16:] + row.tobytes().hex() for i, row in zip(images, rows, strict=True))


@dataclass(frozen=True)
class SeenImages:
    records: np.ndarray

    @classmethod
    def of(cls, samples: Iterable[Sample]) -> Self:
        return cls(np.frombuffer(b"".join(_record(s) for s in samples if s.fingerprint), RECORD))

    @classmethod
    def decode(cls, texts: Iterable[str]) -> Self:
        return cls(np.frombuffer(b"".join(map(base64.b64decode, texts)), RECORD))

    def encode(self) -> str:
        return base64.b64encode(self.records.tobytes()).decode()

    def __contains__(self, sample: Sample) -> bool:
        if not sample.fingerprint:
            return False
        (own,), known = SeenImages.of([sample]).records, self.records
        if (known["digest"] == own["digest"]).any():
            return True
        alike = known[np.bitwise_count(known["phash"] ^ own["phash"]) <= MAX_BITS]
        gaps = np.hstack([alike[name].astype(int) - own[name] for name in ("colour", "box")])
        return bool(own["phash"]) and bool((abs(gaps) <= MAX_LEVELS).all(axis=1).any())


def _record(sample: Sample) -> bytes:
    sides, count = [sample.width, sample.height] * 2, len(sample.hands)
    edges = zip(*(hand.box for hand in sample.hands), strict=True)
    mean_box = bytes(
        int(sum(e) / count / s * 255) % 256 for e, s in zip(edges, sides, strict=False)
    )
    return bytes.fromhex(sample.fingerprint or "") + (mean_box or bytes(4))
