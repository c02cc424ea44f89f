"""Splitting a user's images by lot, so that each keeps its split as the dataset grows."""

from collections import Counter
from pathlib import Path

from handnet.data.holdout import Made
from handnet.data.kinship import original_of, plain_name
from handnet.files import digest_json
from handnet.structures import Sample


def split_by_lot(
    pool: list[Sample], digests: dict[Path, str], wanted: list[str], share: float
) -> Made | None:
    """None if there are too few families of images to give each split one with a hand."""
    families = _family_keys(pool, digests)
    with_hands = sorted({families[sample.path] for sample in pool if sample.hand_count})
    if len(with_hands) <= len(wanted):
        return None
    share = min(share, 1 / (len(wanted) + 1))
    lots = {key: int(digest_json(key)[:8], 16) / 16**8 for key in families.values()}
    centres = {"val": share / 2, "train": 0.5, "test": 1 - share / 2}  # of each one's lots
    chosen = {
        key: next((split for split in wanted if abs(lot - centres[split]) < share / 2), "train")
        for key, lot in lots.items()
    }
    method = "by lot, keeping a video's frames and an image's copies together"
    for split in ("train", *wanted):
        sizes = Counter(chosen[key] for key in with_hands)
        if not sizes[split]:
            spare = [key for key in with_hands if sizes[chosen[key]] > 1]
            chosen[min(spare, key=lambda key: abs(lots[key] - centres[split]))] = split
            method += f"; no hand's lot fell to {split}, so it borrows the nearest until one does"
    splits: dict[str, list[Sample]] = {split: [] for split in ("train", *wanted)}
    for sample in pool:
        splits[chosen[families[sample.path]]].append(sample)
    return Made(splits, method)


def _family_keys(pool: list[Sample], digests: dict[Path, str]) -> dict[Path, str]:
    """A key that no new member changes: the video's name, else the original's pixels or name."""
    pixels_by_name = {plain_name(sample.name): digests[sample.path] for sample in pool}
    originals = {digests[sample.path] for sample in pool if not original_of(sample.name)}
    keys: dict[str, str] = {}  # by pixels, so that exact copies follow each other
    for sample in pool:
        pixels = digests[sample.path]
        original = None if pixels in originals else original_of(sample.name)
        if key := sample.video or (original and pixels_by_name.get(original, original)):
            keys[pixels] = min(key, keys.get(pixels, key))
    return {sample.path: keys.get(digests[sample.path], digests[sample.path]) for sample in pool}
