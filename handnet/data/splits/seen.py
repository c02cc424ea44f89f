"""The images that a model was trained on, as hashes from which no picture can be recovered."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.fft import dctn

from handnet.data.splits.similarity import BLANK, CHUNK, Thumbnails
from handnet.images import ImageFacts
from handnet.structures import Sample

# A fingerprint is the first three fields. The last tells apart a fixed camera's frames.
RECORD = np.dtype([("digest", "<u8"), ("phash", "<u8"), ("colour", "u1", 3), ("box", "u1", 4)])
MAX_BITS, MAX_LEVELS = 6, 3  # by which a recompressed or resized copy differs


def fingerprints(images: Sequence[ImageFacts]) -> Iterator[str]:
    """A digest of the pixels, a perceptual hash (0 for a blank image) and the mean colour."""
    for start in range(0, len(images), CHUNK):
        thumbnails = Thumbnails.of(chunk := images[start : start + CHUNK])
        low = dctn(thumbnails.luma.astype(float), axes=(1, 2))[:, :8, :8].reshape(-1, 64)
        bits = (low > np.median(low, axis=1)[:, None]) & (thumbnails.contrast >= BLANK)[:, None]
        colours = np.column_stack([thumbnails.luma.mean(axis=(1, 2)), thumbnails.coarse[:, -2:]])
        rows = np.hstack([np.packbits(bits, axis=1), colours.astype(np.uint8)])
        for image, row in zip(chunk, rows, strict=True):
            yield image.digest[-16:] + row.tobytes().hex()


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
    sides = [sample.width, sample.height] * 2
    mean_box = sample.boxes.sum(axis=0) / max(1, len(sample.hands)) / sides
    return bytes.fromhex(sample.fingerprint or "") + (mean_box * 255).astype(np.uint8).tobytes()
